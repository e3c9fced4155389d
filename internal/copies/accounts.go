package copies

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/rbacbot/rbacbot/internal/declaration/held"
	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/unit"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// roleText identifies a role in every variant, whatever its name and its kind there.
type roleText struct {
	template string
	rules    object.Origin
	repeat   int // where the same lines print several roles
}

// gathering sorts the roles of a place by the accounts that have them.
type gathering struct {
	*Place
	roles    []*Role
	byText   map[roleText]*Role
	accounts map[*Role][]string // as the first variant that binds the role names them
	builtIn  map[string]ruleset.Set
}

// gather returns the copies in the place's renders.
func (p *Place) gather(cache *rbac.Cache) []*Copy {
	g := &gathering{Place: p, byText: map[roleText]*Role{}, accounts: map[*Role][]string{}, builtIn: map[string]ruleset.Set{}}
	for variant, r := range p.renders {
		g.bind(variant, g.rolesOf(variant, r), cache.Holds(r.Objects))
	}
	g.joinGenerated()
	g.joinUnbound()
	var copies []*Copy
	for _, role := range g.roles {
		if len(g.accounts[role]) == 0 && len(role.variants) > 0 {
			copies = append(copies, p.newCopy("", role))
		}
		for _, account := range g.accounts[role] {
			if i := slices.IndexFunc(copies, func(c *Copy) bool { return c.Account == account }); i >= 0 {
				copies[i].Roles = append(copies[i].Roles, role)
			} else {
				copies = append(copies, p.newCopy(account, role))
				copies[len(copies)-1].builtIn = g.builtIn[account]
			}
		}
	}
	for _, c := range copies {
		if len(c.generated()) > 0 {
			c.Form, c.Run = Generated, p.side.runFor(c.generated()[0].File)
		}
		if strings.HasPrefix(c.Account, noAccount) {
			c.Account = ""
		}
		copies = append(copies, c.splitTwins()...)
	}
	return append(copies, p.serviceVersions()...)
}

func (p *Place) newCopy(account string, roles ...*Role) *Copy {
	return &Copy{Form: p.Form, Path: p.Path, Account: account, Roles: roles, place: p}
}

func (g *gathering) rolesOf(variant int, r *object.Render) map[*object.Object]*Role {
	roles, repeats := map[*object.Object]*Role{}, map[roleText]int{}
	for _, o := range r.Objects {
		if !o.IsRole() || o.AggregationRule != nil || o.Set != nil || o.Holder != nil || !g.writes(o) {
			continue
		}
		text := roleText{template: o.Template, rules: o.Field("rules").Origin()}
		repeats[text]++
		text.repeat = repeats[text]
		role := g.byText[text]
		if role == nil {
			role = &Role{ID: o.ID, File: text.rules.File, objects: map[int]*object.Object{}, isGenerated: g.Form == Manifests && g.side.isGenerated(o.Template)}
			g.byText[text], g.roles = role, append(g.roles, role)
		}
		roles[o], role.objects[variant] = role, o
		for i, rule := range o.Rules {
			if variant == 0 || !g.isUsersOwn(r.Variant, o, i) {
				role.add(variant, object.Permissions(rule)...)
			}
		}
	}
	return roles
}

// writes reports whether a role is the place's own, and no dependency's.
func (g *gathering) writes(o *object.Object) bool {
	return g.Form != Chart || (unit.Within(o.Template, g.Path) && strings.Contains("/"+o.Template, "/templates/") && g.sources.File(o.Template).Exists)
}

// isUsersOwn reports whether a rule says nothing of what the program needs: it is made up, comes from a values file, or allows everything.
func (g *gathering) isUsersOwn(v object.Variant, role *object.Object, i int) bool {
	rule := role.Rules[i]
	words := slices.Concat(rule.Verbs, rule.Resources, rule.ResourceNames, rule.NonResourceURLs)
	if slices.ContainsFunc(words, func(word string) bool { return rbac.MadeUp(v, word) }) || slices.Contains(rule.APIGroups, object.Placeholder) {
		return true
	}
	if v.Name != "" {
		at := role.Field("rules").Item(i).Origin()
		if strings.HasPrefix(strings.TrimSpace(g.sources.File(at.File).Line(at.Line)), "{{") {
			return true
		}
	}
	return slices.Contains(rule.APIGroups, rbac.All) && slices.Contains(rule.Resources, rbac.All)
}

func (g *gathering) bind(variant int, roles map[*object.Object]*Role, holds []rbac.Hold) {
	bound := map[*Role][]string{}
	for _, h := range holds {
		switch {
		case h.Kind != object.ServiceAccount:
		case variant == 0 && !slices.ContainsFunc(h.Definitions, func(o *object.Object) bool { return roles[o] != nil }):
			g.builtIn[h.Name] = g.builtIn[h.Name].Clone().Insert(h.Permissions()...)
		default:
			for _, o := range h.Definitions {
				if role := roles[o]; role != nil && g.accounts[role] == nil {
					bound[role] = object.AppendNew(bound[role], h.Name)
				}
			}
		}
	}
	maps.Copy(g.accounts, bound)
}

// noAccount starts the name that keeps together some roles that nothing in their place binds.
const noAccount = "\x00"

// joinGenerated gives all roles of a generated file to one account: they are one program's.
func (g *gathering) joinGenerated() {
	for _, roles := range object.GroupBy(g.roles, func(r *Role) string { return r.File }) {
		if !roles[0].isGenerated {
			continue
		}
		account := noAccount
		if i := slices.IndexFunc(roles, func(r *Role) bool { return len(g.accounts[r]) > 0 }); i >= 0 {
			account = g.accounts[roles[i]][0]
		}
		for _, role := range roles {
			g.accounts[role] = []string{account}
		}
	}
}

