package object

// Gap is something that a review could not see.
type Gap struct {
	Origin
	Reason  string  `json:"reason"`
	Kind    GapKind `json:"-"`
	Subject string  `json:"-"`                // what the gap is about, without line numbers: for a branch, its condition
	Helper  string  `json:"helper,omitempty"` // the missing one that decides RBAC, if that is the cause
	Input   string  `json:"-"`                // as YAML, what the repository hands to the unseen thing

	// Changed is set where the change reaches into the unseen part, and HidesRBAC where it shows signs of RBAC there.
	Changed   bool   `json:"changed,omitempty"`
	HidesRBAC bool   `json:"hidesRBAC,omitempty"`
	Weighed   bool   `json:"-"` // Changed was decided by comparing its input, and its place does not count
	Sign      string `json:"-"` // the changed value that looks like RBAC, if it is one
}

// GapKind tells the gaps that are weighed in a way of their own.
type GapKind int

// The kinds.
const (
	OtherGap     GapKind = iota
	BrokenValues         // nobody can deploy these values, and if the base could, that is a finding
	UnseenSource         // it may bring any object: a chart, a remote base, a plugin
	UnseenPatch          // it patches an object that was not rendered
)
