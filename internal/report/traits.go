package report

// Traits is what a rule says of itself to those who handle its findings, so that none of them tests its id.
type Traits struct {
	NeedsBase     bool // only a review sees its findings; that goes without saying for a check of the change
	NeedsApproval bool // its findings are as grave as a high risk
	NeedsWhole    bool // it misjudges a part of an object, such as a patch
	JudgesSyntax  bool // it misjudges text that only stands in for a value
	MergesCopies  bool // what it finds alike in several files is one finding
	InRemoteChart Bearing
}

// Bearing says whether a finding in someone else's chart bears on the decision to deploy that.
type Bearing int

// The bearings.
const (
	Always     Bearing = iota
	IfDeployed         // under the default values, or those that the repository deploys
	Never
)
