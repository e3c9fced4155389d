package markdown

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/view"
)

// maxEdges is the size past which a graph says less than the table.
const maxEdges = 12

// edge is a binding that comes or goes.
type edge struct {
	subject   report.Subject
	role      object.ID
	direction report.Direction
}

func (r View) edges() []edge {
	var edges []edge
	for _, c := range view.EffectiveChanges(r.Report) {
		if len(c.Bindings) == 0 || c.Cause == report.ByAccount {
			continue
		}
		for _, s := range c.Subjects {
			if e := (edge{s, c.Role, c.Direction}); !s.Collects() && !slices.Contains(edges, e) {
				edges = append(edges, e)
			}
			if len(edges) > maxEdges {
				return nil
			}
		}
	}
	return edges
}

// graph draws in Mermaid the subjects and roles whose bindings change. It is empty for none, and for many.
func (r View) graph() string {
	edges := r.edges()
	if len(edges) == 0 {
		return ""
	}
	var nodes []object.ID
	node := func(id object.ID) string {
		if i := slices.Index(nodes, id); i >= 0 {
			return fmt.Sprintf("n%d", i)
		}
		nodes = append(nodes, id)
		return fmt.Sprintf(`n%d["%s"]`, len(nodes)-1, mermaidText(view.Describe(id)))
	}
	lines := []string{"flowchart LR"}
	for _, e := range edges {
		arrow := "-->"
		if e.direction == report.Lost {
			arrow = "-.->"
		}
		label := view.Verb(e.direction) + ", " + view.Where(e.subject.Scope)
		lines = append(lines, fmt.Sprintf(`  %s %s|"%s"| %s`, node(e.subject.ID), arrow, mermaidText(label), node(e.role)))
	}
	return fenced("mermaid", strings.Join(lines, "\n"))
}

// mermaidText writes a message as a label. Labels take Markdown, HTML, icons and
// formulas, so all but letters, digits and a few marks become character codes.
func mermaidText(message string) string {
	var out strings.Builder
	for _, r := range strings.ReplaceAll(message, "`", "") {
		switch {
		case 'a' <= r && r <= 'z', 'A' <= r && r <= 'Z', '0' <= r && r <= '9', strings.ContainsRune(" ,/-", r):
			out.WriteRune(r)
		default:
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	return out.String()
}
