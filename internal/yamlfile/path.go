package yamlfile

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/yamlnode"
)

// Path leads from the root of a document to a value. A step is a key (string)
// or a position in a list (int, from 0).
type Path []any

// To returns a new path that goes on by more steps.
func (p Path) To(steps ...any) Path { return slices.Concat(p, Path(steps)) }

// String writes the path as in "resources[2].namespace".
func (p Path) String() string {
	var text strings.Builder
	for _, step := range p {
		if i, isPosition := step.(int); isPosition {
			fmt.Fprintf(&text, "[%d]", i)
		} else {
			fmt.Fprintf(&text, ".%s", step)
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}

// Describe names the path in a message.
func (p Path) Describe() string {
	if len(p) == 0 {
		return "the file"
	}
	return object.Quote(p.String())
}

// Node returns the value at a path, with aliases and merge keys resolved, or nil.
func (f *File) Node(path Path) *yaml.Node {
	if _, value, found := f.find(path); found {
		return yamlnode.Resolve(value)
	}
	return nil
}

// Text returns the scalar at a path, or "".
func (f *File) Text(path Path) string {
	if n := f.Node(path); n != nil && !isNull(n) {
		return n.Value
	}
	return ""
}

// Keys lists the keys of the mapping at a path, merged ones included.
func (f *File) Keys(path Path) []string {
	var keys []string
	if n := f.Node(path); n != nil {
		for _, e := range entries(n) {
			keys = append(keys, e.name())
		}
	}
	return keys
}

// Lines returns the first and last line of the value at a path, its key included.
// For a path that leads nowhere, both are the first line of the nearest value that exists.
func (f *File) Lines(path Path) (first, last int) {
	start, value, found := f.find(path)
	if start == nil {
		return 1, 1
	}
	if !found {
		return start.Line, start.Line
	}
	leaf := yamlnode.LastLeaf(value)
	// Nodes do not say where they end, so step back from the next one.
	last = min(f.next[value]-1, len(f.lines))
	for last > leaf.Line && isFiller(f.lines[last-1]) {
		last--
	}
	if isNull(leaf) && leaf.Value == "" {
		return start.Line, max(last, start.Line)
	}
	return start.Line, max(last, leaf.Line)
}

func isFiller(line string) bool {
	line, _, _ = strings.Cut(line, "#")
	return strings.Trim(line, " \t\r-.") == ""
}

// find follows a path as far as it leads. start is the key of the value, or the value itself.
func (f *File) find(path Path) (start, value *yaml.Node, found bool) {
	if f.Root == nil {
		return nil, nil, false
	}
	start, value = f.Root, f.Root
	for _, step := range path {
		key, child := descend(yamlnode.Resolve(value), step)
		if child == nil {
			return start, value, false
		}
		start, value = key, child
	}
	return start, value, true
}

func descend(n *yaml.Node, step any) (start, value *yaml.Node) {
	if i, isPosition := step.(int); isPosition && n.Kind == yaml.SequenceNode && i >= 0 && i < len(n.Content) {
		return n.Content[i], n.Content[i]
	}
	for _, e := range entries(n) {
		if e.name() == step {
			return e.key, e.value
		}
	}
	return nil, nil
}

// Texts yields every key and every scalar of the document, with its path.
func (f *File) Texts() iter.Seq2[Path, string] {
	return func(yield func(Path, string) bool) {
		if f.Root != nil {
			walk(f.Root, nil, yield)
		}
	}
}

func walk(n *yaml.Node, path Path, yield func(Path, string) bool) bool {
	switch n = yamlnode.Resolve(n); n.Kind {
	case yaml.SequenceNode:
		for i, item := range n.Content {
			if !walk(item, path.To(i), yield) {
				return false
			}
		}
	case yaml.MappingNode:
		for _, e := range entries(n) {
			if at := path.To(e.name()); !yield(at, e.name()) || !walk(e.value, at, yield) {
				return false
			}
		}
	default:
		return yield(path, n.Value)
	}
	return true
}

type entry struct{ key, value *yaml.Node }

func (e entry) name() string { return yamlnode.Resolve(e.key).Value }

// entries lists a mapping's own entries, then those that `<<` adds to them.
func entries(mapping *yaml.Node) []entry {
	if mapping.Kind != yaml.MappingNode {
		return nil
	}
	var all []entry
	var merged []*yaml.Node
	for pair := range slices.Chunk(mapping.Content, 2) {
		if sources := mergeSources(pair[0], yamlnode.Resolve(pair[1])); sources != nil {
			merged = append(merged, sources...)
		} else {
			all = append(all, entry{pair[0], pair[1]})
		}
	}
	for _, source := range merged {
		taken := map[string]bool{}
		for _, e := range all {
			taken[e.name()] = true
		}
		all = append(all, slices.DeleteFunc(entries(yamlnode.Resolve(source)), func(e entry) bool { return taken[e.name()] })...)
	}
	return all
}

// mergeSources returns the mappings that an entry merges, or nil if it is no merge.
func mergeSources(key, value *yaml.Node) []*yaml.Node {
	if key.Tag != "!!merge" {
		return nil
	}
	sources := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		sources = value.Content
	}
	if slices.ContainsFunc(sources, func(n *yaml.Node) bool { return yamlnode.Resolve(n).Kind != yaml.MappingNode }) {
		return nil
	}
	return sources
}
