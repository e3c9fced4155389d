package sync

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/compare"
	"github.com/rbacbot/rbacbot/internal/declaration/module"
	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/rules/sync/draft"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// group is the undeclared objects that serve one account, or else one role. They are one decision.
type group struct {
	owner object.ID
	pairs []*compare.Pair // the account first, then the roles
}

// groups lists the objects that neither an entry nor an exception states, and that no other rule is about.
func (c *checker) groups() []group {
	copies := c.Copies()
	loose := filter(c.Undeclared, func(p *compare.Pair) bool {
		_, owned := c.Owned(p)
		return p.IsRBAC() && !owned && p.Successor == nil && c.Exception(p.ID) == nil && !c.wasDeclared(p.ID) &&
			!slices.ContainsFunc(copies, func(stale compare.Copy) bool { return stale.ID == p.ID })
	})
	rank := func(p *compare.Pair) int {
		return slices.Index([]string{object.ServiceAccount, object.ClusterRole, object.Role, object.ClusterRoleBinding, object.RoleBinding}, p.Kind)
	}
	slices.SortStableFunc(loose, func(a, b *compare.Pair) int { return rank(a) - rank(b) })
	var all []group
	for _, pairs := range groupBy(loose, c.ownerOf) {
		all = append(all, group{c.ownerOf(pairs[0]), pairs})
	}
	return all
}

// wasDeclared reports whether the change took an object's entry away, which is for `sync/left-behind`.
func (c *checker) wasDeclared(id object.ID) bool {
	if c.side.Before == nil || c.side.Before.Declaration.Text == c.Declaration.Text {
		return false
	}
	was := c.before().Pair(id)
	return was != nil && was.Declared != nil
}

func (c *checker) ownerOf(p *compare.Pair) object.ID {
	binding := p.Sightings[0].Object
	if p.IsRole() {
		all := slices.Concat(c.Undeclared, c.Declared)
		i := slices.IndexFunc(all, func(b *compare.Pair) bool {
			return b.IsBinding() && len(b.Sightings) > 0 && rbac.RoleOf(b.Sightings[0].Object) == p.ID
		})
		if i < 0 {
			return p.ID
		}
		binding = all[i].Sightings[0].Object
	}
	if !binding.IsBinding() {
		return p.ID
	}
	if subjects := slices.Compact(compare.Subjects(binding)); len(subjects) == 1 && subjects[0].Kind == object.ServiceAccount {
		return subjects[0]
	}
	if role := rbac.RoleOf(binding); c.Pair(role) != nil {
		return role
	}
	return binding.ID
}

// faultsOf names a departure so that it is new if it appears or loses its condition, but not if its object moves.
func faultsOf(id object.ID, d compare.Departure) []string {
	if d.Key == declaration.File {
		d.Value = ""
	}
	name := id.String() + " " + d.String()
	if d.Always() && !d.OldSide {
		return []string{name, name + " always"}
	}
	return []string{name}
}

// fresh returns the departures of an object that the base does not have unstated. In a lint there are none.
func (c *checker) fresh(id object.ID) []compare.Departure {
	if c.side.Before == nil {
		return nil
	}
	old := map[string]bool{}
	for _, d := range c.before().Unstated(id) {
		for _, fault := range faultsOf(id, d) {
			old[fault] = true
		}
	}
	return filter(c.Unstated(id), func(d compare.Departure) bool {
		return slices.ContainsFunc(faultsOf(id, d), func(fault string) bool { return !old[fault] }) || c.widened(d)
	})
}

// widened reports whether more values than in the base bring a departure about.
func (c *checker) widened(d compare.Departure) bool {
	return c.side.Before != nil && d.Object != nil && c.Shift(d, c.before()).Wider != nil
}

