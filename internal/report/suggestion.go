package report

import (
	"math"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/redact"
)

// maxSuggestion leaves half of a comment for the words around the suggestion.
const maxSuggestion = MaxBody / 2

// suggestions returns the ways to write a fix as one replacement of lines of one hunk, the
// narrowest first. A fix that only inserts has up to two: it must repeat a neighbouring line.
func (d Diff) suggestions(fix Fix) []object.Edit {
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
	file, _ := d.file(path, false)
	var all []object.Edit
	for _, r := range ranges {
		for _, hunk := range file.Hunks {
			lines := hunk.between(r[0], r[1], false)
			if len(lines) != r[1]-r[0]+1 || !hunk.mayRepeat(lines, fix) {
				continue
			}
			text := strings.ReplaceAll(lines.edited(fix.Edits), "\r\n", "\n")
			if text != lines.text() && text == visible(text) && len(text) <= maxSuggestion {
				all = append(all, object.Edit{File: path, Line: r[0], EndLine: r[1], Text: text})
			}
		}
	}
	return all
}

// mayRepeat reports whether a suggestion over some of the hunk's lines would print nothing secret.
// The fix's patch was judged with its whole file at hand, so what that shows is safe too.
func (h Hunk) mayRepeat(lines Hunk, fix Fix) bool {
	var head redact.Lines
	all := h.between(1, math.MaxInt, false)
	for _, line := range all {
		head = append(head, line.Text)
	}
	shown := slices.Concat(ParseHunks(fix.Patch)...)
	return !slices.ContainsFunc(lines, func(line DiffLine) bool {
		replaced := slices.ContainsFunc(fix.Edits, func(e object.Edit) bool { return e.Line <= line.Head && line.Head <= e.EndLine })
		return !replaced && len(shown.between(line.Head, line.Head, true)) == 0 && !head.Public(fix.Edits[0].File, line.Head-all[0].Head)
	})
}

// edited returns these lines of head after sorted edits that lie among them.
func (h Hunk) edited(edits []object.Edit) string {
	var text strings.Builder
	next := h[0].Head
	for _, edit := range edits {
		text.WriteString(h.between(next, edit.Line-1, false).text() + edit.Text)
		next = edit.EndLine + 1
	}
	return text.String() + h.between(next, h[len(h)-1].Head, false).text()
}
