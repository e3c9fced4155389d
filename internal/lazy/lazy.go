// Package lazy puts off the compiling of patterns. A run needs few of them, and
// compiling all would take a tenth of the start of the program and of each worker.
package lazy

import (
	"regexp"
	"sync"
	"testing"
)

// Regexp returns a pattern that is compiled at its first use. In tests that is at once, so that none can be invalid unnoticed.
func Regexp(expression string) func() *regexp.Regexp {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
	if testing.Testing() {
		compiled()
	}
	return compiled
}
