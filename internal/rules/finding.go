package rules

import (
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
)

// Finding is one decision for the reader to make.
type Finding struct {
	Rule *Rule

	// Key says what the finding is about, with no line numbers. It is unique
	// within the rule and the unit, and makes the fingerprint.
	Key string

	// Facts are the single faults that the finding groups, such as one for each
	// permission, each unique within the rule and the unit; none means Key alone.
	// A finding is new if the base lacks one of them, and fixed when all are gone.
	Facts []string

	Level   report.Level // set only where it differs from the rule's
	Message string       // what is wrong, under which values, and what to do; quote with object.Quote
	At      object.Span
	InBase  bool          // At counts in the base
	Related []object.Span // other lines whose change may have caused it, the likeliest first
	Witness object.Variant

	Severity report.Severity // of a risk
	Decision string          // findings that have the same one share a comment; most have none

	// Repairs is called only if the finding will be shown with its fixes.
	Repairs func() []Repair
	NoFix   string // why no repair is offered, should none be proven
	Options []report.Option
}

// Repair is one way out of a finding. Its first candidate that is proven becomes a fix.
type Repair struct {
	Follows    report.Follow
	Widens     bool
	Proposal   bool
	Candidates []Candidate // smallest first
}

// Candidate is a set of edits to head. It is proven if afterwards, in every
// variant, the finding is gone, none is new, and nothing else renders differently.
type Candidate struct {
	Title string // starts with a verb
	Edits []object.Edit

	// Changes lists what is meant to render differently. Edits to rbac.yaml have none.
	Changes []Scope

	// Leaves lists the rules whose new findings are the candidate's purpose.
	Leaves []*Rule
}

// Scope is the part of an object that a candidate may change.
type Scope struct {
	ID object.ID

	// Fields are top-level keys such as "rules", or "metadata.labels" and
	// "metadata.annotations", and Presence. None means anything about the object.
	Fields []string
}

// Presence among a Scope's Fields lets the object render in other variants than before.
const Presence = "presence"