// joinUnbound keeps together a chart's Role and ClusterRole of one name that it leaves for others to bind.
func (g *gathering) joinUnbound() {
	unbound := slices.DeleteFunc(slices.Clone(g.roles), func(r *Role) bool { return g.Form != Chart || len(g.accounts[r]) > 0 })
	for _, roles := range object.GroupBy(unbound, func(r *Role) string { return r.Name }) {
		for _, role := range roles {
			if len(roles) > 1 {
				g.accounts[role] = []string{noAccount + role.Name}
			}
		}
	}
}

// splitTwins takes out of a copy the rules of a Role that one value puts in the place of a ClusterRole.
// A Role that is always there stands in as a whole where the ClusterRole is not.
func (c *Copy) splitTwins() (twins []*Copy) {
	all := slices.Clone(c.Roles)
	for _, wide := range all {
		if !wide.isWide() || slices.ContainsFunc(all, func(r *Role) bool { return !r.isWide() && r.sharesRules(wide) }) {
			continue // one helper writes both
		}
		for _, narrow := range all {
			if narrow.isWide() {
				continue
			}
			present := held.Variants{}.Insert(slices.Collect(maps.Keys(wide.objects))...)
			part, rest := narrow.split(func(variants held.Variants) bool { return len(variants.Intersection(present)) == 0 })
			isKept := len(part.variants) == 0
			if isKept {
				part, rest = narrow.without(present), narrow
			}
			if len(part.Permissions().Intersection(wide.Permissions())) == 0 || !c.place.switchesBetween(present, part.first(nil)) {
				continue
			}
			twin := c.place.newCopy(c.Account, part)
			twin.Twin, twin.replaces, twin.isKept = c, wide, isKept
			twin.beside = permissionsOf(slices.DeleteFunc(slices.Clone(all), func(r *Role) bool { return r == wide })).Union(c.builtIn)
			if twins = append(twins, twin); slices.Contains(c.Roles, narrow) {
				c.Roles[slices.Index(c.Roles, narrow)] = rest
			}
		}
	}
	return twins
}

// split returns the role's permissions whose variants pass a test, and the others, each as a role.
func (r *Role) split(test func(held.Variants) bool) (part, rest *Role) {
	part, rest = new(*r), new(*r)
	part.variants, rest.variants = maps.Clone(r.variants), maps.Clone(r.variants)
	for p, variants := range r.variants {
		if test(variants) {
			delete(rest.variants, p)
		} else {
			delete(part.variants, p)
		}
	}
	return part, rest
}

// without returns the role as it is in other variants than those.
func (r *Role) without(variants held.Variants) *Role {
	other := new(*r)
	other.variants = nil
	for p, own := range r.variants {
		for variant := range own.Difference(variants) {
			other.add(variant, p)
		}
	}
	return other
}

// sharesRules reports whether the same lines write the rules of two roles, as a helper does.
func (r *Role) sharesRules(other *Role) bool {
	start := func(r *Role) object.Origin {
		if o, rules := r.rulesIn(r.first(nil)); len(rules) > 0 {
			return r.ruleNode(o, 0).Origin()
		}
		return object.Origin{}
	}
	return r == other || (start(r).File != "" && start(r) == start(other))
}

// switchesBetween reports whether one value leads from one of some variants to another.
func (p *Place) switchesBetween(some held.Variants, other int) bool {
	to := p.renders[other].Variant.Settings
	for variant := range some {
		from, differing := p.renders[variant].Variant.Settings, map[string]bool{}
		for _, s := range slices.Concat(from, to) {
			is := func(t object.Setting) bool { return t.Key() == s.Key() }
			if !slices.ContainsFunc(from, is) || !slices.ContainsFunc(to, is) {
				differing[s.Name()] = true
			}
		}
		if len(differing) == 1 {
			return true
		}
	}
	return false
}

const serviceVersion = "ClusterServiceVersion"

// serviceVersions returns a copy for each account that a ClusterServiceVersion gives permissions.
func (p *Place) serviceVersions() (copies []*Copy) {
	type entry struct {
		Account string              `json:"serviceAccountName"`
		Rules   []rbacv1.PolicyRule `json:"rules"`
	}
	if p.Form != CSV {
		return nil
	}
	for _, o := range p.renders[0].Objects {
		var csv struct {
			Spec struct {
				Install struct {
					Spec struct{ ClusterPermissions, Permissions []entry }
				}
			}
		}
		if o.Kind != serviceVersion || json.Unmarshal(o.JSON, &csv) != nil {
			continue
		}
		add := func(kind, key string, entries []entry) {
			for i, e := range entries {
				role := &Role{
					ID: object.ID{Kind: kind, Name: e.Account}, File: o.Template, objects: map[int]*object.Object{0: o},
					rules: e.Rules, list: yamlfile.Path{"spec", "install", "spec", key, i, "rules"},
				}
				role.add(0, ruleset.Of(e.Rules...).UnsortedList()...)
				if n := slices.IndexFunc(copies, func(c *Copy) bool { return c.Account == e.Account }); n >= 0 {
					copies[n].Roles = append(copies[n].Roles, role)
				} else {
					copies = append(copies, p.newCopy(e.Account, role))
				}
			}
		}
		add(object.ClusterRole, "clusterPermissions", csv.Spec.Install.Spec.ClusterPermissions)
		add(object.Role, "permissions", csv.Spec.Install.Spec.Permissions)
	}
	return copies
}
