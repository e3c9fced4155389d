package object

// Follow names the side of a divergence that a fix takes to be right.
type Follow string

// The sides. A fix that settles no divergence follows neither.
const (
	FollowDeclaration Follow = "declaration" // it edits templates
	FollowTemplates   Follow = "templates"   // it edits the declaration

	// FollowChange is no fix's own side. It asks, for each finding, for the fix that keeps the author's change.
	FollowChange Follow = "change"
)

// Repair is one way out of a finding. Its first candidate that is proven becomes a fix.
type Repair struct {
	Follows    Follow
	Widens     bool
	Proposal   bool
	Reverts    bool        // it is known to take the change back; a review works that out for most repairs
	Candidates []Candidate // smallest first
}

// Candidate is a set of edits to head. It is proven if afterwards, in every
// variant, the finding is gone, none is new, and nothing else renders differently.
type Candidate struct {
	Title string // starts with a verb
	Edits []Edit

	// Changes lists what is meant to render differently. Edits to rbac.yaml have none.
	Changes []Scope

	// Settles, if set, names the faults that go in place of the finding's own: those that are numbered in order move up.
	Settles []string

	// Leaves lists the ids of the rules whose new findings are the candidate's purpose.
	Leaves []string
}

// Scope is the part of an object that a candidate may change.
type Scope struct {
	ID ID

	// Fields are top-level keys such as "rules", or "metadata.labels" and
	// "metadata.annotations", and Presence. None means anything about the
	Fields []string
}

// Presence among a Scope's Fields lets the object render in other variants than before.
const Presence = "presence"
