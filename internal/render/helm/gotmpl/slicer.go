package gotmpl

import (
	"bytes"
	"regexp"
	"strings"
	"text/template/parse"
)

// Yield says whether a template can print an object of a wanted kind.
type Yield int

// The answers, from no to yes.
const (
	Never   Yield = iota
	Perhaps       // it prints documents or kinds that its text does not spell out
	Surely
)

// Slicer tells the templates that matter from the rest, by their text and that of the helpers they call.
type Slicer struct {
	set    *Set
	wanted func(kind string) bool
	known  map[slicerQuery]Yield
	calls  map[callQuery]bool
}

type slicerQuery struct {
	template *Template
	atMargin bool
}

type callQuery struct {
	template  *Template
	functions string
}

// NewSlicer returns a slicer that looks for the wanted kinds.
func NewSlicer(set *Set, wanted func(kind string) bool) *Slicer {
	return &Slicer{set: set, wanted: wanted, known: map[slicerQuery]Yield{}, calls: map[callQuery]bool{}}
}

// Yields judges a template that is executed on its own.
func (s *Slicer) Yields(t *Template) Yield { return s.template(t, true) }

func (s *Slicer) template(t *Template, atMargin bool) Yield {
	if t == nil {
		return Never
	}
	query := slicerQuery{t, atMargin}
	if _, known := s.known[query]; !known {
		s.known[query] = Never // a helper that calls itself adds nothing by that
		s.known[query], _ = s.list(t.Root, atMargin)
	}
	return s.known[query]
}

// list follows whether the next character printed would stand at the left margin, where a document's own keys are.
func (s *Slicer) list(list *parse.ListNode, atMargin bool) (yield Yield, endsAtMargin bool) {
	if list == nil {
		return Never, atMargin
	}
	for _, node := range list.Nodes {
		found := Never
		switch n := node.(type) {
		case *parse.TextNode:
			found = s.text(n.Text, atMargin)
			last := n.Text[bytes.LastIndexByte(n.Text, '\n')+1:]
			atMargin = (len(last) == 0 || string(last) == "---") && (atMargin || len(last) < len(n.Text))
		case *parse.TemplateNode:
			found = s.template(s.set.Lookup(n.Name), atMargin)
		case *parse.ActionNode:
			found = s.action(n.Pipe, atMargin)
		}
		if branch := Branch(node); branch != nil {
			then, thenAtMargin := s.list(branch.List, atMargin)
			otherwise, elseAtMargin := s.list(branch.ElseList, atMargin)
			found, atMargin = max(then, otherwise), thenAtMargin || elseAtMargin
		}
		yield = max(yield, found)
	}
	return yield, atMargin
}

func (s *Slicer) action(pipe *parse.PipeNode, atMargin bool) Yield {
	indented, newLine := Indentation(pipe)
	if len(pipe.Decl) > 0 || indented {
		return Never
	}
	if _, name, ok := PageCall(pipe); ok {
		return s.template(s.set.Lookup(name), atMargin || newLine)
	}
	yield := Never
	if (atMargin || newLine) && Function(pipe.Cmds[len(pipe.Cmds)-1]) != "fail" {
		yield = Perhaps
	}
	Inspect(pipe, func(node parse.Node) {
		if literal, ok := node.(*parse.StringNode); ok && strings.Contains(literal.Text, "\n---") {
			yield = max(yield, Perhaps)
		}
		if name, ok := Callee(node); ok {
			yield = max(yield, s.template(s.set.Lookup(name), false))
		}
	})
	return yield
}

var kindValue = regexp.MustCompile(`^["']?\s*:\s*["']?(\w*)`)

// text looks at each `kind:` that can be a document's own: at the margin, or in flow style.
func (s *Slicer) text(text []byte, atMargin bool) Yield {
	yield := Never
	for from := 0; ; {
		i := bytes.Index(text[from:], []byte("kind"))
		if i < 0 {
			return yield
		}
		before := text[:from+i]
		from += i + len("kind")
		match := kindValue.FindSubmatch(text[from:min(from+128, len(text))])
		if match == nil {
			continue
		}
		lead := bytes.TrimRight(before, `"'`)
		own := bytes.HasSuffix(lead, []byte("\n")) || bytes.HasSuffix(lead, []byte("\r")) || bytes.HasSuffix(lead, []byte("---")) || (atMargin && len(lead) == 0)
		switch kind, computed := string(match[1]), from+len(match[0]) == len(text); {
		case own && s.wanted(kind):
			return Surely
		case s.wanted(kind), own && (strings.HasSuffix(kind, "List") || kind == "" || computed && s.startsWanted(kind)):
			yield = Perhaps
		}
	}
}

// startsWanted covers `kind: Cluster{{ $suffix }}` and its like.
func (s *Slicer) startsWanted(prefix string) bool {
	return s.wanted(prefix+"Role") || s.wanted(prefix+"Account")
}

// Calls reports whether a template, or a helper that it reaches, calls one of the space-separated functions.
func (s *Slicer) Calls(t *Template, functions string) bool {
	if t == nil {
		return false
	}
	query := callQuery{t, functions}
	if found, known := s.calls[query]; known {
		return found
	}
	s.calls[query] = false
	found, padded := false, " "+functions+" "
	Inspect(t.Root, func(node parse.Node) {
		if identifier, ok := node.(*parse.IdentifierNode); ok && !found {
			found = strings.Contains(padded, " "+identifier.Ident+" ")
		} else if name, ok := Callee(node); ok && !found {
			found = s.Calls(s.set.Lookup(name), functions)
		}
	})
	s.calls[query] = found
	return found
}
