// Package view holds what the forms of a report share: its tables, its wording, and where its comments go.
package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
)

// withCount adds a count to others. Only the first names what is counted.
func withCount(parts []string, n int, noun string, direction report.Direction) []string {
	if n > 0 && len(parts) > 0 {
		return append(parts, fmt.Sprintf("%d %s", n, direction))
	} else if n > 0 {
		return append(parts, object.Count(n, noun)+" "+string(direction))
	}
	return parts
}

// Inherited counts the findings that the base already has, as a sentence.
func Inherited(r *report.Report) string {
	if n := len(r.Findings) - len(r.NewFindings()); n > 0 {
		return "The base already has " + object.Count(n, "other finding") + ", which `rbacbot lint` shows."
	}
	return ""
}

// UnitSummary says how much of the unit was seen.
func UnitSummary(r *report.Report, u report.Unit) string {
	text := UnitName(u.Path) + ": "
	if u.Path == "." {
		text = "The " + cmp.Or(u.Kind, "folder") + " at " + text
	}
	switch {
	case u.Status == report.Failed && slices.ContainsFunc(r.Changes, func(c report.Change) bool { return c.Unit == u.Path }):
		return text + "a part did not render, so only the rest was compared."
	case u.Status == report.Failed:
		return text + "did not render, so its RBAC was not reviewed."
	case u.Variants == 0 && len(u.Gaps) > 0:
		return text + "not rendered."
	case !u.TakesValues() && u.Status == report.Partial:
		return text + "reviewed in part."
	case !u.TakesValues():
		return text + "reviewed."
	}
	text += SetsOfValues(u.Variants)
	if u.Branches.Total > 0 {
		text += fmt.Sprintf(", %d of %d RBAC branches reached", u.Branches.Reached, u.Branches.Total)
	}
	return text + "."
}

// SetsOfValues counts variants.
func SetsOfValues(n int) string { return object.Count(n, "set") + " of values" }

// CountUnits counts units by their kind. Manifests, and a mix of kinds, are folders.
func CountUnits(units []report.Unit) string {
	if len(units) == 0 || slices.ContainsFunc(units, func(u report.Unit) bool { return u.Kind != units[0].Kind || u.Kind == "manifests" }) {
		return object.Count(len(units), "folder")
	}
	return object.Count(len(units), cmp.Or(units[0].Kind, "folder"))
}

// UnitName names a unit in a message.
func UnitName(path string) string {
	if path == "." {
		return "the top of the repository"
	}
	return object.Quote(path)
}

// LacksFix reports whether a reader would ask why there is no fix. Of a risk nobody does: it is a decision.
func LacksFix(f report.Finding) bool { return len(f.Fixes) == 0 && f.NoFix != "" && f.Severity == "" }

// LacksWayForward reports whether a finding says why all its fixes take the change back.
func LacksWayForward(f report.Finding) bool {
	return len(f.Fixes) > 0 && f.Fixes[0].Reverts && f.NoFix != ""
}

// NextRun names the findings that a fix leaves on purpose, as a sentence.
func NextRun(leaves []string) string {
	if len(leaves) == 0 {
		return ""
	}
	if !slices.ContainsFunc(leaves, func(rule string) bool { return !strings.HasPrefix(rule, "risk/") }) {
		return "It grants what was meant, and the next run reports that as a risk (" + object.QuoteAll(leaves) + ")."
	}
	return "The next run then reports what is left to do (" + object.QuoteAll(leaves) + ")."
}

// Reach says, in a sentence for each outcome, which deployments the change reaches.
func Reach(r *report.Report, maxNames int) []string {
	var sentences []string
	for _, outcome := range []struct {
		access  report.Access
		opening string
	}{{report.Changed, "Access changes in "}, {report.Unseen, "Not seen: "}, {report.Unchanged, "No change of access in "}} {
		var names []string
		for _, d := range r.Deployments {
			if d.Access == outcome.access && r.Base != "" && !slices.Contains(names, describeDeployment(d)) {
				names = append(names, describeDeployment(d))
			}
		}
		if len(names) > 0 {
			sentences = append(sentences, outcome.opening+strings.Join(FirstOf(names, maxNames), ", ")+".")
		}
	}
	return sentences
}

func describeDeployment(d report.Deployment) string {
	text := object.DescribeRoot(d.ID, d.Place)
	switch {
	case d.InBase:
		text += " (removed)"
	case d.Pinned != "":
		text += fmt.Sprintf(" (pinned to %s: not deployed by this merge)", object.Quote(d.Pinned))
	case d.Approximate:
		text += " (approximate)"
	}
	return text
}

// Unchecked reports whether this is an export of which nothing was evaluated.
func Unchecked(e *report.Export) bool { return e != nil && e.Evaluated == 0 }

// ExportSummary says how much of a cluster's export was evaluated.
func ExportSummary(e *report.Export) string {
	if !e.GitOpsFound {
		return object.Quote(e.File) + ": no GitOps found in it or in the repository, so nothing was evaluated. " +
			"If the cluster has Argo CD or Flux, add its Applications, Kustomizations or HelmReleases to the export."
	}
	text := fmt.Sprintf("%s: %s evaluated, %d passed, %d undetermined; %d skipped.",
		object.Quote(e.File), object.Count(e.Evaluated, "object"), e.Passed, e.Undetermined, e.Skipped)
	switch {
	case e.Evaluated == 0:
		text += " Only roles, bindings, ServiceAccounts and workloads are evaluated, apart from the cluster's own."
	case e.Undetermined > 0:
		text += " An instance label may name an Application, and none is known: add `applications.argoproj.io` to the export."
	}
	return text
}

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
		tells := func(f report.Finding) bool {
			return f.New && f.Start() == g.Origin && f.Gap == g.Reason
		}
		return g.Changed && slices.ContainsFunc(r.Findings, tells)
	})
}

// briefGaps returns the unit's gaps, with one for all the dependencies that a file names and the repository lacks.
func briefGaps(u report.Unit) []report.Gap {
	isMissing := func(g report.Gap) bool {
		return g.Kind == object.MissingDependency && slices.Contains(u.MissingDependencies, g.Subject)
	}
	var brief []report.Gap
	for _, alike := range object.GroupBy(u.Gaps, func(g report.Gap) report.Gap {
		if isMissing(g) {
			return report.Gap{Origin: object.Origin{File: g.File}}
		}
		return g.Stored()
	}) {
		gap := alike[0]
		if len(alike) > 1 && isMissing(gap) {
			var names []string
			for _, g := range alike {
				names = append(names, g.Subject)
			}
			gap.Reason = "the dependencies " + object.QuoteAll(names) + " are not in the repository, so their RBAC was not rendered"
		}
		brief = append(brief, gap)
	}
	return brief
}
