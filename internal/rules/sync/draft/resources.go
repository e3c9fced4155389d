package draft

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/module"
	"github.com/rbacbot/rbacbot/internal/object"
)

// target is what an entry of `resources` is about.
type target struct{ group, resource string }

func (t target) compare(other target) int {
	return cmp.Or(cmp.Compare(t.group, other.group), cmp.Compare(t.resource, other.resource))
}

// resources writes an entry for each resource that user roles grant, then one for each CRD that they do not.
func (b *builder) resources(crds declaration.CRDs) {
	byTarget, undecided := map[target][]grant{}, map[target]string{}
	for _, crd := range crds.List {
		undecided[target{crd.Group, crd.Plural}] = todo("no declared role grants it; grant it, or say why users need no access")
	}
	for _, role := range b.userRoles {
		grants, named := b.grants(role)
		grants = b.declarable(role, grants, crds)
		for _, g := range grants {
			byTarget[target{g.APIGroup, g.Resource}] = append(byTarget[target{g.APIGroup, g.Resource}], g)
		}
		for p := range named {
			if t := (target{p.APIGroup, p.Resource}); b.refusal(t) == "" && !strings.HasPrefix(t.resource, "*") {
				undecided[t] = todo("%s grants it only by name; grant it for every name, or say why users need no access", role.ID)
			}
		}
		if role.lineage != deckhouse.LegacyLineage && (len(grants) > 0 || role.hasModuleConfig()) {
			b.capability(role)
		}
	}
	for _, t := range slices.SortedFunc(maps.Keys(byTarget), target.compare) {
		b.File.Resources = append(b.File.Resources, b.resource(t, byTarget[t], crds))
		delete(undecided, t)
	}
	for _, t := range slices.SortedFunc(maps.Keys(undecided), target.compare) {
		b.File.Resources = append(b.File.Resources, module.Resource{Group: t.group, Resource: t.resource, NoAccess: undecided[t]})
	}
}

// refusal says why rbac.yaml cannot name a resource.
func (b *builder) refusal(t target) string {
	_, refusal := b.try(module.File{Resources: []module.Resource{{Group: t.group, Resource: t.resource, Reason: "any", NoAccess: "any"}}})
	return refusal
}

// declarable drops the grants that the validator would refuse.
func (b *builder) declarable(role userRole, grants []grant, crds declaration.CRDs) []grant {
	refused := map[target]bool{}
	return slices.DeleteFunc(grants, func(g grant) bool {
		t := target{g.APIGroup, g.Resource}
		if _, known := refused[t]; !known {
			refused[t] = b.refusal(t) != "" || (role.lineage == deckhouse.NamespaceLineage && scopeOf(t, crds) == declaration.Cluster && t != (target{"", "namespaces"}))
		}
		return refused[t]
	})
}

func scopeOf(t target, crds declaration.CRDs) declaration.Scope {
	return module.Resource{Group: t.group, Resource: t.resource}.ScopeAmong(crds)
}

func (b *builder) resource(t target, grants []grant, crds declaration.CRDs) module.Resource {
	entry := module.Resource{Group: t.group, Resource: t.resource, When: b.sharedCondition(grants)}
	for _, g := range grants {
		verbs := map[string][]string{}
		maps.Copy(verbs, entry.Verbs(g.role.lineage))
		verbs[g.role.key] = object.AppendNew(verbs[g.role.key], g.Verb)
		slices.SortFunc(verbs[g.role.key], deckhouse.CompareVerbs)
		entry.SetVerbs(g.role.lineage, verbs)
	}
	scope := scopeOf(t, crds)
	_, shipped := crds.Find(t.group, t.resource)
	switch isWildcard := strings.HasPrefix(t.resource, "*"); {
	case len(entry.Namespace) > 0 && (isWildcard || scope == declaration.Cluster):
		scope = declaration.Namespaced // a RoleBinding can let its subject read its own Namespace
		entry.Scope = scope
	case isWildcard:
		entry.Scope = declaration.Cluster
	case scope == "" && len(entry.System) > 0:
		entry.Scope = declaration.Scope(todo("Cluster, or Namespaced with a `reason` to grant it in every namespace"))
	case scope == "":
		entry.Scope = declaration.Scope(todo("Namespaced or Cluster"))
	case !shipped && entry.IsWhole():
		entry.Scope = scope
	}
	if strings.HasPrefix(t.resource, "*") {
		entry.Reason = todo("say why the resources cannot be listed, or list them")
	} else if scope == declaration.Namespaced && len(entry.System) > 0 {
		entry.Reason = todo("say why subsystem roles need it in every namespace")
	}
	return entry
}

// sharedCondition returns the `when` of an entry, which guards all its grants. Where they share none, exceptions give theirs.
func (b *builder) sharedCondition(grants []grant) string {
	var candidates []string
	for _, g := range grants {
		candidates = object.AppendNew(candidates, g.written)
	}
	slices.SortStableFunc(candidates, func(a, b string) int { return len(a) - len(b) })
	proven := slices.DeleteFunc(candidates, func(when string) bool {
		return slices.ContainsFunc(grants, func(g grant) bool { return !g.presence.agrees(grants[0].presence) || !b.proves(when, g.presence) })
	})
	if len(proven) > 0 {
		return proven[0]
	}
	return ""
}
