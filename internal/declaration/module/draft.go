package module

import (
	"bytes"
	"io/fs"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// longestFlowList is how many characters of items stay on the line of their key.
const longestFlowList = 80

// Draft validates and compiles content that the tree does not have yet.
func Draft(file File, files fs.FS, module unit.Unit, crds declaration.CRDs) *Declaration {
	file.APIVersion = APIVersion
	d := newDeclaration(module)
	d.Exists, d.Text = true, file.Format()
	if d.parse() {
		d.CRDs, d.Subsystems = crds, d.subsystems()
		d.validateAndCompile(files)
	}
	return d
}

// Format writes the content as a person would: short lists on one line, levels
// from the lowest, the short spellings, and a blank line between entries.
func (f File) Format() string {
	var encoded bytes.Buffer
	encoder := yaml.NewEncoder(&encoded)
	encoder.SetIndent(2)
	_ = encoder.Encode(f.node())
	_ = encoder.Close()

	var text strings.Builder
	previous := ""
	for line := range strings.Lines(encoded.String()) {
		startsEntry := strings.HasPrefix(line, "  - ") && strings.HasPrefix(previous, " ")
		if startsEntry || (previous != "" && !strings.HasPrefix(line, " ")) {
			text.WriteString("\n")
		}
		text.WriteString(line)
		previous = line
	}
	return text.String()
}

func (f File) node() *yaml.Node {
	var root yaml.Node
	_ = root.Encode(f) // strings, booleans and their lists and maps always encode
	polish("", &root)
	return &root
}

// polish sets the style of a node that stands under a key.
func polish(key string, n *yaml.Node) {
	switch {
	case n.Kind == yaml.ScalarNode && strings.Contains(n.Value, "\n"), n.Style == yaml.SingleQuotedStyle && !strings.Contains(n.Value, `"`):
		n.Style = yaml.DoubleQuotedStyle
	case n.Kind == yaml.SequenceNode && key == "prometheusAccess" && len(n.Content) == 1:
		*n = *n.Content[0]
	case n.Kind == yaml.MappingNode && key == "bindClusterRoles" && len(n.Content) == 2:
		*n = *n.Content[1]
	case n.Kind == yaml.MappingNode && key == "subjects":
		n.Style = yaml.FlowStyle
	case n.Kind == yaml.MappingNode && slices.Contains(deckhouse.Lineages, deckhouse.Lineage(key)):
		sortLevels(deckhouse.Lineage(key), n)
	}
	width, allScalars := 0, true
	for i, child := range n.Content {
		if n.Kind == yaml.MappingNode {
			key = n.Content[i&^1].Value
		}
		polish(key, child)
		width, allScalars = width+len(child.Value)+len(", "), allScalars && child.Kind == yaml.ScalarNode
	}
	if n.Kind == yaml.SequenceNode {
		if n.Style = 0; allScalars && width <= longestFlowList {
			n.Style = yaml.FlowStyle
		}
	}
	for _, child := range n.Content {
		if n.Style == yaml.FlowStyle && strings.Contains(child.Value, ":") {
			child.Style = yaml.DoubleQuotedStyle // the encoder would pick single quotes
		}
	}
}

// sortLevels puts custom actions, which are in key order, after the levels.
func sortLevels(lineage deckhouse.Lineage, mapping *yaml.Node) {
	rank := func(entry []*yaml.Node) int {
		return slices.Index(append(lineage.Levels(), entry[0].Value), entry[0].Value)
	}
	entries := slices.Collect(slices.Chunk(mapping.Content, 2))
	slices.SortStableFunc(entries, func(a, b []*yaml.Node) int { return rank(a) - rank(b) })
	mapping.Content = slices.Concat(entries...)
}
