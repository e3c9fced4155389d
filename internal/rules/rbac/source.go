package rbacrules

import (
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
)

// sources reads the lines that origins point at.
type sources struct {
	files fs.FS
	lines map[string][]object.Line
}

func newSources(files fs.FS) sources { return sources{files, map[string][]object.Line{}} }

// line returns the text at an origin, or nothing.
func (s sources) line(at object.Origin) string {
	lines, read := s.lines[at.File]
	if !read {
		text, _ := fs.ReadFile(s.files, at.File) // an unreadable line counts as computed, and gets no repair
		lines = object.PlainLines(at.File, strings.TrimPrefix(string(text), "\ufeff"))
		s.lines[at.File] = lines
	}
	if at.Line < 1 || at.Line > len(lines) {
		return ""
	}
	return lines[at.Line-1].Text
}

var (
	action     = regexp.MustCompile(`\{\{.*?\}\}`)
	blockStart = regexp.MustCompile(`^[\s-]*\{\{`)
	blockEnd   = regexp.MustCompile(`^\s*\{\{-?\s*(end|else)\b`)
)

// isWritten reports whether the source spells the fault out, so that no value can be its cause.
func (s sources) isWritten(o *object.Object, f fault) bool {
	at := place(o, f.path)
	line := s.line(at.Origin())
	if len(f.values) > 0 {
		return strings.Contains(action.ReplaceAllString(line, ""), f.values[0])
	}
	if len(f.path) == 0 || line == "" || (at.Node != nil && strings.Contains(line, "{{")) {
		return false
	}
	// Something is missing or empty. An action among the lines around it might have printed it.
	span := place(o, f.path[:min(2, len(f.path))]).Span()
	var lines []string
	for n := span.Line; n <= span.EndLine+1; n++ {
		lines = append(lines, s.line(object.Origin{File: span.File, Line: n}))
	}
	if last := len(lines) - 1; blockEnd.MatchString(lines[last]) {
		lines = lines[:last]
	}
	return !slices.ContainsFunc(lines, blockStart.MatchString)
}
