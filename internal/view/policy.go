package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
)

// PolicyRow is what one holder gains or loses in Argo CD through one role.
type PolicyRow struct {
	report.PolicyChange          // the first of them
	Grants              []string // in words, one for each target
	Origins             []Location
	Places              []string // the units and variants in which it is so, if the report has several
}

// PolicyRows returns the rows of Argo CD's table.
func PolicyRows(r *report.Report) []PolicyRow {
	type key struct {
		unit, witness, subject, via, builtIn string
		holder                               report.PolicyHolder
		direction                            report.Direction
	}
	var rows []PolicyRow
	for _, changes := range object.GroupBy(r.PolicyChanges, func(c report.PolicyChange) key {
		return key{c.Unit, c.Witness.Text, c.Subject, c.Via, c.BuiltIn, c.Holder, c.Direction}
	}) {
		rows = append(rows, newPolicyRow(changes))
	}
	severalUnits := slices.ContainsFunc(rows, func(row PolicyRow) bool { return row.Unit != rows[0].Unit })
	var merged []PolicyRow
	for _, alike := range object.GroupBy(rows, func(row PolicyRow) string {
		return fmt.Sprint(row.Who(), row.Direction, row.Via, row.Grants, row.Origins)
	}) {
		for _, row := range alike {
			var place []string
			if severalUnits {
				place = append(place, "in "+UnitName(row.Unit))
			}
			if Remoteness(row.Witness) > 0 {
				place = append(place, row.Witness.Text)
			}
			if len(place) > 0 {
				alike[0].Places = append(alike[0].Places, strings.Join(place, " "))
			}
		}
		merged = append(merged, alike[0])
	}
	return merged
}

func newPolicyRow(changes []report.PolicyChange) PolicyRow {
	row := PolicyRow{PolicyChange: changes[0]}
	for _, c := range changes {
		row.Origins = append(row.Origins, Location{c.Origin, c.InBase})
	}
	slices.SortFunc(row.Origins, Location.Compare)
	row.Origins = slices.Compact(row.Origins)
	if row.BuiltIn != "" {
		var except []report.PolicyPermission
		for _, c := range changes {
			except = append(except, c.Except...)
		}
		const maxExceptions = 5
		if row.Grants = []string{"what " + object.Quote(row.BuiltIn) + " allows"}; len(except) > 0 {
			row.Grants[0] += ", except " + report.DescribePolicy(except, maxExceptions)
		}
		return row
	}
	for _, alike := range object.GroupBy(changes, func(c report.PolicyChange) [3]string { return [3]string{c.Resource, c.Object, remarks(c)} }) {
		var permissions []report.PolicyPermission
		for _, c := range alike {
			permissions = append(permissions, c.PolicyPermission)
		}
		row.Grants = append(row.Grants, report.DescribePolicy(permissions, 1)+remarks(alike[0]))
	}
	return row
}

// remarks words the exceptions, and that exec is dormant.
func remarks(c report.PolicyChange) string {
	var except []string
	for _, p := range c.Except {
		text := object.Quote(p.Object)
		if _, target, _ := strings.Cut(p.Action, "/"); p.Action != c.Action && p.Object == c.Object {
			text = object.Quote(target)
		} else if p.Action != c.Action {
			text = object.Quote(target) + " in " + text
		}
		except = append(except, text)
	}
	const maxExceptions = 8
	text := ""
	if len(except) > 0 {
		text = ", except " + strings.Join(FirstOf(except, maxExceptions), ", ")
	}
	if c.Dormant {
		text += " (dormant until `exec.enabled` is true)"
	}
	return text
}

// Who names the holder.
func (row PolicyRow) Who() string {
	if row.Holder == report.ProjectRole {
		return "project role " + object.Quote(row.Subject)
	}
	return row.Holder.Who(row.Subject)
}

// Through names the role that brings the change.
func (row PolicyRow) Through() string {
	if row.Via == "" {
		return "its own lines"
	}
	return object.Quote(row.Via)
}

func describeVersion(v report.PolicyVersion) string {
	switch {
	case v.Version == "":
		return "an unknown version, taken for the latest 3.x"
	case v.Line == 0:
		return v.Version + ", by " + v.Source
	}
	return v.Version + ", by " + v.Source + " at " + object.Quote(v.String())
}

// PolicySummary says which Argo CD it is, and how much of its policy was judged.
func PolicySummary(in report.PolicyInstance) string {
	text := "Argo CD in " + UnitName(in.Unit)
	if Remoteness(in.Witness) > 0 {
		text += " " + in.Witness.Text
	}
	if text += " is " + describeVersion(in.Head); in.Base != nil && in.Base.Version != in.Head.Version {
		text += "; in the base it is " + cmp.Or(in.Base.Version, "unknown")
	}
	text += "."
	if in.Partial {
		text += " Its global policy is not in the repository."
	}
	if !in.Loads {
		text += " Its policy does not load, so nothing else was judged."
	}
	if len(in.UnheldRoles) > 0 {
		const maxRoles = 10
		text += " Changed, and held by nobody: " + strings.Join(FirstOf(object.Quoted(in.UnheldRoles), maxRoles), ", ") + "."
	}
	if in.Approximate != "" {
		text += " Its changes are approximate: " + in.Approximate + "."
	}
	return text
}

// ChangedLines lists, as in a diff, the lines whose effect is not known in full.
func ChangedLines(in report.PolicyInstance) []string {
	var lines []string
	for _, line := range in.RemovedLines {
		lines = append(lines, "- "+object.Printable(line))
	}
	for _, line := range in.AddedLines {
		lines = append(lines, "+ "+object.Printable(line))
	}
	return lines
}

// policyCounts counts a permission once, however many holders gain or lose it.
func policyCounts(r *report.Report) []string {
	var parts []string
	for _, direction := range []report.Direction{report.Gained, report.Lost} {
		known := map[report.PolicyPermission]bool{}
		for _, c := range r.PolicyChanges {
			if c.Direction == direction {
				known[c.PolicyPermission] = true
			}
		}
		parts = withCount(parts, len(known), "Argo CD permission", direction)
	}
	uncertain := func(in report.PolicyInstance) bool { return len(ChangedLines(in)) > 0 }
	if len(parts) == 0 && slices.ContainsFunc(r.PolicyInstances, uncertain) {
		return []string{"Argo CD's policy changed"}
	}
	return parts
}
