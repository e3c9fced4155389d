package yamledit

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// Set gives a path a value, which is anything that yaml.Marshal takes. Keys that are missing on the way are added.
func (e *Editor) Set(path yamlfile.Path, value any) { e.SetAfter(path, value) }

// SetAfter is Set, but puts a new key after the last of the given keys that its mapping has, not at the end.
func (e *Editor) SetAfter(path yamlfile.Path, value any, keys ...string) {
	e.spellOut(path[:len(path)-1])
	e.release(path)
	n := e.encode(value)
	if e.err != nil {
		return
	}
	s, rest := e.find(path)
	for _, step := range slices.Backward(rest) {
		key, isKey := step.(string)
		if !isKey {
			e.fail("%s leads past the end of a list", path)
			return
		}
		n = &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{e.encode(key), n}}
	}
	switch {
	case len(rest) == 0 || isVacant(s.value):
		imitate(n, s.value)
		e.replace(s, n)
	case s.value.Kind == yaml.MappingNode:
		imitate(n, s.value)
		e.insert(s.value, placeAfter(s.value, keys), n.Content[0], n.Content[1])
	default:
		e.fail("%s is not inside a mapping", path)
	}
	e.parse()
}

func placeAfter(mapping *yaml.Node, keys []string) int {
	for i := size(mapping); i > 0; i-- {
		if slices.Contains(keys, slotAt(mapping, i-1).key.Value) {
			return i
		}
	}
	return size(mapping)
}

// Insert adds an item to the list at a path, before position i. A missing list is created.
func (e *Editor) Insert(path yamlfile.Path, i int, value any) {
	e.spellOut(path)
	list, n := e.Node(path), e.encode(value)
	switch {
	case e.err != nil:
	case list == nil || isVacant(list):
		e.Set(path, []any{value})
	case list.Kind != yaml.SequenceNode || i < 0 || i > size(list):
		e.fail("%s is no list with a position %d", path, i)
	default:
		imitate(n, list.Content[max(i-1, 0)])
		e.insert(list, i, nil, n)
		e.parse()
	}
}

// Append adds an item at the end of the list at a path.
func (e *Editor) Append(path yamlfile.Path, value any) { e.Insert(path, e.Len(path), value) }

// AddStrings adds the values that the list at a path lacks. A sorted list stays sorted.
func (e *Editor) AddStrings(path yamlfile.Path, values ...string) {
	e.AddStringsLike(path, nil, values...)
}

// AddStringsLike is AddStrings, but a new list with no neighbour to follow takes the style of the one at model.
func (e *Editor) AddStringsLike(path, model yamlfile.Path, values ...string) {
	if list := e.encode(values); e.Len(path) == 0 && len(values) > 0 {
		if like := e.Node(model); like != nil {
			imitate(list, like)
		}
		e.Set(path, list)
	}
	for _, value := range values {
		have := e.Strings(path)
		i := len(have)
		if i > 1 && slices.IsSorted(have) {
			i, _ = slices.BinarySearch(have, value)
		}
		if !slices.Contains(have, value) {
			e.Insert(path, i, value)
		}
	}
}

// RemoveStrings removes the values from the list at a path.
func (e *Editor) RemoveStrings(path yamlfile.Path, values ...string) {
	for i, value := range slices.Backward(e.Strings(path)) {
		if slices.Contains(values, value) {
			e.Remove(path.To(i))
		}
	}
}

// Remove deletes a key or an item, if it is there. The last one leaves `{}` or `[]`.
func (e *Editor) Remove(path yamlfile.Path) {
	if e.Node(path) == nil {
		return
	}
	e.spellOut(path[:len(path)-1])
	if e.release(path); e.Len(path[:len(path)-1]) == 1 {
		e.release(path[:len(path)-1])
	}
	if e.err != nil {
		return
	}
	s, _ := e.find(path)
	switch holder, _ := e.find(path[:len(path)-1]); {
	case size(s.parent) == 1:
		e.replace(holder, &yaml.Node{Kind: s.parent.Kind})
	case isFlow(s.parent):
		e.removeFromFlow(s)
	default:
		e.removeFromBlock(s)
	}
	e.parse()
}

// RemoveIfEmpty deletes a key or an item whose value is an empty collection or null.
func (e *Editor) RemoveIfEmpty(path yamlfile.Path) {
	if n := e.Node(path); n != nil && isVacant(n) {
		e.Remove(path)
	}
}

