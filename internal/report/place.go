package report

import (
	"math"
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
)

// maxComments keeps a review below GitHub's limit on content created in a minute.
const maxComments = 30

// Comment is one inline comment: a decision to make, at a place that the diff shows.
type Comment struct {
	Anchor
	Findings []Finding // several if one fix settles them all

	// Suggested is the fix that Replacement carries out, in place of the anchor's lines. It may be nil.
	Suggested   *Fix
	Replacement string
}

// Anchor is a run of lines of one hunk or, with Line 0, a whole changed file.
type Anchor struct {
	object.Span
	InBase bool // the lines count on the diff's left side
}

// Comments places the new findings above note level in the diff. Their suggestions do
// not overlap, so any batch of them is valid. A finding that has no place is left out.
func (r *Report) Comments(diff Diff) []Comment {
	findings := slices.DeleteFunc(r.NewFindings(), func(f Finding) bool { return f.Level.Compare(Note) <= 0 })
	slices.SortStableFunc(findings, func(a, b Finding) int { return b.Level.Compare(a.Level) })
	var comments []Comment
	for _, f := range findings {
		comment, placed := diff.comment(f, comments)
		if !placed {
			continue
		}
		if i := slices.IndexFunc(comments, comment.sameDecision); i >= 0 {
			comments[i].Findings = append(comments[i].Findings, f)
		} else if len(comments) < maxComments {
			comments = append(comments, comment)
		}
	}
	return comments
}

func (d Diff) comment(f Finding, others []Comment) (Comment, bool) {
	for i, fix := range f.Fixes {
		for _, edit := range d.suggestions(fix) {
			lines := object.Span{File: edit.File, Line: edit.Line, EndLine: edit.EndLine}
			c := Comment{Anchor: Anchor{Span: lines}, Findings: []Finding{f}, Suggested: &f.Fixes[i], Replacement: edit.Text}
			if !slices.ContainsFunc(others, c.collides) {
				return c, true
			}
		}
	}
	anchor, placed := d.anchor(f)
	return Comment{Anchor: anchor, Findings: []Finding{f}}, placed
}

// sameDecision reports whether both comments name one decision, have one suggestion or, lacking any, one place and one patch.
func (c Comment) sameDecision(other Comment) bool {
	if f, g := c.Findings[0], other.Findings[0]; f.Decision != "" && f.Decision == g.Decision && f.Unit == g.Unit {
		return true
	}
	if c.Anchor != other.Anchor || (c.Suggested == nil) != (other.Suggested == nil) {
		return false
	}
	if c.Suggested != nil {
		return c.Replacement == other.Replacement
	}
	ours, theirs := c.Findings[0].Fixes, other.Findings[0].Fixes
	return len(ours) > 0 && len(theirs) > 0 && slices.Equal(ours[0].Edits, theirs[0].Edits)
}

func (c Comment) collides(other Comment) bool {
	overlap := c.File == other.File && c.Line <= other.EndLine && other.Line <= c.EndLine
	return other.Suggested != nil && overlap && !c.sameDecision(other)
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
