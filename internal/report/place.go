package report

import (
	"cmp"
	"math"
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
)

const (
	// MaxComments keeps a review below GitHub's limit on content created in a minute.
	MaxComments = 30

	// maxShared is the most findings in one comment, whose marker must name them all.
	maxShared = 150
)

// Comment is one inline comment: a decision to make, at a place that the diff shows.
type Comment struct {
	Anchor
	Findings []Finding // several if they share a decision, or one fix settles them all

	// Suggested is the fix that Replacement carries out, in place of the anchor's lines. It may be nil.
	Suggested   *Fix
	Replacement string
}

// Anchor is a run of lines of one hunk or, with Line 0, a whole changed file.
type Anchor struct {
	object.Span
	InBase bool // the lines count on the diff's left side
}

// Comments returns the gravest decisions that have a place in the diff.
func (r *Report) Comments(diff Diff) []Comment {
	placed := slices.DeleteFunc(r.Decisions(diff, func(Finding) bool { return false }), func(c Comment) bool { return c.File == "" })
	return placed[:min(len(placed), MaxComments)]
}

// Decisions groups the new findings above note level into comments, the gravest first, and
// last those with no place in the diff, which have no File. The suggestions do not overlap, so
// any batch of them is valid. Findings for which apart holds share comments only with each other.
func (r *Report) Decisions(diff Diff, apart func(Finding) bool) []Comment {
	var placed, unplaced []Comment
	for _, group := range r.groups(apart) {
		joinable := func(c Comment) bool {
			return apart(c.Findings[0]) == apart(group[0]) && len(c.Findings)+len(group) <= maxShared
		}
		comment := diff.comment(group, placed)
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

// groups gathers the findings that name one decision, the gravest first.
func (r *Report) groups(apart func(Finding) bool) [][]Finding {
	findings := slices.DeleteFunc(r.NewFindings(), func(f Finding) bool { return f.Level.Compare(Note) <= 0 })
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Or(b.Level.Compare(a.Level), b.Severity.Compare(a.Severity)) })
	type key struct {
		unit, decision string
		apart          bool
	}
	var groups [][]Finding
	index := map[key]int{}
	for _, f := range findings {
		k := key{f.Unit, f.Decision, apart(f)}
		if i, found := index[k]; found && f.Decision != "" && len(groups[i]) < maxShared {
			groups[i] = append(groups[i], f)
		} else {
			index[k], groups = len(groups), append(groups, []Finding{f})
		}
	}
	return groups
}

// comment places a group. Committing a suggestion resolves its thread, so it must settle the whole group.
func (d Diff) comment(group []Finding, others []Comment) Comment {
	for i, fix := range group[0].Fixes {
		if !allOffer(group, fix) {
			continue
		}
		for _, edit := range d.suggestions(fix) {
			lines := object.Span{File: edit.File, Line: edit.Line, EndLine: edit.EndLine}
			c := Comment{Anchor: Anchor{Span: lines}, Findings: group, Suggested: &group[0].Fixes[i], Replacement: edit.Text}
			if !slices.ContainsFunc(others, c.collides) {
				return c
			}
		}
	}
	for _, f := range group {
		if anchor, placed := d.anchor(f); placed {
			return Comment{Anchor: anchor, Findings: group}
		}
	}
	return Comment{Findings: group}
}

func allOffer(findings []Finding, fix Fix) bool {
	return !slices.ContainsFunc(findings, func(f Finding) bool {
		return !slices.ContainsFunc(f.Fixes, func(own Fix) bool { return slices.Equal(own.Edits, fix.Edits) })
	})
}

// settles reports whether the comment's suggestion, or its patch at the same place, is a fix for the other's
// findings too. A second suggestion for those could repair the other side, and the batch would diverge again.
func (c Comment) settles(other Comment) bool {
	if c.Suggested != nil {
		return allOffer(other.Findings, *c.Suggested)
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

// anchor takes the first of these that the diff has: the finding's lines, related
// lines, the changed line nearest to either, or one of their files as a whole.
func (d Diff) anchor(f Finding) (Anchor, bool) {
	wanted := []Anchor{{Span: f.Span, InBase: f.InBase}}
	for _, span := range f.Related {
		wanted = append(wanted, Anchor{Span: span})
	}
	for _, rung := range []func(FileDiff, Anchor) (Anchor, bool){FileDiff.shown, FileDiff.nearestChange, FileDiff.whole} {
		for _, want := range wanted {
			if file, changed := d.file(want.File, want.InBase); changed {
				if anchor, found := rung(file, want); found {
					return anchor, true
				}
			}
		}
	}
	return Anchor{}, false
}

// shown returns the wanted lines as far as one hunk has them, preferring a hunk that changes them.
func (f FileDiff) shown(want Anchor) (anchor Anchor, found bool) {
	for _, hunk := range f.Hunks {
		lines := hunk.between(want.Line, max(want.Line, want.EndLine), want.InBase)
		changed := slices.ContainsFunc(lines, DiffLine.changed)
		if changed || (len(lines) > 0 && !found) {
			anchor, found = f.at(lines[0], lines[len(lines)-1], want.InBase), true
		}
		if changed {
			break
		}
	}
	return anchor, found
}

func (f FileDiff) nearestChange(want Anchor) (anchor Anchor, found bool) {
	nearest := math.MaxInt
	for _, hunk := range f.Hunks {
		position := 0 // on the wanted side; a line of the other side counts as the one before it
		for _, line := range hunk {
			position = max(position, line.number(want.InBase))
			distance := max(want.Line-position, position-want.EndLine)
			if line.Head == 0 {
				distance += 2 // of a line and its replacement, take the replacement
			}
			if line.changed() && distance < nearest {
				anchor, found, nearest = f.at(line, line, line.Head == 0), true, distance
			}
		}
	}
	return anchor, found
}

func (f FileDiff) whole(Anchor) (Anchor, bool) { return Anchor{Span: object.Span{File: f.Path}}, true }

func (f FileDiff) at(first, last DiffLine, inBase bool) Anchor {
	return Anchor{Span: object.Span{File: f.Path, Line: first.number(inBase), EndLine: last.number(inBase)}, InBase: inBase}
}
