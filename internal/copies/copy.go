// Package copies finds the places that state one program's permissions, tells which of them a change left behind, and edits those.
package copies

import (
	"cmp"
	"path"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/rbacbot/rbacbot/internal/declaration/held"
	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/markers"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// Form is the way in which rules are written down. A later form usually follows the earlier ones.
type Form int

// The forms.
const (
	Markers   Form = iota
	Generated      // by controller-gen, or in its usual file
	Manifests
	Chart
	Bundle // one file that installs a release
	CSV    // OLM's ClusterServiceVersion
)

// Copy is what one account may do according to one place, under all values. A role that no account has is a copy by itself.
type Copy struct {
	Form    Form
	Path    string // the chart, the folder or the file; for markers, the file that is generated from them
	Account string
	Roles   []*Role

	Markers []markers.Marker // those that count
	Run     *markers.Run     // set for markers, and for what is generated from them

	// Twin is set on the rules that take the place of a ClusterRole under some value. It is the account's copy that has that role.
	Twin     *Copy
	replaces *Role
	isKept   bool // the Role is there beside the ClusterRole too, so what it gains may be meant for its namespace only

	builtIn ruleset.Set // what the account has through roles that are written elsewhere: by Kubernetes, or by a dependency
	beside  ruleset.Set // for a Role that stands in, the rest of what the account has then
	place   *Place
	lacks   func(ruleset.Set) ruleset.Set // nil until needed
}

// Role is the text of one role, with what it lists in any variant.
type Role struct {
	object.ID
	File string

	variants map[object.Permission]held.Variants
	objects  map[int]*object.Object // by variant; none for markers
	rules    []rbacv1.PolicyRule    // of a ClusterServiceVersion, whose object has none of its own
	list     yamlfile.Path          // where those lie
	markers  []markers.Marker

	isGenerated bool
	isBorrowed  bool // markers do not state it, though their account has it
	likeness    ruleset.Set
}

// Permissions returns what the role lists under any values.
func (r *Role) Permissions() ruleset.Set {
	set := make(ruleset.Set, len(r.variants))
	for p := range r.variants {
		set.Insert(p)
	}
	return set
}

func (r *Role) add(variant int, permissions ...object.Permission) {
	if r.variants == nil {
		r.variants = map[object.Permission]held.Variants{}
	}
	for _, p := range permissions {
		if r.variants[p] == nil {
			r.variants[p] = held.Variants{}
		}
		r.variants[p].Insert(variant)
	}
}

// first returns the variant nearest to the defaults in which the role lists one of the permissions, or else any.
func (r *Role) first(among ruleset.Set) int {
	first := -1
	for p, variants := range r.variants {
		if among != nil && !among.Has(p) {
			continue
		}
		if own := held.First(variants); first < 0 || own < first {
			first = own
		}
	}
	if first < 0 && among != nil {
		return r.first(nil)
	}
	return max(first, 0)
}

// usual returns what the role lists unless a further value is set.
func (r *Role) usual() ruleset.Set {
	first := r.first(nil)
	return ruleset.Filter(r.Permissions(), func(p object.Permission) bool { return r.variants[p].Has(first) })
}

// rulesIn returns the role's object and rules in a variant.
func (r *Role) rulesIn(variant int) (*object.Object, []rbacv1.PolicyRule) {
	if o := r.objects[variant]; o != nil && r.list == nil {
		return o, o.Rules
	}
	return r.objects[variant], r.rules
}

func (r *Role) ruleNode(o *object.Object, rule int) object.Node {
	if r.list == nil {
		return o.Field("rules").Item(rule)
	}
	node := o.Root()
	for _, step := range r.list.To(rule) {
		if i, isItem := step.(int); isItem {
			node = node.Item(i)
		} else if key, isKey := step.(string); isKey {
			node = node.Field(key)
		}
	}
	return node
}

// Lines returns those that spell a permission of the role: its resource, its verb, its group and its name.
func (r *Role) Lines(p object.Permission) (lines []object.Span) {
	for _, m := range r.markers {
		if ruleset.Of(m.Rule).Has(p) {
			lines = append(lines, m.At.Span())
		}
	}
	o, rules := r.rulesIn(r.first(ruleset.Set{p: {}}))
	for i, rule := range rules {
		if !ruleset.Of(rule).Has(p) {
			continue
		}
		item := func(key string, list []string, value string) {
			if n := slices.Index(list, value); n >= 0 {
				lines = append(lines, r.ruleNode(o, i).Field(key).Item(n).Origin().Span())
			}
		}
		item("resources", rule.Resources, p.Resource)
		item("nonResourceURLs", rule.NonResourceURLs, p.NonResourceURL)
		item("verbs", rule.Verbs, p.Verb)
		item("apiGroups", rule.APIGroups, p.APIGroup)
		item("resourceNames", rule.ResourceNames, p.ResourceName)
	}
	return lines
}

// Labels returns the role's own.
func (r *Role) Labels() map[string]string {
	if o := r.objects[r.first(nil)]; o != nil && r.list == nil {
		return o.Labels
	}
	return nil
}

func permissionsOf(roles []*Role) ruleset.Set {
	set := ruleset.Set{}
	for _, r := range roles {
		for p := range r.variants {
			set.Insert(p)
		}
	}
	return set
}

// Permissions returns all that the account has under some values.
func (c *Copy) Permissions() ruleset.Set {
	return permissionsOf(c.Roles).Union(c.builtIn).Union(c.beside)
}

// Covers reports whether the account has a permission under some values.
func (c *Copy) Covers(p object.Permission) bool { return len(c.Lacks(ruleset.Set{p: {}})) == 0 }

// Lacks returns those of the permissions that the account has under no values.
func (c *Copy) Lacks(permissions ruleset.Set) ruleset.Set {
	if c.lacks == nil {
		c.lacks = beyondOf(c.Permissions())
	}
	return c.lacks(permissions)
}

// lacksWide is Lacks for permissions that are wanted in the whole cluster, which a Role does not give.
func (c *Copy) lacksWide(permissions ruleset.Set) ruleset.Set {
	return beyond(permissions, permissionsOf(wideOf(c.Roles)).Union(c.builtIn))
}

func (r *Role) isWide() bool { return r.Kind == object.ClusterRole }

func wideOf(roles []*Role) []*Role {
	return slices.DeleteFunc(slices.Clone(roles), func(r *Role) bool { return !r.isWide() })
}

// tableOf puts all values and namespaces together: copies name neither alike.
func tableOf(permissions ruleset.Set) held.Table {
	table := make(held.Table, len(permissions))
	for p := range permissions {
		table.Add(held.Right{Where: rbac.All, Permission: p}, 0)
	}
	return table
}

// beyondOf returns what finds the permissions that some others do not cover. Most are listed as they are, which is quick to see.
func beyondOf(others ruleset.Set) func(ruleset.Set) ruleset.Set {
	wildcards := tableOf(ruleset.Filter(others, func(p object.Permission) bool {
		return strings.Contains(p.APIGroup+p.Resource+p.NonResourceURL+p.Verb, rbac.All)
	}))
	return func(permissions ruleset.Set) ruleset.Set {
		left := ruleset.Filter(permissions, func(p object.Permission) bool { return !ruleset.Serves(others, p) })
		if len(wildcards) == 0 {
			return left
		}
		exceeding := held.Exceeding(tableOf(left), wildcards)
		return ruleset.Filter(left, func(p object.Permission) bool { return exceeding[held.Right{Where: rbac.All, Permission: p}] != nil })
	}
}

func beyond(permissions, others ruleset.Set) ruleset.Set { return beyondOf(others)(permissions) }

// own returns the roles that the copy itself states.
func (c *Copy) own() []*Role {
	return slices.DeleteFunc(slices.Clone(c.Roles), func(r *Role) bool { return r.isBorrowed })
}

// generated returns the roles that markers decide.
func (c *Copy) generated() []*Role {
	return slices.DeleteFunc(c.own(), func(r *Role) bool { return !r.isGenerated })
}

// IsForRelease reports whether the copy is refreshed when a release is made, and not with each change.
func (c *Copy) IsForRelease() bool { return c.Form >= Bundle }

// name tells the copy from the others of its place.
func (c *Copy) name() string {
	switch {
	case c.Twin != nil:
		return c.Twin.name() + " " + c.Roles[0].Name + " in place of " + c.replaces.Name
	case c.Run != nil:
		return "controller-gen"
	}
	return cmp.Or(c.Account, c.Roles[0].Kind+"/"+c.Roles[0].Name)
}

// Key is the same for a copy in base and head, and unique in the repository.
func (c *Copy) Key() string { return c.place.key() + " " + c.name() }

// Describe names the copy's place in a message.
func (c *Copy) Describe() string {
	switch c.Form {
	case Markers:
		return "the markers"
	case Chart:
		return "the chart " + object.Quote(c.Path)
	case CSV:
		return "the ClusterServiceVersion " + object.Quote(c.Path)
	}
	return object.Quote(c.Path)
}

// Folder returns the one that a finding about the copy is listed under.
func (c *Copy) Folder() string {
	if c.Form == Markers || c.IsForRelease() {
		return path.Dir(c.Path)
	}
	return c.Path
}

// When says under which values a Role stands in for the ClusterRole.
func (c *Copy) When() string { return c.place.renders[c.Roles[0].first(nil)].Variant.Describe() }
