package matrix

import (
	"slices"
	"text/template/parse"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render/helm"
	"github.com/rbacbot/rbacbot/internal/render/helm/gotmpl"
	"github.com/rbacbot/rbacbot/internal/render/helm/symbolic"
)

// target is an arm that should be reached, as one template meets it.
type target struct {
	gotmpl.Arm
	template *helm.Template
	branch   *symbolic.Branch
	grants   bool // otherwise it prints nothing, and only shows that the condition can be false
}

func (t target) condition() *symbolic.Expr { return symbolic.Holding(t.branch.Condition, !t.Else) }

func (t target) formula() *symbolic.Expr { return symbolic.All(t.branch.Outer, t.condition()) }

// text words the condition under which the arm is entered.
func (t target) text() string {
	text := gotmpl.ConditionText(t.Branch)
	if t.Else {
		return "not (" + text + ")"
	}
	return text
}

func (s *side) compares(t *helm.Template) bool {
	return t.Condition != "" || (s.Compared != nil && s.Compared(t.Path))
}

// targets lists the arms that bear on access, but for those that no deployment can enter.
func (s *side) targets() []target {
	var targets []target
	for _, t := range s.Chart.Templates {
		for _, b := range t.Branches {
			bothWays := b.Matters() && s.compares(t) && !b.File.Packed && b.Node.NodeType != parse.NodeRange
			for _, otherwise := range []bool{false, true} {
				arm := target{gotmpl.Arm{Branch: b.Node, Else: otherwise}, t, b, b.ArmMatters(otherwise) && t.Condition == ""}
				if (arm.grants || bothWays) && !s.solver.dead(arm.formula()) {
					targets = append(targets, arm)
				}
			}
		}
	}
	return targets
}

// meeting returns the smallest variant that gets as far as the arm's condition.
func (m *Matrix) meeting(s *side, t target) *entry {
	if t.branch.Parent.Branch != nil {
		return s.reached[t.branch.Parent]
	}
	return s.reached[gotmpl.Arm{Branch: t.Branch, Else: !t.Else}]
}

// pursue goes after the arms that no proposal reached. It starts again from a variant
// that met the condition, and if no values will do, it forces the outcome.
func (m *Matrix) pursue(s *side) {
	for _, t := range s.targets() {
		from := m.meeting(s, t)
		if s.reached[t.Arm] != nil || from == nil {
			continue
		}
		if v, found := s.solver.solveByCases(t.formula(), object.Variant{}); found {
			m.addAccepted(v, t.formula())
		}
		// The conditions around it may hold for a reason that we have no model of.
		for _, goal := range []*symbolic.Expr{t.formula(), t.condition()} {
			if s.reached[t.Arm] == nil {
				m.aimFrom(s, goal, from.variant)
			}
		}
		if s.reached[t.Arm] != nil || !t.grants {
			continue
		}
		forced := from.variant
		forced.Name, forced.Sample, forced.Files = "", false, nil
		forced.Forced = append(slices.Clip(forced.Forced), object.Force{Key: gotmpl.ForceKey(t.branch.File, t.Branch), Outcome: !t.Else, Text: t.text()})
		m.addAccepted(forced, from.goal)
	}
}

// Coverage is how much of one side the variants saw.
type Coverage struct {
	Total, Reached int // arms that print what grants access

	// Gaps lists the arms that stayed unseen, and the compared conditions that never went the other way.
	Gaps []object.Gap

	// Unreached lists the lines of the arms that stayed unseen.
	Unreached []object.Span
}

// Coverage reports on one side.
func (m *Matrix) Coverage(side int) Coverage {
	s := m.sides[side]
	var c Coverage
	seen := map[gotmpl.Arm]bool{}
	for _, t := range s.targets() {
		if seen[t.Arm] {
			continue
		}
		seen[t.Arm] = true
		e := s.reached[t.Arm]
		if t.grants {
			c.Total++
			if e != nil {
				c.Reached++
			}
		}
		outermost := t.branch.Parent.Branch == nil || s.reached[t.branch.Parent] != nil
		failsAnyway := m.entries[0].results[side].Failed(t.template.Path) && t.template.Condition == ""
		switch {
		case !outermost || failsAnyway:
		case e == nil && t.grants:
			c.Unreached = append(c.Unreached, t.branch.File.Span(t.Arm))
			c.Gaps = append(c.Gaps, object.Gap{Origin: t.branch.At, Reason: m.whyUnseen(side, t), Subject: t.text(), HidesRBAC: m.hidesChange(side, t)})
		case s.compares(t.template) && !t.branch.File.Packed && (e == nil || forces(e, t)):
			reason := "no values that were tried make " + object.Quote(t.text()) + " true, so that case was not compared with the declaration"
			c.Gaps = append(c.Gaps, object.Gap{Origin: t.branch.At, Reason: reason, Subject: t.text()})
		}
	}
	c.Gaps = slices.Concat(c.Gaps, s.unwalkedGaps(), m.unprintedGaps(side), m.refusedGaps(side), m.wrappedGaps(side))
	return c
}

func forces(e *entry, t target) bool {
	return slices.ContainsFunc(e.variant.Forced, func(f object.Force) bool { return f.Key == gotmpl.ForceKey(t.branch.File, t.Branch) })
}

func (m *Matrix) whyUnseen(side int, t target) string {
	reason := "what renders when " + object.Quote(t.text()) + " holds was not seen"
	for _, e := range m.entries {
		if holds, _ := m.sides[side].solver.in(e.variant).Holds(t.formula()); !holds && !forces(e, t) {
			continue
		}
		for i := range m.sides {
			if faults := m.newFaults(e, i); len(faults) > 0 {
				return reason + ": " + e.variant.Describe() + ", " + object.Quote(faults[0].At.String()) + " fails with " + object.Quote(faults[0].Message)
			}
		}
	}
	return reason + ": no values were found that lead there"
}
