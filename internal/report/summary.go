package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// leadingItems is how many items of a list, or rows of the table, stay whatever else must go.
const leadingItems = 15

// summary builds the summary's page.
type summary struct {
	*Report
	page
	maxNames  int  // holders in one row, and places in one line; a row has four times as many targets
	shortened bool // some were only counted
}

// Summary returns the summary in Markdown, for a comment or a check. It only lists the
// findings that have one of the given comments, and gives the others in full, with their patches.
func (r *Report) Summary(inline []Comment) string {
	return (&summary{Report: r, maxNames: 10}).write(inline, MaxBody, r.restIsAt())
}

// JobSummary returns the summary for a run's page, which has room for far more.
func (r *Report) JobSummary() string {
	return (&summary{Report: r, maxNames: 500}).write(nil, maxJobSummary, "The job's log has all of it.")
}

func (r *Report) restIsAt() string {
	if r.Links.Run == "" {
		return "`rbacbot review` prints all of it."
	}
	return "[The run's summary and log](" + r.Links.Run + ") have the rest."
}

// FailureSummary returns the summary of a review that could not be done.
func FailureSummary(cause error) string {
	return "### RBAC review: could not run\n\nNothing was reviewed: " + prose(sentence(cause.Error()))
}

func (s *summary) write(inline []Comment, limit int, rest string) string {
	findings := s.NewFindings()
	slices.SortStableFunc(findings, graverFirst)
	s.add(essential, "### RBAC review: "+s.Headline())
	switch {
	case s.Verdict == Fail:
		s.add(essential, "The check fails.")
	case len(findings) > 0 && findings[0].Level != Note:
		s.add(essential, "The check passes: no finding is at a level that blocks.")
	}
	if reach := s.reach(s.maxNames); len(reach) > 0 {
		s.add(important, prose(strings.Join(reach, " ")))
	}
	s.addTable()
	s.addPolicyTable()
	s.addFindings(findings, inline)
	s.add(detail, s.graph())
	s.addUnits()
	if s.Export != nil {
		s.add(essential, prose(s.Export.sentence()))
	}
	s.add(essential, prose(s.inherited()))
	markdown, dropped := s.fit(limit)
	if len(dropped) > 0 || s.shortened {
		markdown += "\n\n" + cutNotice(dropped, rest)
	}
	return markdown
}

func graverFirst(a, b Finding) int {
	return cmp.Or(b.Level.Compare(a.Level), b.Severity.Compare(a.Severity))
}

func countOf(findings []Finding) string {
	return fmt.Sprintf("%d %s", len(findings), code(clip(findings[0].Rule, 60)))
}

// rankAt gives the first items of a list the rank that keeps them.
func rankAt(index int, otherwise rank) rank {
	if index < leadingItems {
		return leading
	}
	return otherwise
}

// addFindings gives a line to the risks in the table, to notes and to what has a comment, and the rest in full.
func (s *summary) addFindings(findings []Finding, inline []Comment) {
	commented := map[string]bool{}
	for _, c := range inline {
		for _, f := range c.Findings {
			commented[f.Fingerprint] = true
		}
	}
	inTable := s.risksInTable()
	var risks, listed, notes, full []Finding
	for _, f := range findings {
		repairable := len(f.Fixes)+len(f.Options) > 0
		switch {
		case inTable[riskAt{f.Unit, f.Rule, f.location()}] && !repairable:
			risks = append(risks, f)
		case commented[f.Fingerprint]:
			listed = append(listed, f)
		case f.Level == Note && !repairable:
			notes = append(notes, f)
		default:
			full = append(full, f)
		}
	}
	s.addRisks(risks)
	list := s.section("", "")
	for i, f := range listed {
		title, _ := firstSentence(f.Message)
		list.add(rankAt(i, important), s.item(title, f), f)
	}
	for i, f := range full {
		s.addFinding(&s.page, f, rankAt(i, important), true)
		s.addFixes(&s.page, Comment{Findings: []Finding{f}})
	}
	list = s.section("", "")
	for _, f := range notes {
		list.add(detail, s.item(capitalised(sentence(f.Message)), f), f)
	}
}

func (s *summary) item(text string, f Finding) string {
	return fmt.Sprintf("- %s %s · %s · %s", levelIcons[f.Level], prose(text), code(f.Rule), s.placeLink(f.location()))
}

type riskAt struct {
	unit, rule string
	at         location
}

func (r *Report) risksInTable() map[riskAt]bool {
	shown := map[riskAt]bool{}
	for c := range r.effectiveChanges() {
		for _, h := range c.holders() {
			shown[riskAt{c.Unit, c.Risk, location{h.Origin, h.InBase}}] = c.Risk != ""
		}
	}
	return shown
}

// addRisks says once what each of the table's risks allows. The row has a message's first sentence: who gains what.
func (s *summary) addRisks(risks []Finding) {
	consequence := func(f Finding) string {
		first, rest := firstSentence(f.Message)
		return cmp.Or(rest, first)
	}
	list := s.section("", "")
	for i, alike := range groupBy(risks, func(f Finding) [3]string { return [3]string{f.Rule, string(f.Level), consequence(f)} }) {
		f := alike[0]
		line := fmt.Sprintf("- %s %s: %s", levelIcons[f.Level], code(f.Rule), prose(consequence(f)))
		if len(alike) > 1 {
			line += fmt.Sprintf(" (%d times)", len(alike))
		}
		list.add(rankAt(i, important), line, alike...)
	}
}

// addUnits says how much of each unit was seen, starting with those that were not seen whole.
func (s *summary) addUnits() {
	const maxOpenGaps = 3
	units := slices.Clone(s.Units)
	slices.SortStableFunc(units, func(a, b Unit) int { return slices.Index(worstFirst, a.Status) - slices.Index(worstFirst, b.Status) })
	for i, u := range units {
		if u.Status == Reviewed {
			s.add(detail, prose(u.account()))
			continue
		}
		s.add(rankAt(i, important), prose(u.account()))
		gaps := s.shownGaps(u)
		list := s.section("", "")
		if len(gaps) > maxOpenGaps {
			list.head, list.foot = foldStart(fmt.Sprintf("%d things were not seen", len(gaps))), foldEnd
		}
		for j, gap := range gaps {
			list.add(rankAt(i*maxOpenGaps+j, detail), "- Not seen, at "+s.placeLink(u.locationOf(gap))+": "+prose(gap.Reason))
		}
	}
}

var worstFirst = []Status{Failed, Partial, Reviewed}

// cell makes lines of Markdown a table's cell. A bar would end the cell even in a code span, and a
// backslash of the text's own must not undo the bar's escape.
func cell(lines ...string) string {
	lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" })
	return strings.NewReplacer(`\|`, `\ \|`, "|", `\|`).Replace(strings.Join(lines, "<br>"))
}
