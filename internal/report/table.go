package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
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
	table := s.table()
	rows := slices.Concat(table...)
	severalUnits := slices.ContainsFunc(rows, func(r row) bool { return r.unit != rows[0].unit })
	open := s.section(head, "")
	part, above, count := open, row{}, 0
	for _, alike := range table {
		if part == open && count >= openRows && len(rows)-count > openRows/4 {
			part, above = s.section(foldStart("More changes")+head, foldEnd), row{}
		}
		for _, r := range alike {
			rank := detail
			if alike[0].severity != "" {
				rank = important
			}
			part.add(rankAt(count, rank), s.tableRow(r, above, severalUnits))
			above, count = r, count+1
		}
	}
	if slices.ContainsFunc(rows, row.usesPlaceholder) {
		s.add(important, placeholderNote)
	}
}

func (s *summary) linksLines() bool { return s.Links.Repository != "" && s.Head != "" }

func (s *summary) tableRow(r, above row, withUnit bool) string {
	who, can := []string{same}, []string{same}
	if r.who != above.who || r.unit != above.unit {
		who = proseLines(r.whoText(s.maxNames))
		s.shortened = s.shortened || len(r.holders) > s.maxNames
		if withUnit {
			who = append(who, prose("in "+unitName(r.unit)))
		}
	}
	grants := r.grants()
	if r.can != above.can {
		can = s.canLines(grants)
	} else if first := grants[0].targets[0].at; first != above.grants()[0].targets[0].at {
		can[0] = s.link(same, first)
	}
	can = append(can, prose(r.through))
	if r.risk != "" {
		can = append(can, fmt.Sprintf("**%s:** %s", r.severity, code(r.risk)))
	}
	when := []string{prose(r.witness.condition())}
	if r.when == above.when && r.witness.remoteness() > 0 && above.caveat == "" {
		when[0] = same
	}
	when = append(when, r.caveat)
	cells := []string{r.mark() + r.direction.verb(), cell(who...), cell(can...), cell(prose(r.whereText())), cell(when...)}
	if !s.linksLines() {
		lines := s.originLines(grants)
		if above.can != "" && slices.Equal(lines, s.originLines(above.grants())) {
			lines = []string{same}
		}
		cells = append(cells, cell(lines...))
	}
	return "| " + strings.Join(cells, " | ") + " |"
}

func (r row) mark() string {
	if r.severity.Compare(High) >= 0 {
		return levelIcons[Warning] + " "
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
func (s *summary) canLines(grants []grant) []string {
	var lines []string
	room, more := 4*s.maxNames, 0
	for _, g := range grants {
		shown := g.targets[:min(room, len(g.targets))]
		room, more = room-len(shown), more+len(g.targets)-len(shown)
		var targets []string
		for _, t := range shown {
			targets = append(targets, s.link(prose(t.text), t.at))
		}
		if len(targets) > 0 {
			lines = append(lines, prose(g.verbs)+" "+strings.Join(targets, ", "))
		}
	}
	if more > 0 {
		s.shortened = true
		lines = append(lines, fmt.Sprintf("and %d more resources", more))
	}
	return lines
}

// originLines names each file once, with its first few lines: "role.yaml:4, 9".
func (s *summary) originLines(grants []grant) []string {
	const maxLines = 3
	var all []location
	for _, g := range grants {
		for _, t := range g.targets {
			all = append(all, t.at)
		}
	}
	slices.SortStableFunc(all, location.compare)
	var lines []string
	for _, inFile := range groupBy(slices.Compact(all), func(at location) location { at.Line = 0; return at }) {
		text := inFile[0].Origin.String()
		for _, at := range inFile[1:min(len(inFile), maxLines)] {
			text += ", " + strconv.Itoa(at.Line)
		}
		if len(inFile) > maxLines {
			text += ", …"
		}
		if text = code(text); inFile[0].inBase {
			text += " (in the base)"
		}
		lines = append(lines, text)
	}
	return firstOf(lines, s.maxNames)
}

// condition words the witness for the column "When". A unit that takes no values has no words for it.
func (w Witness) condition() string {
	return cmp.Or(strings.TrimPrefix(strings.TrimPrefix(w.Text, "when "), "with "), "always")
}
