package merge

import (
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/report"
)

// dropInSubcharts leaves to a chart what it shows of a subchart, which is reviewed by itself only to be held to its declaration.
func dropInSubcharts(r *report.Report) {
	isParent := func(parent, sub string) bool {
		return strings.HasPrefix(sub, strings.TrimPrefix(parent+"/charts/", "./"))
	}
	if !slices.ContainsFunc(r.Units, func(sub report.Unit) bool {
		return slices.ContainsFunc(r.Units, func(parent report.Unit) bool { return isParent(parent.Path, sub.Path) })
	}) {
		return
	}
	findings, changes := slices.Clone(r.Findings), slices.Clone(r.Changes)
	r.Findings = slices.DeleteFunc(r.Findings, func(f report.Finding) bool {
		return !strings.HasPrefix(f.Rule, "sync/") && slices.ContainsFunc(findings, func(other report.Finding) bool {
			return isParent(other.Unit, f.Unit) && other.Rule == f.Rule && other.Span == f.Span && other.New == f.New
		})
	})
	r.Changes = slices.DeleteFunc(r.Changes, func(c report.Change) bool {
		return slices.ContainsFunc(changes, func(other report.Change) bool {
			return isParent(other.Unit, c.Unit) && other.Origin == c.Origin && other.Direction == c.Direction && other.Permission == c.Permission
		})
	})
}
