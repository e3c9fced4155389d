package matrix

import (
	"maps"
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/render/helm/symbolic"
)

// strainChain takes each two places that name the same account or role, and looks for values under which they part:
// one renders without the other, or takes a name or namespace that the other ignores. Places that
// are written alike cost nothing, and a variant joins the matrix only if Helm shows them parted.
func (m *Matrix) strainChain() {
	if !m.sides[len(m.sides)-1].Chart.RendersWorkloads() {
		return
	}
	for i, s := range m.sides {
		st := strainer{Matrix: m, side: s, index: i, pieces: newLedger(s).pieces, strained: map[[2]rbac.Site]bool{}, tried: map[string][]rbac.Mention{}}
		for _, e := range m.usable() {
			if e.variant.Name == "" && len(e.variant.Forced) == 0 {
				st.strainAll(e)
			}
		}
	}
	// Whatever a variant shows of the chain is only a fault if the whole chart takes its values.
	m.Confirm(m.Renders(len(m.sides) - 1))
}

type strainer struct {
	*Matrix
	side     *side
	index    int
	pieces   map[lineIn][]symbolic.Piece
	strained map[[2]rbac.Site]bool
	tried    map[string][]rbac.Mention // by the key of a variant
}

func (st strainer) mentions(r *object.Render) (all []rbac.Mention) {
	for _, o := range r.Objects {
		all = append(all, st.access.Mentions(o)...)
	}
	return all
}

func (st strainer) strainAll(e *entry) {
	earlier := map[object.ID][]rbac.Mention{}
	for _, b := range st.mentions(e.results[st.index].Render) {
		for _, a := range earlier[b.Of] {
			if pair := [2]rbac.Site{a.Site, b.Site}; a.Part != b.Part && !st.strained[pair] && !rbac.MayCoincide(e.variant, b.Of) {
				st.strained[pair] = true
				st.strainConditions(e, a, b)
				st.strainConditions(e, b, a)
				st.strainField(e, a, b, rbac.Mention.Name)
				if a.Of.Namespace != "" {
					st.strainField(e, a, b, rbac.Mention.Namespace)
				}
				st.strainPlace(e, a, b)
				st.strainPlace(e, b, a)
			}
		}
		earlier[b.Of] = append(earlier[b.Of], b)
	}
}

// strainPlace tries what decides the namespace of a pod, and of a RoleBinding that lies beside it.
func (st strainer) strainPlace(e *entry, pod, subject rbac.Mention) {
	if pod.Part == rbac.RunsAs && subject.Part == rbac.Subject && subject.In.Namespace == pod.Of.Namespace {
		st.strainField(e, pod, st.access.Mentions(subject.In)[0], rbac.Mention.Namespace)
	}
}

// when returns the formula under which a mention renders, or nil if the walk did not tell.
func (st strainer) when(m rbac.Mention) *symbolic.Expr {
	if pieces := st.pieces[lineIn{m.Template, m.At}]; len(pieces) > 0 && !pieces[0].Packed {
		return pieces[0].When
	}
	return nil
}

func conjuncts(formula *symbolic.Expr) []*symbolic.Expr {
	if formula.Op == symbolic.And {
		return formula.Args
	}
	return []*symbolic.Expr{formula}
}

// strainConditions keeps one place and lets each condition of the other fail alone, but for the switches that hand it to the user.
func (st strainer) strainConditions(e *entry, kept, dropped rbac.Mention) {
	held, others := st.when(kept), st.when(dropped)
	if held == nil || others == nil || (kept.Part == rbac.Defines && kept.Of.Kind == object.ServiceAccount) {
		return // an account alone does no harm
	}
	conditions := conjuncts(others)
	for i, condition := range conditions {
		paths := st.side.solver.ingredientsOf(condition).paths
		if condition == symbolic.True || slices.ContainsFunc(conjuncts(held), func(own *symbolic.Expr) bool { return own.Hash == condition.Hash }) ||
			(len(paths) > 0 && !slices.ContainsFunc(paths, func(path []string) bool { return !rbac.HandsOver(path) })) {
			continue
		}
		goal := symbolic.All(slices.Concat([]*symbolic.Expr{held, symbolic.Negate(condition)}, conditions[:i], conditions[i+1:])...)
		if v, found := st.side.solver.solve(goal, e.variant); found {
			st.keepIfParted(v, goal, kept, dropped)
		}
	}
}

// strainField tries what decides the name or the namespace of two places, if they compute it differently.
func (st strainer) strainField(e *entry, a, b rbac.Mention, field func(rbac.Mention) object.Node) {
	type choice struct{ leaf, goal *symbolic.Expr }
	var choices []choice
	var inputs [2]map[uint64]bool
	var followsRelease [2]bool
	for i, m := range []rbac.Mention{a, b} {
		at := field(m)
		if inputs[i], followsRelease[i] = map[uint64]bool{}, at.Node == nil; at.Node == nil {
			continue
		}
		for _, p := range st.pieces[lineIn{m.Template, at.Origin()}] {
			if !p.Names {
				continue
			}
			p.Value.Leaves(func(leaf, when *symbolic.Expr) {
				followsRelease[i] = followsRelease[i] || (leaf.Op == symbolic.Fixed && leaf.Name == symbolic.ReleaseNamespace)
				choices = append(choices, choice{leaf, symbolic.All(p.When, when)})
				if leaf.Op == symbolic.Ref || when != symbolic.True {
					inputs[i][st.side.printed().Of(leaf, when)] = true
				}
			})
		}
	}
	if moved := e.variant; followsRelease[0] != followsRelease[1] && a.Of.Namespace == "default" && a.Name().Node != field(a).Node && st.side.Chart.AnyNamespace {
		moved.Namespace = placeholder
		st.keepIfParted(moved, e.goal, a, b)
	}
	if maps.Equal(inputs[0], inputs[1]) {
		return
	}
	solver := st.side.solver
	for _, c := range choices {
		goal, starts := symbolic.All(e.goal, c.goal), []object.Variant{e.variant}
		for _, name := range solver.sampler.names(c.leaf.Path) {
			starts = append(starts, solver.set(e.variant, c.leaf.Path, name))
		}
		for _, from := range starts {
			if v, found := solver.solve(goal, from); found {
				st.keepIfParted(v, goal, a, b)
			}
		}
	}
}

// keepIfParted adds a variant in which the first place renders, and the second does not name the same.
func (st strainer) keepIfParted(v object.Variant, goal *symbolic.Expr, a, b rbac.Mention) {
	key := v.Key()
	if st.byKey[key] != nil {
		return
	}
	mentions, known := st.tried[key]
	if !known {
		mentions = st.mentions(st.side.Chart.Render(v).Render)
		st.tried[key] = mentions
	}
	if slices.ContainsFunc(mentions, func(m rbac.Mention) bool {
		return m.Site == a.Site && !slices.ContainsFunc(mentions, func(other rbac.Mention) bool { return other.Site == b.Site && other.Of == m.Of })
	}) {
		st.addAccepted(v, goal)
	}
}