// undeclared reports a group. An object that a comment lists as hand-written counts only for what a change adds to it.
func (c *checker) undeclared(g group) {
	var faults []string
	var all, fresh []compare.Departure
	for _, p := range g.pairs {
		added, counted := c.fresh(p.ID), c.Departures(p.ID)
		if c.Declaration.Mentions(c.Shown(p.ID)) {
			counted = added
		}
		for _, d := range counted {
			if faults = append(faults, faultsOf(p.ID, d)...); c.widened(d) {
				faults = append(faults, p.String()+wider)
			}
		}
		all, fresh = append(all, counted...), append(fresh, added...)
	}
	if len(fresh) > 0 {
		all = fresh
	}
	if len(all) == 0 {
		return
	}
	f := c.unstatedFinding(all)
	f.Key, f.Faults = c.Shown(g.owner).String(), faults
	if c.widened(all[0]) {
		all[0].Render = c.Shift(all[0], c.before()).Wider
		f.Witness = all[0].Render.Variant
	}
	denied, denial := c.denied(g.pairs[0].ID, permissionsOf(all))
	if g.owner.Kind == object.ServiceAccount {
		denied, denial = nil, ""
	}
	f.Message = c.describeGroup(g, all) + denial + " Declare it, or remove it from the template."
	c.report("", f,
		func() object.Repair {
			r := c.restate(object.Repair{Widens: true}, "Declare "+compare.Names(g.pairs)+" in `rbac.yaml`", nil, g.pairs)
			return c.amendDenials(r, denied, g.pairs[0].ID)
		},
		func() object.Repair {
			r := c.templates.Remove(filter(g.pairs, func(p *compare.Pair) bool { return len(fresh) == 0 || c.before().Pair(p.ID) == nil })...)
			r.Proposal = true // nothing says that these objects are unwanted
			return r
		})
}

// unstatedFinding starts a finding at the first of some departures.
func (c *checker) unstatedFinding(departures []compare.Departure) rules.Finding {
	f := rules.Finding{Rule: Undeclared, At: departures[0].At(), Witness: departures[0].Render.Variant}
	for _, same := range groupBy(departures, func(d compare.Departure) *object.Object { return d.Object }) {
		f.Related = slices.Concat(f.Related, []object.Span{same[0].At()}, c.surroundings(same[0].Object, same[0].At().Start()))
	}
	return f
}

// describeGroup says who gets what through some departures of a group.
func (c *checker) describeGroup(g group, departures []compare.Departure) string {
	var subjects, given []string
	if permissions := permissionsOf(departures); len(permissions) > 0 {
		given = append(given, ruleset.Describe(permissions))
	}
	var acting []*compare.Pair
	for _, p := range g.pairs {
		own := filter(departures, func(d compare.Departure) bool { return d.ID == p.ID })
		if len(own) > 0 {
			acting = append(acting, p)
		}
		for _, s := range p.Sightings {
			for _, subject := range compare.Subjects(s.Object) {
				subjects = append(subjects, c.Shown(subject).Describe())
			}
			role := rbac.RoleOf(s.Object)
			if p.IsBinding() && len(own) > 0 && !slices.ContainsFunc(departures, func(d compare.Departure) bool { return d.ID == role }) {
				given = object.AppendNew(given, "the rights of "+role.Describe())
			}
		}
		for _, d := range filter(own, withKey(declaration.Label, declaration.Annotation)) {
			if key, _, _ := strings.Cut(d.Value, "="); key != deckhouse.KindLabel && key != deckhouse.NamespaceLabel {
				subjects = append(subjects, "the roles that collect "+object.Quote(d.Value))
			}
		}
	}
	values := unlessDefault(departures[0].Render)
	if g.pairs[0].ID == g.owner && g.owner.Kind == object.ServiceAccount {
		if len(given) == 0 {
			return c.Shown(g.owner).Describe() + " renders" + values + ", and is not declared in `rbac.yaml`."
		}
		return fmt.Sprintf("%s is not declared in `rbac.yaml`, and gets %s%s.", c.Shown(g.owner).Describe(), strings.Join(given, " and "), values)
	}
	does := agree(len(acting), "grants ", "grant ") + strings.Join(given, " and ")
	switch {
	case len(given) == 0 && len(subjects) > 0:
		does = agree(len(acting), "gives its", "give their") + " rights to " + object.List(subjects)
	case len(given) == 0:
		does = agree(len(acting), "renders", "render")
	case len(subjects) > 0:
		does += " to " + object.List(subjects)
	}
	return fmt.Sprintf("%s %s%s, which `rbac.yaml` does not declare.", compare.Names(acting), does, values)
}

