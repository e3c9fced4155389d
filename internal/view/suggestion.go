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
