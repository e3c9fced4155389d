package review

import (
	"cmp"
	"slices"

	"github.com/rbacbot/rbacbot/internal/gitops"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/render/helm"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// maxNeighbours limits the units that are rendered for one role. A name that more of them use is a commonplace, and no link.
const maxNeighbours = 24

// neighbour is a unit with its roles and bindings, as deployed or under default values, in base and in head.
type neighbour struct {
	unit.Unit
	objects [2][]*object.Object
}

func (n *neighbour) definition(side int, role object.ID) *object.Object {
	if i := slices.IndexFunc(n.objects[side], func(o *object.Object) bool { return o.ID == role }); i >= 0 {
		return n.objects[side][i]
	}
	return nil
}

func (n *neighbour) bindings(side int, role object.ID) []*object.Object {
	return slices.DeleteFunc(slices.Clone(n.objects[side]), func(o *object.Object) bool { return !o.IsBinding() || rbac.RoleOf(o) != role })
}

// neighboursIn renders what else may be in a cluster, of the files that pass a test: its other deployments,
// and the units that nothing deploys. If the cluster is not known, that is any other unit.
func (o *outside) neighboursIn(cluster string, names func(l *layout, file string) bool) []*neighbour {
	units := o.neighboursAmong(o.files(), names)
	if cluster == "" {
		return units
	}
	base, head := o.layouts()
	g := head.deployed
	units = slices.DeleteFunc(units, func(n *neighbour) bool {
		return slices.ContainsFunc(slices.Concat(n.objects[:]...), func(theirs *object.Object) bool {
			return g.base.Deploys(theirs.Template) || g.head.Deploys(theirs.Template)
		})
	})
	files := slices.DeleteFunc(slices.Clone(o.files()), func(file string) bool {
		return !names(head, file) && (o.diff == nil || !o.diff.Touches(file) || !names(base, file))
	})
	var deployed []*neighbour
	for _, both := range g.pairs() {
		reads := func(d *gitops.Deployment) bool {
			return d != nil && d.Cluster == cluster && slices.ContainsFunc(files, d.Reads) &&
				!slices.ContainsFunc(o.pair.Deployments, func(own deployedPair) bool { return own.Base == d.Key || own.Head == d.Key })
		}
		if len(deployed) < maxNeighbours && slices.ContainsFunc(both[:], reads) {
			deployed = append(deployed, o.deployedNeighbour(both))
		}
	}
	return append(deployed, units...)
}

func (w *workspace) deployedNeighbour(both [2]*gitops.Deployment) *neighbour {
	n, whole := &neighbour{}, [2]bool{true, true}
	n.Unit, _ = w.unitOfDeployment(both)
	for side, d := range both {
		if d != nil {
			result := d.Render()
			n.objects[side], whole[side] = rbacObjects(&result.Render), result.Unloadable == nil && len(result.Failures)+len(d.Missing) == 0
		}
	}
	n.mend(whole)
	return n
}

// mend gives a side that did not render whole the other's objects: they have neither come nor gone.
func (n *neighbour) mend(whole [2]bool) {
	for side := range whole {
		if !whole[side] && whole[1-side] {
			n.objects[side] = n.objects[1-side]
		}
	}
}

// neighboursAmong renders the other units of the files that pass a test: those that changed first, then the nearest.
func (o *outside) neighboursAmong(files []string, names func(l *layout, file string) bool) []*neighbour {
	base, head := o.layouts()
	counts := func(dir string) bool { return !o.config.Excludes(dir) }
	var units []unit.Unit
	changed := map[string]int{}
	for _, file := range files {
		if o.own.Kind == unit.Manifests && slices.Contains(o.own.Sources, file) {
			continue // it may be large, and is not searched once for each of its roles
		}
		sides := []*layout{head}
		if o.diff != nil && o.diff.Touches(file) {
			sides = append(sides, base)
		}
		for _, l := range sides {
			if !names(l, file) {
				continue
			}
			for _, u := range l.unitsOf(file, counts) {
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
func (o *outside) isOurs(u unit.Unit) bool {
	return slices.ContainsFunc([]*unit.Unit{o.pair.Base, o.pair.Head}, func(own *unit.Unit) bool {
		return own != nil && (keyOf(*own) == keyOf(u) || (own.Name != "" && own.Name == u.Name))
	})
}

type unitKey struct {
	path string
	kind unit.Kind
}

func keyOf(u unit.Unit) unitKey { return unitKey{u.Path, u.Kind} }

// neighbour renders a unit once for all who ask.
func (w *workspace) neighbour(u unit.Unit) *neighbour {
	if n := w.neighbours[keyOf(u)]; n != nil {
		return n
	}
	base, head := w.layouts()
	n := &neighbour{Unit: u}
	var whole [2]bool
	n.objects[1], whole[1] = w.defaultObjects(head, u)
	if n.objects[0] = n.objects[1]; w.diff != nil && (u.IsStatic() || w.affects(w.head, u.Path) || w.affects(w.base, u.Path)) {
		n.objects[0], whole[0] = w.defaultObjects(base, u)
		n.mend(whole)
	}
	if w.neighbours == nil {
		w.neighbours = map[unitKey]*neighbour{}
	}
	w.neighbours[keyOf(u)] = n
	return n
}

// defaultObjects returns a unit's RBAC on one side with default values, and whether all of it rendered.
func (w *workspace) defaultObjects(l *layout, named unit.Unit) (objects []*object.Object, whole bool) {
	var u *unit.Unit
	switch named.Kind {
	case unit.Manifests:
		u = staticUnit(named.Path, unit.Manifests, slices.DeleteFunc(l.plainFiles(named.Path), w.config.Excludes))
	case unit.Kustomization:
		u = l.kustomizationAt(named.Path)
	default:
		u = unitAt(l.files, named.Path)
	}
	if u == nil {
		return nil, true
	}
	p := pair{Head: u}
	v := (&unitReview{workspace: w, config: w.configOf(p), pair: p, session: helm.NewSession()}).load(l.files, *u, false)
	defer v.close()
	if v.unloadable != nil {
		return nil, false
	}
	var defaults *object.Render
	if v.static != nil {
		defaults = &v.static.Render
	} else {
		defaults = v.chart.Render(object.Variant{}).Render
	}
	parameters := object.Parameters{Values: w.config.TemplateParameters}
	return parameters.Apply(rbacObjects(defaults)), len(defaults.Failures) == 0
}
