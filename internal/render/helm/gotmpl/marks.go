package gotmpl

import (
	"crypto/rand"
	"strconv"
	"strings"
	"text/template/parse"

	"github.com/rbacbot/rbacbot/internal/object"
)

// Helm 3 takes no custom functions, so origins and branches are reported in
// band, as marks in the output. The secret keeps a chart from forging one: a
// marked template's output goes nowhere but to the page.
var (
	secret    = rand.Text()[:10]
	markStart = "\uE000" + secret
)

const markEnd = "\uE001"

// mark stands before a text node, before a printing action, or at the start of an arm.
type mark struct {
	file *File
	node parse.Node
	arm  Arm
}

// Marks numbers the marks of all programs whose outputs it strips.
type Marks struct {
	list []mark
}

func (m *Marks) add(mark mark) string {
	m.list = append(m.list, mark)
	return markStart + strconv.Itoa(len(m.list)-1) + markEnd
}

// cut splits text at its first mark.
func (m *Marks) cut(text string) (before string, found *mark, after string) {
	before, rest, marked := strings.Cut(text, markStart)
	if !marked {
		return text, nil, ""
	}
	number, after, _ := strings.Cut(rest, markEnd)
	i, err := strconv.Atoi(number)
	if err != nil || i >= len(m.list) {
		return before, nil, after
	}
	return before, &m.list[i], after
}

// Output is what a marked template printed.
type Output struct {
	Lines  []object.Line
	Arms   []Arm // those entered, some more than once
	Prints []Print
}

// Print is what one action printed.
type Print struct {
	Action parse.Node
	Line   int    // the index of the line on which Text starts
	Lead   string // what stood on that line already
	Text   string
}

// Strip takes the marks out of an output. A line comes from the mark in force at
// its first visible character; text from an archive, from the line that called it.
func (m *Marks) Strip(marked string, start object.Origin) Output {
	s := stripper{at: start}
	s.out.Lines = make([]object.Line, 0, strings.Count(marked, "\n")+1)
	var current *mark
	for {
		text, next, rest := m.cut(marked)
		text = strings.ReplaceAll(text, "<no value>", "") // as Helm does
		if current != nil && current.node.Type() == parse.NodeAction && text != "" {
			s.out.Prints = append(s.out.Prints, Print{Action: current.node, Line: len(s.out.Lines), Lead: s.line.Text, Text: text})
		}
		s.write(text)
		if next == nil && rest == "" {
			break
		}
		marked, current = rest, next
		if next != nil {
			s.enter(next)
		}
	}
	if s.line.Text != "" {
		s.endLine()
	}
	return s.out
}

type stripper struct {
	out      Output
	at       object.Origin
	counting bool // the text is a source's own, so its newlines are the source's
	line     object.Line
}

func (s *stripper) enter(m *mark) {
	if m.arm.Branch != nil {
		s.out.Arms = append(s.out.Arms, m.arm)
		return
	}
	s.counting = !m.file.Packed && m.node.Type() == parse.NodeText
	if !m.file.Packed {
		s.at = m.file.Origin(m.node.Position())
	}
}

func (s *stripper) write(text string) {
	for piece := range strings.Lines(text) {
		content, ends := strings.CutSuffix(piece, "\n")
		if s.line.File == "" && strings.TrimSpace(content) != "" {
			s.line.Origin = s.at
		}
		s.line.Text += content
		if ends {
			s.endLine()
			if s.counting {
				s.at.Line++
			}
		}
	}
}

func (s *stripper) endLine() {
	if s.line.File == "" {
		s.line.Origin = s.at
	}
	s.line.Text = strings.TrimSuffix(s.line.Text, "\r")
	s.out.Lines = append(s.out.Lines, s.line)
	s.line = object.Line{}
}
