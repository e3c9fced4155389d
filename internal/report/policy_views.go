package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
)

// policyRow is what one holder gains or loses in Argo CD through one role.
type policyRow struct {
	PolicyChange          // the first of them
	grants       []string // in words, one for each target
	origins      []location
	places       []string // the units and variants in which it is so, if the report has several
}

func (r *Report) policyRows() []policyRow {
	type key struct {
		unit, witness, subject, via, builtIn string
		holder                               PolicyHolder
		direction                            Direction
	}
	var rows []policyRow
	for _, changes := range groupBy(r.PolicyChanges, func(c PolicyChange) key {
		return key{c.Unit, c.Witness.Text, c.Subject, c.Via, c.BuiltIn, c.Holder, c.Direction}
	}) {
		rows = append(rows, newPolicyRow(changes))
	}
	severalUnits := slices.ContainsFunc(rows, func(row policyRow) bool { return row.Unit != rows[0].Unit })
	var merged []policyRow
	for _, alike := range groupBy(rows, func(row policyRow) string {
		return fmt.Sprint(row.who(), row.Direction, row.Via, row.grants, row.origins)
	}) {
		for _, row := range alike {
			var place []string
			if severalUnits {
				place = append(place, "in "+unitName(row.Unit))
			}
			if row.Witness.remoteness() > 0 {
				place = append(place, row.Witness.Text)
			}
			if len(place) > 0 {
				alike[0].places = append(alike[0].places, strings.Join(place, " "))
			}
		}
		merged = append(merged, alike[0])
	}
	return merged
}

func newPolicyRow(changes []PolicyChange) policyRow {
	row := policyRow{PolicyChange: changes[0]}
	for _, c := range changes {
		row.origins = append(row.origins, location{c.Origin, c.InBase})
	}
	slices.SortFunc(row.origins, location.compare)
	row.origins = slices.Compact(row.origins)
	if row.BuiltIn != "" {
		var except []PolicyPermission
		for _, c := range changes {
			except = append(except, c.Except...)
		}
		const maxExceptions = 5
		if row.grants = []string{"what " + object.Quote(row.BuiltIn) + " allows"}; len(except) > 0 {
			row.grants[0] += ", except " + DescribePolicy(except, maxExceptions)
		}
		return row
	}
	for _, alike := range groupBy(changes, func(c PolicyChange) [2]string { return [2]string{c.target(), c.remarks()} }) {
		var permissions []PolicyPermission
		for _, c := range alike {
			permissions = append(permissions, c.PolicyPermission)
		}
		row.grants = append(row.grants, policyPhrase(permissions)+alike[0].remarks())
	}
	return row
}

// remarks words the exceptions, and that exec is dormant.
func (c PolicyChange) remarks() string {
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
		text = ", except " + strings.Join(firstOf(except, maxExceptions), ", ")
	}
	if c.Dormant {
		text += " (dormant until `exec.enabled` is true)"
	}
	return text
}

func (row policyRow) who() string {
	if row.Holder == ProjectRole {
		return "project role " + object.Quote(row.Subject)
	}
	return row.Holder.Who(row.Subject)
}

func (row policyRow) via() string {
	if row.Via == "" {
		return "its own lines"
	}
	return object.Quote(row.Via)
}

// addPolicyTable adds Argo CD's table, and what it rests on.
func (s *summary) addPolicyTable() {
	head := "**Argo CD**\n\n| | Who | Can | Via | Line |\n|---|---|---|---|---|\n"
	table := s.section(head, "")
	for i, row := range s.policyRows() {
		if i == openRows {
			table = s.section(foldStart("More changes in Argo CD")+head, foldEnd)
		}
		var lines []string
		for _, at := range row.origins {
			lines = append(lines, s.placeLink(at))
		}
		s.shortened = s.shortened || len(row.grants) > s.maxNames
		who := append([]string{row.who()}, firstOf(row.places, s.maxNames)...)
		cells := []string{row.Direction.verb(), cell(proseLines(who)...), cell(proseLines(firstOf(row.grants, s.maxNames))...), cell(prose(row.via())), cell(firstOf(lines, 3)...)}
		table.add(rankAt(i, detail), "| "+strings.Join(cells, " | ")+" |")
	}
	for i, in := range s.PolicyInstances {
		s.add(rankAt(i, detail), prose(in.account()))
		if lines := in.changedLines(); len(lines) > 0 {
			s.add(detail, fenced("diff", strings.Join(lines, "\n")+"\n"))
		}
	}
}

