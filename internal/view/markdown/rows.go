package markdown

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/view"
)

// cells is a row of the permission table in Markdown.
type cells struct {
	who, can, when, line string
	at                   view.Location // of the first permission
}

// tableRow writes a row, with "same" for a long cell that the row above has too.
func (s *summary) tableRow(r view.Row, above *cells, withUnit bool) string {
	grants := r.Grants()
	own := cells{
		who: s.whoCell(r, withUnit), can: r.Can + r.Role.Name + r.Included, when: s.whenCell(r),
		line: cell(s.originLines(r, grants)...), at: grants[0].Targets[0].At,
	}
	shown := own
	if own.who == above.who {
		shown.who = same
	}
	can := []string{same}
	if own.can != above.can {
		can = s.canLines(grants)
	} else if own.at != above.at {
		can[0] = s.link(same, own.at)
	}
	can = append(can, prose(r.Through))
	for _, alike := range object.GroupBy(r.Risks, func(risk view.Risk) report.Severity { return risk.Severity }) {
		var rules []string
		for _, risk := range alike {
			rules = append(rules, code(risk.Rule))
		}
		can = append(can, fmt.Sprintf("**%s:** %s", alike[0].Severity, strings.Join(rules, ", ")))
	}
	if own.when == above.when && view.Remoteness(r.Witness) > 0 {
		shown.when = same
	}
	if own.line == above.line {
		shown.line = same
	}
	*above = own
	all := []string{mark(r) + r.Verb(), shown.who, cell(can...), cell(proseLines(r.WhereText())...), shown.when}
	if !s.linksLines() {
		all = append(all, shown.line)
	}
	return "| " + strings.Join(all, " | ") + " |"
}

// whoCell names the holders, and the units in which the row holds under its own values.
func (s *summary) whoCell(r view.Row, withUnit bool) string {
	who := proseLines(r.WhoText(s.maxNames))
	if !withUnit {
		return cell(who...)
	}
	places, aside := r.Places()
	var names, units []string
	for _, p := range places {
		if !slices.Contains(units, p.Unit) && (p.Witness.Deployment != "" || isAlike(p.Witness, r.Witness)) {
			units, names = append(units, p.Unit), append(names, s.link(prose(view.ShortName(s.Units, p.Unit)), p.At))
		}
	}
	text := "in " + strings.Join(view.FirstOf(names, s.maxNames/2), ", ")
	if aside > 0 {
		text += fmt.Sprintf(" (and %d in %s)", aside, view.AsideText)
	}
	return cell(append(who, text)...)
}

func isAlike(a, b report.Witness) bool {
	return a.Text == b.Text || view.Remoteness(a)+view.Remoteness(b) == 0
}

// whenCell gives the row's condition, and then those under which other units or deployments repeat it.
func (s *summary) whenCell(r view.Row) string {
	lines := []string{prose(view.Condition(r.Witness))}
	places, _ := r.Places()
	for _, alike := range object.GroupBy(places, func(p view.Place) string { return p.Witness.Text }) {
		w := alike[0].Witness
		if isAlike(w, r.Witness) {
			continue
		}
		line := prose(view.Condition(w))
		if w.Deployment == "" {
			var names []string
			for _, p := range alike {
				names = append(names, prose(view.ShortName(s.Units, p.Unit)))
			}
			line += " in " + strings.Join(view.FirstOf(names, s.maxNames/2), ", ")
		}
		lines = append(lines, line)
	}
	return cell(append(view.FirstOf(lines, s.maxNames/2), prose(r.OnlyWithText()), r.Caveat)...)
}

func mark(r view.Row) string {
	if r.Severity().Compare(report.High) >= 0 {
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
	room, total, more := 4*s.maxNames, 0, 0
	for _, g := range grants {
		total += len(g.Targets)
	}
	if total == room+1 {
		room++
	}
	for _, g := range grants {
		shown := g.Targets[:min(room, len(g.Targets))]
		room, more = room-len(shown), more+len(g.Targets)-len(shown)
		var targets []string
		for _, t := range shown {
			targets = append(targets, s.link(prose(t.Text), t.At))
		}
		if len(targets) == 0 {
			continue
		}
		line := prose(g.Verbs) + " " + strings.Join(targets, ", ")
		if g.Named != "" {
			line += " " + prose(g.Named)
		}
		if g.Remark != "" {
			line += ": " + prose(g.Remark)
		}
		lines = append(lines, line)
	}
	if more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more resources", more))
	}
	return lines
}

// originLines names each file once, with its first few lines: "role.yaml:4, 9". Of a copy it names one line.
func (s *summary) originLines(r view.Row, grants []view.Permit) []string {
	const maxLines = 3
	var all []view.Location
	for _, g := range grants {
		for _, t := range g.Targets {
			all = append(all, t.At)
		}
	}
	slices.SortStableFunc(all, view.Location.Compare)
	places, _ := r.Places()
	for _, p := range places[1:] {
		if !slices.ContainsFunc(all, func(at view.Location) bool { return at.File == p.At.File }) {
			all = append(all, p.At)
		}
	}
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
	return view.FirstOf(lines, s.maxNames/2)
}
