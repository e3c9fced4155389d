package review

import (
	"context"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render/helm"
	"github.com/rbacbot/rbacbot/internal/report"
)

// withGuesses adds the gaps for the placeholders that decided RBAC, on either side.
func (r *unitReview) withGuesses(gaps []object.Gap) []object.Gap {
	var own [2][]object.Gap
	for side, v := range []*version{r.before, r.after} {
		if v != nil && v.chart != nil {
			own[side] = v.chart.WithGuesses(nil, v.chart.Defaults)
			gaps = v.chart.WithoutGuessed(gaps)
		}
	}
	for _, gap := range own[headSide] {
		if r.diff != nil && gap.Input != "" && !gap.HidesRBAC {
			gap = r.change().Compare(own[baseSide], []object.Gap{gap})[0]
			gap.Weighed = false // any edit of its template is made beside what is unknown
		}
		gaps = append(gaps, gap)
	}
	for _, gap := range own[baseSide] {
		if gap.HidesRBAC && !slices.ContainsFunc(gaps, func(known object.Gap) bool { return known.HidesRBAC && known.File == gap.File }) {
			gap.Reason = "in the base, " + gap.Reason
			gaps = append(gaps, gap)
		}
	}
	return gaps
}

// reviewWithLibraries fetches the dependencies whose helpers turned out to decide RBAC, and does their jobs again.
// Only a render tells which these are, and a helper that prints labels is not worth the network.
func (w *workspace) reviewWithLibraries(ctx context.Context, workers *pool, options Options, jobs []pair, results []unitResult, named []object.RemoteChart) error {
	needs := make([][]object.RemoteChart, len(jobs))
	var wanted []object.RemoteChart
	for i, p := range jobs {
		needs[i] = w.librariesFor(p, results[i].Part)
		for _, chart := range needs[i] {
			if !slices.Contains(wanted, chart) {
				wanted = append(wanted, chart)
			}
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	archives := w.fetchAll(ctx, options, wanted, named)
	var again []pair
	var positions []int
	for i, p := range jobs {
		if j := slices.IndexFunc(needs[i], func(chart object.RemoteChart) bool { return archives[chart].Problem != "" }); j >= 0 {
			explainGuesses(&results[i].Part, notAnalysed(needs[i][j], archives[needs[i][j]].Problem))
		} else if len(needs[i]) > 0 {
			p.Archives = append(slices.Clip(p.Archives), settle([]upgrade{{charts: needs[i]}}, archives)...)
			again, positions = append(again, p), append(positions, i)
		}
	}
	redone, err := workers.reviewAll(ctx, w, options, again)
	for j, result := range redone {
		results[positions[j]] = result
	}
	return err
}

// librariesFor returns the dependencies that may define the helpers which a job missed: those that a helper is named after, or else all.
func (w *workspace) librariesFor(p pair, part report.Report) (charts []object.RemoteChart) {
	var helpers []string
	for _, u := range part.Units {
		for _, gap := range u.Gaps {
			if helper, _, decides := strings.Cut(gap.Reason, helm.DecidesRBAC); decides {
				helpers = append(helpers, helper[strings.IndexByte(helper, '`')+1:])
			}
		}
	}
	if w.diff == nil || len(helpers) == 0 {
		return nil
	}
	if p.OnlyDeployed {
		p.Base, p.Head = unitAt(w.base, p.current().Path), unitAt(w.head, p.current().Path)
	}
	asked := p.archives()
	missing := slices.Concat(
		slices.DeleteFunc(dependenciesOf(w.base, p.Base), func(d helm.Dependency) bool { return d.Vendored(w.base) }),
		slices.DeleteFunc(dependenciesOf(w.head, p.Head), func(d helm.Dependency) bool { return d.Vendored(w.head) }))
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
func explainGuesses(part *report.Report, cause string) {
	for _, u := range part.Units {
		for i, gap := range u.Gaps {
			if gap.Changed && strings.Contains(gap.Reason, helm.DecidesRBAC) {
				u.Gaps[i].Reason += "; " + cause
			}
		}
	}
	for i, f := range part.Findings {
		if strings.Contains(f.Message, helm.DecidesRBAC) {
			part.Findings[i].Message += "; " + cause
		}
	}
}
