// Package source reads the text of templates: their conditions and their documents.
// It serves to point at lines and to propose edits. What a template means is for the render to say.
package source

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
)

// Set reads the files of a tree, each once.
type Set struct {
	tree  fs.FS
	files map[string]*File
}

// NewSet returns the set of a tree's files.
func NewSet(tree fs.FS) *Set { return &Set{tree, map[string]*File{}} }

// File is a template's text.
type File struct {
	Path                     string
	Exists, Link, Unreadable bool
	Text                     string   // with "\n" as line end and no byte-order mark
	Lines                    []string // line n is Lines[n-1]
	Actions                  []Action
	Arms                     []*Arm // an outer one before those inside it
	Documents                []Document
}

// File returns the file at a repository path, whether it exists or not.
func (s *Set) File(path string) *File {
	if f := s.files[path]; f != nil {
		return f
	}
	info, err := fs.Lstat(s.tree, path)
	f := &File{Path: path, Exists: !errors.Is(err, fs.ErrNotExist), Link: err == nil && info.Mode()&fs.ModeSymlink != 0}
	data, err := fs.ReadFile(s.tree, path)
	f.Unreadable = f.Exists && err != nil
	f.Text = strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n")
	for line := range strings.Lines(f.Text) {
		f.Lines = append(f.Lines, strings.TrimSuffix(line, "\n"))
	}
	f.findActions()
	f.findArms()
	f.findDocuments()
	s.files[path] = f
	return f
}

// Follow returns the path that origins give a template: if it is reached through a link, that of the target.
func (s *Set) Follow(path string) string {
	if tree, ok := s.tree.(interface{ Resolve(string) (string, error) }); ok {
		if target, err := tree.Resolve(path); err == nil && target != path {
			s.File(target).Link = true
			return target
		}
	}
	return path
}

// Line returns the text of line n, or "" if there is none.
func (f *File) Line(n int) string {
	if n < 1 || n > len(f.Lines) {
		return ""
	}
	return f.Lines[n-1]
}

// Span returns the lines first to last.
func (f *File) Span(first, last int) object.Span {
	return object.Span{File: f.Path, Line: first, EndLine: last}
}

// Whole returns the span of all lines.
func (f *File) Whole() object.Span { return f.Span(1, len(f.Lines)) }

// Slice returns the lines of a span, as far as the file has them.
func (f *File) Slice(span object.Span) []string {
	last := min(span.EndLine, len(f.Lines))
	return f.Lines[min(max(span.Line-1, 0), last):last]
}

// Covers reports whether one of the spans holds the line.
func Covers(line object.Origin, spans ...object.Span) bool {
	return slices.ContainsFunc(spans, func(s object.Span) bool {
		return s.File == line.File && s.Line <= line.Line && line.Line <= s.EndLine
	})
}

func (f *File) origin(line int) object.Origin { return object.Origin{File: f.Path, Line: line} }

// isFiller reports whether a line is blank, a comment or a document separator.
func (f *File) isFiller(line int) bool {
	if text := strings.TrimSpace(f.Line(line)); text == "" || text == "---" || text[0] == '#' {
		return true
	}
	return strings.HasPrefix(f.actionOn(line).Text, "/*")
}

// actionOn returns the action that has a line to itself, or the zero Action.
func (f *File) actionOn(line int) Action {
	i, _ := slices.BinarySearchFunc(f.Actions, line, func(a Action, line int) int { return a.EndLine - line })
	if i < len(f.Actions) && f.Actions[i].Line <= line && f.Actions[i].Alone {
		return f.Actions[i]
	}
	return Action{}
}
