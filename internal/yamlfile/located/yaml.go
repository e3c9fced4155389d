package located

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/yamlnode"
)

// Of returns the content of an object.
func Of(o *object.Object) *Value {
	var data any
	_ = json.Unmarshal(o.JSON, &data) // the object was decoded from it
	root := o.Root()
	return locate(data, root.Node, root.Origin(), o.Lines)
}

// Parse reads a document as Kubernetes and Helm do. An empty one gives nil.
func Parse(lines []object.Line) (*Value, error) {
	text := []byte((&object.Object{Lines: lines}).Text())
	var data any
	if err := yaml.Unmarshal(text, &data); err != nil || data == nil {
		return nil, err
	}
	if root := yamlnode.Parse(text); root != nil {
		return locate(data, root, originOf(root.Line, lines), lines), nil
	}
	return New(data, lines[0].Origin), nil
}

// FileLines returns the lines of a file, without its byte-order mark.
func FileLines(name string, data []byte) []object.Line {
	return object.PlainLines(name, strings.TrimPrefix(string(data), "\ufeff"))
}

// TextLines returns the lines of a text, each with the best origin known.
func (v *Value) TextLines() []object.Line {
	lines := object.PlainLines("", v.Text())
	for i := range lines {
		if lines[i].Origin = v.Origin(); i < len(v.Lines) {
			lines[i].Origin = v.Lines[i]
		}
	}
	return lines
}

func originOf(line int, lines []object.Line) object.Origin {
	return lines[min(max(line, 1), len(lines))-1].Origin
}

// locate gives data the lines of the node that it was read from. The data decides: the two parsers differ on words such as `yes`.
func locate(data any, node *yamlv3.Node, at object.Origin, lines []object.Line) *Value {
	if node == nil || len(lines) == 0 {
		return New(data, at)
	}
	node = yamlnode.Resolve(node)
	v := &Value{At: at}
	switch data := data.(type) {
	case map[string]any:
		v.Fields = make(map[string]*Value, len(data))
		locateFields(v, data, node, lines)
		for key, item := range data {
			if v.Fields[key] == nil {
				v.Fields[key] = New(item, at)
			}
		}
	case []any:
		if len(node.Content) != len(data) {
			return New(data, at)
		}
		v.Items = make([]*Value, len(data))
		for i, item := range data {
			v.Items[i] = locate(item, node.Content[i], originOf(node.Content[i].Line, lines), lines)
		}
	default:
		if v.Scalar = data; node.Style&yamlv3.LiteralStyle != 0 {
			for range strings.Lines(node.Value) {
				v.Lines = append(v.Lines, originOf(node.Line+len(v.Lines)+1, lines))
			}
		}
	}
	return v
}

// locateFields adds the fields that a mapping writes, and then those that it merges in.
func locateFields(v *Value, data map[string]any, node *yamlv3.Node, lines []object.Line) {
	var merged []*yamlv3.Node
	switch node.Kind {
	case yamlv3.AliasNode:
		merged = []*yamlv3.Node{node.Alias}
	case yamlv3.SequenceNode:
		merged = node.Content
	case yamlv3.MappingNode:
		for i := len(node.Content) - 2; i >= 0; i -= 2 {
			key := node.Content[i]
			if item, has := data[key.Value]; has && v.Fields[key.Value] == nil {
				v.Fields[key.Value] = locate(item, node.Content[i+1], originOf(key.Line, lines), lines)
			} else if key.Tag == "!!merge" {
				merged = append(merged, node.Content[i+1])
			}
		}
	}
	for _, other := range merged {
		locateFields(v, data, other, lines)
	}
}

// Print writes a mapping as YAML with one scalar on a line, and gives each line the origin that a function chooses.
func (v *Value) Print(origin func(*Value) object.Origin) []object.Line {
	p := printer{origin: origin}
	p.children(v, "")
	return p.lines
}

type printer struct {
	origin func(*Value) object.Origin
	lines  []object.Line
}

func (p *printer) children(v *Value, indent string) {
	for _, key := range v.Keys() {
		p.value(v.Fields[key], indent, quote(key)+":")
	}
	for _, item := range v.List() {
		p.value(item, indent, "-")
	}
}

func (p *printer) value(v *Value, indent, lead string) {
	add := func(at object.Origin, text string) {
		p.lines = append(p.lines, object.Line{Origin: at, Text: indent + text})
	}
	switch text, isText := v.Scalar.(string); {
	case len(v.Fields)+len(v.Items) > 0:
		add(p.origin(v), lead)
		p.children(v, indent+"  ")
	case isText && fitsBlock(text):
		if strings.HasSuffix(text, "\n") {
			add(p.origin(v), lead+" |+")
		} else {
			add(p.origin(v), lead+" |-")
		}
		for _, line := range v.TextLines() {
			add(line.Origin, "  "+line.Text)
		}
	case isText:
		add(p.origin(v), lead+" "+quote(text))
	default:
		add(p.origin(v), lead+" "+v.JSON())
	}
}

func fitsBlock(text string) bool {
	return strings.Contains(text, "\n") && !unicode.IsSpace(rune(text[0])) &&
		!strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) })
}

var (
	plainWord    = regexp.MustCompile(`^[a-zA-Z][\w./-]*$`)
	reservedWord = regexp.MustCompile(`(?i)^(y|n|yes|no|on|off|true|false|null)$`)
)

func quote(text string) string {
	if plainWord.MatchString(text) && !reservedWord.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}
