package rbac

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/rbacbot/rbacbot/internal/object"
)

// All is the wildcard of verbs, groups and resources, and the scope that is the whole cluster.
const All = "*"

// grant is a permission, and where a role's definitions list it.
type grant struct {
	object.Permission
	definition, rule            int
	group, resource, name, verb int // indexes into the rule's lists; resource serves for a URL too
}

// set holds permissions so that asking whether they cover another takes constant time.
type set struct {
	grants []grant // in the order written
	index  index

	// nameless holds what the resource name "" allows: only requests that carry no name.
	nameless index

	// These are built on first use.
	targets   map[object.Permission]bool // the permissions less their verb, with and without their name
	positions map[object.Permission]int
}

func newSet(definitions []*object.Object) *set {
	s := &set{}
	for d, definition := range definitions {
		for r, rule := range definition.Rules {
			s.addRule(rule, grant{definition: d, rule: r})
		}
	}
	return s
}

func (s *set) addRule(rule rbacv1.PolicyRule, g grant) {
	for g.resource = range rule.Resources {
		for g.group = range rule.APIGroups {
			for g.verb = range rule.Verbs {
				g.Permission = object.Permission{APIGroup: rule.APIGroups[g.group], Resource: rule.Resources[g.resource], Verb: rule.Verbs[g.verb]}
				s.addNames(rule.ResourceNames, g)
			}
		}
	}
	for g.resource = range rule.NonResourceURLs {
		for g.verb = range rule.Verbs {
			g.Permission = object.Permission{NonResourceURL: rule.NonResourceURLs[g.resource], Verb: rule.Verbs[g.verb]}
			if g.NonResourceURL != "" {
				s.add(g)
			}
		}
	}
}

func (s *set) addNames(names []string, g grant) {
	if len(names) == 0 {
		s.add(g)
	}
	for g.name, g.ResourceName = range names {
		if g.ResourceName != "" {
			s.add(g)
			continue
		}
		s.nameless.add(g.Permission)
		for _, verb := range namelessVerbs {
			open := g
			if open.Verb = verb; (g.Verb == verb || g.Verb == All) && needsNoName(open.Permission) {
				s.grants = append(s.grants, open)
			}
		}
	}
}

func (s *set) add(g grant) {
	if s.index.add(g.Permission) {
		s.grants = append(s.grants, g)
	}
}

var namelessVerbs = []string{"list", "watch", "create", "deletecollection"}

// needsNoName reports whether a request without a name reaches every object.
func needsNoName(p object.Permission) bool {
	return p.ResourceName == "" && slices.Contains(namelessVerbs, p.Verb) && !strings.Contains(p.Resource, "/")
}

// covers reports whether the set allows everything that the permission does.
func (s *set) covers(p object.Permission) bool {
	return s.index.covers(p) || (s.nameless.listed != nil && needsNoName(p) && s.nameless.covers(p))
}

// allows answers for one request, in which an empty name is no name.
func (s *set) allows(p object.Permission) bool {
	return s.index.covers(p) || (p.ResourceName == "" && s.nameless.covers(p))
}

// mentions reports whether any verb is granted on the permission's resource or URL, and its name if it has one.
func (s *set) mentions(p object.Permission) bool {
	if s.targets == nil {
		s.targets = map[object.Permission]bool{}
		for _, g := range s.grants {
			g.Verb = ""
			s.targets[g.Permission] = true
			g.ResourceName = ""
			s.targets[g.Permission] = true
		}
	}
	p.Verb = ""
	return s.targets[p]
}

// find returns the grant that lists exactly that permission.
func (s *set) find(p object.Permission) (grant, bool) {
	if s.positions == nil {
		s.positions = map[object.Permission]int{}
		for i, g := range s.grants {
			s.positions[g.Permission] = i
		}
	}
	if i, found := s.positions[p]; found {
		return s.grants[i], true
	}
	return grant{}, false
}

// index looks permissions up under each spelling that would cover them.
type index struct {
	listed   map[object.Permission]bool
	prefixes []object.Permission // the URLs that end in a wildcard

	anyVerb, anyGroup, anyResource bool // whether such a wildcard is worth looking up
}

func (x *index) add(p object.Permission) (added bool) {
	if x.listed[p] {
		return false
	}
	if x.listed == nil {
		x.listed = map[object.Permission]bool{}
	}
	x.listed[p] = true
	if strings.HasSuffix(p.NonResourceURL, All) {
		x.prefixes = append(x.prefixes, p)
	}
	x.anyVerb = x.anyVerb || p.Verb == All
	x.anyGroup = x.anyGroup || p.APIGroup == All
	x.anyResource = x.anyResource || strings.HasPrefix(p.Resource, All)
	return true
}

func (x *index) covers(p object.Permission) bool {
	if x.coversVerb(p) {
		return true
	}
	if p.NonResourceURL != "" {
		return slices.ContainsFunc(x.prefixes, func(prefix object.Permission) bool { return Covers(prefix, p) })
	}
	if x.coversResource(p) {
		return true
	}
	p.APIGroup = All
	return x.anyGroup && (x.coversVerb(p) || x.coversResource(p))
}

// coversResource tries the wildcards of the resource.
func (x *index) coversResource(p object.Permission) bool {
	if !x.anyResource {
		return false
	}
	_, subresource, _ := strings.Cut(p.Resource, "/")
	if p.Resource = All; x.coversVerb(p) {
		return true
	}
	p.Resource = "*/" + subresource
	return subresource != "" && x.coversVerb(p)
}

// coversVerb tries the verb and its wildcard, each with the name and without.
func (x *index) coversVerb(p object.Permission) bool {
	for {
		every := p
		every.Verb = All
		if x.listed[p] || (x.anyVerb && x.listed[every]) {
			return true
		}
		if p.ResourceName == "" {
			return false
		}
		p.ResourceName = ""
	}
}

// Covers reports whether holding the one permission allows everything that the other does.
func Covers(held, p object.Permission) bool {
	if (held.Verb != All && held.Verb != p.Verb) || (held.NonResourceURL == "") != (p.NonResourceURL == "") {
		return false
	}
	if url := held.NonResourceURL; url != "" {
		return url == p.NonResourceURL || (strings.HasSuffix(url, All) && strings.HasPrefix(p.NonResourceURL, strings.TrimRight(url, All)))
	}
	_, subresource, _ := strings.Cut(p.Resource, "/")
	return (held.APIGroup == All || held.APIGroup == p.APIGroup) &&
		(held.Resource == All || held.Resource == p.Resource || (subresource != "" && held.Resource == "*/"+subresource)) &&
		(held.ResourceName == "" || held.ResourceName == p.ResourceName)
}
