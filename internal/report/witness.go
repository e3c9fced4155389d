package report

import "github.com/rbacbot/rbacbot/internal/object"

// Witness is a variant in which something shows, in the terms of `helm template`.
type Witness struct {
	Values      map[string]any `json:"values"`
	APIVersions []string       `json:"apiVersions,omitempty"`
	KubeVersion string         `json:"kubeVersion,omitempty"`
	Forced      []string       `json:"forced,omitempty"` // conditions that no values satisfy, taken as true
	Name        string         `json:"name,omitempty"`   // set when the repository names these values
	Text        string         `json:"text"`             // in words, as object.Variant.Describe gives it
}

// WitnessOf describes a variant.
func WitnessOf(v object.Variant) Witness {
	w := Witness{Values: v.Values(), APIVersions: v.APIVersions, KubeVersion: v.KubeVersion, Name: v.Name, Text: v.Describe()}
	for _, force := range v.Forced {
		w.Forced = append(w.Forced, force.Text)
	}
	return w
}
