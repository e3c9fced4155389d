// Package needs sets what Go programs need beside what their accounts hold.
package needs

import (
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/copies"
	"github.com/rbacbot/rbacbot/internal/gocode"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
)

// Account is what a ServiceAccount holds under any values, in any namespace.
type Account struct {
	Name string // as the values nearest to the defaults have it; empty for generated roles that nothing binds
	Held map[object.Permission]Grant

	// Unknown is set if it also has a role whose rules lie elsewhere.
	Unknown bool

	Copy    *copies.Copy // where its rules can be edited, if anywhere
	variant object.Variant
}

// Grant is the first of the widest ways in which an account has a permission.
type Grant struct {
	rbac.Hold
	Variant object.Variant

	markers []object.Origin // in place of a role that is not generated yet
}

// IsClusterWide reports whether it holds in every namespace. A ClusterRole that nothing here binds may.
func (g Grant) IsClusterWide() bool {
	return g.Scope == rbac.All || (g.Scope == "" && g.Role.Kind == object.ClusterRole)
}

// Lines returns those that spell a permission out, and then those that bind its role.
func (g Grant) Lines(p object.Permission) (listing, binding []object.Origin) {
	if g.markers != nil {
		return g.markers, nil
	}
	for _, l := range g.Listings(p) {
		listing = append(listing, l.Target.Origin(), l.Verb.Origin(), l.Group.Origin())
	}
	for _, part := range g.Parts() {
		binding = append(binding, part.Origin())
	}
	return listing, binding
}

// accountsIn follows each account through renders that may name it differently.
func accountsIn(renders []*object.Render) (accounts []*Account) {
	cache, byName, bySubject := rbac.NewCache(), map[string]*Account{}, map[object.Origin]*Account{}
	named := func(name string, v object.Variant) *Account {
		if byName[name] == nil {
			byName[name] = &Account{Name: name, Held: map[object.Permission]Grant{}, variant: v}
			accounts = append(accounts, byName[name])
		}
		return byName[name]
	}
	type source struct {
		account *Account
		role    *object.Object
		scope   string
	}
	var common []Grant
	seen := map[source]bool{}
	for variant, r := range renders {
		for _, o := range r.Objects {
			if o.Kind == object.ServiceAccount && variant == 0 {
				named(o.Name, r.Variant)
			}
		}
		// A binding that is new in these values may come before the one that tells who the account is.
		holds, aliases := cache.Holds(r.Objects), map[string]*Account{}
		subjectOf := func(h rbac.Hold) object.Origin { return h.Binding.Field("subjects").Item(h.SubjectAt).Origin() }
		for _, h := range holds {
			if h.Kind == object.ServiceAccount && h.Binding != nil && byName[h.Name] == nil && aliases[h.Name] == nil {
				aliases[h.Name] = bySubject[subjectOf(h)]
			}
		}
		for _, h := range holds {
			if h.Kind == "Group" && (strings.HasPrefix(h.Name, rbac.ServiceAccounts) || h.Name == rbac.Authenticated) {
				common = append(common, Grant{Hold: h, Variant: r.Variant})
			}
			if h.Kind != object.ServiceAccount || h.Binding == nil {
				continue
			}
			a := aliases[h.Name]
			if a == nil {
				a = named(h.Name, r.Variant)
			}
			if bySubject[subjectOf(h)] == nil {
				bySubject[subjectOf(h)] = a
			}
			if len(h.Definitions) != 1 || !seen[source{a, h.Definitions[0], h.Scope}] {
				a.take(Grant{Hold: h, Variant: r.Variant})
			}
			if len(h.Definitions) == 1 {
				seen[source{a, h.Definitions[0], h.Scope}] = true
			}
		}
	}
	for _, a := range accounts {
		for _, g := range common {
			a.take(g)
		}
	}
	return accounts
}

