package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
)

// Deployment is an Application, a Flux Kustomization or a HelmRelease that a change reaches.
type Deployment struct {
	Key string `json:"key"` // what a witness names it by
	object.ID
	object.Origin
	InBase bool   `json:"inBase,omitempty"` // head no longer has it
	Unit   string `json:"unit"`
	Access Access `json:"access"`

	Place           string `json:"place,omitempty"` // what tells it from others of its kind and name
	Release         string `json:"release,omitempty"`
	TargetNamespace string `json:"targetNamespace,omitempty"`
	Pinned          string `json:"pinned,omitempty"` // the revision that it follows, if a merge does not deploy it
	Approximate     bool   `json:"approximate,omitempty"`
}

// Access says what a change does to the permissions in a deployment.
type Access string

// The outcomes.
const (
	Changed   Access = "changed"
	Unchanged Access = "unchanged"
	Unseen    Access = "unseen" // a gap says why
)

// reach says, in a sentence for each outcome, which deployments the change reaches.
func (r *Report) reach(maxNames int) []string {
	var sentences []string
	for _, outcome := range []struct {
		access  Access
		opening string
	}{{Changed, "Access changes in "}, {Unseen, "Not seen: "}, {Unchanged, "No change of access in "}} {
		var names []string
		for _, d := range r.Deployments {
			if d.Access == outcome.access && r.Base != "" && !slices.Contains(names, d.describe()) {
				names = append(names, d.describe())
			}
		}
		if len(names) > 0 {
			sentences = append(sentences, outcome.opening+strings.Join(firstOf(names, maxNames), ", ")+".")
		}
	}
	return sentences
}

func (d Deployment) describe() string {
	text := object.DescribeRoot(d.ID, d.Place)
	switch {
	case d.InBase:
		text += " (removed)"
	case d.Pinned != "":
		text += fmt.Sprintf(" (pinned to %s: not deployed by this merge)", object.Quote(d.Pinned))
	case d.Approximate:
		text += " (approximate)"
	}
	return text
}
