package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
)

// Holdings says who holds one permission, and how much of each unit was searched.
type Holdings struct {
	Schema     int               `json:"schema"`
	Permission object.Permission `json:"permission"` // as asked
	Holdings   []Holding         `json:"holdings"`
	Units      []Unit            `json:"units"`
}

// Holding is one way in which a subject has the permission.
type Holding struct {
	Unit              string         `json:"unit"`
	Subject           *Subject       `json:"subject,omitempty"` // nil for a role that nothing here binds
	Role              object.ID      `json:"role"`
	object.Permission                // as the rule lists it, wildcards and name included
	Unknown           bool           `json:"unknown,omitempty"` // the repository does not define the role, so the subject may have it
	Witness           Witness        `json:"witness"`
	object.Origin                    // the rule's line or, for a built-in or unknown role, the binding's
	BoundAt           *object.Origin `json:"boundAt,omitempty"` // the line that gives the subject the role
}

// WriteJSON writes the holdings with the conventions of a report.
func (h *Holdings) WriteJSON(w io.Writer) error {
	filled := *h
	filled.Units = fillUnits(h.Units)
	filled.Holdings = fill(h.Holdings, func(held *Holding) { held.Witness.Values = fillMap(held.Witness.Values) })
	return encodeJSON(w, filled)
}

// WriteText writes one line for each holding, the certain ones first, and then what was not searched.
func (h *Holdings) WriteText(w io.Writer, colour bool) error {
	t := &terminal{colour: colour}
	subjects := map[object.ID]bool{}
	for _, kind := range []func(Holding) bool{
		func(held Holding) bool { return held.Subject != nil && !held.Unknown },
		func(held Holding) bool { return held.Subject == nil },
		func(held Holding) bool { return held.Subject != nil && held.Unknown },
	} {
		for _, held := range h.Holdings {
			if !kind(held) {
				continue
			}
			t.line(t.paint(bold, location{Origin: held.Origin}.String()+":"), t.paint(plain, h.describe(held)))
			if held.Subject != nil && !held.Unknown {
				subjects[held.Subject.ID] = true
			}
		}
	}
	incomplete := 0
	for _, u := range h.Units {
		for _, gap := range u.Gaps {
			t.line(t.paint(bold, u.locationOf(gap).String()+":"), t.paint(yellow, "gap:"), t.paint(plain, gap.Reason))
		}
		if u.Status != Reviewed {
			incomplete++
		}
	}
	total := fmt.Sprintf("Found %s in %s.", object.Count(len(subjects), "holder"), object.Count(len(h.Units), "unit"))
	if incomplete > 0 {
		total += fmt.Sprintf(" There may be more: %s did not render in full.", object.Count(incomplete, "unit"))
	}
	t.line(total)
	_, err := io.WriteString(w, t.String())
	return err
}

func (h *Holdings) describe(held Holding) string {
	var text string
	switch {
	case held.Subject == nil:
		text = held.Role.Describe() + " grants " + held.grant() + ", and nothing here binds it"
	case held.Unknown:
		text = fmt.Sprintf("%s may hold it %s through %s, which the repository does not define", held.Subject.Describe(), held.where(), held.Role.Describe())
	default:
		text = fmt.Sprintf("%s holds %s %s, through %s", held.Subject.Describe(), held.grant(), held.where(), held.Role.Describe())
	}
	isKind := func(kind string) bool {
		return slices.ContainsFunc(h.Units, func(u Unit) bool { return u.Path == held.Unit && u.Kind == kind })
	}
	switch {
	case isKind("kustomization"):
		return text + ", in " + object.Quote(held.Unit)
	case isKind("manifests"):
		return text
	}
	return text + ", " + held.Witness.Text
}

func (held Holding) grant() string {
	resource, subresource, _ := strings.Cut(held.Resource, "/")
	if held.APIGroup != "" {
		resource += "." + held.APIGroup
	}
	text := object.Quote(held.Verb) + " on " + object.Quote(strings.TrimSuffix(resource+"/"+subresource, "/")+held.NonResourceURL)
	if held.ResourceName != "" {
		text += " named " + object.Quote(held.ResourceName)
	}
	return text
}

func (held Holding) where() string {
	switch {
	case held.Subject.Scope != "*":
		return "in namespace " + object.Quote(held.Subject.Scope)
	case held.Subject.Collects():
		return "wherever it is bound"
	}
	return "cluster-wide"
}
