package helm

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render/helm/gotmpl"
	"github.com/rbacbot/rbacbot/internal/render/helm/symbolic"
	"github.com/rbacbot/rbacbot/internal/yamlnode"
)

// traceToValues points the lines that an action printed from a value at the values file that holds it.
func (c *Chart) traceToValues(lines []object.Line, printed gotmpl.Print, path, variantFiles []string) {
	lead := printed.Lead
	if strings.HasPrefix(printed.Text, "\n") {
		lead = ""
	}
	var fragment yaml.Node
	padded := strings.Repeat(" ", len(lead)) + printed.Text
	if strings.Trim(lead, ` -"'`) != "" || yaml.Unmarshal([]byte(padded), &fragment) != nil || len(fragment.Content) == 0 {
		return // the template's own text starts the line
	}
	for _, source := range c.valuesSources(path, variantFiles) {
		for _, candidate := range nodesAt(c.session.position(source.data), source.path) {
			found := map[int]int{}
			if !pair(fragment.Content[0], candidate, found) {
				continue
			}
			for line, sourceLine := range found {
				if i := printed.Line + line - 1; i < len(lines) {
					lines[i].Origin = object.Origin{File: source.file, Line: sourceLine}
				}
			}
			return
		}
	}
}

type valuesSource struct {
	file string
	data []byte
	path []string // of the value within it
}

// valuesSources lists the files that may give the value at a path, the strongest first.
func (c *Chart) valuesSources(path, variantFiles []string) []valuesSource {
	var sources []valuesSource
	for _, file := range slices.Backward(variantFiles) {
		if data, err := c.files.ReadFile(file); err == nil {
			sources = append(sources, valuesSource{file, data, path})
		}
	}
	for _, s := range c.scopes {
		for _, entry := range s.chart.Raw {
			if origin := c.origins[entry]; !origin.packed && object.HasPrefix(path, s.path) {
				sources = append(sources, valuesSource{origin.path, entry.Data, path[len(s.path):]})
			}
		}
	}
	return sources
}

// position returns a values file with its line numbers, or nil.
func (s *Session) position(data []byte) *yaml.Node {
	root, _ := s.positions.get(string(data), func() (*yaml.Node, error) { return yamlnode.Parse(data), nil })
	return root
}

func nodesAt(node *yaml.Node, path []string) []*yaml.Node {
	if node = yamlnode.Resolve(node); node == nil {
		return nil
	}
	if len(path) == 0 {
		return []*yaml.Node{node}
	}
	var found []*yaml.Node
	for i, child := range node.Content {
		isValue := node.Kind == yaml.MappingNode && i%2 == 1
		if (path[0] == symbolic.Element && (isValue || node.Kind == yaml.SequenceNode)) || (isValue && node.Content[i-1].Value == path[0]) {
			found = append(found, nodesAt(child, path[1:])...)
		}
	}
	return found
}

// pair reports whether two nodes hold the same data, and notes for each printed line the source line of its first word.
func pair(printed, source *yaml.Node, lines map[int]int) bool {
	if source = yamlnode.Resolve(source); printed.Kind != source.Kind || len(printed.Content) != len(source.Content) {
		return false
	}
	switch printed.Kind {
	case yaml.ScalarNode:
		if _, noted := lines[printed.Line]; !noted {
			lines[printed.Line] = source.Line
		}
		return printed.Value == source.Value || strings.Contains(source.Value, "{{") // `tpl` has expanded it
	case yaml.MappingNode:
		for i := 0; i < len(printed.Content); i += 2 {
			j := 0
			for j < len(source.Content) && source.Content[j].Value != printed.Content[i].Value {
				j += 2
			}
			if j == len(source.Content) || !pair(printed.Content[i], source.Content[j], lines) || !pair(printed.Content[i+1], source.Content[j+1], lines) {
				return false
			}
		}
		return true
	}
	return slices.EqualFunc(printed.Content, source.Content, func(a, b *yaml.Node) bool { return pair(a, b, lines) })
}
