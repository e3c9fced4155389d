package rbacrules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
)

// meantGroup returns the group that one of the rule's evidently stands for, which as a rule is itself.
func (r policyRule) meantGroup(written string) string {
	group := strings.ToLower(strings.TrimSpace(parentOf(written)))
	hasAll := func(group string) bool {
		return every(r.Resources, func(name string) bool {
			return name == rbac.All || r.known.first(func(o *resource) bool { return o.group == group && o.resembles(parentOf(name)) }) != nil
		})
	}
	if group == "v1" || group == "core" {
		if i := slices.IndexFunc(builtinResources(), func(o *resource) bool { return hasAll(o.group) }); i >= 0 && len(r.APIGroups) == 1 {
			return builtinResources()[i].group
		}
		return ""
	}
	if group == rbac.All || r.known.hasGroup(group) {
		return group
	}
	// Groups of other projects look alike, so it takes the resources too to tell a slip.
	tells := isClosed(group) || slices.ContainsFunc(r.Resources, func(name string) bool { return name != rbac.All })
	if i := slices.IndexFunc(r.known.near(group), hasAll); tells && i >= 0 {
		return r.known.near(group)[i]
	}
	return group
}

// near lists the known groups that an unknown one may be a slip of.
func (c *catalogue) near(group string) []string {
	groups, known := c.nearGroups[group]
	if !known {
		tried := map[string]bool{}
		for _, o := range slices.Concat(builtinResources(), c.own()) {
			if !tried[o.group] && isNearGroup(group, o) {
				groups = append(groups, o.group)
			}
			tried[o.group] = true
		}
		c.nearGroups[group] = groups
	}
	return groups
}

func isNearGroup(group string, known *resource) bool {
	label := func(group string) string { first, _, _ := strings.Cut(group, "."); return first }
	switch {
	case known.group == "":
		return group == "core.k8s.io"
	case !known.isCRD && strings.HasSuffix(group, ".x-k8s.io"):
		return false // Kubernetes' own subprojects, whose resources may later be built in under the same name
	case known.isCRD && (label(group) == label(known.group) || strings.HasSuffix(known.group, "."+group)):
		return true
	}
	return strings.HasPrefix(known.group, strings.TrimSuffix(strings.TrimSuffix(group, ".io"), ".k8s")+".") || group == known.group+".k8s.io" ||
		levenshtein.ComputeDistance(group, known.group) <= 2
}

func (r policyRule) unknownGroups() (faults []fault) {
	if slices.Contains(r.APIGroups, rbac.All) {
		return nil
	}
	for i, group := range r.APIGroups {
		meant := r.groups[i]
		f := fault{rule: WrongGroup, path: r.path.To("apiGroups", i), values: []string{group}, what: "has the API group " + object.Quote(group)}
		mayExist := group == strings.ToLower(parentOf(group)) && !isClosed(group) // as a project's former group does
		switch {
		case meant != group && (slices.Contains(r.APIGroups, meant) || (mayExist && every(r.Resources, func(name string) bool { return r.roleGrants(meant, name, r.Verbs...) }))):
			continue
		case meant != group:
			f.advice, f.fix = "No group has that name, so it grants nothing. Write "+object.Quote(meant)+".", &replacement{path: f.path, text: meant, widens: true}
			if mayExist {
				f.advice = "What the rule lists is in the group " + object.Quote(meant) + ", so it grants nothing on that. Write " + object.Quote(meant) + "."
			}
		case strings.Contains(group, rbac.All):
			f.rule, f.advice = PartialWildcard, "A `*` is no wildcard there, so it matches nothing. List the groups by name."
			f.noFix = "only the author knows which ones are meant"
		case isClosed(group) && !isBuiltinGroup(group) && r.hasUsualVerbs():
			f.advice = "Kubernetes has no such group, and that of a custom resource has a dot, so it grants nothing. Write the group that `kubectl api-resources` shows."
		default:
			continue
		}
		faults = append(faults, f)
	}
	return faults
}

// hasOnlyKnownGroups reports whether no other project's resources can be meant.
func (r policyRule) hasOnlyKnownGroups() bool {
	// Impersonation may be constrained through resources that mirror the core group's.
	return len(r.groups) > 0 && every(r.groups, r.known.hasGroup) && !slices.ContainsFunc(r.Verbs, func(verb string) bool { return strings.Contains(verb, ":") })
}

// elsewhere returns a resource of another group that passes a test, if the rule's own groups are sure to have none like it.
func (r policyRule) elsewhere(test func(*resource) bool) *resource {
	return r.known.first(func(home *resource) bool {
		return home.verbs != nil && test(home) && every(r.groups, func(group string) bool {
			switch {
			case isClosed(group):
				return true
			case isBuiltinGroup(group):
				return !home.isCRD // a later Kubernetes may have one of that name
			}
			// Others may add to the repository's group, and some names are favourites.
			return home.isCRD || ((home.group == "" || home.group == "apps") && !slices.Contains([]string{"services", "nodes", "events", "bindings"}, home.plural))
		})
	})
}

func (r policyRule) wrongGroups() []fault {
	if !r.hasOnlyKnownGroups() {
		return nil
	}
	f := fault{rule: WrongGroup}
	var groups []string
	var moved []rbacv1.PolicyRule
	for i, name := range r.resources {
		if r.find(name) != nil || parentOf(name) == rbac.All {
			continue
		}
		if home := r.elsewhere(func(o *resource) bool { return o.plural == parentOf(name) }); home != nil && !r.roleGrants(home.group, name, r.Verbs...) {
			r.addResource(&f, i)
			groups = object.AppendNew(groups, home.group)
			moved = append(moved, rbacv1.PolicyRule{APIGroups: []string{home.group}, Resources: []string{name}, Verbs: r.Verbs, ResourceNames: r.ResourceNames})
		}
	}
	if f.path == nil {
		return nil
	}
	f.what = fmt.Sprintf("lists %s under the API group %s", object.QuoteAll(f.values), object.QuoteAll(r.APIGroups))
	f.advice = "That grants nothing. Use the group " + object.QuoteAll(groups) + "."
	if len(groups) == 1 && len(r.APIGroups) == 1 && len(f.values) == len(r.Resources) {
		f.fix = &replacement{path: r.path.To("apiGroups", 0), text: groups[0], widens: true}
	} else {
		f.advice = "That grants nothing. Write a separate rule with the group " + object.QuoteAll(groups) + "."
		f.noFix = "the rule has to be split"
		f.move = &move{r.PolicyRule, moved}
		f.move.from.Resources = f.values
	}
	return []fault{f}
}
