// Package rules says what a rule is. Each folder below it holds one family.
//
// A rule does no I/O beyond reading the trees it is given, and knows nothing of
// output formats. It proposes edits; the review proves them.
package rules

import (
	"strings"

	"github.com/rbacbot/rbacbot/internal/render"
	"github.com/rbacbot/rbacbot/internal/report"
)

// Rule is one kind of finding.
type Rule struct {
	ID      string       // "family/check"
	Level   report.Level // its own level, which configuration can cap
	Summary string       // what is reported, as a phrase in lower case with no full stop
	Doc     string       // why it matters, and the way out
	report.Traits
}

// Family returns the part of the id before the slash.
func (r *Rule) Family() string {
	family, _, _ := strings.Cut(r.ID, "/")
	return family
}

// Check finds the findings of one rule, or of several that share their work. It sets one of its functions.
type Check struct {
	Rules []*Rule
	Needs render.Needs

	// Side judges one unit in one tree. It runs on base and head, which tells what is new.
	Side func(*Side) []Finding
	// Change judges the difference in one unit. All it finds is new.
	Change func(*Pass) []Finding
	// Policy judges one instance of Argo CD.
	Policy func(*PolicyPass) []Finding
	// Repository judges what is no single unit's.
	Repository func(*RepositoryPass) []Finding
	// Concerns, beside Repository, tells quickly whether a change calls for a pass that has Copies.
	Concerns func(*render.Change) bool

	// Annotate has no rules. It adds what the family knows to a unit's changes and summary.
	Annotate func(*Pass, *report.Report)
}
