package report

import (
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
