package rbacrules

import (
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
	role  *object.Object
	path  yamlfile.Path
	known *catalogue

	// What each group and resource evidently stands for. Every check goes by these, so that one slip hides no other.
	groups, resources []string
}

func (c *checker) policyRule(role *object.Object, i int) policyRule {
	r := policyRule{PolicyRule: role.Rules[i], role: role, path: yamlfile.Path{"rules", i}, known: c.known}
	for _, group := range r.APIGroups {
		r.groups = append(r.groups, r.meantGroup(group))
	}
	for _, resource := range r.Resources {
		r.resources = append(r.resources, r.meantResource(resource))
	}
	return r
}

func (c *checker) ruleFaults(role *object.Object, i int) []fault {
	r := c.policyRule(role, i)
	return slices.Concat(r.verbFaults(), r.unservedVerbs(), r.namedCreate(), r.unknownGroups(), r.wrongGroups(), r.resourceFaults(), r.nameFaults(), c.clusterScoped(r))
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
		if isKnown || isHabit || slices.Contains(r.Verbs, rbac.All) || (!onURLs && !isMiscased && !r.isAllBuiltin() && !r.isMistyped(verb)) {
			continue
		}
		f := fault{
			rule: UnknownVerb, path: r.path.To("verbs", i), values: []string{verb}, on: slices.Concat(r.resources, r.NonResourceURLs),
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

// isAllBuiltin reports whether Kubernetes itself serves all that the rule is about, so that nothing else gives it a meaning.
func (r policyRule) isAllBuiltin() bool {
	return len(r.groups) > 0 && every(r.groups, builtin.IsGroup) && every(r.resources, func(resource string) bool { return len(builtin.Named(resource)) > 0 })
}

// isMistyped reports whether a verb on custom resources is a usual one with a slip. On other projects' it may be a word of their own, as `set` is.
func (r policyRule) isMistyped(verb string) bool {
	return slices.ContainsFunc(rbac.Verbs, func(usual string) bool {
		return isSlip(verb, usual) && (verb[0] == usual[0] || every(r.resources, func(resource string) bool { return r.find(resource) != nil }))
	})
}

// find returns the resource, or the subresource's parent, if one of the rule's groups has it.
func (r policyRule) find(name string) *resource {
	for _, group := range r.groups {
		if found := r.known.find(group, parentOf(name)); found != nil {
			return found
		}
	}
	return nil
}

// roleGrants reports whether the role's rules, as written, give these verbs on a resource. A slip beside them is then harmless.
func (r policyRule) roleGrants(group, resource string, verbs ...string) bool {
	has := func(list []string, item string) bool {
		return slices.Contains(list, item) || slices.Contains(list, rbac.All)
	}
	return every(verbs, func(verb string) bool {
		return slices.ContainsFunc(r.role.Rules, func(rule rbacv1.PolicyRule) bool {
			return has(rule.APIGroups, group) && has(rule.Resources, resource) && has(rule.Verbs, verb) &&
				(len(rule.ResourceNames) == 0 || slices.Equal(rule.ResourceNames, r.ResourceNames))
		})
	})
}

func every[T any](list []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(list, func(item T) bool { return !holds(item) })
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
				noFix:  "only the author knows which names are meant",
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
		noFix: "moving it would grant access in the whole cluster, which is a decision for a person",
	}
	for i, resource := range r.resources {
		if c.isOutOfReach(r, resource) {
			r.addResource(&f, i)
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
	for _, group := range r.groups {
		if own := r.known.find(group, parentOf(resource)); own != nil && own.isClusterCRD && r.hasUsualVerbs() {
			found = true
			continue
		}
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
