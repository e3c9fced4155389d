package rbacrules

import (
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/declaration/source"
	"github.com/rbacbot/rbacbot/internal/object"
)

// sources reads the lines that origins point at.
type sources struct{ *source.Set }

func newSources(files fs.FS) sources { return sources{source.NewSet(files)} }

// line returns the text at an origin. An unreadable line is empty, so it counts as computed and gets no repair.
func (s sources) line(at object.Origin) string { return s.File(at.File).Line(at.Line) }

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
