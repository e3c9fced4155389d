package argopolicy

import (
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
)

// maxHops is how many `g` lines casbin follows from a subject.
const maxHops = 10

// Policy is an instance, ready to be asked. Lines that do not load are left out. It is not safe for concurrent use.
type Policy struct {
	*Instance
	Modes Modes

	enforcer *enforcer
	rules    map[scoped][]*Line
	roles    map[scoped][]*Line
	projects map[string][]string // for a name, the projects that have a line about it
	keys     map[string]bool
	holdings map[string]*holding
}

// scoped is a subject's name in the global policy or in one project.
type scoped struct{ project, name string }

// NewPolicy indexes an instance.
func NewPolicy(in *Instance) *Policy {
	p := &Policy{
		Instance: in, Modes: in.Modes(), rules: map[scoped][]*Line{}, roles: map[scoped][]*Line{},
		projects: map[string][]string{}, keys: map[string]bool{}, holdings: map[string]*holding{},
	}
	p.enforcer = newEnforcer(p.Modes.Regex)
	for _, l := range slices.Concat(BuiltIn(in.Version), in.Lines()) {
		if p.Has(l) {
			continue // a repeat adds nothing
		}
		p.keys[l.Key()] = true
		switch key := (scoped{l.Project, l.Subject}); {
		case l.IsRule():
			p.rules[key] = append(p.rules[key], l)
		case l.IsAssignment():
			p.roles[key] = append(p.roles[key], l)
		}
		if known := p.projects[l.Subject]; l.Project != "" && (len(known) == 0 || known[len(known)-1] != l.Project) {
			p.projects[l.Subject] = append(known, l.Project)
		}
	}
	return p
}

// Has reports whether the policy has a line that says the same.
func (p *Policy) Has(l *Line) bool { return p.keys[l.Key()] }

// DefaultRole returns the role of everyone who signs in, or "".
func (p *Policy) DefaultRole() string { return p.RBAC[DefaultKey].Value }

// Subjects lists, in order, the names that somebody can come with: users, groups, and project roles, which hold tokens.
func (p *Policy) Subjects() []string {
	names, assigned := map[string]bool{}, map[string]bool{p.DefaultRole(): true}
	for key, lines := range p.roles {
		names[key.name] = true
		for _, l := range lines {
			assigned[l.Role] = true
		}
	}
	for key := range p.rules {
		names[key.name] = true
	}
	// A name that others are given is a role, whatever it starts with.
	return slices.DeleteFunc(object.SortedKeys(names), func(name string) bool {
		return IsRole(name) || name == "" || name == "*" || (assigned[name] && name != AdminUser && !IsProjectRole(name) && !strings.Contains(name, "@"))
	})
}

// link is the last `g` line on a shortest way from a subject to a name. It is nil for the subject itself.
type link struct {
	*Line
	previous *link
}

func (k *link) lines() []*Line {
	if k == nil {
		return nil
	}
	return append(k.previous.lines(), k.Line)
}

// reach follows the global `g` lines, and those of one project.
func (p *Policy) reach(subject, project string) map[string]*link {
	reached := map[string]*link{subject: nil}
	frontier := []string{subject}
	for range maxHops {
		var next []string
		for _, name := range frontier {
			lines := p.roles[scoped{"", name}]
			if project != "" {
				lines = slices.Concat(lines, p.roles[scoped{project, name}])
			}
			for _, l := range lines {
				if _, seen := reached[l.Role]; !seen {
					reached[l.Role], next = &link{l, reached[name]}, append(next, l.Role)
				}
			}
		}
		slices.Sort(next)
		frontier = next
	}
	return reached
}

// grant is a `p` line as one subject reaches it.
type grant struct {
	*Line
	project string // it counts only for requests about this one
	through *link
}

// meaning is a grant apart from the roles that lead to it.
type meaning struct{ project, resource, action, object, effect string }

func (g *grant) meaning() meaning {
	return meaning{g.project, g.Resource, g.Action, g.Object, g.Effect}
}

// via returns the role that the subject is given and that leads to the line, or "" for a line of its own.
func (g *grant) via() string {
	if lines := g.through.lines(); len(lines) > 0 {
		return lines[0].Role
	}
	return ""
}

// holding is all that one subject reaches.
type holding struct {
	reached map[string]*link
	grants  []*grant

	byObject *index[*grant]
	regions  *regionSet
}

func (p *Policy) holding(subject string) *holding {
	if h := p.holdings[subject]; h != nil {
		return h
	}
	h := &holding{}
	p.holdings[subject] = h
	if subject == "" {
		return h
	}
	h.reached = p.reach(subject, "")
	projects := map[string]bool{}
	for _, name := range object.SortedKeys(h.reached) {
		h.add(p.rules[scoped{"", name}], "", h.reached[name])
		for _, project := range p.projects[name] {
			projects[project] = true
		}
	}
	for _, project := range object.SortedKeys(projects) {
		reached := p.reach(subject, project)
		for _, name := range object.SortedKeys(reached) {
			if _, everywhere := h.reached[name]; !everywhere {
				h.add(p.rules[scoped{"", name}], project, reached[name])
			}
			h.add(p.rules[scoped{project, name}], project, reached[name])
		}
	}
	return h
}

