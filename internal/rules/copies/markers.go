package copies

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/copies"
	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/declaration/source"
	"github.com/rbacbot/rbacbot/internal/markers"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
)

// idleMarkers reports those that have one cause together.
func idleMarkers(s *copies.Survey, side object.Side) (findings []rules.Finding) {
	for _, file := range s.GoFiles() {
		for _, group := range object.GroupBy(s.Idle(side, file), func(m markers.Marker) string { return fmt.Sprint(m.Problem, m.Free) }) {
			first := group[0]
			f := rules.Finding{Rule: idle, Key: first.Problem + first.Text, At: first.At.Span()}
			asked := ruleset.Set{}
			for _, m := range group {
				f.Faults, asked = append(f.Faults, m.Text), asked.Union(ruleset.Of(m.Rule)) // without the file, which may have moved
				if s.Diff != nil && s.Diff.Changed(m.At, false) && !s.Diff.Changed(f.At.Start(), false) {
					f.At = m.At.Span()
				}
			}
			if first.Free > 0 && s.Diff != nil { // an empty line may have gone
				f.Related = []object.Span{object.Origin{File: file, Line: group[len(group)-1].At.Line + 1}.Span()}
			}
			if counting := s.MarkersOf(side, file); counting != nil {
				asked, f.Unit = counting.Lacks(asked), counting.Folder()
			}
			for _, p := range ruleset.Sorted(asked) {
				f.Overrules = append(f.Overrules, askedInVain(p))
			}
			what := "this marker"
			if len(group) > 1 {
				what = fmt.Sprintf("this marker, and %d more like it", len(group)-1)
			}
			switch f.Message = "controller-gen ignores " + what + ": " + first.Problem + "."; {
			case first.Flaw == markers.Malformed:
				f.Message = "controller-gen fails on " + what + ": " + first.Problem + "."
			case len(asked) > 0:
				f.Message += " Until then the role that it generates lacks " + ruleset.Describe(asked) + "."
			case len(ruleset.Of(first.Rule)) > 0:
				f.Level, f.Message = report.Note, f.Message+" Other markers ask for the same, so nothing is missing yet."
			}
			f.Repairs = func() []object.Repair { return revive(s.Head, group) }
			findings = append(findings, f)
		}
	}
	return findings
}

// revive makes markers count. The copies then lag, which is the next round's to mend.
func revive(files fs.FS, group []markers.Marker) []object.Repair {
	first, last := group[0], group[len(group)-1]
	f := source.NewSet(files).File(first.At.File)
	candidate := object.Candidate{Leaves: []string{missing.ID, leftover.ID, release.ID}}
	var lines strings.Builder
	for _, m := range group {
		if !strings.HasPrefix(strings.TrimSpace(f.Line(m.At.Line)), "//") {
			return nil
		}
		lines.WriteString("// " + m.Text + "\n")
		if m.Flaw == markers.Misspelled {
			candidate.Edits = append(candidate.Edits, source.Replace(m.At.Span(), "// "+m.Text+"\n"))
		} else {
			candidate.Edits = append(candidate.Edits, source.Replace(m.At.Span(), ""))
		}
	}
	switch {
	case first.Flaw == markers.Misspelled:
		candidate.Title = "Spell the marker as controller-gen reads it"
	case first.Flaw != markers.Misplaced:
		return nil
	case first.At.Line == first.Free && last.At.Line == first.Free+len(group)-1:
		candidate.Title, candidate.Edits = "Put an empty line after the markers", []object.Edit{f.Insert(last.At.Line, "\n")}
	default:
		candidate.Title, candidate.Edits = "Move the markers above the declaration", slices.Insert(candidate.Edits, 0, f.Insert(first.Free-1, lines.String()+"\n"))
	}
	return []object.Repair{{Widens: true, Candidates: []object.Candidate{candidate}}}
}
