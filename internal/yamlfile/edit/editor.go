// Package yamledit changes YAML text by the smallest line edits. Comments, quoting
// and indentation stay, and what is added takes the style of its neighbours.
package yamledit

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
	"github.com/rbacbot/rbacbot/internal/yamlnode"
)

// Editor changes the first document of a text. Each change sees those before
// it, so positions in a path count in the text as it then is. After a change
// that fails, the others do nothing and Edits returns the error.
type Editor struct {
	// Alone keeps a change to an anchored value from reaching its aliases, which are written out first.
	Alone bool

	original []string
	lines    []string
	from     []int // for each of lines, its number in original; 0 if it is new
	root     *yaml.Node
	isJSON   bool // and must stay so
	err      error
}

// New starts to edit a text, which may have a byte-order mark and CRLF line ends.
func New(text string) *Editor {
	e := &Editor{}
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		e.original = append(e.original, strings.TrimRight(line, "\r\n"))
		e.from = append(e.from, len(e.original))
	}
	e.lines, e.isJSON = slices.Clone(e.original), json.Valid([]byte(join(e.original)))
	e.parse()
	return e
}

// Edits returns all changes so far as sorted edits to the original text, which is that file's.
func (e *Editor) Edits(file string) ([]object.Edit, error) {
	if e.err != nil {
		return nil, e.err
	}
	var edits []object.Edit
	var added []string
	kept := 0
	for i, from := range append(slices.Clone(e.from), len(e.original)+1) {
		if from == 0 {
			added = append(added, e.lines[i])
			continue
		}
		edits = append(edits, Replace(file, kept+1, e.original[kept:from-1], added)...)
		kept, added = from, nil
	}
	return edits, nil
}

// Replace returns the edit that turns the lines before, which start at line first,
// into after. It leaves out the lines that both start or end with, and is empty if that is all.
func Replace(file string, first int, before, after []string) []object.Edit {
	head, tail := commonEnds(before, after)
	before, after = before[head:len(before)-tail], after[head:len(after)-tail]
	if len(before)+len(after) == 0 {
		return nil
	}
	return []object.Edit{{File: file, Line: first + head, EndLine: first + head + len(before) - 1, Text: join(after)}}
}

func commonEnds(a, b []string) (head, tail int) {
	for head < min(len(a), len(b)) && a[head] == b[head] {
		head++
	}
	for head+tail < min(len(a), len(b)) && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	return head, tail
}

func join(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return strings.Join(lines, "\n") + "\n"
}

func (e *Editor) parse() {
	text := join(e.lines)
	if strings.ContainsAny(text, "\r\u0085\u2028\u2029") {
		e.fail("the text has a line break that only YAML counts as one")
		return
	}
	if i := slices.IndexFunc(e.lines, explicitKey.MatchString); i >= 0 {
		e.fail("line %d has a key that starts with a question mark", i+1)
		return
	}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		e.fail("%w", err)
	} else if len(document.Content) == 0 || len(document.Content[0].Content) == 0 {
		e.fail("the document is empty")
	} else if pair, found := firstSlot(document.Content[0], e.lacksBraces); found {
		e.fail("line %d has a key in a list without braces around it", pair.value.Line)
	} else {
		e.root = document.Content[0]
	}
}

func (e *Editor) fail(format string, args ...any) {
	if e.err == nil {
		e.err = fmt.Errorf(format, args...)
	}
}

// replaceLines puts lines in the place of those from index first up to end.
func (e *Editor) replaceLines(first, end int, lines ...string) {
	head, tail := commonEnds(e.lines[first:end], lines)
	first, end, lines = first+head, end-tail, lines[head:len(lines)-tail]
	e.lines = slices.Replace(e.lines, first, end, lines...)
	e.from = slices.Replace(e.from, first, end, make([]int, len(lines))...)
}

func (e *Editor) splice(start, end position, text string) {
	e.replaceLines(start.line, end.line+1, strings.Split(e.before(start)+text+e.rest(end), "\n")...)
}

