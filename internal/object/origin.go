package object

import (
	"cmp"
	"fmt"
	"strings"
	"weak"

	"go.yaml.in/yaml/v3"

	"github.com/rbacbot/rbacbot/internal/yamlnode"
)

// Origin is a line of a repository file. Paths use slashes; lines count from 1.
type Origin struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

func (o Origin) String() string { return fmt.Sprintf("%s:%d", o.File, o.Line) }

// Span returns the span of that one line.
func (o Origin) Span() Span { return Span{File: o.File, Line: o.Line, EndLine: o.Line} }

// Span is a run of lines of a repository file, both ends included.
type Span struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	EndLine int    `json:"endLine"`
}

// Start returns the first line.
func (s Span) Start() Origin { return Origin{File: s.File, Line: s.Line} }

// Line is a rendered line and the source line that wrote it. Text that a library
// archive or a function printed has the calling line as its origin.
type Line struct {
	Origin
	Text string // without its line end
}

// Node is a part of a rendered object. Asking for a part that is not there
// gives a Place with no Node, located at the nearest part that is.
type Node struct {
	Node   *yaml.Node // its positions count within Object.Lines, from 1
	object *Object
	first  int // the line of its key, or its own
	near   *yaml.Node
}

// Text returns the YAML document that holds the object.
func (o *Object) Text() string { return joinLines(o.Lines) }

// Root returns the whole object as a Place.
func (o *Object) Root() Node {
	root := o.root
	switch {
	case root.object == o:
		return root
	case o.wrapper != nil:
		root = o.wrapper.Root().follow(o.path)
	default:
		node := o.wrapperNode.Value()
		if node == nil {
			node = o.parse()
		}
		root = Node{Node: node, first: node.Line, near: node}
	}
	if root.object = o; o.wrapper == nil && o.wraps {
		o.wrapperNode = weak.Make(root.Node)
	} else {
		o.root = root
	}
	return root
}

func (o *Object) parse() *yaml.Node {
	return cmp.Or(yamlnode.Parse(asYAML([]byte(o.Text()))), &yaml.Node{Line: 1})
}

// Field descends through the keys of nested mappings, starting at the object.
func (o *Object) Field(keys ...string) Node { return o.Root().Field(keys...) }

// Field descends through the keys of nested mappings. Of a repeated key the last counts.
func (p Node) Field(keys ...string) Node {
	for _, key := range keys {
		mapping := p.Node
		p.Node = nil
		if k, v := yamlnode.Field(mapping, key); v != nil {
			p = Node{Node: yamlnode.Resolve(v), object: p.object, first: k.Line, near: v}
		}
	}
	return p
}

// Item descends to an item of a list, counted from 0.
func (p Node) Item(i int) Node {
	if p.Node == nil || p.Node.Kind != yaml.SequenceNode || i < 0 || i >= len(p.Node.Content) {
		p.Node = nil
		return p
	}
	item := p.Node.Content[i]
	return Node{Node: yamlnode.Resolve(item), object: p.object, first: item.Line, near: item}
}

// Origin returns the source of the place's first line; for a field, that of its key.
func (p Node) Origin() Origin {
	if lines := p.object.Lines; p.first >= 1 && p.first <= len(lines) {
		return lines[p.first-1].Origin
	}
	return Origin{File: p.object.Template, Line: 1}
}

// Span returns the source lines of the place, as far as they lie in the file of its first.
func (p Node) Span() Span {
	span := p.Origin().Span()
	lines := p.object.Lines
	for i := p.first; i < min(yamlnode.LastLeaf(p.near).Line, len(lines)); i++ {
		if line := lines[i]; line.File == span.File && strings.TrimSpace(line.Text) != "" {
			span.EndLine = max(span.EndLine, line.Line)
		}
	}
	return span
}
