package matrix

import (
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
)

// readWithHelm4 adds each variant again as Helm 4 reads it, where that gives something else.
func (m *Matrix) readWithHelm4() {
	if !slices.ContainsFunc(m.sides, func(s *side) bool { return s.Chart.Helm4MayDiffer() }) {
		return
	}
	for _, e := range slices.Clone(m.entries) {
		isNamedTwin := func(v object.Variant) bool { return v.Helm4 && v.Name == e.variant.Name }
		if slices.ContainsFunc(m.sides[0].Named, isNamedTwin) {
			continue
		}
		twin := *e
		twin.variant.Helm4 = true
		twin.results = m.render(func(s *side) object.Variant {
			v := e.results[slices.Index(m.sides, s)].Variant
			v.Helm4 = true
			return v
		})
		for i, result := range twin.results {
			if !result.SameAccess(e.results[i].Render) {
				m.record(&twin)
				break
			}
		}
	}
}
