package report

import (
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
)

// Noteworthy reports whether the review has something to tell a pull request's author:
// a change of access, a new finding, or something that changed and was not seen.
func (r *Report) Noteworthy() bool {
	changed := slices.ContainsFunc(r.Changes, func(c Change) bool { return c.Effective })
	return changed || len(r.policyCounts()) > 0 || len(r.NewFindings()) > 0 || r.unreviewed() > 0
}

// unreviewed counts the places at which the change was not seen.
func (r *Report) unreviewed() int {
	places := map[object.Origin]bool{}
	for _, u := range r.Units {
		if u.Status == Failed && r.Base != "" && !u.hidesChange() {
			places[object.Origin{File: u.Path}] = true
		}
		for _, g := range u.Gaps {
			if g.Changed {
				places[g.Origin] = true
			}
		}
	}
	return len(places)
}

func (u Unit) hidesChange() bool {
	return slices.ContainsFunc(u.Gaps, func(g Gap) bool { return g.Changed })
}

// DoubtLosses marks the losses in a namespace into which a changed release goes unseen: it may grant the same.
func (r *Report) DoubtLosses() {
	for _, d := range r.Deployments {
		if d.Access != Unseen || d.InBase || !slices.ContainsFunc(r.Units, func(u Unit) bool { return u.Path == d.Unit && u.hidesChange() }) {
			continue
		}
		inNamespace := func(s Subject) bool { return s.Namespace == d.TargetNamespace || s.Scope == d.TargetNamespace }
		for i, c := range r.Changes {
			if c.Direction == Lost && c.Fate == "" && d.TargetNamespace != "" && (c.Role.Namespace == d.TargetNamespace || slices.ContainsFunc(c.Subjects, inNamespace)) {
				r.Changes[i].Fate = Unsure
			}
		}
	}
}

// shownGaps returns the unit's brief gaps, but for those that a finding tells of.
func (r *Report) shownGaps(u Unit) []Gap {
	return slices.DeleteFunc(u.briefGaps(), func(g Gap) bool {
		return g.Changed && slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.New && f.Start() == g.Origin && strings.Contains(f.Message, g.Reason) })
	})
}

// briefGaps returns the unit's gaps, with one for all the dependencies that a file names and the repository lacks.
func (u Unit) briefGaps() []Gap {
	dependency := func(g Gap) int {
		return slices.IndexFunc(u.MissingDependencies, func(name string) bool {
			return strings.HasPrefix(g.Reason, "the dependency "+object.Quote(name)+" is not in the repository")
		})
	}
	var brief []Gap
	for _, alike := range groupBy(u.Gaps, func(g Gap) Gap {
		if dependency(g) >= 0 {
			return Gap{Origin: object.Origin{File: g.File}}
		}
		return g
	}) {
		gap := alike[0]
		if len(alike) > 1 && dependency(gap) >= 0 {
			var names []string
			for _, g := range alike {
				names = append(names, u.MissingDependencies[dependency(g)])
			}
			gap.Reason = "the dependencies " + object.QuoteAll(names) + " are not in the repository, so their RBAC was not rendered"
		}
		brief = append(brief, gap)
	}
	return brief
}
