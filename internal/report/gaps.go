package report

import (
	"path"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
)

// NotCompared starts the reason of a gap for values under which head does not render.
const NotCompared = "nothing was compared "

// Noteworthy reports whether the review has something to tell a pull request's author:
// a change of access, a new finding, or something that changed and was not seen.
func (r *Report) Noteworthy(diff Diff) bool {
	changed := slices.ContainsFunc(r.Changes, func(c Change) bool { return c.Effective })
	return changed || len(r.policyCounts()) > 0 || len(r.NewFindings()) > 0 || slices.ContainsFunc(r.Units, func(u Unit) bool {
		return u.Status == Failed || slices.ContainsFunc(u.Gaps, diff.concerns)
	})
}

// concerns reports whether a gap may hide something that the diff does. Nearly every pull request
// raises the version in Chart.yaml, and helpers share one file, so in those the gap's own lines must change.
func (d Diff) concerns(g Gap) bool {
	file, changed := d.file(g.File, false)
	switch {
	case !changed:
		return g.File == ""
	case strings.HasPrefix(g.Reason, NotCompared):
		return false // nobody can deploy these values, and if the base could, that is a finding
	case g.Line <= 1 || len(file.Hunks) == 0:
		return true
	case listsDependencies(g.File):
		return slices.ContainsFunc(file.Hunks, func(h Hunk) bool { return slices.ContainsFunc(h.itemAt(g.Line), DiffLine.changed) })
	case strings.HasPrefix(path.Base(g.File), "_"):
		return slices.ContainsFunc(file.Hunks, func(h Hunk) bool { return slices.ContainsFunc(h.between(g.Line, g.Line, false), DiffLine.changed) })
	}
	return true
}

func listsDependencies(file string) bool {
	return path.Base(file) == "Chart.yaml" || path.Base(file) == "requirements.yaml"
}

// itemAt returns the lines that the hunk has of the YAML list item around a line of head.
func (h Hunk) itemAt(line int) Hunk {
	first := slices.IndexFunc(h, func(l DiffLine) bool { return l.Head == line })
	if first < 0 {
		return nil
	}
	bounds := func(l DiffLine) bool {
		return !strings.HasPrefix(l.Text, " ") || strings.HasPrefix(strings.TrimSpace(l.Text), "- ")
	}
	end := first + 1
	for first > 0 && !bounds(h[first]) {
		first--
	}
	for end < len(h) && !bounds(h[end]) {
		end++
	}
	return h[first:end]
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
