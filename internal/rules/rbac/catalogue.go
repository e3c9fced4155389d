package rbacrules

import (
	"slices"
	"strings"
	"sync"

	"github.com/agnivade/levenshtein"

	"github.com/rbacbot/rbacbot/internal/crd"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/rbac/builtin"
	"github.com/rbacbot/rbacbot/internal/rules"
)

// resource is one that Kubernetes serves, or that the repository defines.
type resource struct {
	group, plural string
	aliases       []string            // what kubectl takes for it, and RBAC does not
	verbs         map[string][]string // by subresource, and its own under ""; nil for one that is not served
	isCRD         bool
	isClusterCRD  bool
}

// unserved lists what older clusters had, and what only the authorizer is asked about.
var unserved = map[string]string{
	"":           "users groups",
	"policy":     "podsecuritypolicies",
	"extensions": "daemonsets deployments horizontalpodautoscalers ingresses jobs networkpolicies podsecuritypolicies replicasets replicationcontrollers thirdpartyresources",
}

var builtinResources = sync.OnceValue(func() (all []*resource) {
	for _, r := range builtin.Resources() { // a subresource follows its parent
		if _, subresource, isSubresource := strings.Cut(r.Name, "/"); isSubresource {
			all[len(all)-1].verbs[subresource] = r.Verbs
		} else {
			all = append(all, &resource{group: r.Group, plural: r.Name, aliases: append([]string{strings.ToLower(r.Kind)}, r.ShortNames...), verbs: map[string][]string{"": r.Verbs}})
		}
	}
	for group, plurals := range unserved {
		for plural := range strings.FieldsSeq(plurals) {
			all = append(all, &resource{group: group, plural: plural})
		}
	}
	return all
})

// catalogue is the resources that a side knows. The repository's are read only when Kubernetes' own give no answer.
type catalogue struct {
	own        func() []*resource
	nearGroups map[string][]string
}

func newCatalogue(side *rules.Side) *catalogue {
	return catalogueOf(func() crd.Index { return crd.Find(side.Files, side.Unit.Path) }, side.Unit.IsModule())
}

// Speller returns a function that gives the name which was meant by a group's resource, or the same name if it is right or unknown.
func Speller(definitions func() crd.Index) func(group, name string) string {
	c := catalogueOf(definitions, false)
	return func(group, name string) string {
		parent := parentOf(name)
		if parent == rbac.All || c.find(group, parent) != nil {
			return name
		}
		if meant := c.first(func(r *resource) bool { return r.group == group && r.resembles(parent) }); meant != nil {
			return meant.plural + strings.TrimPrefix(name, parent)
		}
		return name
	}
}

func catalogueOf(definitions func() crd.Index, isModule bool) *catalogue {
	return &catalogue{nearGroups: map[string][]string{}, own: sync.OnceValue(func() (own []*resource) {
		for _, d := range definitions() {
			r := &resource{
				group: d.Group, plural: d.Plural, isCRD: true, isClusterCRD: d.Scope == "Cluster",
				aliases: append([]string{d.Singular, strings.ToLower(d.Kind)}, d.ShortNames...), verbs: map[string][]string{"": rbac.Verbs},
			}
			for _, name := range []string{"scale", "status"} {
				// A module may declare `status` for any of its resources, and its templates must then have it.
				if d.Has(name) || (name == "status" && isModule) {
					r.verbs[name] = []string{"get", "patch", "update"}
				}
			}
			own = append(own, r)
		}
		return own
	})}
}

// first returns the first resource that passes a test, or nil.
func (c *catalogue) first(test func(*resource) bool) *resource {
	for _, list := range []func() []*resource{builtinResources, c.own} {
		if i := slices.IndexFunc(list(), test); i >= 0 {
			return list()[i]
		}
	}
	return nil
}

func (c *catalogue) find(group, plural string) *resource {
	test := func(r *resource) bool { return r.group == group && r.plural == plural }
	if group == rbac.All || plural == rbac.All || (isBuiltinGroup(group) && !slices.ContainsFunc(builtinResources(), test)) {
		return nil
	}
	return c.first(test)
}

func (c *catalogue) hasGroup(group string) bool {
	return group != rbac.All && c.first(func(r *resource) bool { return r.group == group }) != nil
}

func isBuiltinGroup(group string) bool { return builtin.IsGroup(group) || unserved[group] != "" }

// isClosed reports whether we know all that a group has: a CRD's group needs a dot.
func isClosed(group string) bool { return group != rbac.All && !strings.Contains(group, ".") }

// goesBy reports whether a name is the resource's own or another word for it, in any case.
func (r *resource) goesBy(name string) bool {
	name = strings.TrimSuffix(strings.ToLower(name), "."+r.group)
	return name == r.plural || slices.ContainsFunc(r.aliases, func(alias string) bool { return name == alias || name == alias+"s" || name == alias+"es" })
}

func (r *resource) resembles(name string) bool {
	return r.goesBy(name) || isSlip(strings.ToLower(name), r.plural)
}

// isSlip reports whether one wrong letter, or two swapped ones, make a word of another.
func isSlip(word, meant string) bool {
	if max(len(word)-len(meant), len(meant)-len(word)) > 1 {
		return false
	}
	for i := 0; i+1 < len(word); i++ {
		if word[:i]+word[i+1:i+2]+word[i:i+1]+word[i+2:] == meant {
			return true
		}
	}
	return levenshtein.ComputeDistance(word, meant) <= 1
}

func parentOf(name string) string {
	parent, _, _ := strings.Cut(name, "/")
	return parent
}
