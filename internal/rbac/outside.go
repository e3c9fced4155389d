package rbac

import (
	"maps"
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac/builtin"
)

// Outside is the rest of the repository. It is asked once for each role that a change involves.
type Outside interface {
	// Role returns the objects of other folders that define the role or bind it, on each side.
	// The cluster is that of a deployment, or empty.
	Role(id object.ID, cluster string) (base, head []*object.Object)
}

type roleIn struct {
	object.ID
	cluster string
}

// outsideObjects returns what other folders add to each side of a pair that differs.
func (d *Diff) outsideObjects(base, head []*object.Object, cluster string) (sides [2][]*object.Object) {
	if d.outside == nil {
		return sides
	}
	var local [2]map[object.ID]bool
	for i, objects := range [2][]*object.Object{base, head} {
		local[i] = map[object.ID]bool{}
		for _, o := range objects {
			local[i][o.ID] = true
		}
	}
	for _, id := range d.involvedRoles(base, head, local) {
		answer, known := d.asked[roleIn{id, cluster}]
		if !known && builtin.Role(id) == nil {
			answer[0], answer[1] = d.outside.Role(id, cluster)
			d.asked[roleIn{id, cluster}] = answer
		}
		// What both folders define at once is a copy for another cluster, not a part of this one.
		copies := map[object.ID]bool{}
		for i, objects := range answer {
			for _, o := range objects {
				copies[o.ID] = copies[o.ID] || local[i][o.ID]
			}
		}
		for i, objects := range answer {
			for _, o := range objects {
				if !copies[id] && !copies[o.ID] {
					sides[i] = append(sides[i], o)
				}
			}
		}
	}
	return sides
}

// involvedRoles returns the roles that differ or whose bindings do, and those defined
// elsewhere that tell what the subjects concerned could do anyway.
func (d *Diff) involvedRoles(base, head []*object.Object, local [2]map[object.ID]bool) []object.ID {
	roles, subjects := map[object.ID]bool{}, map[object.ID]bool{}
	for _, o := range slices.Concat(d.missingFrom(base, head), d.missingFrom(head, base)) {
		switch {
		case o.IsRole():
			roles[o.ID] = true
		case o.IsBinding():
			roles[RoleOf(o)] = true
		case o.RunsAs != "" && local[0][o.ID] && local[1][o.ID]:
			subjects[AccountOf(o)] = true
		}
	}
	bindings := slices.DeleteFunc(slices.Concat(base, head), func(o *object.Object) bool { return !o.IsBinding() })
	for _, binding := range bindings {
		for i := range binding.Subjects {
			if roles[RoleOf(binding)] {
				subjects[subjectOf(binding, i).ID] = true
			}
		}
	}
	for _, binding := range bindings {
		for i := range binding.Subjects {
			if id := RoleOf(binding); subjects[subjectOf(binding, i).ID] && !local[0][id] && !local[1][id] {
				roles[id] = true
			}
		}
	}
	return slices.SortedFunc(maps.Keys(roles), object.ID.Compare)
}

// missingFrom returns the objects that have no equal among the others.
func (d *Diff) missingFrom(others, objects []*object.Object) []*object.Object {
	present := map[int]bool{}
	for _, o := range others {
		present[d.cache.number(o)] = true
	}
	return slices.DeleteFunc(slices.Clone(objects), func(o *object.Object) bool { return present[d.cache.number(o)] })
}
