package yamledit

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// position is an index into the lines, and a byte offset in that line.
type position struct{ line, column int }

func (e *Editor) before(p position) string { return e.lines[p.line][:p.column] }
func (e *Editor) after(p position) string  { return e.lines[p.line][p.column:] }

// rest returns what follows a value on its line. A comment may touch a quote or a bracket, but must keep off unquoted text.
func (e *Editor) rest(end position) string {
	if strings.HasPrefix(e.after(end), "#") {
		return " " + e.after(end)
	}
	return e.after(end)
}

func (e *Editor) startsLine(p position) bool { return strings.TrimSpace(e.before(p)) == "" }

// endsLine reports whether at most a comma and a comment follow.
func (e *Editor) endsLine(p position) bool {
	rest := strings.TrimLeft(e.after(p), " \t,")
	return rest == "" || rest[0] == '#'
}

func (e *Editor) start(n *yaml.Node) position {
	line := min(n.Line, len(e.lines)) - 1
	runes := []rune(e.lines[line])
	return position{line, len(string(runes[:min(n.Column-1, len(runes))]))}
}

// slotStart returns where an entry begins: at its key, its dash, or else its value.
func (e *Editor) slotStart(s slot) position {
	if s.key != nil {
		return e.start(s.key)
	}
	p := e.start(s.value)
	if isFlow(s.parent) {
		return p
	}
	for text := e.before(p); ; text = e.lines[p.line] {
		text, _, _ = strings.Cut(text, "#")
		if dash := strings.LastIndexByte(text, '-'); dash >= 0 || p.line == 0 {
			return position{p.line, max(dash, 0)}
		}
		p.line--
	}
}

const (
	property   = `(?:&[\w-]*|![^\s}]*)` // an anchor or a tag
	properties = `^(?:` + property + `\s*)*`
)

var (
	onlyProperties = regexp.MustCompile(properties)
	lineProperties = regexp.MustCompile(`^(?:[ \t]*` + property + `)*`)
	doubleQuoted   = regexp.MustCompile(properties + `"(?s:\\.|[^"\\])*"`)
	singleQuoted   = regexp.MustCompile(properties + `'(?:''|[^'])*'`)
	explicitKey    = regexp.MustCompile(`^[\s-]*\?(?:\s|$)`)
	flowClose      = regexp.MustCompile(properties + `[\[{]?(?:[\s,]|#.*\n)*[\]}]`)
)

// end returns the position just after a value. Nodes record only where they start.
func (e *Editor) end(n *yaml.Node) position {
	p := e.start(n)
	if len(n.Content) > 0 {
		p = e.end(n.Content[len(n.Content)-1])
	}
	switch {
	case n.Kind == yaml.AliasNode:
		return position{p.line, p.column + len("*"+n.Value)}
	case isFlow(n):
		return e.skip(p, flowClose)
	case n.Kind != yaml.ScalarNode:
		return p
	case n.Value == "" && n.Style&^yaml.TaggedStyle == 0:
		return e.skip(p, lineProperties)
	case n.Style&yaml.DoubleQuotedStyle != 0:
		return e.skip(p, doubleQuoted)
	case n.Style&yaml.SingleQuotedStyle != 0:
		return e.skip(p, singleQuoted)
	case n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		p.column = len(e.lines[p.line])
	default:
		p = e.skip(p, onlyProperties)
	}
	// Unquoted text has no escapes, so its words stand in the source as they are.
	for word := range strings.FieldsSeq(n.Value) {
		for !strings.Contains(e.after(p), word) && p.line+1 < len(e.lines) {
			p = position{p.line + 1, 0}
		}
		p.column = min(p.column+strings.Index(e.after(p), word)+len(word), len(e.lines[p.line]))
	}
	return p
}

// skip moves past the text that the pattern matches at a position.
func (e *Editor) skip(p position, pattern *regexp.Regexp) position {
	match := pattern.FindString(strings.Join(e.lines[p.line:], "\n")[p.column:])
	if last := strings.LastIndexByte(match, '\n'); last >= 0 {
		return position{p.line + strings.Count(match, "\n"), len(match) - last - 1}
	}
	return position{p.line, p.column + len(match)}
}

// lacksBraces reports whether a value is the mapping in [key: value], whose end cannot be told from its list's.
func (e *Editor) lacksBraces(n *yaml.Node) bool {
	if n.Kind != yaml.MappingNode || !isFlow(n) || strings.HasPrefix(e.after(e.start(n)), "{") {
		return false
	}
	return !strings.HasPrefix(e.after(e.skip(e.start(n), onlyProperties)), "{")
}
