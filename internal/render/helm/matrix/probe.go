package matrix

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/render/helm"
	"github.com/rbacbot/rbacbot/internal/render/helm/symbolic"
)

// A probe is a variant with another name or namespace. Most only rename what the
// others show, so one joins the matrix only if the sides differ more under it.

// compareSides adds the variants that tell the base from head.
func (m *Matrix) compareSides() {
	renamed := m.probeNames(func(s *side, p symbolic.Piece) bool {
		return s.rewrites(p) || s.readsChangedDefault(p.Value) || s.readsChangedDefault(p.When)
	})
	if m.probeNamespace(); !renamed {
		m.trials = nil // both sides name all alike, so these hold nothing to contrast
	}
	// Under another name, an account no longer has what some other binding gives it.
	isAccount := func(_ *side, p symbolic.Piece) bool { return p.Section == "subjects" && p.Value.Op != symbolic.Literal }
	if shadowed := m.contrast(); shadowed && m.probeNames(isAccount) {
		m.contrast()
	}
}

// probeNames tries what decides some names and namespaces. It reports whether any was chosen.
func (m *Matrix) probeNames(chosen func(*side, symbolic.Piece) bool) (found bool) {
	tried := map[string]bool{}
	for _, s := range m.sides {
		for _, t := range s.Chart.Templates {
			for _, p := range t.Pieces {
				if !p.Names || !m.onEverySide(t.Path) || !chosen(s, p) {
					continue
				}
				found = true
				p.Value.Leaves(func(leaf, when *symbolic.Expr) {
					goal := symbolic.All(p.When, when)
					if key := fmt.Sprint(goal.Hash, leaf.Path); !tried[key] && !s.solver.dead(goal) {
						tried[key] = true
						m.probeLeaf(s, leaf, goal, s.around(t, p))
					}
				})
			}
		}
	}
	return found
}

// probeLeaf makes a text or a value a part of a name, and gives the value a name of ours.
func (m *Matrix) probeLeaf(s *side, leaf, goal, around *symbolic.Expr) {
	plain, _ := s.solver.solve(around, object.Variant{})
	if v, found := s.solver.solve(goal, object.Variant{}); found {
		m.probe(v, plain, goal)
	}
	for _, name := range s.solver.sampler.names(leaf.Path) {
		if v, found := s.solver.solve(goal, s.solver.set(object.Variant{}, leaf.Path, name)); found {
			m.probe(v, withoutMadeUp(v), goal)
		}
	}
}

func isMadeUp(s object.Setting) bool { return strings.Contains(s.JSON(), placeholder) }

func withoutMadeUp(v object.Variant) object.Variant {
	v.Settings, v.Namespace = slices.DeleteFunc(slices.Clone(v.Settings), isMadeUp), ""
	return v
}

// around returns the formula under which a piece's line is printed at all.
func (s *side) around(t *helm.Template, p symbolic.Piece) *symbolic.Expr {
	return t.Pieces[slices.IndexFunc(t.Pieces, func(first symbolic.Piece) bool { return first.At == p.At })].When
}

// names returns what a value may be if it is to hold a name that is not the default's.
func (s sampler) names(path []string) []any {
	if len(path) == 0 {
		return nil
	}
	switch byDefault, _ := s.env.Get(path); {
	case s.typeOf(path) == "string" || s.typeOf(path) == "array":
		return []any{s.sample(path)}
	case byDefault == nil && s.typeOf(path) == "boolean": // nothing says what it is
		return []any{placeholder, []any{placeholder}}
	}
	return nil
}

// probeNamespace tells a namespace that is spelled `default` from the release's, for each object and subject.
func (m *Matrix) probeNamespace() {
	if !m.sides[1].Chart.AnyNamespace {
		return
	}
	seen := map[string]bool{}
	for _, e := range m.usable() {
		if e.variant.Name != "" || e.variant.Namespace != "" {
			continue
		}
		before := len(seen)
		for _, o := range slices.Concat(e.results[0].Objects, e.results[1].Objects) {
			if o.IsRBAC() && !strings.Contains(o.Name, placeholder) {
				seen[o.String()] = true
			}
			for _, subject := range o.Subjects {
				seen[o.Kind+o.Name+subject.Namespace+"/"+subject.Name] = true
			}
		}
		if moved := e.variant; len(seen) > before {
			moved.Namespace = placeholder
			m.probe(moved, e.variant, e.goal)
		}
	}
}

// probe adds v if the sides differ in more under it than under the plain variant.
func (m *Matrix) probe(v, plain object.Variant, goal *symbolic.Expr) {
	if m.byKey[v.Key()] != nil {
		return
	}
	for change, count := range m.try(v).changes {
		if count > m.try(plain).changes[change] {
			m.add(v, goal)
			return
		}
	}
}

// trial is a variant that was rendered, whether or not it joined the matrix.
type trial struct {
	entry
	changes map[change]int // how many holders each has; none where a side fails
}

// change is a gain or a loss, less the names in it.
type change struct {
	gained                bool
	group, resource, verb string
}

func (m *Matrix) try(v object.Variant) *trial {
	t := m.trialByKey[v.Key()]
	if t == nil {
		t = &trial{changes: map[change]int{}, entry: entry{variant: v, results: m.render(func(*side) object.Variant { return v })}}
		if t.usable = len(m.newFaults(&t.entry, 0))+len(m.newFaults(&t.entry, 1)) == 0; t.usable {
			diff := m.access.Compare([]*object.Render{t.results[0].Render}, []*object.Render{t.results[1].Render}, nil)
			// A Role in a further namespace is a change even if its holders have the same everywhere. Elsewhere, that is a rename.
			elsewhere := func(e *rbac.Effect) bool { return e.Role.Namespace != placeholder || v.Namespace == placeholder }
			gains, losses := diff.Ineffective()
			gains, losses = slices.DeleteFunc(gains, elsewhere), slices.DeleteFunc(losses, elsewhere)
			for i, effects := range [][]*rbac.Effect{append(gains, diff.Gains()...), append(losses, diff.Losses()...)} {
				for _, e := range effects {
					t.changes[change{i == 0, e.APIGroup, e.Resource, e.Verb}]++
				}
			}
		}
		m.trialByKey[v.Key()], m.trials = t, append(m.trials, &t.entry)
	}
	return t
}
