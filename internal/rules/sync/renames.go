package sync

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/compare"
	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
)

// entryOf returns the objects of the entry that declares one.
func (c *checker) entryOf(p *compare.Pair) []*compare.Pair {
	return filter(c.Declared, func(other *compare.Pair) bool { return other.Entry() == p.Entry() })
}

// isLost reports whether a declared object does not render, and no exception says so.
func (c *checker) isLost(p *compare.Pair) bool {
	return c.IsMissing(p) && !c.Excepts(p.ID, declaration.Fact{Key: declaration.File, Value: declaration.Nowhere})
}

// replacements reports each entry whose lost objects have successors among the groups, and returns the other groups.
func (c *checker) replacements(groups []group) []group {
	lost := filter(c.Declared, func(p *compare.Pair) bool { return p.Declared.Class == declaration.NamedObject && c.isLost(p) })
	for _, gone := range groupBy(lost, (*compare.Pair).Entry) {
		best, bestScore := -1, 0.0
		for i, g := range groups {
			if score := c.likeness(gone, g); score > bestScore {
				best, bestScore = i, score
			}
		}
		if best >= 0 {
			c.replaced(gone, groups[best])
			groups = slices.Delete(groups, best, best+1)
		}
	}
	return groups
}

// likeness is above 0 if a group takes the place of an entry's lost objects: it has one of the same
// kind, serves the same subjects or is their new account, and lies in their file or grants mostly the same.
func (c *checker) likeness(gone []*compare.Pair, g group) float64 {
	newAccount := g.pairs[0].Kind == object.ServiceAccount
	if !slices.ContainsFunc(gone, func(p *compare.Pair) bool { return p.Kind == g.pairs[0].Kind }) {
		return 0
	}
	if !newAccount && !slices.ContainsFunc(c.entryOf(gone[0]), func(p *compare.Pair) bool { return c.serves(p, g) }) {
		return 0
	}
	before, after := c.rights(gone, g)
	score := float64(1+len(before.Intersection(after))) / float64(1+len(before.Union(after)))
	if g.pairs[0].File == gone[0].File {
		return score + 1
	}
	if score <= 0.5 {
		return 0
	}
	return score
}

// serves reports whether a group is for a declared account or role, or for the subjects of a declared binding.
func (c *checker) serves(p *compare.Pair, g group) bool {
	if p.Former != nil && rbac.RoleOf(p.Former.Sightings[0].Object) == g.owner {
		return true
	}
	return p.ID == g.owner || (p.IsBinding() && slices.ContainsFunc(g.pairs, func(other *compare.Pair) bool {
		added, dropped := compare.SubjectsApart(other.Sightings[0].Object, &p.Declared.Object)
		return len(added)+len(dropped) == 0
	}))
}

// rights returns the permissions of an entry's roles, and of those that render in their place.
func (c *checker) rights(gone []*compare.Pair, g group) (before, after ruleset.Set) {
	for _, p := range c.entryOf(gone[0]) {
		before = before.Union(c.Permissions(&p.Declared.Object)).Union(c.exceptedPermissions(p, declaration.Grants, c.Granted(p)))
	}
	for _, p := range c.successors(gone[0], g) {
		after = after.Union(c.Granted(p))
	}
	return before, after
}

// successors lists the objects of an entry, their namesakes under other names, and those of a group.
func (c *checker) successors(p *compare.Pair, g group) []*compare.Pair {
	all := c.entryOf(p)
	for _, own := range all {
		if own.Former != nil {
			all = append(all, own.Former)
		}
	}
	return append(all, g.pairs...)
}

// redraft adds to a repair the entry that `init` would write in place of an object's.
func (c *checker) redraft(r object.Repair, title string, p *compare.Pair, g group) object.Repair {
	unseen := func(own *compare.Pair) bool { return len(own.Sightings) == 0 && !c.IsMissing(own) }
	if p.Declared.Class != declaration.NamedObject || slices.ContainsFunc(c.entryOf(p), unseen) {
		return r
	}
	entry := p.Declared.Source.Entry
	return c.restate(r, title, entry[:min(len(entry), 2)], c.successors(p, g))
}

// orRedraft ends a repair of an entry with writing it anew, and then with an exception.
func (c *checker) orRedraft(r object.Repair, picked about, pairs ...*compare.Pair) object.Repair {
	return c.orExcept(c.redraft(r, "Declare "+compare.Names(pairs)+" as rendered", pairs[0], group{}), picked, pairs...)
}

// replaced reports as one all in which an entry departs from what renders in its place.
func (c *checker) replaced(gone []*compare.Pair, g group) {
	now := g.pairs[0]
	was := gone[slices.IndexFunc(gone, func(p *compare.Pair) bool { return p.Kind == now.Kind })]
	f := c.unstatedFinding(c.Departures(now.ID))
	f.Rule, f.Key, f.Related = Renamed, was.String(), append(f.Related, declaredAt(gone...)...)
	bound := map[bool][]object.ID{}
	own := c.successors(was, g)
	for _, p := range own {
		c.reported[p.ID] = true
		for _, d := range c.Unstated(p.ID) {
			f.Faults = append(f.Faults, faultsOf(p.ID, d)...)
		}
		if p.IsBinding() && p.Declared != nil {
			bound[false] = append(bound[false], rbac.RoleOf(&p.Declared.Object))
		}
		if p.IsBinding() && len(p.Sightings) > 0 {
			bound[true] = append(bound[true], rbac.RoleOf(p.Sightings[0].Object))
		}
	}
	before, after := c.rights(gone, g)
	var gains, changes []string
	if gained := after.Difference(before); len(gained) > 0 {
		gains = append(gains, ruleset.Describe(gained))
	}
	for _, role := range bound[true] {
		if !slices.Contains(bound[false], role) && !slices.Contains(own, c.Pair(role)) {
			gains = append(gains, "the rights of "+role.Describe())
		}
	}
	if len(gains) > 0 {
		changes = append(changes, ", and adds "+strings.Join(gains, " and "))
	}
	if dropped := before.Difference(after); len(dropped) > 0 {
		changes = append(changes, ", and drops "+ruleset.Describe(dropped))
	}
	f.Message = fmt.Sprintf("%s takes the place of %s, which %s declares%s. Rename it there too.",
		now.Describe(), object.Quote(was.Name), line(was.Declared.At), strings.Join(changes, ""))
	c.report("", f, func() object.Repair {
		title := fmt.Sprintf("Rename %s to %s in `rbac.yaml`", object.Quote(was.Name), object.Quote(now.Name))
		if len(changes) > 0 {
			title += ", with the rights that it now has"
		}
		return c.redraft(object.Repair{Widens: len(gains) > 0}, title, was, g)
	}, func() object.Repair { return c.templates.Rewrite(gone[0].File, g.pairs) })
}
