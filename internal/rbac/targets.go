package rbac

import (
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
)

// destination is a cluster that is typical of some targets, as one file's copy of the Hive sets fills it.
type destination struct {
	targets *object.Targets
	file    string
}

func inSet(o *object.Object) bool { return o.Set != nil }

// destinationsOf returns where the objects go, each place once.
func destinationsOf(objects []*object.Object, copies object.Copies) []destination {
	copied := map[string]bool{}
	for files := range copies {
		copied[files[0]] = true
	}
	var all []destination
	sets, seen := map[*object.HiveSet]bool{}, map[[2]string]bool{}
	for _, o := range objects {
		if sets[o.Set] {
			continue
		}
		sets[o.Set] = true
		for _, targets := range o.Targets().Each() {
			var key [2]string
			if targets != nil {
				key[0] = targets.Key
			}
			if copied[o.Template] {
				key[1] = o.Template
			}
			if !seen[key] {
				seen[key], all = true, append(all, destination{targets, key[1]})
			}
		}
	}
	return all
}

// view returns the objects that are surely at the destination, and the roles that these bind and that may be.
// So a binding never meets a role of a disjoint set, and access that only some of the clusters have hides no gain.
func (d destination) view(objects []*object.Object, copies object.Copies) []*object.Object {
	var view, possible []*object.Object
	var last *object.HiveSet
	covers, overlaps := d.targets == nil, true
	defined, bound := map[object.ID]bool{}, map[object.ID]bool{}
	for _, o := range objects {
		if o.Set != last {
			last, covers, overlaps = o.Set, o.Targets().Covers(d.targets), o.Targets().Overlaps(d.targets)
		}
		switch {
		case copies.Apart(d.file, o.Template):
		case covers:
			view, defined[o.ID], bound[RoleOf(o)] = append(view, o), true, true
		case overlaps && o.IsRole():
			possible = append(possible, o)
		}
	}
	return append(view, slices.DeleteFunc(possible, func(o *object.Object) bool { return defined[o.ID] || !bound[o.ID] })...)
}

// views returns the objects of each cluster that Hive sets tell apart. Without sets there is one.
func views(objects []*object.Object) [][]*object.Object {
	if !slices.ContainsFunc(objects, inSet) {
		return [][]*object.Object{objects}
	}
	var all [][]*object.Object
	copies := object.CopiesAmong(objects)
	for _, d := range destinationsOf(objects, copies) {
		all = append(all, d.view(objects, copies))
	}
	return all
}

// changedViews is views for both sides, of the clusters that the change reaches.
func (d *Diff) changedViews(base, head []*object.Object) [][2][]*object.Object {
	if !slices.ContainsFunc(base, inSet) && !slices.ContainsFunc(head, inSet) {
		return [][2][]*object.Object{{base, head}}
	}
	reached := slices.Concat(d.misplaced(head, base), d.misplaced(base, head))
	changed := map[object.ID]bool{}
	for _, o := range reached {
		changed[o.ID] = true
	}
	for _, o := range slices.Concat(head, base) {
		if o.IsBinding() && changed[RoleOf(o)] {
			reached = append(reached, o)
		}
	}
	var all [][2][]*object.Object
	copies := object.CopiesAmong(base, head)
	for _, to := range destinationsOf(reached, copies) {
		all = append(all, [2][]*object.Object{to.view(base, copies), to.view(head, copies)})
	}
	return all
}

// misplaced returns the objects that have no equal among the others in the same file and for the same targets.
func (d *Diff) misplaced(objects, others []*object.Object) []*object.Object {
	type placed struct {
		content       int
		file, targets string
	}
	place := func(o *object.Object) placed {
		p := placed{content: d.cache.number(o), file: o.Template}
		if o.Set != nil {
			p.targets = o.Set.Targets.Key
		}
		return p
	}
	present := map[placed]bool{}
	for _, o := range others {
		present[place(o)] = true
	}
	return slices.DeleteFunc(slices.Clone(objects), func(o *object.Object) bool { return present[place(o)] })
}
