package bounded

import (
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/declaration/bounds"
	"github.com/rbacbot/rbacbot/internal/declaration/held"
	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/declaration/source"
	"github.com/rbacbot/rbacbot/internal/object"
)

// roleOf returns the role of a sighting, if the unit defines it.
func roleOf(seen bounds.Sighting) *object.Object {
	if h := seen.Hold; h != nil && len(h.Definitions) > 0 && !h.BuiltIn {
		return h.Definitions[0]
	}
	return nil
}

// change is a repair in the making, of edits to several roles.
type change struct {
	*checker
	ways   [][]object.Candidate // for each role
	scopes []object.Scope       // what may change if the base's lines are put back
}

func (c *change) touches(seen bounds.Sighting) {
	objects := []*object.Object{seen.Object}
	if seen.Hold != nil {
		objects = []*object.Object{roleOf(seen), seen.Hold.Binding}
	}
	for _, o := range objects {
		if o != nil && !slices.ContainsFunc(c.scopes, func(s object.Scope) bool { return s.ID == o.ID }) {
			c.scopes = append(c.scopes, c.roles.Scopes(o)...)
		}
	}
}

// repair takes the first way for each role, then the second, and so on.
func (c *change) repair(widens bool) object.Repair {
	repair := object.Repair{Follows: object.FollowDeclaration, Widens: widens, Candidates: []object.Candidate{{Changes: c.scopes}}}
	for n := 0; slices.ContainsFunc(c.ways, func(ways []object.Candidate) bool { return n < len(ways) }); n++ {
		var all object.Candidate
		var titles []string
		for _, ways := range c.ways {
			if len(ways) == 0 {
				return repair
			}
			way := ways[min(n, len(ways)-1)]
			all.Edits, all.Changes, titles = object.AppendNew(all.Edits, way.Edits...), append(all.Changes, way.Changes...), object.AppendNew(titles, way.Title)
		}
		all.Title = strings.Join(titles, "; ")
		repair.Candidates = append(repair.Candidates, all)
	}
	return repair
}

// inRole is permissions as one role renders them.
type inRole struct {
	seen        bounds.Sighting
	right       held.Right
	permissions ruleset.Set
}

// byRole parts rights by the role that gives them, and further by a key.
func (c *checker) byRole(table held.Table, rights []held.Right, key func(held.Right) string) (parts []inRole) {
	type group struct {
		role *object.Object
		key  string
	}
	for _, same := range object.GroupBy(rights, func(r held.Right) group { return group{roleOf(c.sighting(table, r)), key(r)} }) {
		part := inRole{c.sighting(table, same[0]), same[0], ruleset.Set{}}
		for _, r := range same {
			part.permissions.Insert(c.sighting(table, r).Permission)
		}
		parts = append(parts, part)
	}
	return parts
}

// revoke takes rights out of their roles, or else removes the bindings that give nothing else.
func (c *checker) revoke(rights []held.Right) object.Repair {
	fromRoles, unbound := &change{checker: c}, &change{checker: c}
	var bindings []*object.Object
	for _, r := range rights {
		seen := c.sighting(c.Extra, r)
		if fromRoles.touches(seen); seen.Hold != nil && seen.Hold.Binding != nil {
			bindings = object.AppendNew(bindings, seen.Hold.Binding)
		}
	}
	for _, part := range c.byRole(c.Extra, rights, func(held.Right) string { return "" }) {
		var ways []object.Candidate
		if role := roleOf(part.seen); role != nil && !part.permissions.IsSuperset(ruleset.Of(role.Rules...)) {
			ways = c.roles.Drop(role, part.permissions)
		}
		fromRoles.ways = append(fromRoles.ways, ways)
	}
	for _, b := range bindings {
		var ways []object.Candidate
		if d, found := c.roles.Sources.DocumentOf(b); found && len(b.Subjects) == 1 {
			edits := c.roles.Sources.DropEmptied([]object.Edit{source.Replace(d.Span, "")})
			ways = []object.Candidate{{Title: "Remove " + b.Describe(), Edits: edits, Changes: c.roles.Scopes(b)}}
		}
		unbound.ways = append(unbound.ways, ways)
	}
	repair := fromRoles.repair(false)
	repair.Candidates = append(repair.Candidates, unbound.repair(false).Candidates[1:]...)
	return repair
}

// hosts returns a sighting of each role that a holder has in a place, the fullest first.
func (c *checker) hosts(r held.Right) (hosts []bounds.Sighting) {
	const most = 3
	for _, other := range c.Rendered.Rights() {
		seen := c.Sightings[other][0]
		if other.Who == r.Who && other.Where == r.Where && roleOf(seen) != nil &&
			!slices.ContainsFunc(hosts, func(known bounds.Sighting) bool { return known.Hold.Role == seen.Hold.Role }) {
			hosts = append(hosts, seen)
		}
	}
	slices.SortStableFunc(hosts, func(a, b bounds.Sighting) int { return len(roleOf(b).Rules) - len(roleOf(a).Rules) })
	return hosts[:min(len(hosts), most)]
}

// rolesOf returns the lines of the roles that may have lost the rights.
func (c *checker) rolesOf(rights []held.Right) (spans []object.Span) {
	for _, same := range object.GroupBy(rights, func(r held.Right) string { return r.Where }) {
		for _, seen := range c.hosts(same[0]) {
			if d, found := c.roles.Sources.DocumentOf(roleOf(seen)); found {
				d.EndLine++ // where its last lines were
				spans = append(spans, d.Span)
			}
			spans = append(spans, roleOf(seen).Field("rules").Span())
		}
	}
	return spans
}

// grant adds rights to a role that their holder has in that place.
func (c *checker) grant(rights []held.Right) object.Repair {
	change := &change{checker: c}
	for _, same := range object.GroupBy(rights, func(r held.Right) string { return r.Where + "\n" + strings.Join(c.Stated(r), "\n") }) {
		var ways []object.Candidate
		permissions := ruleset.Set{}
		for _, r := range same {
			permissions.Insert(r.Permission)
		}
		for _, seen := range c.hosts(same[0]) {
			change.touches(seen)
			if when, ok := c.Within(same[0], seen); ok && !slices.ContainsFunc(same, bounds.IsAbstract) {
				ways = append(ways, c.roles.Add(roleOf(seen), permissions, c.inPlace(roleOf(seen), when))...)
			}
		}
		change.ways = append(change.ways, ways)
	}
	return change.repair(true)
}

// guard has the rules for some rights render under the declared conditions.
func (c *checker) guard(rights []held.Right, widens bool) object.Repair {
	change := &change{checker: c}
	for _, part := range c.byRole(c.Rendered, rights, func(r held.Right) string { return strings.Join(c.Stated(r), "\n") }) {
		var ways []object.Candidate
		change.touches(part.seen)
		if role := roleOf(part.seen); role != nil {
			if when, ok := c.Within(part.right, part.seen); ok {
				ways = c.roles.Guard(role, part.permissions, c.inPlace(role, when))
			}
		}
		change.ways = append(change.ways, ways)
	}
	return change.repair(widens)
}

// inPlace has a condition start from `$` where the role's dot is something else.
func (c *checker) inPlace(role *object.Object, when string) string {
	at := role.Field("rules").Origin()
	if !slices.ContainsFunc(c.roles.Sources.File(at.File).Around(at.Line), func(arm *source.Arm) bool { return arm.Head.Keyword != "if" }) {
		return when
	}
	return strings.NewReplacer("$.", "$.", ".Values", "$.Values", ".Capabilities", "$.Capabilities", ".Release", "$.Release").Replace(when)
}
