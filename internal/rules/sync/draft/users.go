package draft

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/compare"
	"github.com/rbacbot/rbacbot/internal/declaration/module"
	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/declaration/source"
	"github.com/rbacbot/rbacbot/internal/object"
)

// userRole is a legacy role or one of the module's capabilities: what `resources` grants to.
type userRole struct {
	*item
	lineage deckhouse.Lineage
	key     string // a level or a custom action
	level   string // of a custom action
}

// hasModuleConfig reports whether the format gives the role a rule on the module's ModuleConfig, under no condition.
func (r userRole) hasModuleConfig() bool {
	return r.lineage == deckhouse.SystemLineage && deckhouse.ActionOf(r.key) != r.key
}

func (b *builder) userRole(i *item) {
	s, owned := b.module.Owned(i.pair)
	if !owned {
		return
	}
	role := userRole{item: i}
	role.lineage, role.key = b.module.Declaration.Content.Grantee(s.Object)
	isLevel, granted := slices.Contains(role.lineage.Levels(), role.key), b.module.Granted(i.pair)
	if !isLevel {
		role.level = sharedLevel(s.Object)
	}
	switch {
	case len(granted) == 0:
		i.reason = "it has no rules"
	case len(ruleset.Filter(granted, func(p object.Permission) bool { return p.Verb == "*" || p.APIGroup == "*" })) > 0:
		i.reason = "it has `*` for its verbs or groups"
	case !isLevel && role.lineage == deckhouse.LegacyLineage:
		i.reason = object.Quote(role.key) + " is no access level"
	case !isLevel && !slices.Contains(role.lineage.Levels(), role.level):
		i.reason = "its aggregation labels do not give it one valid level"
	case role.lineage == deckhouse.SystemLineage && len(b.module.Unit.Subsystems) == 0:
		i.reason = "`module.yaml` lists no `subsystems`"
	default:
		use(i)
		b.userRoles = append(b.userRoles, role)
	}
}

// sharedLevel returns the one value of a capability's edges, if they agree.
func sharedLevel(o *object.Object) string {
	levels := slices.Compact(slices.Sorted(maps.Values(without(o.Labels, func(key string) bool { return !deckhouse.IsEdge(key) }))))
	if len(levels) != 1 {
		return ""
	}
	return levels[0]
}

// grant is one permission of a user role.
type grant struct {
	object.Permission
	role     userRole
	presence presence
	written  string // its condition in the text
}

// grants returns the permissions of a role that `resources` can hold, and those that it cannot for their names.
func (b *builder) grants(role userRole) (grants []grant, named ruleset.Set) {
	written := b.writings(role)
	named = ruleset.Set{}
	for _, p := range ruleset.Sorted(b.module.Granted(role.pair)) {
		switch conditions := written[p]; {
		case (role.hasModuleConfig() && b.isOwnConfig(p)) || conditions == nil || p.NonResourceURL != "":
		case p.ResourceName != "":
			named.Insert(p)
		case slices.Contains(deckhouse.UserVerbs, p.Verb):
			g := grant{Permission: p, role: role, written: declaration.AnyOf(conditions)}
			g.presence = b.presence(role.item, func(o *object.Object) bool { return b.module.Permissions(o).Has(p) })
			if slices.Contains(conditions, "") || (len(conditions) > 1 && g.presence.always()) {
				g.written = ""
			}
			grants = append(grants, g)
		}
	}
	return grants, named
}

func (b *builder) isOwnConfig(p object.Permission) bool {
	return p.APIGroup == "deckhouse.io" && p.Resource == "moduleconfigs" && p.ResourceName == b.module.Unit.Name
}

// writings returns the conditions under which the text grants each permission, but for those that hold a value or that only a forced variant has.
func (b *builder) writings(role userRole) map[object.Permission][]string {
	written := map[object.Permission][]string{}
	for _, s := range role.pair.Sightings {
		for n, rule := range s.Rules {
			for _, p := range object.Permissions(rule) {
				places := append(compare.PlacesOf(s.Object, n, p), s.Field("kind"))
				slices.Reverse(places) // the outermost first
				if condition, fromValues := b.writing(s.Object, places); !fromValues && !isForced(s.Render) {
					written[p] = object.AppendNew(written[p], condition)
				}
			}
		}
	}
	return written
}

// writing returns the condition under which all those places render.
func (b *builder) writing(o *object.Object, places []object.Node) (condition string, fromValues bool) {
	var arms []*source.Arm
	for _, place := range places {
		if place.Node == nil {
			continue
		}
		fromValues = fromValues || b.isFromValues(o, object.Line{Origin: place.Origin(), Text: cmp.Or(place.Node.Value, "-")})
		for _, arm := range b.module.Guards(place.Origin()) {
			if !slices.Contains(arms, arm) && arm.Head.Keyword != "define" && arm.Head.Keyword != "range" {
				arms = append(arms, arm)
			}
		}
	}
	return source.Joined(arms), fromValues
}

// capability adds the entry under `capabilities` that a role needs, if any.
func (b *builder) capability(role userRole) {
	action := deckhouse.ActionOf(role.key)
	entry, needed := module.CapabilityOf(role.Object, role.lineage, role.key)
	if entry.Level = role.level; !needed {
		return
	}
	for field, text := range map[string]*module.Text{"title": &entry.Title, "description": &entry.Description} {
		for _, value := range []*string{&text.EN, &text.RU} {
			if action == role.key && (*value == "" || declaration.HasDelimiters(*value)) {
				*value = todo("write the %s", field)
			}
		}
	}
	if b.File.Capabilities == nil {
		b.File.Capabilities = map[string]module.CapabilityEntry{}
	}
	b.File.Capabilities[string(role.lineage)+"."+action] = entry
}