// slot is a value and its place in a collection.
type slot struct {
	parent *yaml.Node
	index  int // of the item or the key, counted in entries
	key    *yaml.Node
	value  *yaml.Node
}

func size(n *yaml.Node) int {
	if n.Kind == yaml.MappingNode {
		return len(n.Content) / 2
	}
	return len(n.Content)
}

func slotAt(parent *yaml.Node, i int) slot {
	if parent.Kind == yaml.MappingNode {
		return slot{parent, i, parent.Content[2*i], parent.Content[2*i+1]}
	}
	return slot{parent, i, nil, parent.Content[i]}
}

func child(parent *yaml.Node, step any) (slot, bool) {
	for i := size(parent) - 1; i >= 0; i-- {
		if s := slotAt(parent, i); (s.key == nil && step == any(i)) || (s.key != nil && step == any(s.key.Value)) {
			return s, true
		}
	}
	return slot{}, false
}

// find follows a path as far as it leads, and returns the steps that are left.
func (e *Editor) find(path yamlfile.Path) (slot, yamlfile.Path) {
	s := slot{value: e.root}
	for i, step := range path {
		next, found := child(yamlnode.Resolve(s.value), step)
		if !found {
			return s, path[i:]
		}
		s = next
	}
	return s, nil
}

// spellOut replaces the aliases on the way to a path by copies, so that a change there changes nothing else.
func (e *Editor) spellOut(path yamlfile.Path) {
	for i := 0; i <= len(path) && e.err == nil; i++ {
		if s, rest := e.find(path[:i]); len(rest) == 0 && s.value.Kind == yaml.AliasNode {
			e.replace(s, copyOf(s.value.Alias))
			e.parse()
		}
		if e.Alone {
			e.detach(path[:i], func(value, anchored *yaml.Node) bool { return value == anchored })
		}
	}
}

// release writes out the aliases of the anchors in a value that is about to go.
func (e *Editor) release(path yamlfile.Path) { e.detach(path, contains) }

// detach replaces by copies the aliases outside a path's value whose anchors are chosen.
func (e *Editor) detach(path yamlfile.Path, chosen func(value, anchored *yaml.Node) bool) {
	for e.err == nil {
		s, rest := e.find(path)
		if len(rest) > 0 {
			return
		}
		alias, found := firstSlot(e.root, func(n *yaml.Node) bool {
			return n.Kind == yaml.AliasNode && chosen(s.value, n.Alias) && !contains(s.value, n)
		})
		if !found {
			return
		}
		e.replace(alias, copyOf(alias.value.Alias))
		e.parse()
	}
}

func firstSlot(parent *yaml.Node, wanted func(*yaml.Node) bool) (slot, bool) {
	for i := range size(parent) {
		s := slotAt(parent, i)
		if wanted(s.value) {
			return s, true
		}
		if inner, found := firstSlot(s.value, wanted); found {
			return inner, true
		}
	}
	return slot{}, false
}

func contains(outer, n *yaml.Node) bool {
	_, found := firstSlot(outer, func(inner *yaml.Node) bool { return inner == n })
	return found || outer == n
}

func copyOf(n *yaml.Node) *yaml.Node {
	c := &yaml.Node{Kind: n.Kind, Style: n.Style, Tag: n.Tag, Value: n.Value}
	for _, inner := range n.Content {
		c.Content = append(c.Content, copyOf(inner))
	}
	return c
}

// Node returns the value that a path now has, or nil.
func (e *Editor) Node(path yamlfile.Path) *yaml.Node {
	if e.err != nil {
		return nil
	}
	if s, rest := e.find(path); len(rest) == 0 {
		return yamlnode.Resolve(s.value)
	}
	return nil
}

// Len returns the number of items or keys at a path.
func (e *Editor) Len(path yamlfile.Path) int {
	if n := e.Node(path); n != nil {
		return size(n)
	}
	return 0
}

// Strings returns the scalars of the list at a path.
func (e *Editor) Strings(path yamlfile.Path) []string {
	var values []string
	if n := e.Node(path); n != nil {
		for _, item := range n.Content {
			values = append(values, yamlnode.Resolve(item).Value)
		}
	}
	return values
}
