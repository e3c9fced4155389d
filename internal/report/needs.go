package report

import (
	"io"

	"github.com/rbacbot/rbacbot/internal/object"
)

// Needs sets what each Go program needs beside what its accounts hold.
type Needs struct {
	Schema   int          `json:"schema"`
	Programs []Program    `json:"programs"`
	Gaps     []object.Gap `json:"gaps"` // the charts that did not render
}

// Program is one `main` package.
type Program struct {
	Path       string          `json:"path"`
	Unread     string          `json:"unread,omitempty"` // why nothing is known of it
	Needs      []Use           `json:"needs"`            // the certain ones
	Unresolved []object.Origin `json:"unresolved"`
	Installs   []Install       `json:"installs"`
}

// Install is a program as one chart or folder runs it.
type Install struct {
	Unit     string   `json:"unit"`
	Accounts []string `json:"accounts"`
	TiedBy   string   `json:"tiedBy"`
	Unknown  bool     `json:"unknown,omitempty"` // an account also has a role that is defined elsewhere, so nothing is surely missing

	Missing []Use `json:"missing"`
	Used    []Use `json:"used"`
	Unused  []Use `json:"unused"`
}

// Use is a permission, with the calls that need it.
type Use struct {
	object.Permission
	Calls       []object.Origin `json:"calls"`
	Rule        *object.Origin  `json:"rule,omitempty"`        // the line that grants it
	ClusterWide bool            `json:"clusterWide,omitempty"` // it is needed in every namespace
	Maybe       bool            `json:"maybe,omitempty"`       // none of the calls is certain to need it
}

// WriteJSON writes the needs with the conventions of a report.
func (n *Needs) WriteJSON(w io.Writer) error {
	uses := func(list []Use) []Use { return fill(list, func(u *Use) { u.Calls = fill(u.Calls, nil) }) }
	return encodeJSON(w, Needs{n.Schema, fill(n.Programs, func(p *Program) {
		p.Needs, p.Unresolved = uses(p.Needs), fill(p.Unresolved, nil)
		p.Installs = fill(p.Installs, func(i *Install) { i.Missing, i.Used, i.Unused = uses(i.Missing), uses(i.Used), uses(i.Unused) })
	}), fill(n.Gaps, nil)})
}
