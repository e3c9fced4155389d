package view

import (
	"math"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/redact"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/tree"
)

const (
	// MaxComments keeps a review below GitHub's limit on content created in a minute.
	MaxComments = 30

	// MaxBody is the most bytes in a comment or a check's summary: GitHub takes 65,535, and the rest is room for a marker.
	MaxBody = 60_000

	// maxShared is the most findings in one comment, whose marker must name them all.
	maxShared = 150
)

// Comment is one inline comment: a decision to make, at a place that the diff shows.
type Comment struct {
	Anchor
	Findings []report.Finding // several if they share a decision, or one fix settles them all

	// Suggested is the fix that Replacement carries out, in place of the anchor's lines. It may be nil.
	Suggested   *report.Fix
	Replacement string
}

// Anchor is a run of lines of one hunk or, with Line 0, a whole changed file.
type Anchor struct {
	object.Span
	InBase bool // the lines count on the diff's left side
}

// Comments returns the gravest decisions that have a place in the diff.
func Comments(r *report.Report, diff tree.ShownDiff) []Comment {
	placed := slices.DeleteFunc(Decisions(r, diff, func(report.Finding) bool { return false }), func(c Comment) bool { return c.File == "" })
	return placed[:min(len(placed), MaxComments)]
}

// Decisions groups the new findings above note level into comments, the gravest first, and
// last those with no place in the diff, which have no File. The suggestions do not overlap, so
// any batch of them is valid. Findings for which apart holds share comments only with each other.
func Decisions(r *report.Report, diff tree.ShownDiff, apart func(report.Finding) bool) []Comment {
	var placed, unplaced []Comment
	for _, group := range groupsOf(r, apart) {
		joinable := func(c Comment) bool {
			return apart(c.Findings[0]) == apart(group[0]) && len(c.Findings)+len(group) <= maxShared
		}
		comment := commentOn(diff, group, placed)
		if i := slices.IndexFunc(placed, func(c Comment) bool { return joinable(c) && c.settles(comment) }); i >= 0 {
			placed[i].Findings = append(placed[i].Findings, group...)
		} else if comment.File != "" {
			placed = append(placed, comment)
		} else {
			unplaced = append(unplaced, comment)
		}
	}
	return append(placed, unplaced...)
}

// groupsOf gathers the findings that name one decision, the gravest first.
func groupsOf(r *report.Report, apart func(report.Finding) bool) [][]report.Finding {
	findings := slices.DeleteFunc(r.NewFindings(), func(f report.Finding) bool { return f.Level.Compare(report.Note) <= 0 })
	slices.SortStableFunc(findings, report.GraverFirst)
	type key struct {
		unit, decision string
		apart          bool
	}
	var groups [][]report.Finding
	index := map[key]int{}
	for _, f := range findings {
		k := key{f.Unit, f.Decision, apart(f)}
		if i, found := index[k]; found && f.Decision != "" && len(groups[i]) < maxShared {
			groups[i] = append(groups[i], f)
		} else {
			index[k], groups = len(groups), append(groups, []report.Finding{f})
		}
	}
	return groups
}

// commentOn places a group. Committing a suggestion resolves its thread, so it must settle the whole group.
func commentOn(d tree.ShownDiff, group []report.Finding, others []Comment) Comment {
	for i, fix := range group[0].Fixes {
		if fix.PatchOnly || !report.AllOffer(group, fix) {
			continue
		}
		for _, edit := range suggestions(d, fix) {
			lines := object.Span{File: edit.File, Line: edit.Line, EndLine: edit.EndLine}
			c := Comment{Anchor: Anchor{Span: lines}, Findings: group, Suggested: &group[0].Fixes[i], Replacement: edit.Text}
			if !slices.ContainsFunc(others, c.collides) {
				return c
			}
		}
	}
	for _, f := range group {
		if anchor, placed := anchorOf(d, f); placed {
			return Comment{Anchor: anchor, Findings: group}
		}
	}
	return Comment{Findings: group}
}

// settles reports whether the comment's suggestion, or its patch at the same place, is a fix for the other's
// findings too. A second suggestion for those could repair the other side, and the batch would diverge again.
func (c Comment) settles(other Comment) bool {
	if c.Suggested != nil {
		return report.AllOffer(other.Findings, *c.Suggested)
	}
	ours, theirs := c.Findings[0].Fixes, other.Findings[0].Fixes
	return c.Anchor == other.Anchor && other.Suggested == nil && len(ours) > 0 && len(theirs) > 0 && slices.Equal(ours[0].Edits, theirs[0].Edits)
}

// collides reports whether a batch of both suggestions would be refused, or would make one edit twice.
func (c Comment) collides(other Comment) bool {
	if other.Suggested == nil || c.File != other.File {
		return false
	}
	shared := slices.ContainsFunc(c.Suggested.Edits, func(e object.Edit) bool { return slices.Contains(other.Suggested.Edits, e) })
	return shared || (c.Line <= other.EndLine && other.Line <= c.EndLine)
}

