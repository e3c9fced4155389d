package markdown

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/view"
)

const (
	// openRows is about how many rows show before the rest is folded.
	openRows = 20

	// same stands for the cell above.
	same = "same"
)

// addTable adds the permission table. Where lines have pages each target links to its own, and otherwise a column names them.
func (s *summary) addTable() {
	head := "| | Who | Can | Where | When |\n|---|---|---|---|---|\n"
	if !s.linksLines() {
		head = "| | Who | Can | Where | When | Line |\n|---|---|---|---|---|---|\n"
	}
	table := view.Table(s.Report)
	rows := slices.Concat(table...)
	severalUnits := slices.ContainsFunc(rows, func(r view.Row) bool { return r.Unit != rows[0].Unit })
	open := s.section(head, "")
	part, above, count := open, view.Row{}, 0
	for _, alike := range table {
		if part == open && count >= openRows && len(rows)-count > openRows/4 {
			part, above = s.section(foldStart("More changes")+head, foldEnd), view.Row{}
		}
		for _, r := range alike {
			rank := detail
			if alike[0].Severity != "" {
				rank = important
			}
			part.add(rankAt(count, rank), s.tableRow(r, above, severalUnits))
			above, count = r, count+1
		}
	}
	if slices.ContainsFunc(rows, view.Row.UsesPlaceholder) {
		s.add(important, view.PlaceholderNote)
	}
}

func (s *summary) linksLines() bool { return s.Links.Repository != "" && s.Head != "" }

func (s *summary) tableRow(r, above view.Row, withUnit bool) string {
	who, can := []string{same}, []string{same}
	if r.Who != above.Who || r.Unit != above.Unit {
		who = proseLines(r.WhoText(s.maxNames))
		s.shortened = s.shortened || len(r.Holders) > s.maxNames
		if withUnit {
			who = append(who, prose("in "+view.UnitName(r.Unit)))
		}
	}
	grants := r.Grants()
	if r.Can != above.Can {
		can = s.canLines(grants)
	} else if first := grants[0].Targets[0].At; first != above.Grants()[0].Targets[0].At {
		can[0] = s.link(same, first)
	}
	can = append(can, prose(r.Through))
	if r.Risk != "" {
		can = append(can, fmt.Sprintf("**%s:** %s", r.Severity, code(r.Risk)))
	}
	when := []string{prose(condition(r.Witness))}
	if r.When == above.When && view.Remoteness(r.Witness) > 0 && above.Caveat == "" {
		when[0] = same
	}
	when = append(when, r.Caveat)
	cells := []string{mark(r) + view.Verb(r.Direction), cell(who...), cell(can...), cell(prose(view.Where(r.Scope))), cell(when...)}
	if !s.linksLines() {
		lines := s.originLines(grants)
		if above.Can != "" && slices.Equal(lines, s.originLines(above.Grants())) {
			lines = []string{same}
		}
		cells = append(cells, cell(lines...))
	}
	return "| " + strings.Join(cells, " | ") + " |"
}

func mark(r view.Row) string {
	if r.Severity.Compare(report.High) >= 0 {
		return levelIcons[report.Warning] + " "
	}
	return ""
}

func proseLines(messages []string) []string {
	for i, message := range messages {
		messages[i] = proseOf(message)
	}
	return messages
}

// canLines writes a line for each grant, and counts the targets for which the row has no room.
func (s *summary) canLines(grants []view.Permit) []string {
	var lines []string
	room, more := 4*s.maxNames, 0
	for _, g := range grants {
		shown := g.Targets[:min(room, len(g.Targets))]
		room, more = room-len(shown), more+len(g.Targets)-len(shown)
		var targets []string
		for _, t := range shown {
			targets = append(targets, s.link(prose(t.Text), t.At))
		}
		if len(targets) > 0 {
			lines = append(lines, prose(g.Verbs)+" "+strings.Join(targets, ", "))
		}
	}
	if more > 0 {
		s.shortened = true
		lines = append(lines, fmt.Sprintf("and %d more resources", more))
	}
	return lines
}

// originLines names each file once, with its first few lines: "role.yaml:4, 9".
func (s *summary) originLines(grants []view.Permit) []string {
	const maxLines = 3
	var all []view.Location
	for _, g := range grants {
		for _, t := range g.Targets {
			all = append(all, t.At)
		}
	}
	slices.SortStableFunc(all, view.Location.Compare)
	var lines []string
	for _, inFile := range object.GroupBy(slices.Compact(all), func(at view.Location) view.Location { at.Line = 0; return at }) {
		text := inFile[0].Origin.String()
		for _, at := range inFile[1:min(len(inFile), maxLines)] {
			text += ", " + strconv.Itoa(at.Line)
		}
		if len(inFile) > maxLines {
			text += ", …"
		}
		if text = code(text); inFile[0].InBase {
			text += " (in the base)"
		}
		lines = append(lines, text)
	}
	return view.FirstOf(lines, s.maxNames)
}

// condition words the witness for the column "When". A unit that takes no values has no words for it.
func condition(w report.Witness) string {
	return cmp.Or(strings.TrimPrefix(strings.TrimPrefix(w.Text, "when "), "with "), "always")
}

// addPolicyTable adds Argo CD's table, and what it rests on.
func (s *summary) addPolicyTable() {
	head := "**Argo CD**\n\n| | Who | Can | Via | Line |\n|---|---|---|---|---|\n"
	table := s.section(head, "")
	for i, row := range view.PolicyRows(s.Report) {
		if i == openRows {
			table = s.section(foldStart("More changes in Argo CD")+head, foldEnd)
		}
		var lines []string
		for _, at := range row.Origins {
			lines = append(lines, s.placeLink(at))
		}
		s.shortened = s.shortened || len(row.Grants) > s.maxNames
		who := append([]string{row.Who()}, view.FirstOf(row.Places, s.maxNames)...)
		cells := []string{view.Verb(row.Direction), cell(proseLines(who)...), cell(proseLines(view.FirstOf(row.Grants, s.maxNames))...), cell(prose(row.Through())), cell(view.FirstOf(lines, 3)...)}
		table.add(rankAt(i, detail), "| "+strings.Join(cells, " | ")+" |")
	}
	for i, in := range s.PolicyInstances {
		s.add(rankAt(i, detail), prose(view.PolicySummary(in)))
		if lines := view.ChangedLines(in); len(lines) > 0 {
			s.add(detail, fenced("diff", strings.Join(lines, "\n")+"\n"))
		}
	}
}
