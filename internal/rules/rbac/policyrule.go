package rbacrules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/rbac/builtin"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// policyRule is one rule of a role.
type policyRule struct {
	rbacv1.PolicyRule
	role *object.Object
	path yamlfile.Path
}

func (c *checker) ruleFaults(role *object.Object, i int) []fault {
	r := policyRule{role.Rules[i], role, yamlfile.Path{"rules", i}}
	return slices.Concat(r.verbFaults(), r.versionedGroups(), r.wrongGroups(), r.resourceFaults(), r.nameFaults(), c.clusterScoped(r))
}

var (
	// specialVerbs are those that Kubernetes asks the authorizer about by itself.
	specialVerbs = []string{
		"use", "bind", "escalate", "approve", "sign", "attest", "impersonate", "proxy",
		"unsafe-delete-ignore-read-errors", "request-serviceaccounts-token-audience",
	}
	urlVerbs = []string{"get", "post", "put", "patch", "delete", "head", "options"}
)

func (r policyRule) verbFaults() (faults []fault) {
	valid, onURLs := rbac.Verbs, len(r.NonResourceURLs) > 0
	if onURLs {
		valid = urlVerbs
	}
	for i, verb := range r.Verbs {
		isKnown := slices.Contains(valid, verb) || verb == rbac.All || slices.Contains(specialVerbs, verb) || strings.Contains(verb, ":")
		// `get, list, watch` on a URL is a habit that does what its author wants.
		isHabit := onURLs && slices.Contains(rbac.Verbs, verb) && slices.Contains(r.Verbs, "get")
		isMiscased := slices.Contains(valid, strings.ToLower(verb))
		if isKnown || isHabit || slices.Contains(r.Verbs, rbac.All) || (!onURLs && !isMiscased && !r.isAllBuiltin()) {
			continue
		}
		f := fault{
			rule: UnknownVerb, path: r.path.To("verbs", i), values: []string{verb},
			what: "has the verb " + object.Quote(verb), advice: "No request carries it, so it grants nothing. Use one of " + object.QuoteAll(valid) + ".",
		}
		if meant := yamlfile.Nearest(strings.ToLower(verb), valid); meant != "" && levenshtein.ComputeDistance(strings.ToLower(verb), meant) <= len(meant)/4+1 {
			if slices.Contains(r.Verbs, meant) && isMiscased {
				continue
			}
			f.advice = "No request carries it, so it grants nothing. Write " + object.Quote(meant) + "."
			f.fix = &replacement{path: f.path, text: meant, widens: true}
		}
		faults = append(faults, f)
	}
	return faults
}

// hasOnlyBuiltinGroups reports whether we know every resource of the rule's groups.
func (r policyRule) hasOnlyBuiltinGroups() bool {
	return len(r.APIGroups) > 0 && !slices.ContainsFunc(r.APIGroups, func(group string) bool { return !builtin.IsGroup(group) })
}

// isAllBuiltin reports whether Kubernetes itself serves all that the rule is about, so that nothing else gives it a meaning.
func (r policyRule) isAllBuiltin() bool {
	return r.hasOnlyBuiltinGroups() && !slices.ContainsFunc(r.Resources, func(resource string) bool { return len(builtin.Named(resource)) == 0 })
}

// serves reports whether one of the rule's groups has the resource.
func (r policyRule) serves(resource string) bool {
	return slices.ContainsFunc(r.APIGroups, func(group string) bool {
		_, found := builtin.Find(group, resource)
		return found
	})
}

// roleLists reports whether any rule of the role has the resource under that group.
func (r policyRule) roleLists(group, resource string) bool {
	return slices.ContainsFunc(r.role.Rules, func(rule rbacv1.PolicyRule) bool {
		return slices.Contains(rule.APIGroups, group) && slices.Contains(rule.Resources, resource)
	})
}

func (r policyRule) versionedGroups() (faults []fault) {
	for i, group := range r.APIGroups {
		meant, _, _ := strings.Cut(group, "/")
		if meant == "v1" || meant == "core" {
			meant = ""
		}
		if meant != group && !slices.Contains(r.APIGroups, meant) && !slices.Contains(r.APIGroups, rbac.All) {
			at := r.path.To("apiGroups", i)
			faults = append(faults, fault{
				rule: WrongGroup, path: at, values: []string{group}, what: "has the API group " + object.Quote(group),
				advice: "No group has that name, so it grants nothing. Write " + object.Quote(meant) + ".",
				fix:    &replacement{path: at, text: meant, widens: true},
			})
		}
	}
	return faults
}

func (r policyRule) wrongGroups() []fault {
	// Impersonation may be constrained through resources that mirror the core group's.
	if !r.hasOnlyBuiltinGroups() || slices.ContainsFunc(r.Verbs, func(verb string) bool { return strings.Contains(verb, ":") }) {
		return nil
	}
	f := fault{rule: WrongGroup}
	var groups []string
	for i, resource := range r.Resources {
		parent, _, _ := strings.Cut(resource, "/")
		homes := builtin.Named(parent)
		if len(homes) == 0 || r.serves(resource) || r.roleLists(homes[0].Group, resource) {
			continue
		}
		if f.values = append(f.values, resource); f.path == nil {
			f.path = r.path.To("resources", i)
		}
		groups = object.AppendNew(groups, homes[0].Group)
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
		f.noFix = "The rule has to be split."
	}
	return []fault{f}
}

