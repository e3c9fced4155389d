//go:build !real

package githubtest

// conform checks nothing here: GitHub's descriptions come with the build tag real.
func conform(request, answer) error { return nil }
