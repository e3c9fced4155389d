package remote

import (
	"context"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render"
	"github.com/rbacbot/rbacbot/internal/render/helm"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// SupplyLibraries fetches the dependencies whose helpers turned out to decide RBAC in the jobs' parts, and
// returns the positions of the jobs to do again. Only a render tells which these are, and a helper that prints labels is not worth the network.
func (c *Charts) SupplyLibraries(ctx context.Context, jobs []render.Job, partOf func(job int) *report.Report) (again []int) {
	needs := make([][]object.RemoteChart, len(jobs))
	var wanted []object.RemoteChart
	for i, job := range jobs {
		needs[i] = c.librariesFor(job, partOf(i))
		wanted = append(wanted, slices.DeleteFunc(slices.Clone(needs[i]), func(chart object.RemoteChart) bool { return slices.Contains(wanted, chart) })...)
	}
	archives := c.fetchAll(ctx, wanted)
	for i, charts := range needs {
		if j := slices.IndexFunc(charts, func(chart object.RemoteChart) bool { return archives[chart].Problem != "" }); j >= 0 {
			c.explainGuesses(partOf(i), notAnalysed(charts[j], archives[charts[j]].Problem))
		} else if len(charts) > 0 {
			jobs[i].Archives, again = append(slices.Clip(jobs[i].Archives), settle([]upgrade{{charts: charts}}, archives)...), append(again, i)
		}
	}
	return again
}

// librariesFor returns the dependencies that may define the helpers which a job missed: those that a helper is named after, or else all.
func (c *Charts) librariesFor(p render.Job, part *report.Report) (charts []object.RemoteChart) {
	var helpers []string
	for _, u := range part.Units {
		for _, gap := range u.Gaps {
			if gap.Helper != "" {
				helpers = append(helpers, gap.Helper)
			}
		}
	}
	if c.Diff == nil || len(helpers) == 0 {
		return nil
	}
	if p.IsOnlyDeployed() {
		p.Base, p.Head = unit.Find(c.Base, p.Current().Path), unit.Find(c.Head, p.Current().Path)
	}
	asked := p.ArchivesByChart()
	missing := slices.Concat(
		slices.DeleteFunc(helm.DependenciesOf(c.Base, p.Base), func(d helm.Dependency) bool { return d.Vendored(c.Base) }),
		slices.DeleteFunc(helm.DependenciesOf(c.Head, p.Head), func(d helm.Dependency) bool { return d.Vendored(c.Head) }))
	for _, d := range missing {
		mayDefine := func(helper string) bool {
			return strings.Contains(helper, d.Chart.Name) ||
				!slices.ContainsFunc(missing, func(other helm.Dependency) bool { return strings.Contains(helper, other.Chart.Name) })
		}
		if _, tried := asked[d.Chart]; !tried && slices.ContainsFunc(helpers, mayDefine) && !slices.Contains(charts, d.Chart) {
			charts = append(charts, d.Chart)
		}
	}
	return charts
}

// explainGuesses says why the helpers stayed missing, wherever that keeps a change from review.
func (c *Charts) explainGuesses(part *report.Report, cause string) {
	for _, u := range part.Units {
		for i, gap := range u.Gaps {
			if gap.Helper != "" && c.Unseen().Reaches(gap) {
				u.Gaps[i].Reason += "; " + cause
			}
		}
	}
}
