package source

import (
	"regexp"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
)

// Document is the text of one object: from its "---" on, and without the blocks that enclose it.
type Document struct {
	object.Span
	KindLine   int
	Kind, Name string // as written, actions included
}

var (
	kindLine  = regexp.MustCompile(`^kind:\s*["']?(.*?)["']?\s*(?:\s#.*)?$`)
	nameLine  = regexp.MustCompile(`^(\s+)name:\s*["']?(.*?)["']?\s*(?:\s#.*)?$`)
	chartName = regexp.MustCompile(`\{\{-?\s*\$?\.Chart\.Name\s*-?\}\}`)
)

func (f *File) findDocuments() {
	for i, line := range f.Lines {
		if !strings.HasPrefix(line, "kind:") {
			continue
		}
		if m := kindLine.FindStringSubmatch(line); m != nil {
			d := Document{Span: f.documentAround(i + 1), KindLine: i + 1, Kind: m[1]}
			d.Name = nameIn(f.Slice(d.Span))
			f.Documents = append(f.Documents, d)
		}
	}
}

func (f *File) documentAround(kind int) object.Span {
	first, last := kind, kind
	for first > 1 && !strings.HasPrefix(f.Line(first), "---") {
		first--
	}
	for last < len(f.Lines) && !strings.HasPrefix(f.Line(last+1), "---") {
		last++
	}
	for _, arm := range f.Arms {
		switch {
		case arm.Holds(kind):
			first, last = max(first, arm.Open.EndLine+1), min(last, arm.Close.Line-1)
		case arm.End.EndLine < kind:
			first = max(first, arm.End.EndLine+1)
		case arm.Head.Line > kind && (arm.End.EndLine > last || arm.Head.Keyword == "define"):
			last = min(last, arm.Head.Line-1)
		}
	}
	for last > kind && f.isFiller(last) {
		last--
	}
	return f.Span(first, last)
}

// nameIn returns the least indented `name` under `metadata`.
func nameIn(lines []string) (name string) {
	inMetadata, margin := false, 0
	for _, line := range lines {
		if line != "" && !strings.ContainsAny(line[:1], " {#") {
			inMetadata = strings.HasPrefix(line, "metadata:")
		}
		if !inMetadata || !strings.Contains(line, "name:") {
			continue
		}
		if m := nameLine.FindStringSubmatch(line); m != nil && (margin == 0 || len(m[1]) < margin) {
			margin, name = len(m[1]), m[2]
		}
	}
	return name
}

// WithChartName spells out each `.Chart.Name` in a text.
func WithChartName(text, chart string) string {
	return chartName.ReplaceAllLiteralString(text, chart)
}

// Literal returns the document's name in a chart of that name, unless more of it is computed.
func (d Document) Literal(chart string) (name string, ok bool) {
	name = WithChartName(d.Name, chart)
	return name, name != "" && !strings.Contains(d.Kind+name, "{{")
}

// MayBe reports whether the document could render the object. An action in its name stands for any text.
func (d Document) MayBe(id object.ID, chart string) bool {
	if d.Kind != id.Kind {
		return false
	}
	name, _ := d.Literal(chart)
	pattern, from := "^", 0
	for start, end := range actionsIn(name) {
		pattern, from = pattern+regexp.QuoteMeta(name[from:start])+".*", end
	}
	matches, _ := regexp.MatchString(pattern+regexp.QuoteMeta(name[from:])+"$", id.Name)
	return matches
}

// DocumentOf returns the document of a template that wrote a rendered object.
func (s *Set) DocumentOf(o *object.Object) (Document, bool) {
	f, kind := s.File(o.Template), o.Field("kind").Origin()
	for _, d := range f.Documents {
		if f.origin(d.KindLine) == kind {
			return d, true
		}
	}
	return Document{}, false
}

// ActionsIn returns the actions that start in a span.
func (f *File) ActionsIn(span object.Span) []Action {
	var actions []Action
	for _, a := range f.Actions {
		if Covers(a.Start(), span) {
			actions = append(actions, a)
		}
	}
	return actions
}

// LabelsCall returns the call of the platform's helper that writes an object's labels.
func (s *Set) LabelsCall(o *object.Object) (Action, bool) {
	d, _ := s.DocumentOf(o)
	for _, a := range s.File(o.Template).ActionsIn(d.Span) {
		if strings.Contains(a.Text, `"helm_lib_module_labels"`) {
			return a, true
		}
	}
	return Action{}, false
}

// IsVerbatim reports whether the first line of a part of an object stands in its template as plain YAML.
func (s *Set) IsVerbatim(o *object.Object, p object.Node) bool {
	at := p.Origin()
	return p.Node != nil && at.File == o.Template && !strings.HasPrefix(strings.TrimSpace(s.File(at.File).Line(at.Line)), "{{")
}

// Unexplained returns the first line of a span that prints something outside the documents
// with a literal kind and name, or 0.
func (f *File) Unexplained(span object.Span, chart string) int {
	var literal []object.Span
	for _, d := range f.Documents {
		if _, ok := d.Literal(chart); ok {
			literal = append(literal, d.Span)
		}
	}
	return f.firstOutside(span, literal)
}
