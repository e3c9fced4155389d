package argopolicy

import (
	"slices"
	"strings"
)

// Way is how a request gets past a deny.
type Way int

// The ways, the gravest first.
const (
	ByDefaultRole Way = iota // the default role is asked on its own, and allows it
	ByInheritance            // a plain allow is asked before the fine-grained deny
	ByOpenLogs               // nobody asks about logs
	ByWildcard               // the deny is of the plain action, and a wildcard allows the fine-grained one
)

// Leak is something that a subject can do, though it reaches a line that denies it.
type Leak struct {
	Deny *Line
	Way  Way
	Region
	Allow    *Line    // the line that lets it through
	Subjects []string // sorted; "" stands for everyone
}

// Leaks returns one leak for each deny and way, in glob mode.
func (p *Policy) Leaks() []*Leak {
	if p.Modes.Regex {
		return nil
	}
	type key struct {
		deny *Line
		way  Way
	}
	var leaks []*Leak
	known, ofEveryone := map[key]*Leak{}, map[*Line]bool{}
	for _, subject := range append([]string{""}, p.Subjects()...) {
		h := p.holding(subject)
		if subject == "" {
			h = p.holding(p.DefaultRole())
		}
		for _, g := range h.grants {
			// A deny in the default role is not meant to limit what others are granted.
			if g.Effect != Deny || ofEveryone[g.Line] {
				continue
			}
			ofEveryone[g.Line] = subject == ""
			for _, leak := range p.leaksPast(subject, h, g) {
				k := key{g.Line, leak.Way}
				if known[k] == nil {
					known[k], leaks = leak, append(leaks, leak)
				}
				if first := known[k]; len(first.Subjects) == 0 || first.Subjects[len(first.Subjects)-1] != subject {
					first.Subjects = append(first.Subjects, subject)
				}
			}
		}
		p.forget(subject)
	}
	return leaks
}

// mayLeak rules out the regions that no way leads into, which spares most denies any search.
func (p *Policy) mayLeak(deny *grant, r Region) bool {
	switch request := r.Sample(); {
	case r.Action == "rollback":
		return false
	case !p.matches(deny.Line, request):
		return r.Inside()
	case r.Resource.Name == Logs && !p.Modes.Logs:
		return !p.matches(deny.Line, Request{Applications, "get", request.Object}) || p.DefaultRole() != ""
	case r.Inside() && p.Modes.Inherits && !p.matches(deny.Line, Request{Applications, r.plain(), request.Object}):
		return true
	}
	return len(p.holding(p.DefaultRole()).boundaries().around(r)) > 0
}

func (p *Policy) leaksPast(subject string, h *holding, deny *grant) []*Leak {
	seeds := slices.DeleteFunc(deny.affected(), func(r Region) bool {
		return !p.mayLeak(deny, r)
	})
	regions, _ := refine(seeds, h.boundaries(), p.holding(p.DefaultRole()).boundaries())
	var leaks []*Leak
	for _, r := range regions {
		request := r.Sample()
		if !p.Can(subject, request) {
			continue
		}
		allows := p.deciding(subject, request, Allow)
		leak := &Leak{Deny: deny.Line, Region: r, Allow: allows[0].Line}
		switch named := p.matches(deny.Line, request); {
		case named && p.passes(p.DefaultRole(), request):
			leak.Way = ByDefaultRole
		case named && r.Inside():
			leak.Way = ByInheritance
		case named:
			leak.Way = ByOpenLogs
		default:
			// An allow that spells out the fine-grained action shows that the difference is meant.
			inside := slices.DeleteFunc(p.meeting(subject, request), func(g *grant) bool { return g.Effect != Allow })
			if subject == "" {
				inside = slices.DeleteFunc(p.meeting(p.DefaultRole(), request), func(g *grant) bool { return g.Effect != Allow })
			}
			meant := func(g *grant) bool { return !g.IsBuiltIn() && strings.Contains(g.Action, r.Action) }
			if len(inside) == 0 || slices.ContainsFunc(inside, meant) || p.Can(subject, Request{request.Resource, r.plain(), request.Object}) {
				continue
			}
			leak.Way, leak.Allow = ByWildcard, inside[0].Line
		}
		leaks = append(leaks, leak)
	}
	return leaks
}
