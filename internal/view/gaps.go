package view

import (
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
)

// Noteworthy reports whether the review has something to tell a pull request's author:
// a change of access, a new finding, or something that changed and was not seen.
func Noteworthy(r *report.Report) bool {
	changed := slices.ContainsFunc(r.Changes, func(c report.Change) bool { return c.Effective })
	return changed || len(policyCounts(r)) > 0 || len(r.NewFindings()) > 0 || unreviewed(r) > 0
}

// unreviewed counts the places at which the change was not seen.
func unreviewed(r *report.Report) int {
	places := map[object.Origin]bool{}
	for _, u := range r.Units {
		if u.Status == report.Failed && r.Base != "" && !u.HidesChange() {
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

// ShownGaps returns the unit's brief gaps, but for those that a finding tells of.
func ShownGaps(r *report.Report, u report.Unit) []report.Gap {
	return slices.DeleteFunc(briefGaps(u), func(g report.Gap) bool {
		return g.Changed && slices.ContainsFunc(r.Findings, func(f report.Finding) bool {
			return f.New && f.Start() == g.Origin && strings.Contains(f.Message, g.Reason)
		})
	})
}

// briefGaps returns the unit's gaps, with one for all the dependencies that a file names and the repository lacks.
func briefGaps(u report.Unit) []report.Gap {
	dependency := func(g report.Gap) int {
		return slices.IndexFunc(u.MissingDependencies, func(name string) bool {
			return strings.HasPrefix(g.Reason, "the dependency "+object.Quote(name)+" is not in the repository")
		})
	}
	var brief []report.Gap
	for _, alike := range object.GroupBy(u.Gaps, func(g report.Gap) report.Gap {
		if dependency(g) >= 0 {
			return report.Gap{Origin: object.Origin{File: g.File}}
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