func (e *Editor) removeFromBlock(s slot) {
	start, end := e.slotStart(s), e.end(s.value)
	if e.startsLine(start) {
		e.replaceLines(start.line, end.line+1)
		return
	}
	// It shares its line with the dash of the item around it, which passes to the next entry.
	e.splice(start, e.slotStart(slotAt(s.parent, s.index+1)), "")
}

func (e *Editor) removeFromFlow(s slot) {
	start, end := e.slotStart(s), e.end(s.value)
	switch {
	case e.isJSON && s.index+1 == size(s.parent): // which allows no comma at the end
		e.splice(e.end(slotAt(s.parent, s.index-1).value), end, "")
	case e.startsLine(start) && e.endsLine(end):
		e.replaceLines(start.line, end.line+1)
	case s.index+1 < size(s.parent):
		e.splice(start, e.slotStart(slotAt(s.parent, s.index+1)), "")
	case e.startsLine(start):
		e.splice(start, end, "")
	default:
		e.splice(e.end(slotAt(s.parent, s.index-1).value), end, "")
	}
}

// insert adds an entry to a collection that has some. key is nil for a list.
func (e *Editor) insert(parent *yaml.Node, i int, key, value *yaml.Node) {
	neighbour := slotAt(parent, max(i-1, 0))
	start, end := e.slotStart(neighbour), e.end(neighbour.value)
	margin := strings.Repeat(" ", start.column)
	if !isFlow(parent) {
		lines := indent(margin, e.layout().entry(key, value))
		switch {
		case i > 0:
			e.replaceLines(end.line+1, end.line+1, lines...)
		case e.startsLine(start):
			e.replaceLines(start.line, start.line, lines...)
		default:
			e.splice(start, start, strings.TrimLeft(join(lines), " ")+margin)
		}
		return
	}
	text := flowEntry(e.conform(key), e.conform(value))
	switch ownLine := e.startsLine(start) && e.endsLine(end); {
	case i == 0 && ownLine:
		e.replaceLines(start.line, start.line, margin+text+",")
	case i == 0:
		e.splice(start, start, text+", ")
	case !ownLine:
		e.splice(end, end, ", "+text)
	case strings.HasPrefix(strings.TrimSpace(e.after(end)), ","):
		e.replaceLines(end.line+1, end.line+1, margin+text+",")
	default:
		e.replaceLines(end.line+1, end.line+1, margin+text)
		e.splice(end, end, ",")
	}
}

// replace puts n in the place of a value.
func (e *Editor) replace(s slot, n *yaml.Node) {
	if s.parent == nil {
		e.fail("the whole document would be replaced")
		return
	}
	start, end := e.start(s.value), e.end(s.value)
	switch {
	case isFlow(s.parent) && s.key != nil && start == end && !strings.HasPrefix(strings.TrimSpace(e.after(e.end(s.key))), ":"):
		e.splice(e.end(s.key), e.end(s.key), ": "+inline(e.conform(n), true)) // as in {key}
	case isFlow(s.parent):
		e.splice(start, end, inline(e.conform(n), true))
	case isInline(n) && isInline(s.value) && start != end:
		e.splice(start, end, inline(n, false))
	default:
		start = e.slotStart(s)
		lines := indent(strings.Repeat(" ", start.column), e.layout().entry(s.key, n))
		lines[0] = e.before(start) + strings.TrimLeft(lines[0], " ")
		// A comment after the key stays there.
		if end.line == start.line {
			lines[0] += e.rest(end)
		} else if s.key != nil && !isInline(s.value) {
			if _, comment, found := strings.Cut(e.after(e.end(s.key)), " #"); found {
				lines[0] += " #" + comment
			}
		}
		e.replaceLines(start.line, end.line+1, lines...)
	}
}

func (e *Editor) encode(value any) *yaml.Node {
	if n, isNode := value.(*yaml.Node); isNode {
		return n
	}
	n := &yaml.Node{}
	if err := n.Encode(value); err != nil {
		e.fail("%w", err)
	}
	return n
}

// conform quotes the strings of a new value in JSON text.
func (e *Editor) conform(n *yaml.Node) *yaml.Node {
	if n == nil || !e.isJSON {
		return n
	}
	if n.Tag == "!!str" {
		n.Style = yaml.DoubleQuotedStyle
	}
	for _, inner := range n.Content {
		e.conform(inner)
	}
	return n
}

func isVacant(n *yaml.Node) bool {
	return n.Tag == "!!null" || ((n.Kind == yaml.MappingNode || n.Kind == yaml.SequenceNode) && len(n.Content) == 0)
}
