package workload

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/declaration/source"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
)

// checker judges one side of a unit.
type checker struct {
	*rules.Side
	sources *source.Set
	scenes  []*scene

	sites map[rbac.Site][]rbac.Mention // each different way in which a site renders
	ties  map[rbac.Site][]*tie

	findings []rules.Finding
	reported map[reportedAt]int // the index of the finding
	pods     map[*object.Object]podSpec
}

// scene is one render, by what it names.
type scene struct {
	*object.Render
	mentions []rbac.Mention
	byID     map[object.ID][]rbac.Mention
	bySite   map[rbac.Site][]rbac.Mention

	explained map[object.ID]bool // the accounts and roles that a finding is about already
	policy    *rbac.Policy
}

// tie is a site that names the same as another in some scenes.
type tie struct {
	rbac.Site
	holds []*scene
}

func newChecker(side *rules.Side) *checker {
	c := &checker{
		Side: side, sources: source.NewSet(side.Files), sites: map[rbac.Site][]rbac.Mention{}, ties: map[rbac.Site][]*tie{},
		reported: map[reportedAt]int{}, pods: map[*object.Object]podSpec{},
	}
	cache, seen := cmp.Or(side.Cache, rbac.NewCache()), map[*object.Object]bool{}
	for _, r := range side.Renders {
		s := &scene{Render: r, byID: map[object.ID][]rbac.Mention{}, bySite: map[rbac.Site][]rbac.Mention{}, explained: map[object.ID]bool{}}
		for _, o := range r.Objects {
			for _, m := range cache.Mentions(o) {
				for _, other := range s.byID[m.Of] {
					if other.Part != m.Part && !rbac.MayCoincide(r.Variant, m.Of) {
						c.tie(m.Site, other.Site, s)
						c.tie(other.Site, m.Site, s)
					}
				}
				s.mentions, s.byID[m.Of], s.bySite[m.Site] = append(s.mentions, m), append(s.byID[m.Of], m), append(s.bySite[m.Site], m)
				if !seen[o] {
					c.sites[m.Site] = append(c.sites[m.Site], m)
				}
			}
			seen[o] = true
		}
		c.scenes = append(c.scenes, s)
	}
	return c
}

func (c *checker) tie(from, to rbac.Site, s *scene) {
	i := slices.IndexFunc(c.ties[from], func(t *tie) bool { return t.Site == to })
	if i < 0 {
		i, c.ties[from] = len(c.ties[from]), append(c.ties[from], &tie{Site: to})
	}
	c.ties[from][i].holds = append(c.ties[from][i].holds, s)
}

// tiesOf returns the sites of one part that name the same as a mention under any values.
func (c *checker) tiesOf(m rbac.Mention, part rbac.Link) []*tie {
	return where(c.ties[m.Site], func(t *tie) bool { return t.Part == part })
}

// sample returns how a tied site renders where the tie first holds.
func (t *tie) sample() rbac.Mention { return t.holds[0].bySite[t.Site][0] }

// isJudged leaves out the values that nobody can install, and the conditions that no values satisfy.
func (c *checker) isJudged(s *scene) bool {
	return !s.Refused && len(s.Variant.Forced) == 0 && !slices.ContainsFunc(s.mentions, func(m rbac.Mention) bool { return m.Of.Name == "" || m.In.Name == "" })
}

// isWhole reports whether all of the unit rendered in a scene, so that what it lacks is really absent.
func (c *checker) isWhole(s *scene) bool { return !c.Incomplete && len(s.Failures) == 0 }

// isDerived reports whether we chose the values, or a test did.
func (s *scene) isDerived() bool {
	v := s.Variant
	return v.Deployment == nil && (v.Sample || (v.Name == "" && v.Size() > 0))
}

// all returns the mentions of one part.
func (s *scene) all(part rbac.Link) []rbac.Mention { return ofPart(s.mentions, part) }

// naming returns the mentions of one part that name an account or a role.
func (s *scene) naming(id object.ID, part rbac.Link) []rbac.Mention { return ofPart(s.byID[id], part) }

func (s *scene) has(id object.ID, part rbac.Link) bool {
	return slices.ContainsFunc(s.byID[id], func(m rbac.Mention) bool { return m.Part == part })
}

// defined returns the accounts, or the roles.
func (s *scene) defined(roles bool) []rbac.Mention {
	return where(s.mentions, func(m rbac.Mention) bool { return m.Part == rbac.Defines && m.Of.IsRole() == roles })
}

func ofPart(mentions []rbac.Mention, part rbac.Link) []rbac.Mention {
	return where(mentions, func(m rbac.Mention) bool { return m.Part == part })
}

func where[T any](items []T, test func(T) bool) (kept []T) {
	for _, item := range items {
		if test(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func (s *scene) access() *rbac.Policy {
	if s.policy == nil {
		s.policy = rbac.NewPolicy(s.Objects)
	}
	return s.policy
}

// lacks words something of a role that an account may not do in a namespace, or with none everywhere: "cannot `list pods`".
// It is empty if the account may do it all. The role is looked up in the scene `in`.
func (s *scene) lacks(account, role object.ID, namespace string, in *scene) string {
	if !in.access().Knows(role) {
		return "lack " + role.Describe()
	}
	scope := cmp.Or(namespace, rbac.All)
	held := s.access().Access(report.Subject{ID: account, Scope: scope})
	if p, found := example(in, role, func(p object.Permission) bool { return in.access().Applies(p, scope) && !held.Covers(p) }); found {
		return "cannot " + p
	}
	return ""
}

// example words a permission of a role that passes a test. It prefers a `list`, on which most controllers stop at once.
func example(s *scene, role object.ID, test func(object.Permission) bool) (text string, found bool) {
	for p := range s.access().RoleAccess(role).Permissions() {
		if p.Resource != object.Placeholder && (!found || p.Verb == "list") && test(p) {
			if p.Verb == "*" {
				p.Verb = "get"
			}
			if text, found = object.Quote(strings.TrimSpace(p.Verb+" "+p.Resource+p.NonResourceURL+" "+p.ResourceName)), true; p.Verb == "list" {
				break
			}
		}
	}
	return text, found
}
