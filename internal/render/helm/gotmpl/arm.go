package gotmpl

import (
	"strings"
	"text/template/parse"

	"github.com/rbacbot/rbacbot/internal/object"
)

// Arm is one way through an `if`, `with` or `range`. Else need not be written out.
type Arm struct {
	Branch *parse.BranchNode
	Else   bool
}

func (a Arm) nodes() []parse.Node {
	switch {
	case !a.Else:
		return a.Branch.List.Nodes
	case a.Branch.ElseList != nil:
		return a.Branch.ElseList.Nodes
	}
	return nil
}

// ConditionText returns a branch's condition without the variables that it declares.
func ConditionText(branch *parse.BranchNode) string {
	return (&parse.PipeNode{Cmds: branch.Pipe.Cmds}).String()
}

// OwnLines returns the line of an arm's condition and the lines that it prints, without those of the arms inside it.
func (f *File) OwnLines(arm Arm) []object.Origin {
	lines := []object.Origin{f.Origin(arm.Branch.Pos)}
	for _, node := range arm.nodes() {
		if Branch(node) == nil && !f.Packed {
			lines = append(lines, f.visibleLines(node)...)
		}
	}
	return lines
}

// OwnText returns the text that an arm's OwnLines hold.
func (a Arm) OwnText() string {
	var text strings.Builder
	text.WriteString(ConditionText(a.Branch) + "\n")
	for _, node := range a.nodes() {
		if Branch(node) == nil {
			text.WriteString(node.String())
		}
	}
	return text.String()
}

// Span returns the lines from an arm's condition to the last that it prints.
func (f *File) Span(arm Arm) object.Span {
	span := f.Origin(arm.Branch.Pos).Span()
	if nodes := arm.nodes(); arm.Else && len(nodes) > 0 {
		span = f.Origin(nodes[0].Position()).Span()
	}
	return f.extend(span, arm.nodes())
}

// Span returns the lines that a template prints.
func (t *Template) Span() object.Span {
	return t.File.extend(t.File.Origin(t.Root.Pos).Span(), t.Root.Nodes)
}

func (f *File) extend(span object.Span, nodes []parse.Node) object.Span {
	for _, node := range nodes {
		Inspect(node, func(inner parse.Node) {
			if lines := f.visibleLines(inner); len(lines) > 0 && !f.Packed {
				span.EndLine = max(span.EndLine, lines[len(lines)-1].Line)
			}
		})
	}
	return span
}

func (f *File) visibleLines(node parse.Node) []object.Origin {
	at := f.Origin(node.Position())
	text, isText := node.(*parse.TextNode)
	if !isText {
		return []object.Origin{at}
	}
	var lines []object.Origin
	for line := range strings.Lines(string(text.Text)) {
		if strings.TrimSpace(line) != "" {
			lines = append(lines, at)
		}
		at.Line++
	}
	return lines
}
