package yamledit

import (
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rbacbot/rbacbot/internal/yamlnode"
)

const quotes = yaml.SingleQuotedStyle | yaml.DoubleQuotedStyle

func isFlow(n *yaml.Node) bool { return n.Style&yaml.FlowStyle != 0 }

// isInline reports whether a value is written on the line of its key.
func isInline(n *yaml.Node) bool { return isFlow(n) || len(n.Content) == 0 }

// imitate gives a new value the style of one that is there.
func imitate(n, model *yaml.Node) {
	model = yamlnode.Resolve(model)
	switch {
	case n.Kind != model.Kind:
	case n.Kind == yaml.ScalarNode:
		// Quotes that the model cannot do without say nothing about its author's taste.
		if n.Tag == "!!str" && model.Style&quotes != 0 && (n.Style&quotes != 0 || canBePlain(model.Value)) {
			n.Style = model.Style & quotes
		}
	case n.Kind == yaml.SequenceNode && len(n.Content) > 0 && len(model.Content) > 0 && n.Content[0].Kind != yamlnode.Resolve(model.Content[0]).Kind:
		// A list of words is no model for a list of mappings.
	case len(model.Content) > 0:
		n.Style = model.Style & yaml.FlowStyle
		for i := range size(n) {
			s, like := slotAt(n, i), slotAt(model, size(model)-1)
			if s.key != nil {
				if same, found := child(model, s.key.Value); found {
					like = same
				} else if s.value.Kind == yaml.ScalarNode {
					continue
				}
			}
			imitate(s.value, like.value)
		}
	}
}

func canBePlain(value string) bool {
	var n yaml.Node
	return n.Encode(value) == nil && n.Style == 0
}

// inline writes a value on one line. inFlow says that it stands inside brackets.
func inline(n *yaml.Node, inFlow bool) string {
	var entries []string
	for i := range size(n) {
		s := slotAt(n, i)
		entries = append(entries, flowEntry(s.key, s.value))
	}
	switch {
	case n.Kind == yaml.AliasNode:
		return "*" + n.Value
	case n.Kind == yaml.MappingNode:
		return "{" + strings.Join(entries, ", ") + "}"
	case n.Kind == yaml.SequenceNode:
		return "[" + strings.Join(entries, ", ") + "]"
	case n.Style == yaml.SingleQuotedStyle && !strings.ContainsFunc(n.Value, func(r rune) bool { return !strconv.IsPrint(r) }):
		return "'" + strings.ReplaceAll(n.Value, "'", "''") + "'"
	case n.Style != 0 || strings.Contains(n.Value, "\n") || (inFlow && strings.ContainsAny(n.Value, ",[]{}:?")):
		return strconv.Quote(n.Value)
	}
	return n.Value
}

func flowEntry(key, value *yaml.Node) string {
	if key == nil {
		return inline(value, true)
	}
	return inline(key, true) + ": " + inline(value, true)
}

// layout is how a text indents its blocks.
type layout struct {
	dashes string // what a list's dashes are indented by, from its key
}

// layout follows the first block list of the text.
func (e *Editor) layout() layout {
	for queue := []*yaml.Node{e.root}; len(queue) > 0; queue = queue[1:] {
		for i := range size(queue[0]) {
			s := slotAt(queue[0], i)
			if s.key != nil && s.value.Kind == yaml.SequenceNode && !isInline(s.value) {
				return layout{strings.Repeat(" ", max(e.slotStart(slotAt(s.value, 0)).column-e.start(s.key).column, 0))}
			}
			queue = append(queue, s.value)
		}
	}
	return layout{"  "}
}

// entry writes a key with its value, or an item if key is nil, from the first column.
func (l layout) entry(key, value *yaml.Node) []string {
	head := "-"
	if key != nil {
		head = inline(key, false) + ":"
	}
	if isInline(value) {
		return []string{head + " " + inline(value, false)}
	}
	var body []string
	for i := range size(value) {
		s := slotAt(value, i)
		body = append(body, l.entry(s.key, s.value)...)
	}
	switch {
	case key == nil:
		return append([]string{"- " + body[0]}, indent("  ", body[1:])...)
	case value.Kind == yaml.SequenceNode:
		return append([]string{head}, indent(l.dashes, body)...)
	}
	return append([]string{head}, indent("  ", body)...)
}

func indent(margin string, lines []string) []string {
	indented := make([]string, len(lines))
	for i, line := range lines {
		indented[i] = margin + line
	}
	return indented
}
