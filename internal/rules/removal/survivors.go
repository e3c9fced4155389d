package removalrules

import (
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/removal"
	"github.com/rbacbot/rbacbot/internal/report"
)

// survivor is a permission that head does not grant, and that a removed object still does.
type survivor struct {
	*rbac.Effect
	by *removal.Removal
}

// survivors compares the cluster after the merge, with the objects whose fate is at least `least`, to what head says.
func survivors(s *removal.VariantRemovals, least removal.Fate) []survivor {
	removals := map[*object.Object]*removal.Removal{}
	replaced, known := map[*object.Object]bool{}, map[*object.Object]bool{}
	var staying, elsewhere []*object.Object
	for _, r := range s.Removed {
		if r.Fate < least || r.Object.Kind == object.ServiceAccount {
			continue
		}
		for _, o := range leftovers(r) {
			staying, removals[o], replaced[r.Replacement] = append(staying, o), r, true
		}
		for _, o := range r.Elsewhere() {
			if !known[o] {
				known[o], elsewhere = true, append(elsewhere, o)
			}
		}
	}
	if len(staying) == 0 {
		return nil
	}
	head := slices.Concat(s.Head, elsewhere)
	cluster := append(slices.DeleteFunc(slices.Clone(head), func(o *object.Object) bool { return replaced[o] }), staying...)
	var all []survivor
	for _, e := range rbac.Compare([]*object.Render{{Objects: cluster}}, []*object.Render{{Objects: head}}, nil).Losses() {
		objects := e.RestsOn()
		i := slices.IndexFunc(objects, func(o *object.Object) bool { return removals[o] != nil })
		// A binding whose role is deleted grants nothing; one whose role was never here still grants that.
		if i >= 0 && (!e.Unknown || !removals[objects[i]].WasDefined(e.Role)) {
			all = append(all, survivor{e, removals[objects[i]]})
		}
	}
	return all
}

// leftovers returns the removed object for each of its targets in which no other carrier overwrites it.
func leftovers(r *removal.Removal) []*object.Object {
	if r.Cause == removal.NotUpdated {
		return []*object.Object{r.Object}
	}
	holders := r.Holders()
	var left []*object.Object
	for _, targets := range r.Targets.Each() {
		overwrites := func(o *object.Object) bool { return o.Targets().Covers(targets) && (o.Set == nil || !o.Set.CreateOnly) }
		if slices.ContainsFunc(holders, overwrites) {
			continue
		}
		o := *r.Object
		if o.Set != nil {
			set := *o.Set
			o.Set, set.Targets = &set, targets
		}
		left = append(left, &o)
	}
	return left
}

// markFates gives their fate to the losses that the merge does not bring about for every holder.
func markFates(removals *removal.Removals, changes []report.Change) {
	if !slices.ContainsFunc(changes, func(c report.Change) bool { return c.Direction == report.Lost }) {
		return
	}
	type loss struct {
		role, holder object.ID
		object.Permission
	}
	fates := map[loss]report.Fate{}
	for _, stage := range []struct {
		least removal.Fate
		fate  report.Fate
	}{{removal.Pending, report.Pending}, {removal.Kept, report.Kept}} {
		for _, scene := range removals.Scenes() {
			if !slices.ContainsFunc(scene.Removed, func(r *removal.Removal) bool { return r.Fate == stage.least }) {
				continue
			}
			for _, s := range survivors(scene, stage.least) {
				fates[loss{s.Role, s.Holder.ID, s.Permission}] = stage.fate
			}
		}
	}
	for i := range changes {
		c := &changes[i]
		if c.Direction != report.Lost {
			continue
		}
		if len(c.Subjects) == 0 {
			c.Fate = fates[loss{role: c.Role, Permission: c.Permission}]
		}
		for _, s := range c.Subjects {
			if fate := fates[loss{c.Role, s.ID, c.Permission}]; fate != "" && c.Fate != report.Kept {
				c.Fate = fate
			}
		}
		// Helm's ways count only where Helm installs, and the fate says it better.
		c.NewInstallsOnly = c.NewInstallsOnly && c.Fate == "" && !removals.IsDeployed()
	}
}
