package rbac

import (
	"cmp"
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
)

// Hold says that someone has a role's own rules. Its Subject is empty for a role that nobody has.
type Hold struct {
	report.Subject
	Role        object.ID
	Definitions []*object.Object // none if the role is unknown
	BuiltIn     bool
	Selected    bool // the role stands for whatever else an aggregating role may collect
	ViaBuiltIn  bool // a built-in role collects it, and the holder has that one

	Binding   *object.Object // nil if a label or an annotation names the holder
	SubjectAt int            // among the binding's subjects

	policy *Policy
	hold   *hold
}

// Part is a place in an object.
type Part struct {
	Object *object.Object
	object.Node
}

// Holds lists who has which role among some objects, aggregation and built-in roles included.
func (c *Cache) Holds(objects []*object.Object) []Hold {
	var holds []Hold
	p := newPolicy(c, objects, nil)
	for _, r := range p.roles {
		role := Hold{Role: r.ID, Definitions: r.definitions, BuiltIn: r.builtIn, Selected: r.selects != nil, policy: p}
		if r.local && !r.replaced && !r.isBound() {
			holds = append(holds, role)
		}
		for _, h := range r.holds {
			if !h.passing {
				role.Subject, role.Binding, role.SubjectAt, role.hold = h.Subject, h.binding, h.subject, h
				role.ViaBuiltIn = h.binding != nil && slices.ContainsFunc(h.path, func(l link) bool { return l.collector.builtIn })
				holds = append(holds, role)
			}
		}
	}
	return holds
}

// Permissions lists those of the role that allow anything in the holder's scope.
func (h Hold) Permissions() []object.Permission {
	var permissions []object.Permission
	for _, g := range h.policy.rules(h.policy.byID[h.Role]).grants {
		if h.policy.Applies(g.Permission, cmp.Or(h.Scope, h.Role.Namespace, All)) {
			permissions = append(permissions, g.Permission)
		}
	}
	return permissions
}

// Listing is where a role spells a permission out. Group and Name have no Node if the rule has none.
type Listing struct {
	Role                      *object.Object
	Rule                      int
	Target, Verb, Group, Name object.Node // Target is the resource or the URL
}

// Listings finds each rule of the role that has the permission.
func (h Hold) Listings(p object.Permission) []Listing {
	var listings []Listing
	for _, o := range h.Definitions {
		for i, rule := range o.Rules {
			verb, group, name := slices.Index(rule.Verbs, p.Verb), slices.Index(rule.APIGroups, p.APIGroup), slices.Index(rule.ResourceNames, p.ResourceName)
			key, target := "resources", slices.Index(rule.Resources, p.Resource)
			if p.NonResourceURL != "" {
				key, target = "nonResourceURLs", slices.Index(rule.NonResourceURLs, p.NonResourceURL)
			} else if group < 0 || (name < 0 && len(rule.ResourceNames)+len(p.ResourceName) > 0) {
				continue
			}
			if verb >= 0 && target >= 0 {
				at := o.Field("rules").Item(i)
				listings = append(listings, Listing{
					o, i, at.Field(key).Item(target), at.Field("verbs").Item(verb), at.Field("apiGroups").Item(group), at.Field("resourceNames").Item(name),
				})
			}
		}
	}
	return listings
}

// Parts returns the places that give the holder the role: in the binding, and the labels and selectors of aggregation.
func (h Hold) Parts() []Part {
	var parts []Part
	if b := h.Binding; b != nil {
		parts = []Part{{b, b.Field("roleRef", "name")}, {b, b.Field("subjects").Item(h.SubjectAt).Field("name")}, {b, b.Field("kind")}}
	}
	for _, p := range (&Effect{hold: h.hold, comparison: &comparison{with: h.policy}}).aggregationParts() {
		parts = append(parts, Part{p.of, p.Node})
	}
	return parts
}
