package render

import (
	"slices"

	"github.com/rbacbot/rbacbot/internal/gotmpl"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/symbolic"
)

// Gates returns the lines that decide whether a template's line renders: the
// conditions around it, the innermost first, and the defaults that those read.
func (c *Chart) Gates(at object.Origin) (conditions, defaults []object.Origin) {
	for _, t := range c.Templates {
		var formulas []*symbolic.Expr
		for _, b := range slices.Backward(t.Branches) {
			if b.File.Path != at.File || b.File.Packed || slices.Contains(conditions, b.At) {
				continue
			}
			last := max(b.File.Span(gotmpl.Arm{Branch: b.Node}).EndLine, b.File.Span(gotmpl.Arm{Branch: b.Node, Else: true}).EndLine)
			if b.At.Line <= at.Line && at.Line <= last {
				conditions, formulas = append(conditions, b.At), append(formulas, b.Condition, b.Outer)
			}
		}
		if t.Path == at.File {
			formulas = append(formulas, t.Enabled())
		}
		for _, formula := range formulas {
			formula.Visit(func(e *symbolic.Expr) bool {
				if e.Op == symbolic.Ref {
					defaults = append(defaults, c.defaultLines(symbolic.Concrete(e.Path))...)
				}
				return true
			})
		}
	}
	return conditions, defaults
}

// defaultLines returns the lines of a default and, for a list, of its items.
func (c *Chart) defaultLines(path []string) []object.Origin {
	var lines []object.Origin
	for _, source := range c.valuesSources(path, nil) {
		for _, node := range nodesAt(c.session.position(source.data), source.path) {
			lines = append(lines, object.Origin{File: source.file, Line: node.Line})
			for _, item := range node.Content {
				lines = append(lines, object.Origin{File: source.file, Line: item.Line})
			}
		}
	}
	return lines
}