// anchorOf takes the first of these that the diff has: the finding's lines, related
// lines, the changed line nearest to either, or one of their files as a whole.
func anchorOf(d tree.ShownDiff, f report.Finding) (Anchor, bool) {
	wanted := []Anchor{{Span: f.Span, InBase: f.InBase}}
	for _, span := range f.Related {
		wanted = append(wanted, Anchor{Span: span})
	}
	for _, rung := range []func(tree.ShownFile, Anchor) (Anchor, bool){shownLines, nearestChange, wholeFile} {
		for _, want := range wanted {
			if file, changed := d.File(want.File, want.InBase); changed {
				if anchor, found := rung(file, want); found {
					return anchor, true
				}
			}
		}
	}
	return Anchor{}, false
}

// shownLines returns the wanted lines as far as one hunk has them, preferring a hunk that changes them.
func shownLines(f tree.ShownFile, want Anchor) (anchor Anchor, found bool) {
	for _, hunk := range f.Hunks {
		lines := hunk.Between(want.Line, max(want.Line, want.EndLine), want.InBase)
		changed := slices.ContainsFunc(lines, tree.ShownLine.Changed)
		if changed || (len(lines) > 0 && !found) {
			anchor, found = anchorAt(f, lines[0], lines[len(lines)-1], want.InBase), true
		}
		if changed {
			break
		}
	}
	return anchor, found
}

func nearestChange(f tree.ShownFile, want Anchor) (anchor Anchor, found bool) {
	nearest := math.MaxInt
	for _, hunk := range f.Hunks {
		position := 0 // on the wanted side; a line of the other side counts as the one before it
		for _, line := range hunk {
			position = max(position, line.Number(want.InBase))
			distance := max(want.Line-position, position-want.EndLine)
			if line.Head == 0 {
				distance += 2 // of a line and its replacement, take the replacement
			}
			if line.Changed() && distance < nearest {
				anchor, found, nearest = anchorAt(f, line, line, line.Head == 0), true, distance
			}
		}
	}
	return anchor, found
}

func wholeFile(f tree.ShownFile, _ Anchor) (Anchor, bool) {
	return Anchor{Span: object.Span{File: f.Path}}, true
}

func anchorAt(f tree.ShownFile, first, last tree.ShownLine, inBase bool) Anchor {
	return Anchor{Span: object.Span{File: f.Path, Line: first.Number(inBase), EndLine: last.Number(inBase)}, InBase: inBase}
}

// maxSuggestion leaves half of a comment for the words around the suggestion.
const maxSuggestion = MaxBody / 2

// suggestions returns the ways to write a fix as one replacement of lines of one hunk, the
// narrowest first. A fix that only inserts has up to two: it must repeat a neighbouring line.
func suggestions(d tree.ShownDiff, fix report.Fix) []object.Edit {
	if len(fix.Edits) == 0 {
		return nil
	}
	path, first, last := fix.Edits[0].File, fix.Edits[0].Line, fix.Edits[len(fix.Edits)-1].EndLine
	if slices.ContainsFunc(fix.Edits, func(e object.Edit) bool { return e.File != path }) {
		return nil
	}
	ranges := [][2]int{{first, last}}
	if last < first {
		ranges = [][2]int{{last, last}, {first, first}}
	}
	file, _ := d.File(path, false)
	var all []object.Edit
	for _, r := range ranges {
		for _, hunk := range file.Hunks {
			lines := hunk.Between(r[0], r[1], false)
			if len(lines) != r[1]-r[0]+1 || !mayRepeat(hunk, lines, fix) {
				continue
			}
			text := strings.ReplaceAll(edited(lines, fix.Edits), "\r\n", "\n")
			if text != textOf(lines) && text == Visible(text) && len(text) <= maxSuggestion {
				all = append(all, object.Edit{File: path, Line: r[0], EndLine: r[1], Text: text})
			}
		}
	}
	return all
}

// mayRepeat reports whether a suggestion over some of the hunk's lines would print nothing secret.
// The fix's patch was judged with its whole file at hand, so what that shows is safe too.
func mayRepeat(h tree.ShownHunk, lines tree.ShownHunk, fix report.Fix) bool {
	var head redact.Lines
	all := h.Between(1, math.MaxInt, false)
	for _, line := range all {
		head = append(head, line.Text)
	}
	shown := slices.Concat(tree.ParseHunks(fix.Patch)...)
	return !slices.ContainsFunc(lines, func(line tree.ShownLine) bool {
		replaced := slices.ContainsFunc(fix.Edits, func(e object.Edit) bool { return e.Line <= line.Head && line.Head <= e.EndLine })
		return !replaced && len(shown.Between(line.Head, line.Head, true)) == 0 && !head.Public(fix.Edits[0].File, line.Head-all[0].Head)
	})
}

// edited returns these lines of head after sorted edits that lie among them.
func edited(h tree.ShownHunk, edits []object.Edit) string {
	var text strings.Builder
	next := h[0].Head
	for _, edit := range edits {
		text.WriteString(textOf(h.Between(next, edit.Line-1, false)) + edit.Text)
		next = edit.EndLine + 1
	}
	return text.String() + textOf(h.Between(next, h[len(h)-1].Head, false))
}

func textOf(h tree.ShownHunk) string {
	var text strings.Builder
	for _, line := range h {
		text.WriteString(line.Text + "\n")
	}
	return text.String()
}