func (t *terminal) policyTable(r *Report) {
	rows := r.policyRows()
	for i, row := range rows {
		if i == 0 || row.who() != rows[i-1].who() {
			t.line(t.paint(bold, "Argo CD: "+row.who()))
		}
		verb := t.paint(map[Direction]style{Gained: green, Lost: red}[row.Direction], row.Direction.verb())
		for _, grant := range row.grants {
			t.line(" ", verb, "", t.paint(plain, grant))
			verb = pad("", len(row.Direction.verb()))
		}
		remarks := append([]string{"via " + row.via()}, row.places...)
		for _, at := range row.origins {
			remarks = append(remarks, at.String())
		}
		t.line(" ", verb, "", t.paint(dim, strings.Join(firstOf(remarks, 8), ", ")))
	}
	for _, in := range r.PolicyInstances {
		t.line(t.paint(dim, in.account()))
		for _, line := range in.changedLines() {
			t.line("   ", t.paint(patchStyle(line), line))
		}
	}
	if len(r.PolicyInstances) > 0 {
		t.line()
	}
}

func (v PolicyVersion) describe() string {
	switch {
	case v.Version == "":
		return "an unknown version, taken for the latest 3.x"
	case v.Line == 0:
		return v.Version + ", by " + v.Source
	}
	return v.Version + ", by " + v.Source + " at " + object.Quote(v.String())
}

func (in PolicyInstance) account() string {
	text := "Argo CD in " + unitName(in.Unit)
	if in.Witness.remoteness() > 0 {
		text += " " + in.Witness.Text
	}
	if text += " is " + in.Head.describe(); in.Base != nil && in.Base.Version != in.Head.Version {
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
		quoted := make([]string, len(in.UnheldRoles))
		for i, role := range in.UnheldRoles {
			quoted[i] = object.Quote(role)
		}
		text += " Changed, and held by nobody: " + strings.Join(firstOf(quoted, maxRoles), ", ") + "."
	}
	if in.Approximate != "" {
		text += " Its changes are approximate: " + in.Approximate + "."
	}
	return text
}

func (in PolicyInstance) changedLines() []string {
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
func (r *Report) policyCounts() []string {
	var parts []string
	for _, direction := range []Direction{Gained, Lost} {
		known := map[PolicyPermission]bool{}
		for _, c := range r.PolicyChanges {
			if c.Direction == direction {
				known[c.PolicyPermission] = true
			}
		}
		if len(known) > 0 && len(parts) > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", len(known), direction))
		} else if len(known) > 0 {
			parts = append(parts, object.Count(len(known), "Argo CD permission")+" "+string(direction))
		}
	}
	if len(parts) == 0 && r.policyUncertain() {
		return []string{"Argo CD's policy changed"}
	}
	return parts
}

// policyUncertain reports whether lines changed whose effect could not be worked out in full.
func (r *Report) policyUncertain() bool {
	return slices.ContainsFunc(r.PolicyInstances, func(in PolicyInstance) bool { return len(in.AddedLines)+len(in.RemovedLines) > 0 })
}

// foldUnits makes one account of those that a unit has for its Kubernetes RBAC and for Argo CD's policy. The report must be sorted.
func (r *Report) foldUnits() {
	var units []Unit
	for _, alike := range groupBy(r.Units, func(u Unit) [2]string { return [2]string{u.Path, u.Kind} }) {
		u := slices.MaxFunc(alike, func(a, b Unit) int {
			return cmp.Or(cmp.Compare(a.Branches.Total, b.Branches.Total), cmp.Compare(a.Variants, b.Variants))
		})
		for _, other := range alike {
			u.Gaps = append(slices.Clip(u.Gaps), slices.DeleteFunc(slices.Clone(other.Gaps), func(g Gap) bool { return slices.Contains(u.Gaps, g) })...)
			if slices.Index(worstFirst, other.Status) < slices.Index(worstFirst, u.Status) {
				u.Status = other.Status
			}
		}
		units = append(units, u)
	}
	r.Units = units
	// Both reviews may meet the same file that does not render.
	r.Findings = slices.CompactFunc(r.Findings, func(a, b Finding) bool {
		return a.Fingerprint == b.Fingerprint && a.Span == b.Span && a.Unit == b.Unit && a.Message == b.Message
	})
}