// denied returns the entries of `resources` that say `noAccess` of what some permissions are on, and a sentence about them.
func (c *checker) denied(role object.ID, permissions ruleset.Set) (entries []int, sentence string) {
	d := module.Of(c.Declaration)
	for i, r := range d.File.Resources {
		if r.NoAccess != "" && !strings.Contains(r.NoAccess, role.String()) && !declaration.IsTODO(r.NoAccess) && len(ruleset.Filter(permissions, r.IsReachedBy)) > 0 {
			entries = append(entries, i)
			sentence = cmp.Or(sentence, fmt.Sprintf(" That contradicts line %d, which says `noAccess` of %s.", d.Span(yamlfile.Path{"resources", i, "noAccess"}).Line, object.Quote(r.Resource)))
		}
	}
	return entries, sentence
}

// amendDenials makes each `noAccess` that a repair leaves untrue name the role that it does not hold for.
func (c *checker) amendDenials(r object.Repair, entries []int, role object.ID) object.Repair {
	d := module.Of(c.Declaration)
	content := *d.File
	content.Resources = slices.Clone(content.Resources)
	for _, i := range entries {
		content.Resources[i].NoAccess = strings.TrimRight(content.Resources[i].NoAccess, ". \n") + "; but " + role.String() + " grants it"
	}
	edits, _ := d.Rewrite(content) // without them the repair still states the grant
	for i := range r.Candidates {
		r.Candidates[i].Edits = slices.Concat(edits, r.Candidates[i].Edits)
	}
	return r
}

// restate adds to a repair the entries that `init` would write for some objects, in place of an entry if one is given.
func (c *checker) restate(r object.Repair, title string, replaced yamlfile.Path, pairs []*compare.Pair) object.Repair {
	r.Follows = object.FollowTemplates
	ids := make([]object.ID, len(pairs))
	for i, p := range pairs {
		ids[i] = p.ID
	}
	for _, evaluable := range []bool{true, false} {
		switch restated := draft.Restate(c.Comparison, ids, replaced, evaluable); {
		case restated.Reason == "":
			r = withCandidate(r, title, restated.Edits)
		case restated.Declares:
			r = withCandidate(r, title+", with an exception for what no entry can say", restated.Edits)
		default:
			r = withCandidate(r, "State it as an exception in `rbac.yaml`, since "+restated.Reason, restated.Edits)
		}
	}
	return r
}

// oldSides reports what a change gives to clusters before the version gate alone. The entries stand
// for the new side, so what the two sides have long differed in is left alone.
func (c *checker) oldSides() {
	for _, id := range c.Gated() {
		fresh := filter(c.fresh(id), func(d compare.Departure) bool { return d.OldSide })
		if len(fresh) == 0 || c.Exception(id) != nil {
			continue
		}
		f := c.unstatedFinding(fresh)
		f.Key = id.String() + " before the gate"
		var stated []declaration.Stated
		for _, d := range fresh {
			f.Faults, stated = append(f.Faults, id.String()+" before the gate "+d.String()), append(stated, declaration.Stated{Fact: d.Fact})
		}
		does := "has " + quoteFacts(stated)
		if permissions := permissionsOf(fresh); len(permissions) > 0 {
			does = "grants " + ruleset.Describe(permissions)
		}
		f.Message = fmt.Sprintf("%s %s%s, which neither `rbac.yaml` nor the other side of the version gate has. Make the two sides agree, or state it as an exception.",
			id.Describe(), does, unlessDefault(fresh[0].Render))
		c.report("", f,
			func() object.Repair {
				return c.orExcept(object.Repair{Widens: true}, func(d compare.Departure) bool { return d.OldSide }, &compare.Pair{ID: id})
			},
			func() object.Repair { return c.followException(outdating{current: fresh, added: fresh}) })
	}
}
