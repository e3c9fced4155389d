package helm

import (
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render/helm/gotmpl"
	"github.com/rbacbot/rbacbot/internal/render/helm/symbolic"
)

// RendersWorkloads reports whether the templates of pods are among those that are rendered.
func (c *Chart) RendersWorkloads() bool { return c.options.Workloads }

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
