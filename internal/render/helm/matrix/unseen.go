package matrix

import (
	"bytes"
	"reflect"
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render/helm"
	"github.com/rbacbot/rbacbot/internal/render/helm/gotmpl"
	"github.com/rbacbot/rbacbot/internal/render/helm/symbolic"
)

// hidesChange reports whether an unseen arm of the repository's own holds RBAC that the change writes, removes or lets through.
func (m *Matrix) hidesChange(side int, t target) bool {
	s := m.sides[side]
	if t.branch.File.Packed || s.refusesAlways(t.formula()) {
		return false
	}
	pieces := t.branch.Pieces(t.Else)
	if t.template.Doubtful && !slices.ContainsFunc(pieces, func(p symbolic.Piece) bool { return p.Section == "rules" || p.Section == "subjects" }) {
		return false // a workload, or something else that is rendered only in case
	}
	if s.other != nil && m.repairs(side, t) {
		return slices.ContainsFunc(pieces, func(p symbolic.Piece) bool { return p.Grants && p.Value.Op == symbolic.Literal && s.adds(p) })
	}
	if slices.ContainsFunc(pieces, func(p symbolic.Piece) bool {
		return s.adds(p) || (p.Grants && (s.readsChangedDefault(p.Value) || s.readsChangedDefault(p.When)))
	}) {
		return true
	}
	return s.other != nil && slices.ContainsFunc(s.other.targets(), func(old target) bool {
		return old.template.Path == t.template.Path && s.other.printed().Of(old.formula()) == s.printed().Of(t.formula()) &&
			slices.ContainsFunc(old.branch.Pieces(old.Else), s.other.adds)
	})
}

// repairs reports whether an arm renders, and stayed unseen only because the other side fails there.
func (m *Matrix) repairs(side int, t target) bool {
	return slices.ContainsFunc(m.entries, func(e *entry) (entered bool) {
		e.results[side].Arms(func(arm gotmpl.Arm) { entered = entered || arm == t.Arm })
		return entered && len(m.newFaults(e, side)) == 0
	})
}

// refusesAlways reports whether the chart stops with `fail` or `required` whenever a formula holds.
func (s *side) refusesAlways(formula *symbolic.Expr) bool {
	accepted := []*symbolic.Expr{formula}
	for _, t := range s.Chart.Templates {
		for _, guard := range t.Guards {
			if symbolic.Possible(guard.Refuses) && slices.ContainsFunc(s.solver.ingredientsOf(guard.Refuses).paths, func(path []string) bool {
				return symbolic.Overlaps(s.solver.ingredientsOf(formula).paths, path)
			}) {
				accepted = append(accepted, symbolic.Negate(guard.Refuses))
			}
		}
	}
	return s.solver.dead(symbolic.All(accepted...))
}

// unwalkedGaps lists the changed arms that no variant entered because the walk of their template was cut short.
func (s *side) unwalkedGaps() []object.Gap {
	var gaps []object.Gap
	for _, t := range s.Chart.Templates {
		for _, b := range t.Unwalked {
			for _, otherwise := range []bool{false, true} {
				arm := target{Arm: gotmpl.Arm{Branch: b.Node, Else: otherwise}}
				if (!otherwise || b.Node.ElseList != nil) && !b.File.Packed && s.reached[arm.Arm] == nil && (s.Added || s.changesArm(b, otherwise)) {
					gaps = append(gaps, object.Gap{
						Origin: b.At, Subject: arm.text(), HidesRBAC: !t.Doubtful,
						Reason: "what renders when " + object.Quote(arm.text()) + " holds was not seen: the search for values stopped before this line, as the template takes too many steps",
					})
				}
			}
		}
	}
	return gaps
}

// unprintedGaps lists the changed text that reaches the page through a function or a variable, and that no
// variant showed. Such text carries no marks, so it counts as seen if its condition held or its words came out.
func (m *Matrix) unprintedGaps(side int) []object.Gap {
	s := m.sides[side]
	var gaps []object.Gap
	for _, t := range s.Chart.Templates {
		for _, p := range t.Pieces {
			computed := p.Grants && p.Value.Op != symbolic.Literal && (p.Section == "rules" || p.Section == "subjects")
			if !computed || !s.adds(p) || m.entries[0].results[side].Failed(t.Path) {
				continue
			}
			p.Value.Leaves(func(leaf, when *symbolic.Expr) {
				text, _ := leaf.Value.(string)
				formula := symbolic.All(p.When, when)
				if when == symbolic.True || len(wordsOf(text)) == 0 || s.other.printsLeaf(t.Path, s.printed().Of(leaf, when)) ||
					slices.ContainsFunc(gaps, func(g object.Gap) bool { return g.Origin == p.At }) ||
					!m.mayHold(side, p.When) || m.shows(side, t, formula, wordsOf(text)) || s.refusesAlways(formula) {
					return
				}
				gaps = append(gaps, object.Gap{
					Origin: p.At, Subject: "a part of its output", HidesRBAC: true,
					Reason: "a changed part of what this line prints was not seen: no values were found that lead there",
				})
			})
		}
	}
	return gaps
}

func (s *side) printsLeaf(template string, fingerprint uint64) (found bool) {
	if s == nil {
		return false
	}
	for _, t := range s.Chart.Templates {
		for _, p := range t.Pieces {
			if t.Path == template && p.Value.Op != symbolic.Literal {
				p.Value.Leaves(func(leaf, when *symbolic.Expr) { found = found || s.printed().Of(leaf, when) == fingerprint })
			}
		}
	}
	return found
}

func (m *Matrix) mayHold(side int, formula *symbolic.Expr) bool {
	return slices.ContainsFunc(m.entries, func(e *entry) bool {
		holds, known := m.sides[side].solver.holds(formula, e.variant)
		return e.usable && (holds || !known)
	})
}

// shows reports whether a formula holds in a usable variant, or a template's objects have all the words in one.
func (m *Matrix) shows(side int, t *helm.Template, formula *symbolic.Expr, words []string) bool {
	return slices.ContainsFunc(m.entries, func(e *entry) bool {
		holds, _ := m.sides[side].solver.holds(formula, e.variant)
		return e.usable && (holds || slices.ContainsFunc(e.results[side].Objects, func(o *object.Object) bool {
			return o.Template == t.Path && !slices.ContainsFunc(words, func(word string) bool { return !bytes.Contains(o.JSON, []byte(word)) })
		}))
	})
}

// refusedGaps lists the changed objects that were left out of a comparison, because the API server would refuse a value that we made up for them.
func (m *Matrix) refusedGaps(side int) []object.Gap {
	if m.sides[side].other == nil && !m.sides[side].Added {
		return nil
	}
	var gaps []object.Gap
	for _, e := range m.usable() {
		for _, o := range e.results[side].Objects {
			same := func(old *object.Object) bool {
				return reflect.DeepEqual([]any{old.ID, old.Rules, old.AggregationRule, old.RoleRef, old.Subjects}, []any{o.ID, o.Rules, o.AggregationRule, o.RoleRef, o.Subjects})
			}
			if !m.access.RefusedForMadeUp(o) || (side > 0 && slices.ContainsFunc(e.results[0].Objects, same)) {
				continue
			}
			if at := o.Root().Origin(); !slices.ContainsFunc(gaps, func(g object.Gap) bool { return g.Origin == at }) {
				gaps = append(gaps, object.Gap{
					Origin: at, Subject: o.String(),
					Reason: o.Describe() + " was not compared " + e.variant.Describe() + ": the API server would refuse the value that was made up for it",
				})
			}
		}
	}
	return gaps
}