func (a *Account) take(g Grant) {
	if g.Selected || (len(g.Definitions) == 0 && !g.BuiltIn) {
		// A role that the user's values name is the user's business. OpenShift's `scc` roles allow no call.
		a.Unknown = a.Unknown || (!rbac.MadeUp(g.Variant, g.Role.Name) && !strings.Contains(g.Role.Name, ":scc:"))
		return
	}
	for _, p := range g.Permissions() {
		if first, known := a.Held[p]; (!known || (g.IsClusterWide() && !first.IsClusterWide())) && !rbac.MadeUp(g.Variant, p.APIGroup+" "+p.Resource+" "+p.Verb+" "+p.NonResourceURL) {
			a.Held[p] = g
		}
	}
}

// takeRoles adds what the roles of a copy list, be they bound here or not.
func (a *Account) takeRoles(c *copies.Copy, r *object.Render) {
	for _, h := range rbac.NewCache().Holds(r.Objects) {
		if h.Kind == "" && slices.ContainsFunc(c.Roles, func(role *copies.Role) bool { return role.ID == h.Role }) {
			a.take(Grant{Hold: h, Variant: r.Variant})
		}
	}
}

// Describe names the account in a message.
func (a *Account) Describe() string {
	if a.Name == "" {
		return a.Copy.Roles[0].Describe()
	}
	return object.ServiceAccount + " " + object.Quote(a.Name)
}

// Serves reports whether a held permission allows a verb of a need. A call's object has a name that is not known, so any may be the one.
func Serves(held object.Permission, n gocode.Need, verb string) bool {
	wanted := n.Permission(verb)
	mayBeNamed := verb != "create" || n.Subresource != "" // an object that does not exist yet has no name to authorize
	if (n.Why == gocode.Grant && n.ForSomeNames) || (n.Why != gocode.Grant && mayBeNamed) {
		wanted.ResourceName = held.ResourceName
	}
	if !n.HasGroup {
		wanted.APIGroup = held.APIGroup
	}
	return rbac.Covers(held, wanted)
}

// Accounts are those that one program may run as in one place. Which of them makes a call is not known, so they count as one.
type Accounts []*Account

// Serving returns a permission by which one of them may do a verb of a need.
func (as Accounts) Serving(n gocode.Need, verb string) (by *Account, held object.Permission, found bool) {
	reaches := func(g Grant) bool { return !n.Everywhere || g.IsClusterWide() }
	for _, a := range as {
		if g, exactly := a.Held[n.Permission(verb)]; exactly && reaches(g) {
			return a, n.Permission(verb), true
		}
	}
	for _, a := range as {
		for p, g := range a.Held {
			if Serves(p, n, verb) && reaches(g) && (!found || p.Compare(held) < 0) {
				by, held, found = a, p, true
			}
		}
	}
	return by, held, found
}

// Can reports whether one of them may do a verb of a need.
func (as Accounts) Can(n gocode.Need, verb string) bool {
	_, _, found := as.Serving(n, verb)
	return found
}

// escalation is the permission that lets a program write a role with more than it holds.
func escalation(n gocode.Need) gocode.Need {
	return gocode.Need{Target: gocode.Target{Group: "rbac.authorization.k8s.io", HasGroup: true, Resource: n.Role}}
}

// Lack returns the verbs of a need that none of them has.
func (as Accounts) Lack(n gocode.Need) []string {
	lacking := func(verbs []string) []string {
		return slices.DeleteFunc(slices.Clone(verbs), func(verb string) bool { return as.Can(n, verb) })
	}
	if (len(n.Or) > 0 && len(lacking(n.Or)) == 0) || (n.Why == gocode.Grant && as.Can(escalation(n), "escalate")) {
		return nil
	}
	return lacking(n.Verbs)
}

// Uses returns the needs that a held permission may serve.
func Uses(p *gocode.Program, held object.Permission) (uses []gocode.Need) {
	for _, n := range p.Needs {
		if slices.ContainsFunc(slices.Concat(n.Verbs, n.Or), func(verb string) bool { return Serves(held, n, verb) }) ||
			(n.Why == gocode.Grant && Serves(held, escalation(n), "escalate")) {
			uses = append(uses, n)
		}
	}
	return uses
}
