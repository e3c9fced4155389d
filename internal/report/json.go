package report

import (
	"encoding/json"
	"io"
)

// WriteJSON writes the stored form. An empty list is [] and an empty map {}, never null.
func (r *Report) WriteJSON(w io.Writer) error {
	filled := *r
	filled.Units = fillUnits(r.Units)
	filled.Deployments = fill(r.Deployments, nil)
	filled.Changes = fill(r.Changes, func(c *Change) {
		c.Subjects = fill(c.Subjects, nil)
		c.Witness.Values = fillMap(c.Witness.Values)
		c.Others = fill(c.Others, func(h *Holders) { h.Subjects, h.Witness.Values = fill(h.Subjects, nil), fillMap(h.Witness.Values) })
	})
	filled.Findings = fill(r.Findings, func(f *Finding) {
		f.Related, f.Gap = fill(f.Related, nil), ""
		f.Witness.Values = fillMap(f.Witness.Values)
		f.Fixes = fill(f.Fixes, func(fix *Fix) { fix.Edits = fill(fix.Edits, nil) })
	})
	filled.PolicyChanges = fill(r.PolicyChanges, func(c *PolicyChange) { c.Except, c.Witness.Values = fill(c.Except, nil), fillMap(c.Witness.Values) })
	filled.PolicyInstances = fill(r.PolicyInstances, func(in *PolicyInstance) {
		in.UnheldRoles, in.Witness.Values = fill(in.UnheldRoles, nil), fillMap(in.Witness.Values)
	})
	return encodeJSON(w, filled)
}

func encodeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func fillUnits(units []Unit) []Unit {
	return fill(units, func(u *Unit) {
		u.BaseValues = fillMap(u.BaseValues)
		u.MissingDependencies = fill(u.MissingDependencies, nil)
		u.Gaps = fill(u.Gaps, func(g *Gap) { *g = g.Stored() })
	})
}

// fill returns a copy of the list that is not nil, with each item passed through complete.
func fill[T any](list []T, complete func(*T)) []T {
	filled := append([]T{}, list...)
	if complete != nil {
		for i := range filled {
			complete(&filled[i])
		}
	}
	return filled
}

func fillMap(values map[string]any) map[string]any {
	if values == nil {
		return map[string]any{}
	}
	return values
}
