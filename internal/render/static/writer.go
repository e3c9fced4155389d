package static

import (
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/yamlnode"
)

// writer is a part of a resource or a patch that may have written a part of kustomize's output.
// The nodes that stand for a JSON patch's path have no line, and a list among them has the index as its Value.
type writer struct {
	node  *yaml.Node
	lines []object.Line // of its document
}

func parseWriter(lines []object.Line) (writer, bool) {
	root := yamlnode.Parse([]byte(textOf(lines)))
	if root == nil || len(root.Content) == 0 {
		return writer{}, false
	}
	return writer{root, lines}, true
}

func (w writer) origin(n *yaml.Node) object.Origin {
	return w.lines[min(n.Line, len(w.lines))-1].Origin
}

func (w writer) at(n *yaml.Node) writer { return writer{yamlnode.Resolve(n), w.lines} }

func scalar(n *yaml.Node, keys ...string) string {
	for _, key := range keys {
		if _, n = yamlnode.Field(n, key); n == nil {
			return ""
		}
	}
	return n.Value
}

// likeness is how well a source fits a part of the output.
type likeness struct {
	shared int // the output's scalars that the source has in the same place; a name with a prefix counts less
	extra  int // the difference in their sizes
}

func (l likeness) beats(other likeness) bool {
	return l.shared > other.shared || (l.shared == other.shared && l.shared > 0 && l.extra < other.extra)
}

func liken(out *yaml.Node, w writer) likeness {
	l := likeness{extra: max(len(out.Content)-len(w.node.Content), len(w.node.Content)-len(out.Content))}
	add := func(part likeness) { l.shared, l.extra = l.shared+part.shared, l.extra+part.extra }
	switch {
	case out.Kind != w.node.Kind:
	case out.Kind == yaml.ScalarNode && out.Value == w.node.Value:
		l.shared = 2
	case out.Kind == yaml.MappingNode:
		for i := 0; i+1 < len(out.Content); i += 2 {
			_, value := yamlnode.Field(w.node, out.Content[i].Value)
			if value != nil && out.Content[i].Value == "name" && isRenamed(out.Content[i+1], value) {
				l.shared++
			} else if value != nil {
				add(liken(out.Content[i+1], w.at(value)))
			}
		}
	case out.Kind == yaml.SequenceNode:
		for _, item := range out.Content {
			var best likeness
			for _, candidate := range w.node.Content {
				if fit := liken(item, w.at(candidate)); fit.beats(best) {
					best = fit
				}
			}
			add(best)
		}
	}
	return l
}

// itemWriters returns what may have written a list's item: the operations aimed at its
// index, the most alike item that has not written another, and the operations aimed elsewhere.
func itemWriters(item *yaml.Node, index int, lists []writer, taken map[*yaml.Node]bool) []writer {
	var aimed, whole, elsewhere []writer
	var best likeness
	for _, list := range lists {
		if list.node.Kind != yaml.SequenceNode {
			continue
		}
		for _, node := range list.node.Content {
			candidate := list.at(node)
			switch fit := liken(item, candidate); {
			case fit.shared == 0 || taken[candidate.node]:
			case node.Line == 0 && list.node.Value == strconv.Itoa(index):
				aimed = append(aimed, candidate)
			case node.Line == 0:
				elsewhere = append(elsewhere, candidate)
			case fit.beats(best):
				whole, best = []writer{candidate}, fit
			}
		}
	}
	for _, w := range whole {
		taken[w.node] = true
	}
	return slices.Concat(aimed, whole, elsewhere)
}
