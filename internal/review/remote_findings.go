package review

import (
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rules"
	renderrules "github.com/rbacbot/rbacbot/internal/rules/render"
	"github.com/rbacbot/rbacbot/internal/tree"
)

// changedLine tells a render.Session which lines the change wrote.
func (w *workspace) changedLine(files *tree.Tree, at object.Origin) bool {
	return w.diff != nil && w.diff.Changed(at, files == w.base)
}

// forAuthor keeps, of the findings in a remote chart, those that bear on whether to deploy it, and
// takes their repairs: the line that they point at only asks for the chart. Its slips are its publisher's to mend.
func forAuthor(findings []rules.Finding, inRemoteChart func(rules.Finding) bool) []rules.Finding {
	var kept []rules.Finding
	for _, f := range findings {
		if inRemoteChart(f) {
			if !bearsOnUpgrade(f) {
				continue
			}
			f.Repairs, f.NoFix = nil, "it lies in a remote chart"
			f.Decision = "chart " + f.At.Start().String() // one comment: the chart is taken or left as a whole
			if f.Rule == renderrules.Failed {
				f.Related = nil // the template, which is no file of the repository
			}
		}
		kept = append(kept, f)
	}
	return kept
}

func bearsOnUpgrade(f rules.Finding) bool {
	deployed := f.Witness.Size() == 0 || (f.Witness.Name != "" && !f.Witness.Sample)
	switch f.Rule.ID {
	case "rbac/invalid", "rbac/roleref-changed", "render/variant": // the upgrade would fail
		return deployed
	case "render/unreached":
		return false
	}
	return f.Rule.Family() != "rbac"
}

// inRemoteChart reports whether a finding is about what a remote dependency renders.
func (r *unitReview) inRemoteChart(f rules.Finding) bool {
	// A check of one side does not say which, so a line counts if it asks for a chart on either.
	return len(r.pair.Archives) > 0 && slices.ContainsFunc([]*version{r.before, r.after}, func(v *version) bool {
		return v != nil && v.chart != nil && v.chart.Fetches(f.At.Start())
	})
}

// withFetchGaps moves the gap of each dependency that was not fetched to the changed line
// that asked for it, which may be one of the values, and adds those of dependencies that head lacks.
func (p pair) withFetchGaps(gaps []object.Gap) []object.Gap {
	var placed []object.Gap
	for _, f := range p.Archives {
		if gap := (object.Gap{Origin: f.At, Reason: f.Archive.Problem}); f.At.File != "" && !slices.Contains(placed, gap) {
			placed = append(placed, gap)
		}
	}
	return slices.Concat(placed, slices.DeleteFunc(slices.Clone(gaps), func(gap object.Gap) bool {
		return slices.ContainsFunc(placed, func(known object.Gap) bool { return known.Reason == gap.Reason })
	}))
}
