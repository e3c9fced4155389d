// Package sampled shortens a test's repetitions, to keep `make test` quick.
//
// A test that repeats over seeds, real charts or faults takes one case in five,
// and all of them when RBACBOT_EVERY_CASE is set, as .ci/run does.
package sampled

import "os"

// The variable is read within a test, so that `go test` knows that a kept result depends on it.
func stride() int {
	if os.Getenv("RBACBOT_EVERY_CASE") != "" {
		return 1
	}
	return 5
}

// Count returns how many of that many generated cases to run.
func Count(cases int) int { return (cases + stride() - 1) / stride() }

// Of returns the cases to run, evenly spread and always with the first.
func Of[T any](cases []T) []T {
	chosen := make([]T, Count(len(cases)))
	for i := range chosen {
		chosen[i] = cases[i*stride()]
	}
	return chosen
}
