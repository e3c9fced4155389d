package report

// Resource says what users may do with one of a module's CRDs.
type Resource struct {
	Group    string   `json:"group"`
	Resource string   `json:"resource"`
	Scope    string   `json:"scope"`
	Grants   []Grant  `json:"grants"` // as rendered; by lineage, the lowest level first
	Decision Decision `json:"decision"`
	Reason   string   `json:"reason,omitempty"` // the entry's `noAccess`
	When     string   `json:"when,omitempty"`   // the entry's condition
}

// Grant is what one level gets. The levels that include it are not listed.
type Grant struct {
	Lineage     string   `json:"lineage"` // namespace, project, system (the subsystems too) or legacy
	Level       string   `json:"level"`
	Verbs       []string `json:"verbs"`
	Conditional bool     `json:"conditional,omitempty"` // some variant lacks these verbs
}

// Decision is what rbac.yaml says about a CRD.
type Decision string

// The decisions.
const (
	Granted   Decision = "granted"
	NoAccess  Decision = "noAccess"
	Excluded  Decision = "excluded"  // .dmtlint.yaml exempts it
	Undecided Decision = "undecided" // it has no entry, or one marked TODO
)
