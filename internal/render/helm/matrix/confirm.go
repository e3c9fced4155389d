package matrix

import (
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render/helm/symbolic"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// Confirm holds witnesses to the guards of the templates that are not rendered, and to
// the chart's schema, so that they replay in Helm. A witness that these would refuse
// gives way to one that they accept. It reports whether the variants or their order changed.
//
// Walking the other templates is dear, so it is left until there is something to report.
func (m *Matrix) Confirm(witnesses []*object.Render) (changed bool) {
	if m.sides[0].Chart.Unit.Kind == unit.Module {
		return false // its other templates need what only a cluster and a build can give
	}
	entries := make([]*entry, len(witnesses))
	for i, witness := range witnesses {
		entries[i] = m.entryOf(witness)
	}
	guards := make([][]*symbolic.Expr, len(m.sides))
	for i, s := range m.sides {
		for _, t := range s.Chart.Guarded() {
			s.solver.sampler.learn(t)
			for _, guard := range t.Guards {
				guards[i] = append(guards[i], guard.Refuses)
			}
		}
	}
	changed = m.supplyGuards(guards)
	for _, e := range entries {
		for range maxRemedies {
			if e.variant.Size() == 0 || e.variant.Name != "" {
				break
			}
			next := m.acceptable(e, guards)
			if changed = changed || e.refused; next == e {
				break
			}
			e = next
		}
	}
	return changed
}

// supplyGuards fills in what the other templates require by default, and renders again what reads it.
func (m *Matrix) supplyGuards(guards [][]*symbolic.Expr) (rendered bool) {
	var supplied []object.Setting
	for i, s := range m.sides {
		for _, refuses := range guards[i] {
			if holds, _ := s.solver.env.Holds(refuses); holds {
				if v, found := s.solver.appease(refuses, object.Variant{}, symbolic.True); found && m.supply(v.Settings) {
					supplied = append(supplied, v.Settings...)
				}
			}
		}
	}
	for i, s := range m.sides {
		if slices.ContainsFunc(supplied, func(setting object.Setting) bool { return s.Chart.Reads(setting.Path) }) {
			rendered = true
			for _, e := range m.entries {
				e.results[i] = s.Chart.Render(e.results[i].Variant)
			}
		}
	}
	return rendered
}

// acceptable returns the entry itself, or a near one that gets past the first guard which refuses it.
func (m *Matrix) acceptable(e *entry, guards [][]*symbolic.Expr) *entry {
	for i, s := range m.sides {
		for _, refuses := range guards[i] {
			byDefault, _ := s.solver.env.Holds(refuses)
			if holds, _ := s.solver.in(e.variant).Holds(refuses); !holds || byDefault {
				continue
			}
			e.refused = true
			if v, found := s.solver.appease(refuses, e.variant, e.goal); found {
				return m.addAccepted(v, symbolic.All(e.goal, symbolic.Negate(refuses)))
			}
			return e
		}
	}
	head := m.sides[len(m.sides)-1].Chart
	e.refused = e.refused || (!head.SchemaAccepts(e.variant) && head.SchemaAccepts(object.Variant{}))
	return e
}
