package report

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rbacbot/rbacbot/internal/object"
)

// The widths at which the terminal's table wraps a list.
const (
	canWidth = 64
	whoWidth = 110
)

// textLine is a line of the terminal's table. One that has no origin is not aligned.
type textLine struct{ can, where, origin string }

// table prints the rows under their holders, in aligned columns.
func (t *terminal) table(rows []row) {
	lines := make([][]textLine, len(rows))
	var can, where int
	for i, r := range rows {
		lines[i] = r.textLines(i > 0 && r.can == rows[i-1].can)
		for _, line := range lines[i] {
			if line.origin != "" {
				can, where = max(can, min(width(line.can), canWidth)), max(where, width(line.where))
			}
		}
	}
	for i, r := range rows {
		if i == 0 || r.who != rows[i-1].who {
			t.holders(r, i > 0)
		}
		verb := t.paint(map[Direction]style{Gained: green, Lost: red}[r.direction], r.direction.verb())
		for _, line := range lines[i] {
			if line.origin == "" {
				t.line(" ", verb, "", t.paint(plain, line.can))
			} else {
				t.line(" ", verb, "", t.paint(plain, pad(line.can, can)), "", t.paint(plain, pad(line.where, where)), "", t.paint(dim, line.origin))
			}
			verb = pad("", len(r.direction.verb()))
		}
		t.circumstances(r, verb)
	}
	if slices.ContainsFunc(rows, row.usesPlaceholder) {
		t.line(t.paint(dim, placeholderNote))
	}
	if len(rows) > 0 {
		t.line()
	}
}

func (t *terminal) holders(r row, apart bool) {
	if apart {
		t.line()
	}
	for _, kind := range r.whoText(len(r.holders)) {
		for _, line := range wrap("", strings.Split(kind, ", "), whoWidth) {
			t.line(t.paint(bold, line))
		}
	}
}

// circumstances prints what holds for the whole row.
func (t *terminal) circumstances(r row, indent string) {
	say := func(s style, text string) { t.line(" ", indent, "", t.paint(s, text)) }
	if r.through != "" {
		say(dim, r.through)
	}
	if recipe := r.witness.recipe(); recipe != "" {
		say(dim, recipe)
	}
	if r.caveat != "" {
		say(dim, r.caveat)
	}
	if r.risk != "" {
		say(yellow, string(r.severity)+": "+r.risk)
	}
}

func (r row) textLines(asAbove bool) []textLine {
	grants := r.grants()
	if asAbove {
		return []textLine{{"the same", r.whereText(), grants[0].targets[0].at.String()}}
	}
	var lines []textLine
	where := r.whereText()
	for _, g := range grants {
		// A line names one origin, so targets from other files start a new one.
		for _, inFile := range groupBy(g.targets, func(t target) string { return t.at.File }) {
			targets := make([]string, len(inFile))
			for i, t := range inFile {
				targets[i] = t.text
			}
			wrapped := wrap(g.verbs, targets, canWidth)
			lines = append(lines, textLine{wrapped[0], where, inFile[0].at.String()})
			for _, more := range wrapped[1:] {
				lines = append(lines, textLine{can: more})
			}
			where = ""
		}
	}
	return lines
}

// wrap lists items after some opening words, and indents the lines after the first.
func wrap(opening string, items []string, limit int) []string {
	lines := []string{opening}
	if i := strings.Index(opening, " in `"); i > 0 && width(opening) > limit {
		lines = []string{opening[:i], " " + opening[i:]}
	}
	for i, item := range items {
		if i < len(items)-1 {
			item += ","
		}
		switch last := &lines[len(lines)-1]; {
		case *last == "":
			*last = item
		case width(*last)+1+width(item) > limit:
			lines = append(lines, "  "+item)
		default:
			*last += " " + item
		}
	}
	return lines
}

func width(text string) int { return utf8.RuneCountInString(object.Printable(text)) }

func pad(text string, to int) string { return text + strings.Repeat(" ", max(0, to-width(text))) }
