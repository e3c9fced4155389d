package review

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/render"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// maxNeighbours limits the units that are rendered for one role. A name that more of them use is a commonplace, and no link.
const maxNeighbours = 24

// neighbour is a unit with its roles and bindings under default values, in base and in head.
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

// outside is the rest of the repository, as one unit sees it. It does nothing until it is asked.
type outside struct {
	*workspace
	pair  pair
	own   neighbour // with the objects of every variant
	files func() []string
}

// outsideOf returns the rest of the repository for a unit that has those renders in base and in head.
func (w *workspace) outsideOf(p pair, renders [2][]*object.Render) *outside {
	o := &outside{workspace: w, pair: p, own: neighbour{Unit: p.current()}}
	o.files = sync.OnceValue(func() []string {
		var names []string
		for side := range renders {
			o.own.objects[side] = rbacObjects(renders[side]...)
			for _, own := range o.own.objects[side] {
				if own.IsRole() {
					names = append(names, own.Name)
				} else if own.IsBinding() {
					names = append(names, own.RoleRef.Name)
				}
			}
		}
		slices.Sort(names)
		if o.own.IsStatic() {
			return w.mentioning(slices.Compact(names), "")
		}
		return w.mentioning(slices.Compact(names), o.own.Path)
	})
	return o
}

func rbacObjects(renders ...*object.Render) []*object.Object {
	var objects []*object.Object
	seen := map[*object.Object]bool{}
	for _, r := range renders {
		for _, o := range r.Objects {
			if o.IsRBAC() && !seen[o] {
				seen[o], objects = true, append(objects, o)
			}
		}
	}
	return objects
}

// Role implements rbac.Outside.
func (o *outside) Role(role object.ID) (base, head []*object.Object) {
	neighbours := slices.DeleteFunc(o.neighboursOn(role), o.sharesFiles)
	return o.join(0, role, neighbours), o.join(1, role, neighbours)
}

// join returns what the neighbours add to a role on one side.
func (o *outside) join(side int, role object.ID, neighbours []*neighbour) []*object.Object {
	defines := func(n *neighbour) bool { return n.definition(side, role) != nil }
	definers := slices.DeleteFunc(slices.Clone(neighbours), func(n *neighbour) bool { return !defines(n) })
	ours, wasOurs := defines(&o.own), o.own.definition(1-side, role) != nil
	var objects []*object.Object
	source := &o.own
	if !ours {
		// Whoever defines the role while we do has a copy of it, and has not taken it over.
		heirs := slices.DeleteFunc(slices.Clone(definers), func(n *neighbour) bool { return wasOurs && n.definition(1-side, role) != nil })
		if source = nearestDefiner(o.own.Path, heirs, side, role); source != nil {
			objects = append(objects, source.definition(side, role))
		}
	}
	for _, n := range neighbours {
		nearer := func(rival *neighbour) bool {
			return source == nil || nearness(n.Path, rival.Path) > nearness(n.Path, source.Path)
		}
		if n != source && (defines(n) || slices.ContainsFunc(definers, nearer)) {
			continue // its bindings are for another role of that name
		}
		for _, binding := range n.bindings(side, role) {
			// What others bind to a role that is not ours may be for another cluster, and must not hide a gain.
			if ours || wasOurs || o.tradedWith(n, side, binding.ID) {
				objects = append(objects, binding)
			}
		}
	}
	return objects
}

// tradedWith reports whether an object that a neighbour has on one side is ours, and not its, on the other.
func (o *outside) tradedWith(n *neighbour, side int, id object.ID) bool {
	return o.own.definition(1-side, id) != nil && n.definition(1-side, id) == nil
}

// nearestDefiner returns the unit nearest to a folder, or nil if several are as near and disagree.
func nearestDefiner(dir string, definers []*neighbour, side int, role object.ID) *neighbour {
	if len(definers) == 0 {
		return nil
	}
	nearest := slices.MaxFunc(definers, func(a, b *neighbour) int { return cmp.Compare(nearness(dir, a.Path), nearness(dir, b.Path)) })
	for _, n := range definers {
		if nearness(dir, n.Path) == nearness(dir, nearest.Path) && !sameRules(n.definition(side, role), nearest.definition(side, role)) {
			return nil
		}
	}
	return nearest
}

func sameRules(a, b *object.Object) bool {
	if a.AggregationRule != nil || b.AggregationRule != nil {
		return bytes.Equal(a.JSON, b.JSON)
	}
	return equality.Semantic.DeepEqual(a.Rules, b.Rules)
}

// nearness counts the leading folders that two paths share.
func nearness(a, b string) int {
	first, second := strings.Split(a, "/"), strings.Split(b, "/")
	shared := 0
	for shared < min(len(first), len(second)) && first[shared] == second[shared] {
		shared++
	}
	return shared
}

// sharesFiles reports whether a neighbour renders RBAC from our own files, as another overlay of our base does.
func (o *outside) sharesFiles(n *neighbour) bool {
	return slices.ContainsFunc(slices.Concat(n.objects[:]...), func(theirs *object.Object) bool {
		same := func(ours *object.Object) bool { return ours.Template == theirs.Template }
		return slices.ContainsFunc(o.own.objects[0], same) || slices.ContainsFunc(o.own.objects[1], same)
	})
}

// neighboursOn renders the other units whose text names a role: those that changed first, then the nearest.
func (o *outside) neighboursOn(role object.ID) []*neighbour {
	base, head := o.layouts()
	names, counts := namesRole(role.Name), func(dir string) bool { return !o.config.Excludes(dir) }
	var units []unit.Unit
	changed := map[string]int{}
	for _, file := range o.files() {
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
		// What does not render on one side has neither come nor gone.
		for side := range whole {
			if !whole[side] && whole[1-side] {
				n.objects[side] = n.objects[1-side]
			}
		}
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
	v := (&unitReview{workspace: w, config: w.configOf(p), pair: p, session: render.NewSession()}).load(l.files, *u, false)
	defer v.close()
	if v.unloadable != nil {
		return nil, false
	}
	if v.static != nil {
		return rbacObjects(&v.static.Render), len(v.static.Failures) == 0
	}
	defaults := v.chart.Render(object.Variant{})
	return rbacObjects(defaults.Render), len(defaults.Failures) == 0
}
