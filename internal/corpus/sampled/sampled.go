// Package sampled shortens a test's repetitions under the race detector.
//
// The detector makes each case ten times slower, and another seed, chart or set of
// values seldom takes the goroutines down another path. Without it every case runs.
package sampled

// Count returns how many of that many generated cases to run.
func Count(cases int) int { return (cases + stride - 1) / stride }

// Of returns the cases to run, evenly spread and always with the first.
func Of[T any](cases []T) []T {
	chosen := make([]T, Count(len(cases)))
	for i := range chosen {
		chosen[i] = cases[i*stride]
	}
	return chosen
}
