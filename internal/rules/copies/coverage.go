package copies

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/rbacbot/rbacbot/internal/copies"
	"github.com/rbacbot/rbacbot/internal/crd"
	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
)

// resource is a new CRD or subresource, with the older CRDs of its project.
type resource struct {
	copies.Addition
	siblings crd.Index
}

// uncovered finds the new resources that nobody has decided about.
func uncovered(s *copies.Survey) (findings []rules.Finding) {
	added, settled := s.Additions()
	for _, a := range added {
		r := resource{a, siblingsOf(a.Definition, settled, func(group string) string { return group })}
		if len(settled) == 0 {
			r.siblings = r.namedSiblings(s, added)
		}
		findings = append(findings, r.forUsers(s)...)
		if len(r.siblings) == 0 {
			r.siblings = siblingsOf(a.Definition, settled, domain)
		}
		findings = append(findings, r.forOperator(s, len(settled) == 0)...)
	}
	return findings
}

// namedSiblings is for a repository that had no CRDs: its roles tell the other resources of the group.
func (r resource) namedSiblings(s *copies.Survey, added []copies.Addition) (siblings crd.Index) {
	for _, c := range s.Naming(r.Group) {
		for _, p := range ruleset.Sorted(c.Permissions()) {
			_, isKnown := siblings.Resource(p.APIGroup, p.Resource)
			isNew := slices.ContainsFunc(added, func(a copies.Addition) bool { return a.Plural == p.Resource })
			if p.APIGroup == r.Group && !strings.ContainsAny(p.Resource, "*/") && !isKnown && !isNew {
				siblings = append(siblings, crd.Definition{Group: r.Group, Plural: p.Resource})
			}
		}
	}
	return siblings
}

// isForUsers reports whether a role that nothing binds is meant for people.
func isForUsers(r *copies.Role) bool {
	return userRole.MatchString(r.Name) || slices.ContainsFunc(slices.Collect(maps.Keys(r.Labels())), func(label string) bool { return strings.Contains(label, "aggregate") })
}

var userRole = regexp.MustCompile(`view|read|edit|admin|user`)

func siblingsOf(d crd.Definition, all crd.Index, family func(group string) string) crd.Index {
	return slices.DeleteFunc(slices.Clone(all), func(other crd.Definition) bool {
		return family(other.Group) != family(d.Group) || (other.Group == d.Group && other.Plural == d.Plural)
	})
}

// domain returns the part of an API group that names its project.
func domain(group string) string {
	labels := strings.Split(group, ".")
	kept := 2
	if strings.HasSuffix(group, "k8s.io") { // which many projects share
		kept = 3
	}
	return strings.Join(labels[max(len(labels)-kept, 0):], ".")
}

func nameOf(d crd.Definition, subresource string) string {
	return strings.TrimSuffix(d.Plural+"/"+subresource, "/")
}

// verbsOn returns those that some permissions allow on a resource.
func verbsOn(permissions ruleset.Set, d crd.Definition, subresource string) sets.Set[string] {
	verbs := sets.Set[string]{}
	for p := range permissions {
		if rbac.Covers(p, object.Permission{APIGroup: d.Group, Resource: nameOf(d, subresource), ResourceName: p.ResourceName, Verb: p.Verb}) {
			verbs.Insert(p.Verb)
		}
	}
	return verbs
}

// precedent returns the verbs that all granted siblings have, how many are granted, and how many have the subresource at all.
func (r resource) precedent(permissions ruleset.Set, subresource string) (verbs sets.Set[string], granted, possible int) {
	for _, sibling := range r.siblings {
		if subresource != "" && !sibling.Has(subresource) {
			continue
		}
		possible++
		if own := verbsOn(permissions, sibling, subresource); len(own) > 0 {
			if granted++; granted == 1 {
				verbs = own
			}
			verbs = verbs.Intersection(own)
		}
	}
	return verbs, granted, possible
}

// parts lists what is new: "" for the CRD itself, and its subresources, each with its line.
func (r resource) parts() (parts []crd.Subresource) {
	if r.IsNew {
		parts = append(parts, crd.Subresource{At: r.At})
	}
	return append(parts, r.Subresources...)
}

func (r resource) permissions(subresource string, verbs ...string) ruleset.Set {
	set := ruleset.Set{}
	for _, verb := range verbs {
		set.Insert(object.Permission{APIGroup: r.Group, Resource: nameOf(r.Definition, subresource), Verb: verb})
	}
	return set
}

func (r resource) finding(rule *rules.Rule, key string, at object.Origin, wanted ruleset.Set) rules.Finding {
	f := rules.Finding{Rule: rule, Key: key + r.Group + "/" + r.Plural, At: at.Span(), Decision: "crd " + r.Plural}
	for _, target := range ruleset.Targets(wanted) {
		f.Faults = append(f.Faults, key+target)
	}
	return f
}

var usualVerbs = map[string][]string{"": {"get", "list", "watch"}, "status": {"get", "patch", "update"}, "scale": {"get", "patch", "update"}}

