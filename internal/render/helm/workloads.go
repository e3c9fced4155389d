package helm

import (
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render/helm/gotmpl"
	"github.com/rbacbot/rbacbot/internal/render/helm/symbolic"
)

// RendersWorkloads reports whether the templates of pods are among those that are rendered.
func (c *Chart) RendersWorkloads() bool { return c.options.Workloads }

// SharesWorkloads reports whether another version has every helper and every template of a pod as this one does.
func (c *Chart) SharesWorkloads(other *Chart) bool {
	slicer := gotmpl.NewSlicer(c.set, object.IsWorkload)
	for f := range c.scopeOf {
		if other.scopeOf[f] == nil && (f.Parse() != nil || f.Defines() || slicer.Yields(f.Body()) == gotmpl.Surely || !slices.ContainsFunc(c.Templates, func(t *Template) bool { return t.file == f })) {
			return false
		}
	}
	return c.root.chart.Name() == other.root.chart.Name()
}

// WalkWorkloads tells what the templates that can yield a workload print, and renders none.
func (c *Chart) WalkWorkloads() []*symbolic.Analysis {
	wider, slicer := *c, gotmpl.NewSlicer(c.set, object.IsWorkload)
	wider.options.Workloads = true
	var templates []*Template
	for _, t := range slices.Concat(c.Templates, c.dropped) {
		if t.Condition == "" && !t.isNotes() && slicer.Yields(t.file.Body()) != gotmpl.Never {
			templates = append(templates, &Template{Path: t.Path, file: t.file, scope: t.scope})
		}
	}
	wider.analyse(templates)
	var analyses []*symbolic.Analysis
	for _, t := range templates {
		if t.Yields {
			analyses = append(analyses, t.Analysis)
		}
	}
	return analyses
}
