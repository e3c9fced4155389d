package review

import (
	"slices"
	"sync"

	"github.com/rbacbot/rbacbot/internal/gitops"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render/helm"
	"github.com/rbacbot/rbacbot/internal/render/helm/symbolic"
	"github.com/rbacbot/rbacbot/internal/render/helm/witness"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/tree"
)

// screen leaves in the unit's part of the report only the values that decide access.
func (r *unitReview) screen(part *report.Report, holdings []report.Holding) {
	own := sync.OnceValue(r.newScreen)
	// Workloads take most of a render's time, and matter only where one of them changes its account.
	workloads := slices.ContainsFunc(part.Changes, func(c report.Change) bool { return c.Cause == report.ByAccount })
	variants := witness.Show(part, holdings, func(v object.Variant) []object.Setting {
		if v.Deployment != nil {
			return r.deployedSettings(v, workloads)
		}
		return own().Settings(v)
	})
	for i, u := range part.Units {
		if len(u.BaseValues) > 0 {
			part.Units[i].BaseValues = own().Base(u.BaseValues, variants)
		}
	}
}

func (r *unitReview) newScreen() *witness.Screen {
	var charts []*helm.Chart
	for _, v := range []*version{r.before, r.after} {
		if v != nil && v.chart != nil {
			charts = append(charts, v.chart)
		}
	}
	return witness.NewScreen(charts...)
}

// deployedSettings returns the values of a deployment's first chart that decide access, but none from a Secret.
func (r *unitReview) deployedSettings(v object.Variant, workloads bool) []object.Setting {
	d := r.deploymentOf(v.Deployment.Key)
	if d == nil {
		return nil
	}
	var charts []*helm.Chart
	var secret [][]string
	for side, own := range []*version{r.before, r.after} {
		sources := sourcesOf(d.sides[side])
		i := slices.IndexFunc(sources, func(s *gitops.Source) bool { return s.Kind == gitops.Helm })
		if i < 0 {
			continue
		}
		source := sources[i]
		secret = append(secret, source.Secret...)
		// The unit's own chart serves a whole fleet with one walk of its templates.
		if own != nil && own.chart != nil && source.Path == own.unit.Path && source.Chart.Values == nil && len(r.deployedValues) == 0 && !workloads {
			charts = append(charts, own.chart)
			continue
		}
		options := source.Chart
		options.Workloads = workloads
		if chart, err := r.session.Load([]*tree.Tree{r.base, r.head}[side], r.chartAt(source), options); err == nil { // else its own render says why
			defer chart.Close()
			charts = append(charts, chart)
		}
	}
	return slices.DeleteFunc(witness.NewScreen(charts...).Settings(v), func(s object.Setting) bool { return symbolic.Overlaps(secret, s.Path) })
}

// screen is that of a unit for Argo CD's policy, whose named values are given by their files alone.
func (r *policyReview) screen(part *report.Report) {
	witness.Show(part, nil, func(v object.Variant) []object.Setting {
		shown := v.Settings
		for _, s := range r.sources {
			if s.chart != nil && s.chart.matrix != nil && v.Name == "" {
				v.Settings = shown
				shown = s.chart.newScreen().Settings(v)
			}
		}
		if v.Name != "" {
			return nil
		}
		return shown
	})
}
