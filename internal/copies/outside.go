package copies

import (
	"slices"

	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/object"
)

// This file serves those who hold copies to something other than each other.

// Places returns those of a side. It renders none.
func (s *Survey) Places(which object.Side) []*Place {
	if d := *s.sides.Of(which); d != nil {
		return d.written()
	}
	return nil
}

// Key is the same for a place in base and head.
func (p *Place) Key() string { return p.key() }

// IsChanged reports whether the change may alter the place's rules.
func (p *Place) IsChanged() bool { return p.isChanged() }

// Mentions reports whether the place's text has a word.
func (p *Place) Mentions(word string) bool { return p.mentions(word) }

// Renders returns the place in every variant, or nil if it has no rules or some of them do not render.
func (p *Place) Renders() []*object.Render {
	if len(p.Copies()) == 0 {
		return nil
	}
	return p.renders
}

// MayHaveUnseen returns the permissions that the copy lacks, and that a branch which was not rendered or a kustomization's patch may grant.
func (c *Copy) MayHaveUnseen(permissions ruleset.Set) ruleset.Set {
	return c.Lacks(permissions).Difference(c.surelyLacks(permissions))
}

// IsLeftBehind reports whether the change gives a permission to another copy, and one of head's is to follow.
func (s *Survey) IsLeftBehind(c *Copy, p object.Permission) bool {
	return s.IsConcerned() && slices.ContainsFunc(s.Moves(), func(l Lag) bool {
		return (l.To == c || l.To.Generates(c)) && !l.Dropped && len(beyond(ruleset.Set{p: {}}, l.Permissions)) == 0
	})
}

// GrantClusterWide is GrantEverywhere for permissions that a Role is not enough for.
func (s *Survey) GrantClusterWide(c *Copy, permissions ruleset.Set, near string) object.Repair {
	var changes []Change
	var places []string
	all := append([]*Copy{c}, s.Mates(c)...)
	for _, mate := range all {
		wide := slices.DeleteFunc(mate.own(), func(r *Role) bool { return r.Kind != object.ClusterRole })
		follows := slices.ContainsFunc(all, func(marked *Copy) bool { return marked.Generates(mate) })
		if lacking := beyond(permissions, permissionsOf(wide)); len(wide) > 0 && len(lacking) > 0 && !follows && !mate.IsForRelease() {
			changes, places = append(changes, Change{Copy: mate, Among: wide, Add: lacking, Near: near}), append(places, mate.Describe())
		}
	}
	return grant("Grant "+ruleset.Describe(permissions)+" cluster-wide in "+object.List(places), changes)
}
