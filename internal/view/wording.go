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

// Headline sums the report up in a few words: "1 new error, 1 risk, 4 permissions gained, 1 lost".
func Headline(r *report.Report) string {
	parts := slices.Concat(findingCounts(r), changeCounts(r), policyCounts(r))
	unreviewed := unreviewed(r)
	switch {
	case unreviewed > 0:
		return strings.Join(append(parts, object.Count(unreviewed, "change")+" not reviewed"), ", ")
	case len(parts) > 0:
	case len(r.Units) == 0 && (r.Export == nil || Unchecked(r.Export)):
		return "nothing to review"
	case r.Base == "":
		parts = []string{"no findings"}
	default:
		parts = []string{"no new findings", "no change of access"}
	}
	statuses := map[report.Status]int{}
	for _, u := range r.Units {
		statuses[u.Status]++
	}
	if n := statuses[report.Failed]; n > 0 {
		parts = append(parts, object.Count(n, "unit")+" not rendered")
	}
	if n := statuses[report.Partial]; n > 0 {
		parts = append(parts, object.Count(n, "unit")+" reviewed in part")
	}
	return strings.Join(parts, ", ")
}

func findingCounts(r *report.Report) []string {
	adjective := ""
	if r.Base != "" {
		adjective = "new "
	}
	counts := map[string]int{}
	for _, f := range r.NewFindings() {
		switch {
		case f.Severity == "":
			counts[adjective+string(f.Level)]++
		case f.Severity.Compare(report.High) >= 0:
			counts["risk"]++
		default:
			counts["minor risk"]++
		}
	}
	var parts []string
	for _, noun := range []string{adjective + "error", "risk", adjective + "warning", "minor risk", adjective + "note"} {
		if counts[noun] > 0 {
			parts = append(parts, object.Count(counts[noun], noun))
		}
	}
	return parts
}

// changeCounts counts a unit's permission once, however many roles and holders gain or lose it.
func changeCounts(r *report.Report) []string {
	type key struct {
		unit string
		object.Permission
	}
	var parts []string
	left := map[report.Fate]map[key]bool{report.Kept: {}, report.Pending: {}, report.Unsure: {}}
	for c := range EffectiveChanges(r) {
		if left[c.Fate] != nil {
			left[c.Fate][key{c.Unit, c.Permission}] = true
		}
	}
	for _, direction := range []report.Direction{report.Gained, report.Lost} {
		known, unknown := map[key]bool{}, false
		for c := range EffectiveChanges(r) {
			switch {
			case c.Direction != direction || c.Fate != "":
			case c.Unknown:
				unknown = true
			default:
				known[key{c.Unit, c.Permission}] = true
			}
		}
		if n := len(known); n > 0 && len(parts) > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, direction))
		} else if n > 0 {
			parts = append(parts, object.Count(n, "permission")+" "+string(direction))
		}
		if unknown {
			parts = append(parts, "unknown permissions "+string(direction))
		}
	}
	if n := len(left[report.Kept]); n > 0 {
		parts = append(parts, object.Count(n, "permission")+" removed from Git and still granted")
	}
	if n := len(left[report.Pending]); n > 0 {
		parts = append(parts, object.Count(n, "permission")+" revoked after a manual step")
	}
	if n := len(left[report.Unsure]); n > 0 {
		parts = append(parts, object.Count(n, "permission")+" perhaps lost")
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
func UnitSummary(u report.Unit) string {
	text := UnitName(u.Path) + ": "
	if u.Path == "." {
		text = "The " + cmp.Or(u.Kind, "unit") + " at " + text
	}
	if u.Status == report.Failed {
		return text + "did not render, so its RBAC was not reviewed."
	}
	if u.Variants == 0 && len(u.Gaps) > 0 {
		return text + "not rendered."
	}
	text += object.Count(u.Variants, "variant")
	if u.Branches.Total > 0 {
		text += fmt.Sprintf(", %d of %d RBAC branches reached", u.Branches.Reached, u.Branches.Total)
	}
	return text + "."
}

// UnitName names a unit in a message.
func UnitName(path string) string {
	if path == "." {
		return "the repository's root"
	}
	return object.Quote(path)
}

// LacksFix reports whether a reader would ask why there is no fix. Of a risk nobody does: it is a decision.
func LacksFix(f report.Finding) bool { return len(f.Fixes) == 0 && f.NoFix != "" && f.Severity == "" }

// NextRun names the findings that the fix leaves on purpose, as a sentence.
func NextRun(f report.Fix) string {
	if len(f.Leaves) == 0 {
		return ""
	}
	return "The next run then reports what is left to do (" + object.QuoteAll(f.Leaves) + ")."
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
