package report

import (
	"fmt"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
)

// PolicyHolder is the kind of one whose access to Argo CD changes.
type PolicyHolder string

// The kinds.
const (
	UserOrGroup PolicyHolder = "subject"
	ProjectRole PolicyHolder = "projectRole" // it can hold tokens
	Everyone    PolicyHolder = "everyone"    // who signs in
	Anonymous   PolicyHolder = "anonymous"
)

// PolicyPermission is a permission in Argo CD's own policy. Action and Object are globs.
type PolicyPermission struct {
	Resource string `json:"resource"`
	Action   string `json:"action"`
	Object   string `json:"object"`
}

// PolicyChange is a permission in Argo CD that one holder gains or loses.
type PolicyChange struct {
	Unit      string       `json:"unit"`
	Direction Direction    `json:"direction"`
	Holder    PolicyHolder `json:"holder"`
	Subject   string       `json:"subject"` // empty for everyone and for anonymous callers
	PolicyPermission
	Except  []PolicyPermission `json:"except"`            // the parts of a gain that head denies, or of a loss that it allows
	Example PolicyPermission   `json:"example"`           // a request that the two sides answer differently
	Via     string             `json:"via"`               // the role that the holder is given; empty for a line of its own
	BuiltIn string             `json:"builtIn,omitempty"` // the built-in role that comes or goes as a whole
	Dormant bool               `json:"dormant,omitempty"` // exec, while the terminal is off
	Witness Witness            `json:"witness"`

	object.Origin      // the line whose change brings it
	InBase        bool `json:"inBase,omitempty"`
}

// PolicyInstance is the account of one Argo CD whose policy was judged.
type PolicyInstance struct {
	Unit    string         `json:"unit"`
	Witness Witness        `json:"witness"`
	Base    *PolicyVersion `json:"base,omitempty"` // nil in a lint
	Head    PolicyVersion  `json:"head"`
	Partial bool           `json:"partial"` // the global policy is not in the repository
	Loads   bool           `json:"loads"`   // if not, no changes are listed

	UnheldRoles []string `json:"unheldRoles"` // roles that changed, and that nobody holds

	// Approximate says why the changes may be incomplete. The lines that changed are then listed.
	Approximate  string   `json:"approximate,omitempty"`
	AddedLines   []string `json:"addedLines,omitempty"`
	RemovedLines []string `json:"removedLines,omitempty"`
}

// PolicyVersion is a release of Argo CD and what tells it. All is empty if nothing does.
type PolicyVersion struct {
	Version string `json:"version"`
	Source  string `json:"source"`
	object.Origin
}

// Who names a holder in a message.
func (h PolicyHolder) Who(subject string) string {
	switch h {
	case Everyone:
		return "every signed-in user"
	case Anonymous:
		return "anyone who is not signed in"
	}
	return object.Quote(subject)
}

// action words a fine-grained action, and leaves a plain one as it is.
func (p PolicyPermission) action() string {
	verb, target, fineGrained := strings.Cut(p.Action, "/")
	if !fineGrained {
		return verb
	}
	which := ""
	if strings.Trim(target, "*/") != "" {
		which = object.Quote(target) + " "
	}
	switch verb {
	case "action":
		return "run " + which + "resource actions"
	case "update":
		verb = "edit"
	}
	return verb + " " + which + "resources inside"
}

func (p PolicyPermission) target() string { return p.Resource + " " + object.Quote(p.Object) }

// policyPhrase words permissions that have one target: "get, sync on applications `shop/*`".
func policyPhrase(alike []PolicyPermission) string {
	var actions []string
	for _, p := range alike {
		actions = object.AppendNew(actions, p.action())
	}
	text := strings.Join(actions, ", ")
	if !strings.HasSuffix(text, " inside") {
		text += " on"
	}
	return text + " " + alike[0].target()
}

// DescribePolicy words permissions for a message, naming at most so many targets.
func DescribePolicy(permissions []PolicyPermission, limit int) string {
	var phrases []string
	for _, alike := range object.GroupBy(permissions, PolicyPermission.target) {
		phrases = append(phrases, policyPhrase(alike))
	}
	if more := len(phrases) - limit; more > 1 {
		return fmt.Sprintf("%s and %d more", strings.Join(phrases[:limit], " and "), more)
	}
	return strings.Join(phrases, " and ")
}
