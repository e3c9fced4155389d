// Package rapidtest makes property tests draw the same cases in every run.
package rapidtest

import (
	"flag"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/rbacbot/rbacbot/internal/corpus/sampled"
)

// Check tries a property on that many seeded cases. The flags -rapid.seed and -rapid.checks choose others.
// Its settings hold for the whole process, so tests that call it must not run side by side.
func Check(t *testing.T, cases int, property func(*rapid.T)) {
	t.Helper()
	defaults := map[string]string{"rapid.seed": "1", "rapid.checks": strconv.Itoa(sampled.Count(cases)), "rapid.nofailfile": "true", "rapid.shrinktime": "5s"}
	flag.Visit(func(given *flag.Flag) { delete(defaults, given.Name) })
	for name, value := range defaults {
		if err := flag.Lookup(name).Value.Set(value); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, property)
}