func (h *holding) add(lines []*Line, project string, through *link) {
	for _, l := range lines {
		h.grants = append(h.grants, &grant{l, project, through})
	}
}

// boundaries returns the regions at whose edges the subject's access may change, in glob mode.
func (h *holding) boundaries() *regionSet {
	if h.regions == nil {
		h.regions = &regionSet{}
		for _, g := range h.grants {
			for _, r := range g.affected() {
				h.regions.add(r)
			}
		}
	}
	return h.regions
}

func (g *grant) affected() []Region {
	regions := g.regions(g.project)
	for _, r := range regions {
		regions = append(regions, r.dependents()...)
	}
	return regions
}

// forget frees what was worked out for a subject. Kept for all, it would grow with subjects times lines.
func (p *Policy) forget(subject string) {
	if subject != p.DefaultRole() {
		delete(p.holdings, subject)
	}
}

// Reaches returns the `g` lines that lead from a subject to a role, and whether any do.
func (p *Policy) Reaches(subject, role string) (lines []*Line, reaches bool) {
	last, reaches := p.reach(subject, "")[role]
	return last.lines(), reaches
}

// Grants reports whether a name leads to any `p` line.
func (p *Policy) Grants(name string) bool {
	for reached := range p.reach(name, "") {
		if len(p.rules[scoped{"", reached}])+len(p.projects[reached]) > 0 {
			return true
		}
	}
	return false
}

// HasRoles reports whether some `g` line starts with a name.
func (p *Policy) HasRoles(name string) bool {
	return slices.ContainsFunc(append([]string{""}, p.projects[name]...), func(project string) bool { return len(p.roles[scoped{project, name}]) > 0 })
}

// Roles lists, in order, the roles that have `p` lines.
func (p *Policy) Roles() []string {
	names := map[string]bool{}
	for key := range p.rules {
		if IsRole(key.name) || IsProjectRole(key.name) {
			names[key.name] = true
		}
	}
	return object.SortedKeys(names)
}

// meeting returns the subject's lines that a request may meet. In regex mode that is all, since an invalid one fails it.
func (p *Policy) meeting(subject string, r Request) []*grant {
	h, project := p.holding(subject), r.project()
	if p.Modes.Regex {
		return slices.DeleteFunc(slices.Clone(h.grants), func(g *grant) bool { return g.project != "" && g.project != project })
	}
	if h.byObject == nil {
		h.byObject = &index[*grant]{}
		for _, g := range h.grants {
			h.byObject.add(g.Object, g)
		}
	}
	return slices.DeleteFunc(h.byObject.above(r.Object), func(g *grant) bool { return (g.project != "" && g.project != project) || !p.matches(g.Line, r) })
}

func (p *Policy) matches(l *Line, r Request) bool {
	match := Matches
	if p.Modes.Regex {
		match = func(pattern, text string) bool {
			return Expression(pattern) != nil && Expression(pattern).MatchString(text)
		}
	}
	return match(l.Resource, r.Resource) && match(l.Action, r.Action) && match(l.Object, r.Object)
}

// passes judges one subject on its own.
func (p *Policy) passes(subject string, r Request) bool {
	return p.enforcer.passes(p.meeting(subject, r), r)
}

// Can reports whether somebody who comes as the subject can do what a request stands for.
// The subject "" has the default role alone.
func (p *Policy) Can(subject string, r Request) bool { return p.can(subject, r, p.Modes) }

func (p *Policy) can(subject string, r Request, modes Modes) bool {
	allowed := func(asked Request) bool { return p.passes(p.DefaultRole(), asked) || p.passes(subject, asked) }
	for _, either := range modes.questions(r) {
		if !slices.ContainsFunc(either, allowed) {
			return false
		}
	}
	return true
}

// questions returns what a server asks before it does something. One request of each list must be allowed.
func (m Modes) questions(r Request) [][]Request {
	view := []Request{{Applications, "get", r.Object}}
	verb, _, fineGrained := strings.Cut(r.Action, "/")
	plain, inside := Request{r.Resource, verb, r.Object}, fineGrained && verb != "action"
	switch {
	case r.Resource == Logs && !m.Logs:
		return [][]Request{view}
	case r.Resource == Logs || r.Resource == Exec:
		return [][]Request{{r}, view}
	case inside && !m.FineGrained:
		return [][]Request{{plain}}
	case inside && m.Inherits:
		return [][]Request{{plain, r}}
	case r.Action == "rollback" && !m.Rollback:
		return [][]Request{{{r.Resource, "sync", r.Object}}}
	}
	return [][]Request{{r}}
}
