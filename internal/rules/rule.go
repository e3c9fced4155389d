// Package rules says what a rule is. Each folder below it holds one family.
//
// A rule does no I/O beyond reading the trees it is given, and knows nothing of
// output formats. It proposes edits; the review proves them.
package rules

import (
	"strings"

	"github.com/rbacbot/rbacbot/internal/report"
)

// Rule is one kind of finding.
type Rule struct {
	ID      string       // "family/check"
	Level   report.Level // its own level, which configuration can cap
	Summary string       // one line: what is reported
	Doc     string       // why it matters, and the way out
}

// Family returns the part of the id before the slash.
func (r *Rule) Family() string {
	family, _, _ := strings.Cut(r.ID, "/")
	return family
}

// Check finds the findings of one rule, or of several that share their work.
// It sets one of its two functions.
type Check struct {
	Rules []*Rule

	// Side judges one tree. It runs on base and head, which tells what is new.
	Side func(*Side) []Finding

	// Change judges the difference between the trees. All it finds is new.
	Change func(*Pass) []Finding
}
