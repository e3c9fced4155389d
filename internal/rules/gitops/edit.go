package gitops

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
	yamledit "github.com/rbacbot/rbacbot/internal/yamlfile/edit"
)

// editDocument returns the candidate that changes the YAML document around a line, or none if that is a template.
// The change gets the path of the mapping that has the key `path` on that line, if there is one.
func editDocument(files *tree.Tree, at object.Origin, title string, change func(e *yamledit.Editor, mapping yamlfile.Path)) []object.Candidate {
	content, _ := files.ReadFile(at.File) // an empty document takes no change
	lines := tree.Lines(content)
	first := min(at.Line-1, len(lines))
	for first > 0 && !strings.HasPrefix(lines[first-1], "---") {
		first--
	}
	e := yamledit.New(strings.Join(lines[first:], "\n") + "\n")
	mapping, _ := mappingAt(e.Node(nil), at.Line-first)
	change(e, mapping)
	edits, err := e.Edits(at.File)
	if err != nil || len(edits) == 0 {
		return nil
	}
	for i := range edits {
		edits[i].Line, edits[i].EndLine = edits[i].Line+first, edits[i].EndLine+first
	}
	return []object.Candidate{{Title: title, Edits: edits}}
}

// mappingAt returns the path of the mapping that has the key `path` on the line.
func mappingAt(n *yaml.Node, line int) (path yamlfile.Path, found bool) {
	if n == nil {
		return nil, false
	}
	for i, child := range n.Content {
		var step any = i
		if n.Kind == yaml.MappingNode {
			step = n.Content[i&^1].Value
			if i%2 == 0 && child.Line == line && child.Value == "path" {
				return nil, true
			}
		}
		if below, found := mappingAt(child, line); found {
			return append(yamlfile.Path{step}, below...), true
		}
	}
	return nil, false
}
