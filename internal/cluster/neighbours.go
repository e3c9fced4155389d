package cluster

import (
	"cmp"
	"slices"

	"github.com/rbacbot/rbacbot/internal/gitops"
	"github.com/rbacbot/rbacbot/internal/gitops/deployed"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// maxNeighbours limits the units that are rendered for one role. A name that more of them use is a commonplace, and no link.
const maxNeighbours = 24

// neighbour is a unit with its roles and bindings, as deployed or under default values, in base and in head.
type neighbour struct {
	unit.Unit
	objects object.Sides[[]*object.Object]
}

func (n *neighbour) definition(side object.Side, role object.ID) *object.Object {
	if i := slices.IndexFunc(*n.objects.Of(side), func(o *object.Object) bool { return o.ID == role }); i >= 0 {
		return (*n.objects.Of(side))[i]
	}
	return nil
}

func (n *neighbour) bindings(side object.Side, role object.ID) []*object.Object {
	return slices.DeleteFunc(slices.Clone(*n.objects.Of(side)), func(o *object.Object) bool { return !o.IsBinding() || rbac.RoleOf(o) != role })
}

// neighboursIn renders what else may be in a cluster, of the files that pass a test: its other deployments,
// and the units that nothing deploys. If the cluster is not known, that is any other unit.
func (o *View) neighboursIn(cluster string, names func(l *unit.Layout, file string) bool) []*neighbour {
	units := o.neighboursAmong(o.files(), names)
	if cluster == "" {
		return units
	}
	base, head := o.Layouts()
	g := o.Graphs()
	units = slices.DeleteFunc(units, func(n *neighbour) bool {
		return slices.ContainsFunc(slices.Concat(n.objects.Base, n.objects.Head), func(theirs *object.Object) bool {
			return g.Graph.Base.Deploys(theirs.Template) || g.Graph.Head.Deploys(theirs.Template)
		})
	})
	files := slices.DeleteFunc(slices.Clone(o.files()), func(file string) bool {
		return !names(head, file) && (o.Diff == nil || !o.Diff.Touches(file) || !names(base, file))
	})
	var near []*neighbour
	for _, both := range g.Pairs() {
		reads := func(d *gitops.Deployment) bool {
			return d != nil && d.Cluster == cluster && slices.ContainsFunc(files, d.Reads) &&
				!slices.ContainsFunc(o.job.Deployments, func(own object.Sides[string]) bool { return own.Base == d.Key || own.Head == d.Key })
		}
		if len(near) < maxNeighbours && both.Either(reads) {
			near = append(near, deployedNeighbour(g, both))
		}
	}
	return append(near, units...)
}

func deployedNeighbour(g *deployed.Graphs, both gitops.Both) *neighbour {
	n, whole := &neighbour{}, object.Sides[bool]{Base: true, Head: true}
	n.Unit, _ = g.UnitOf(both)
	for side, d := range both.All() {
		if d != nil {
			result := d.Render()
			*n.objects.Of(side), *whole.Of(side) = object.RBACIn(&result.Render), result.Unloadable == nil && len(result.Failures)+len(d.Missing) == 0
		}
	}
	n.mend(whole)
	return n
}

// mend gives a side that did not render whole the other's objects: they have neither come nor gone.
func (n *neighbour) mend(whole object.Sides[bool]) {
	for side, isWhole := range whole.All() {
		if !isWhole && *whole.Of(!side) {
			*n.objects.Of(side) = *n.objects.Of(!side)
		}
	}
}

// neighboursAmong renders the other units of the files that pass a test: those that changed first, then the nearest.
func (o *View) neighboursAmong(files []string, names func(l *unit.Layout, file string) bool) []*neighbour {
	base, head := o.Layouts()
	counts := func(dir string) bool { return !o.Config.Excludes(dir) }
	var units []unit.Unit
	changed := map[string]int{}
	for _, file := range files {
		if o.own.Lists(file) {
			continue // it may be large, and is not searched once for each of its roles
		}
		sides := []*unit.Layout{head}
		if o.Diff != nil && o.Diff.Touches(file) {
			sides = append(sides, base)
		}
		for _, l := range sides {
			if !names(l, file) {
				continue
			}
			for _, u := range l.UnitsOf(file, counts) {
				changed[u.Path] = max(changed[u.Path], len(sides))
				if !o.isOurs(*u) && !slices.ContainsFunc(units, func(known unit.Unit) bool { return keyOf(known) == keyOf(*u) }) {
					units = append(units, *u)
				}
			}
		}
	}
	slices.SortStableFunc(units, func(a, b unit.Unit) int {
		return cmp.Or(cmp.Compare(changed[b.Path], changed[a.Path]), cmp.Compare(nearness(o.own.Path, b.Path), nearness(o.own.Path, a.Path)))
	})
	var neighbours []*neighbour
	for _, u := range units[:min(len(units), maxNeighbours)] {
		neighbours = append(neighbours, o.neighbour(u))
	}
	return neighbours
}

// isOurs reports whether a unit is the one under review, or a copy of its chart.
func (o *View) isOurs(u unit.Unit) bool {
	return o.job.Either(func(own *unit.Unit) bool {
		return own != nil && (keyOf(*own) == keyOf(u) || (own.Name != "" && own.Name == u.Name))
	})
}

type unitKey struct {
	path string
	kind unit.Kind
}

func keyOf(u unit.Unit) unitKey { return unitKey{u.Path, u.Kind} }

// neighbour renders a unit once for all who ask.
func (r *Repository) neighbour(u unit.Unit) *neighbour {
	if n := r.neighbours[keyOf(u)]; n != nil {
		return n
	}
	base, head := r.Layouts()
	n := &neighbour{Unit: u}
	var whole object.Sides[bool]
	n.objects.Head, whole.Head = r.defaultObjects(head, u)
	if n.objects.Base = n.objects.Head; r.Diff != nil && (!u.TakesValues() || r.Affects(r.Head, u.Path) || r.Affects(r.Base, u.Path)) {
		n.objects.Base, whole.Base = r.defaultObjects(base, u)
		n.mend(whole)
	}
	if r.neighbours == nil {
		r.neighbours = map[unitKey]*neighbour{}
	}
	r.neighbours[keyOf(u)] = n
	return n
}

// defaultObjects returns a unit's RBAC on one side with default values, and whether all of it rendered.
func (r *Repository) defaultObjects(l *unit.Layout, named unit.Unit) (objects []*object.Object, whole bool) {
	u := l.Counterpart(named, r.Excludes)
	if u == nil {
		return nil, true
	}
	defaults := r.Defaults(l.Tree, *u)
	if defaults == nil {
		return nil, false
	}
	parameters := object.Parameters{Values: r.Config.TemplateParameters}
	return parameters.Apply(object.RBACIn(defaults)), len(defaults.Failures) == 0
}
