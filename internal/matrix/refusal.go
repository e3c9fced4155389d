package matrix

import (
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render"
	"github.com/rbacbot/rbacbot/internal/symbolic"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// maxRemedies bounds how many demands of a chart are met, one after another, for one variant.
const maxRemedies = 24

// supplyDefaults gives every side the values without which one of them does not render.
func (m *Matrix) supplyDefaults() {
	for _, s := range m.sides {
		for range maxRemedies {
			supplied := false
			for _, fault := range s.Chart.Render(object.Variant{}).Faults {
				if v, found := s.remedy(fault, object.Variant{}, symbolic.True); found {
					supplied = m.supply(v.Settings) || supplied
				}
			}
			if !supplied {
				break
			}
		}
	}
}

// supply only fills in what is empty. Turning a flag off would get past a guard by hiding what is behind it.
func (m *Matrix) supply(settings []object.Setting) bool {
	supplied := false
	for _, s := range m.sides {
		if s.Chart.Supply(settings) {
			supplied, s.solver = true, newSolver(s.Chart)
		}
	}
	return supplied
}

// addAccepted adds a variant and, while a side rejects it, the nearest one that meets the demand and still the goal.
func (m *Matrix) addAccepted(v object.Variant, goal *symbolic.Expr) *entry {
	e := m.add(v, goal)
	for range maxRemedies {
		next := e
		for i, s := range m.sides {
			for _, fault := range m.newFaults(e, i) {
				if remedied, found := s.remedy(fault, e.variant, goal); found && next == e {
					goal = symbolic.All(goal, symbolic.Negate(refusal(fault)))
					next = m.add(remedied, goal)
				}
			}
		}
		if next == e {
			break
		}
		e = next
	}
	return e
}

// refusal returns the formula under which the guard that stopped a template does so.
func refusal(fault render.Fault) *symbolic.Expr {
	var refuses []*symbolic.Expr
	for _, guard := range fault.Template.Guards {
		if guard.Node == fault.Node {
			refuses = append(refuses, guard.Refuses)
		}
	}
	return symbolic.Any(refuses...)
}

// remedy returns a variant near v that avoids a fault, if the fault is a demand for values and no mistake.
func (s *side) remedy(fault render.Fault, v object.Variant, goal *symbolic.Expr) (object.Variant, bool) {
	if fault.Refused {
		return s.solver.appease(refusal(fault), v, goal)
	}
	for _, path := range fault.Template.Evaluates[fault.Node] {
		path = symbolic.Concrete(path)
		if value, _ := s.solver.in(v).Get(path); value != nil || len(path) == 0 || !s.providedElsewhere(path) {
			continue
		}
		if !strings.Contains(fault.Message, "nil pointer") {
			return s.solver.set(v, path, s.solver.sampler.sample(path)), true
		}
		if parent, _ := s.solver.in(v).Get(path[:len(path)-1]); parent == nil {
			return v.With(object.Setting{Path: path[:len(path)-1], Value: map[string]any{}}), true
		}
	}
	return v, false
}

// appease gets past a guard, by filling in a value if that does it: a user who wants the rest of v would do the same.
func (s *solver) appease(refuses *symbolic.Expr, v object.Variant, goal *symbolic.Expr) (object.Variant, bool) {
	accepted := symbolic.All(goal, symbolic.Negate(refuses))
	for _, path := range slices.Backward(ingredientsOf(refuses).paths) {
		if value, _ := s.in(v).Get(path); !symbolic.IsTrue(value) && value != false {
			filled := s.set(v, path, s.sampler.sample(path))
			if holds, _ := s.in(filled).Holds(accepted); holds {
				return filled, true
			}
		}
	}
	solved, found := s.solve(accepted, v)
	return solved, found && solved.Key() != v.Key()
}

// providedElsewhere reports whether a deployment has a value at the path although
// the repository has none: from a missing dependency, the platform or a module's hooks.
func (s *side) providedElsewhere(path []string) bool {
	if s.Chart.Unit.Kind != unit.Module {
		return s.Chart.FromMissingDependency(path)
	}
	// The platform injects `registry`, which a schema need not mention.
	return path[0] == "global" || s.Chart.Schema(path) != nil || (len(path) > 1 && path[1] == "registry") ||
		(len(path) > 2 && s.Chart.Schema(path[:len(path)-1]) != nil)
}
