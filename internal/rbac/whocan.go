package rbac

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac/builtin"
	"github.com/rbacbot/rbacbot/internal/report"
)

// Question asks who holds a permission.
type Question struct {
	object.Permission        // with no ResourceName, those who hold it for some names are found too
	AnyGroup          bool   // the resource was given without its group, and is not built in
	Namespace         string // if set, grants in other namespaces are left out
}

// Ask reads a resource as kubectl spells it: `secrets`, `pods/exec`, `deployments.apps`,
// `deployments.apps/scale`, or a URL such as `/metrics`.
func Ask(verb, resource string) Question {
	if strings.HasPrefix(resource, "/") {
		return Question{Permission: object.Permission{NonResourceURL: resource, Verb: verb}}
	}
	parent, subresource, isSubresource := strings.Cut(resource, "/")
	parent, group, hasGroup := strings.Cut(parent, ".")
	q := Question{Permission: object.Permission{APIGroup: group, Resource: parent, Verb: verb}}
	if isSubresource {
		q.Resource += "/" + subresource
	}
	if known := builtin.Named(parent); !hasGroup && len(known) > 0 && parent != "workloads" && parent != "podgroups" { // CRDs had these names first
		q.APIGroup = known[0].Group
	} else {
		q.AnyGroup = !hasGroup
	}
	return q
}

// Answer is one way in which a holder has the permission that was asked about.
type Answer struct {
	Holder            report.Subject // empty for a role that nothing binds
	Role              object.ID
	object.Permission               // as the rule lists it, wildcards and name included
	Unknown           bool          // the role's permissions are unknown, so the holder may have it
	Variant           int           // the index of the first render that shows it
	object.Origin                   // the rule's line or, for a role defined elsewhere, the binding's
	HolderLine        object.Origin // the subject or label that gives the holder the role
}

// WhoCan answers over a unit's renders, which come in order of preference as witnesses.
// What the same lines grant again under a made-up name is left out.
func WhoCan(renders []*object.Render, q Question) []Answer {
	type lines struct {
		rule, holder object.Origin
		everywhere   bool
	}
	var answers []Answer
	c, seen, seenLines, bound := NewCache(), map[Answer]bool{}, map[lines]bool{}, map[object.ID]bool{}
	for variant, render := range renders {
		var found []Answer
		for _, view := range views(object.WithImplied(render.Objects)) {
			found = append(found, newPolicy(c, view, nil).answers(q)...)
		}
		for _, a := range found {
			at := lines{a.Origin, a.HolderLine, a.Holder.Scope == All}
			names := a.Holder.String() + a.Holder.Scope + a.Role.String() + a.ResourceName
			key := Answer{Holder: a.Holder, Role: a.Role, Permission: a.Permission}
			if seen[key] || (seenLines[at] && (MadeUp(render.Variant, names) || overridesName(render.Variant, names))) {
				continue
			}
			seen[key], seenLines[at], a.Variant = true, true, variant
			bound[a.Role] = bound[a.Role] || (a.Holder.Kind != "" && !a.Unknown)
			answers = append(answers, a)
		}
	}
	// Values that render a role without its binding, or the reverse, add nothing to those that render both.
	return slices.DeleteFunc(answers, func(a Answer) bool { return bound[a.Role] && (a.Holder.Kind == "" || a.Unknown) })
}

func (p *Policy) answers(q Question) []Answer {
	var answers []Answer
	c := &comparison{with: p, without: p}
	for _, r := range p.roles {
		if r.selects != nil || r.replaced || (!r.local && !r.isBound()) {
			continue
		}
		holds := slices.DeleteFunc(slices.Clone(r.holds), func(h *hold) bool { return h.passing })
		if len(holds) == 0 {
			holds = []*hold{nil}
		}
		for _, g := range p.matching(r, q) {
			for _, h := range holds {
				e := c.effect(r, g)
				if e.hold = h; h != nil {
					e.Holder = h.Subject
				}
				if scope := cmp.Or(e.Holder.Scope, r.Namespace, All); p.Applies(q.Permission, scope) && (scope == All || q.Namespace == "" || q.Namespace == scope) {
					answers = append(answers, e.answer())
				}
			}
		}
	}
	return answers
}

// matching returns the grants of the role that answer the question; an empty one for an unknown role.
func (p *Policy) matching(r *role, q Question) []grant {
	if r.unknown() {
		return []grant{{}}
	}
	var grants []grant
	for _, g := range p.rules(r).grants {
		asked := q.Permission
		asked.ResourceName = cmp.Or(asked.ResourceName, g.ResourceName)
		if q.AnyGroup && (g.APIGroup == All || g.Resource == q.Resource || !builtin.IsGroup(g.APIGroup)) {
			asked.APIGroup = g.APIGroup
		}
		if Covers(g.Permission, asked) {
			grants = append(grants, g)
		}
	}
	return grants
}

func (e *Effect) answer() Answer {
	a := Answer{Holder: e.Holder, Role: e.Role, Permission: e.Permission, Unknown: e.Unknown, HolderLine: e.HolderLine()}
	switch {
	case e.role.local:
		a.Origin = e.target().Origin()
	case e.hold.binding != nil:
		a.Origin = e.hold.binding.Field("roleRef", "name").Origin()
	default:
		a.Origin = a.HolderLine
	}
	return a
}