// forOperator reports what no account is granted. The operator is whoever has most on the resource's relatives.
func (r resource) forOperator(s *copies.Survey, isFirst bool) []rules.Finding {
	word := domain(r.Group)
	if isFirst {
		word = ""
	}
	accounts := slices.DeleteFunc(s.Naming(word), func(c *copies.Copy) bool { return c.Twin != nil || c.IsForRelease() })
	isUnbound := func(c *copies.Copy) bool { return c.Account == "" && c.Form > copies.Generated }
	bindsAny := slices.ContainsFunc(accounts, func(c *copies.Copy) bool { return !isUnbound(c) })
	accounts = slices.DeleteFunc(accounts, func(c *copies.Copy) bool { return isUnbound(c) && (bindsAny || isForUsers(c.Roles[0])) })
	claim := func(c *copies.Copy) int {
		named := ruleset.Filter(c.Permissions(), func(p object.Permission) bool { return p.APIGroup != rbac.All })
		_, granted, _ := r.precedent(named, "")
		_, written, _ := r.precedent(named, "status")
		if isFirst && c.Ships(r.At.File) {
			granted++
		}
		return granted + written + len(verbsOn(named, r.Definition, ""))
	}
	if accounts = slices.DeleteFunc(accounts, func(c *copies.Copy) bool { return claim(c) == 0 }); len(accounts) == 0 {
		return nil
	}
	operator := slices.MaxFunc(accounts, func(a, b *copies.Copy) int {
		return cmp.Or(cmp.Compare(min(b.Form, copies.Generated), min(a.Form, copies.Generated)), cmp.Compare(claim(a), claim(b)))
	})
	wanted, level := ruleset.Set{}, report.Note
	var at object.Origin
	for _, part := range r.parts() {
		if slices.ContainsFunc(accounts, func(c *copies.Copy) bool { return len(verbsOn(c.Permissions(), r.Definition, part.Name)) > 0 }) {
			continue
		}
		verbs, granted, possible := r.precedent(operator.Permissions(), part.Name)
		if part.Name != "" && r.IsNew && granted == 0 && possible > 1 {
			continue // it does without on all the others
		}
		if part.Name == "scale" && granted == 0 && len(wanted) > 0 {
			continue // it is there for autoscalers
		}
		if part.Name == "" || granted > 0 || (part.Name == "status" && !r.IsNew) {
			level = ""
		}
		if len(verbs) == 0 {
			verbs = sets.New(usualVerbs[part.Name]...)
		}
		wanted, at = wanted.Union(r.permissions(part.Name, verbs.UnsortedList()...)), cmp.Or(at, part.At)
	}
	if len(wanted) == 0 {
		return nil
	}
	f := r.finding(ungranted, "", at, wanted)
	// An operator that passes over some of a group, as it may with another project's, has the choice again. A first CRD may be another project's too.
	if _, granted, possible := r.precedent(operator.Permissions(), ""); granted < possible || (isFirst && !operator.IsNamedLike(r.Group)) {
		level = report.Note
	}
	f.Level, f.YieldsTo = level, []string{rules.Used + ruleset.Targets(wanted)[0]} // a call knows the verbs, where this guesses them
	f.Message = fmt.Sprintf("This defines %s, on which the operator is granted nothing. If it is to work with that, add %s to %s.",
		object.List(object.Quoted(ruleset.Targets(wanted))), ruleset.Describe(wanted), operator.Describe())
	f.Repairs = func() []object.Repair { return proposed([]object.Repair{s.GrantEverywhere(operator, wanted, "")}) }
	return []rules.Finding{f}
}

const aggregationLabel = "rbac.authorization.k8s.io/aggregate-to-"

// forUsers reports the built-in roles that get every sibling from a place, and not the resource.
func (r resource) forUsers(s *copies.Survey) []rules.Finding {
	if len(r.siblings) == 0 {
		return nil
	}
	var changes []copies.Change
	var levels, places []string
	var at object.Origin
	all := ruleset.Set{}
	for _, place := range object.GroupBy(s.Naming(r.Group), func(c *copies.Copy) string { return c.Path }) {
		inherited := ruleset.Set{} // Kubernetes gives `edit` all of `view`, and `admin` all of `edit`
		for _, level := range []string{"view", "edit", "admin"} {
			best, own := collected(place, level, r)
			inherited = inherited.Union(own)
			wanted := ruleset.Set{}
			for _, part := range r.parts() {
				verbs, granted, possible := r.precedent(own, part.Name)
				if granted > 0 && granted == possible && len(verbsOn(own, r.Definition, part.Name)) == 0 {
					verbs = verbs.Difference(verbsOn(inherited, r.Definition, part.Name))
					if len(verbs) > 0 && !best.IsForRelease() {
						wanted, at = wanted.Union(r.permissions(part.Name, sets.List(verbs)...)), cmp.Or(at, part.At)
					}
				}
			}
			if len(wanted) == 0 {
				continue
			}
			best.Add, inherited, all = wanted, inherited.Union(wanted), all.Union(wanted)
			changes, levels, places = append(changes, best), append(levels, object.Quote(level)), append(places, best.Describe())
		}
	}
	if len(changes) == 0 {
		return nil
	}
	f := r.finding(unlisted, "users ", at, all)
	f.Message = fmt.Sprintf("The roles for %s in %s list every other resource of %s, and not %s. Add it, unless users are not to have it.",
		object.List(levels), object.List(places), object.Quote(r.Group), object.List(object.Quoted(ruleset.Targets(all))))
	f.Repairs = func() []object.Repair {
		return []object.Repair{{Widens: true, Proposal: true, Candidates: copies.Candidates("Add "+object.Quote(r.Plural)+" to the roles for "+object.List(levels), changes...)}}
	}
	return []rules.Finding{f}
}

// collected returns what a built-in role collects from a place, and an empty change to the role there that lists most of a resource's siblings.
func collected(place []*copies.Copy, level string, r resource) (best copies.Change, permissions ruleset.Set) {
	most := 0
	for _, c := range place {
		for _, role := range c.Roles {
			if role.Kind != object.ClusterRole || role.Labels()[aggregationLabel+level] != "true" {
				continue
			}
			permissions = permissions.Union(role.Permissions())
			if _, granted, _ := r.precedent(role.Permissions(), ""); granted > most || best.Copy == nil {
				best, most = copies.Change{Copy: c, Among: []*copies.Role{role}}, granted
			}
		}
	}
	return best, permissions
}
