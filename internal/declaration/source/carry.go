package source

import (
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	yamledit "github.com/rbacbot/rbacbot/internal/yamlfile/edit"
)

// Edit changes a rendered object's YAML, and returns the edits that make the same change in
// the lines that wrote it. It returns none if those lines compute what is to change.
func (s *Set) Edit(o *object.Object, change func(*yamledit.Editor)) []object.Edit {
	editor := yamledit.New(o.Text())
	change(editor)
	rendered, err := editor.Edits(o.Template)
	if err != nil {
		return nil
	}
	var edits, insertions []object.Edit
	for _, edit := range rendered {
		if edit.EndLine >= edit.Line {
			replacement := s.carryReplacement(o, edit)
			if replacement == nil {
				return nil
			}
			edits = append(edits, replacement...)
		}
	}
	for i, edit := range rendered {
		if edit.EndLine < edit.Line {
			insertions = append(insertions, s.carryInsertion(o, edit, rendered[:i]))
		}
	}
	return s.DropEmptied(append(edits, insertions...))
}

func (s *Set) carryReplacement(o *object.Object, edit object.Edit) []object.Edit {
	var edits []object.Edit
	for _, line := range o.Lines[edit.Line-1 : edit.EndLine] {
		if isBlank(line.Text) {
			continue
		}
		written := strings.TrimSpace(s.File(line.File).Line(line.Line))
		if key, _, computed := strings.Cut(written, "{{"); key == "" || !strings.HasPrefix(strings.TrimSpace(line.Text), key) ||
			(computed && strings.Contains(written, "nindent")) {
			return nil
		}
		switch last := len(edits) - 1; {
		case last < 0:
			edits = append(edits, object.Edit{File: line.File, Line: line.Line, EndLine: line.Line, Text: s.shift(edit.Text, line)})
		case edits[last].File == line.File && edits[last].EndLine+1 == line.Line:
			edits[last].EndLine++
		default:
			edits = append(edits, object.Edit{File: line.File, Line: line.Line, EndLine: line.Line})
		}
	}
	return edits
}

// carryInsertion puts new lines after the line before them, but outside the conditions that
// hold that line and not their parent. Lines split off a changed item stay under its conditions.
func (s *Set) carryInsertion(o *object.Object, edit object.Edit, earlier []object.Edit) object.Edit {
	above := o.Lines[:edit.Line-1]
	parent, sibling := o.Lines[0], 0
	for i, line := range slices.Backward(above) {
		if depth(line.Text) == depth(edit.Text) && sibling == 0 {
			sibling = i + 1
		}
		if !isBlank(line.Text) && depth(line.Text) < depth(edit.Text) {
			parent = line
			break
		}
	}
	anchor := parent
	if sibling > 0 && len(earlier) > 0 && earlier[len(earlier)-1].Line > sibling && above[sibling-1].File == parent.File {
		anchor = above[sibling-1]
	}
	f, after := s.File(parent.File), parent.Line
	for _, line := range above {
		if line.File == f.Path && !isBlank(line.Text) {
			after = line.Line
		}
	}
	if len(above) > 0 && above[len(above)-1].File != f.Path {
		after = max(after, f.actionOn(after+1).EndLine) // the call that printed those lines
	}
	after = f.Leave(after, func(arm *Arm) bool { return arm.Holds(anchor.Line) })
	return f.Insert(after, s.shift(edit.Text, parent))
}

// Leave returns the last line of the outermost block around a line that is not to be stayed in, or else that line.
func (f *File) Leave(line int, stay func(*Arm) bool) int {
	for _, arm := range f.Around(line) {
		if !stay(arm) {
			return arm.End.EndLine
		}
	}
	return line
}

// Insert returns the edit that adds text after a line.
func (f *File) Insert(after int, text string) object.Edit {
	return object.Edit{File: f.Path, Line: after + 1, EndLine: after, Text: text}
}

// Replace returns the edit that puts text in the place of a span.
func Replace(span object.Span, text string) object.Edit {
	return object.Edit{File: span.File, Line: span.Line, EndLine: span.EndLine, Text: text}
}

// DropEmptied adds the removal of each `if` and `end` between which the edits leave nothing.
func (s *Set) DropEmptied(edits []object.Edit) []object.Edit {
	if len(edits) == 0 {
		return nil
	}
	f := s.File(edits[0].File)
	var gone []object.Span
	for _, edit := range edits {
		if edit.Text == "" {
			gone = append(gone, object.Span{File: edit.File, Line: edit.Line, EndLine: edit.EndLine})
		}
	}
	for _, arm := range f.Arms {
		emptied := slices.ContainsFunc(gone, func(g object.Span) bool { return arm.Holds(g.Line) }) && f.holdsOnly(arm, gone)
		refilled := slices.ContainsFunc(edits, func(e object.Edit) bool { return e.Text != "" && (arm.Holds(e.Line) || arm.Holds(e.EndLine)) })
		if emptied && !refilled && arm.isEditable() && arm.isSole() {
			edits = append(edits, arm.drop()...)
		}
	}
	return edits
}

// shift takes from rendered text the indentation that a caller added to a line near it.
func (s *Set) shift(text string, near object.Line) string {
	added := strings.Repeat(" ", max(margin(near.Text)-margin(s.File(near.File).Line(near.Line)), 0))
	var shifted strings.Builder
	for line := range strings.Lines(text) {
		shifted.WriteString(strings.TrimPrefix(line, added))
	}
	return shifted.String()
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

func margin(text string) int { return len(text) - len(strings.TrimLeft(text, " ")) }

// depth orders lines by nesting: an item is deeper than a key with the same margin. A comment has no part in it.
func depth(text string) int {
	switch rest := text[margin(text):]; {
	case strings.HasPrefix(rest, "#"):
		return 1 << 30
	case strings.HasPrefix(rest, "-"):
		return 2*margin(text) + 1
	}
	return 2 * margin(text)
}