func (r policyRule) resourceFaults() (faults []fault) {
	if slices.Contains(r.Resources, rbac.All) {
		return nil
	}
	for i, resource := range r.Resources {
		f := fault{path: r.path.To("resources", i), values: []string{resource}, what: "has the resource " + object.Quote(resource)}
		parent, subresource, _ := strings.Cut(resource, "/")
		if (parent != rbac.All && strings.Contains(parent, rbac.All)) || strings.Contains(subresource, rbac.All) {
			f.rule, f.advice = PartialWildcard, "A `*` is no wildcard there, so it matches nothing. List what is meant by name."
			f.noFix = "Only the author knows which ones are meant."
			faults = append(faults, f)
		} else if meant := r.misspelled(parent); meant != "" && !slices.Contains(r.Resources, meant+resource[len(parent):]) {
			meant += resource[len(parent):]
			f.rule, f.advice = UnknownResource, "No resource has that name, so it grants nothing. Write "+object.Quote(meant)+"."
			f.fix = &replacement{path: f.path, text: meant, widens: true}
			faults = append(faults, f)
		}
	}
	return faults
}

// misspelled returns the built-in resource that the name evidently stands for, or nothing.
func (r policyRule) misspelled(name string) string {
	if len(builtin.Named(name)) > 0 || !r.hasOnlyBuiltinGroups() {
		return ""
	}
	name = strings.ToLower(name)
	for _, known := range builtin.Resources() {
		isNear := name == strings.ToLower(known.Kind) || levenshtein.ComputeDistance(name, known.Name) <= 1
		if isNear && slices.Contains(r.APIGroups, known.Group) && !strings.Contains(known.Name, "/") {
			return known.Name
		}
	}
	return ""
}

func (r policyRule) nameFaults() (faults []fault) {
	for i, name := range r.ResourceNames {
		at := r.path.To("resourceNames", i)
		switch {
		case name == "":
			faults = append(faults, fault{
				rule: EmptyName, path: at, what: "has an empty name in `resourceNames`",
				advice: "It matches no object, but every request without a name, such as a full `list`. Give the name, or leave the rule out when there is none.",
			})
		case strings.Contains(name, rbac.All) && r.isAllBuiltin():
			faults = append(faults, fault{
				rule: PartialWildcard, path: at, values: []string{name}, what: "has the resource name " + object.Quote(name),
				advice: "Names have no wildcard, so it matches nothing. List the names, or leave `resourceNames` out to grant all.",
				noFix:  "Only the author knows which names are meant.",
			})
		}
	}
	return faults
}

func (c *checker) clusterScoped(r policyRule) []fault {
	if r.role.Kind != object.Role {
		return nil
	}
	f := fault{
		rule: ClusterScoped, advice: "A Role grants nothing on what lies in no namespace. Move that to a ClusterRole with a ClusterRoleBinding, or remove it.",
		noFix: "Moving it would grant access in the whole cluster, which is a decision for a person.",
	}
	for i, resource := range r.Resources {
		if c.isOutOfReach(r, resource) {
			if f.values = append(f.values, resource); f.path == nil {
				f.path = r.path.To("resources", i)
			}
		}
	}
	if f.path == nil || c.servesAsClusterRole(r) {
		return nil
	}
	f.what = "lists the cluster-scoped " + object.QuoteAll(f.values)
	return []fault{f}
}

// isOutOfReach reports whether the rule allows nothing on a resource because it is cluster-scoped.
func (c *checker) isOutOfReach(r policyRule, resource string) bool {
	found := false
	for _, group := range r.APIGroups {
		if !c.scopes().ClusterScoped(group, resource) {
			if _, isNamespaced := builtin.Find(group, resource); isNamespaced || !builtin.IsGroup(group) {
				return false
			}
			continue
		}
		for _, verb := range r.Verbs {
			if found = true; c.scopes().Applies(object.Permission{APIGroup: group, Resource: resource, Verb: verb}, r.role.Namespace) {
				return false
			}
		}
	}
	return found
}

// servesAsClusterRole reports whether the rule's lines make a ClusterRole too, or could.
func (c *checker) servesAsClusterRole(r policyRule) bool {
	if strings.Contains(c.sources.line(r.role.Field("kind").Origin()), "{{") {
		return true
	}
	return c.clusterRules()[place(r.role, r.path).Origin()]
}

// clusterRuleLines returns the first lines of all rules that any variant renders in a ClusterRole.
func clusterRuleLines(renders []*object.Render) map[object.Origin]bool {
	lines, seen := map[object.Origin]bool{}, map[*object.Object]bool{}
	for _, render := range renders {
		for _, o := range render.Objects {
			if o.Kind == object.ClusterRole && !seen[o] {
				seen[o] = true
				for i := range o.Rules {
					lines[o.Field("rules").Item(i).Origin()] = true
				}
			}
		}
	}
	return lines
}
