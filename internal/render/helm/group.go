package helm

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render/helm/symbolic"
)

// group is the templates that run on one copy of the values: a single one, unless some change what others read.
type group struct {
	templates []*Template // in Helm's order of execution
	reads     [][]string
	switches  [][]string // the values that turn their subcharts on
	lenders   []*scope   // the other charts whose helpers they call

	mutates, capabilities, files bool
	expands, opaque, printsValue bool
}

func (c *Chart) regroup() {
	shared := &group{}
	c.groups, c.readings = nil, map[string]*reading{}
	coupled := map[*Template]bool{}
	for _, writer := range c.Templates {
		for _, reader := range c.Templates {
			if len(writer.Writes) == 0 {
				break
			}
			if reader != writer && writer.affects(reader) {
				coupled[writer], coupled[reader] = true, true
			}
		}
	}
	for _, t := range c.Templates {
		g := shared
		if !coupled[t] {
			g = &group{}
		}
		if len(g.templates) == 0 {
			c.groups = append(c.groups, g)
		}
		g.add(t)
		for _, helper := range t.Helpers {
			if helper == nil {
				continue
			}
			if lender := c.scopeOf[helper.File]; lender != nil && !object.HasPrefix(t.scope.path, lender.path) && !slices.Contains(g.lenders, lender) {
				g.lenders = append(g.lenders, lender)
			}
		}
	}
	slices.SortFunc(shared.templates, func(a, b *Template) int {
		return cmp.Or(cmp.Compare(strings.Count(b.file.Name, "/"), strings.Count(a.file.Name, "/")), cmp.Compare(b.file.Name, a.file.Name))
	})
}

func (g *group) add(t *Template) {
	g.templates = append(g.templates, t)
	for _, read := range t.Reads {
		g.read(read)
		if len(read) > 0 && read[0] == "global" {
			g.read(slices.Concat(t.scope.path, read))
		}
		if len(t.scope.path) > 0 && slices.Equal(read, t.scope.path) {
			g.read([]string{"global"})
		}
	}
	t.scope.enabled.Visit(func(e *symbolic.Expr) bool {
		if e.Op == symbolic.Ref {
			g.switches = append(g.switches, e.Path)
		}
		return true
	})
	g.mutates, g.capabilities, g.files = g.mutates || t.Mutates, g.capabilities || t.Capabilities, g.files || t.Files
	g.expands, g.opaque, g.printsValue = g.expands || t.Expands, g.opaque || t.Opaque, g.printsValue || len(t.Printed) > 0
}

func (g *group) read(path []string) {
	path = symbolic.Concrete(path)
	if !slices.ContainsFunc(g.reads, func(known []string) bool { return object.HasPrefix(path, known) }) {
		g.reads = append(g.reads, path)
	}
}

// private gives a group that changes maps in place its own copy of what it can reach.
func (g *group) private(values map[string]any, opaque bool) map[string]any {
	if !opaque && !g.mutates {
		return values
	}
	var copies []object.Setting
	for _, path := range g.reads {
		if opaque || len(path) == 0 {
			copied, _ := deepCopy(values).(map[string]any)
			return copied
		}
		// Copy the deepest part that exists: `set` may add the rest.
		for ; len(path) > 0; path = path[:len(path)-1] {
			if value, _ := object.Lookup(values, path...); value != nil {
				// The first setting makes the second replace an empty map, where it would merge.
				copies = append(copies, object.Setting{Path: path, Value: false}, object.Setting{Path: path, Value: deepCopy(value)})
				break
			}
		}
	}
	return object.Overlay(values, copies)
}

// Reads reports whether a template that is rendered may depend on the value at a path.
func (c *Chart) Reads(path []string) bool {
	return slices.ContainsFunc(c.groups, func(g *group) bool { return symbolic.Overlaps(g.reads, path) || symbolic.Overlaps(g.switches, path) })
}
