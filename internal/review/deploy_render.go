package review

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rbacbot/rbacbot/internal/gitops"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render"
	"github.com/rbacbot/rbacbot/internal/render/helm"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// The positions of the sides in what comes in twos.
const (
	baseSide = iota
	headSide
)

// deployment is one deployment of a unit, rendered on both sides.
type deployment struct {
	sides   [2]*gitops.Deployment // nil for a side that lacks it
	renders [2]*object.Render     // both empty if it could not be compared
	broken  *object.Render        // head's, if something in it fails
	fails   bool                  // a template does not render on one side, and is left out on both
	skipped bool                  // it could not be compared
	gaps    []object.Gap

	causes map[object.Origin]cause // see valueBehind
}

func (d *deployment) current() *gitops.Deployment { return currentOf(d.sides) }

// isUnseen reports whether nothing of it was compared.
func (d *deployment) isUnseen() bool {
	return d.skipped || (len(d.gaps) > 0 && len(d.renders[baseSide].Objects)+len(d.renders[headSide].Objects) == 0)
}

// concernsAccess reports whether it holds RBAC, or may.
func (d *deployment) concernsAccess() bool {
	return len(rbacObjects(d.renders[:]...)) > 0 || d.skipped || d.fails || len(d.gaps) > 0
}

// renderDeployments renders those of the job.
func (r *unitReview) renderDeployments() {
	for _, keys := range r.pair.Deployments {
		g := r.graphs(r.pair)
		d := &deployment{sides: [2]*gitops.Deployment{g.base.Deployment(keys.Base), g.head.Deployment(keys.Head)}}
		for side, graph := range []*gitops.Graph{g.base, g.head} {
			if d.sides[side] == nil {
				d.renders[side] = &object.Render{Variant: d.current().Render().Variant}
				d.renders[side].Variant.Deployment = counterpart(d.current().Deployment, graph)
			} else {
				r.renderDeployment(d, side)
			}
		}
		if d.skipped {
			d.renders = [2]*object.Render{{Variant: d.renders[baseSide].Variant}, {Variant: d.renders[headSide].Variant}}
		}
		r.deployments = append(r.deployments, d)
	}
	r.addHelm4Readings()
}

// counterpart returns a deployment as a side has it, or else its likeness marked absent.
func counterpart(d *object.Deployment, side *gitops.Graph) *object.Deployment {
	if d == nil {
		return nil
	}
	if own := side.Deployment(d.Key); own != nil {
		return own.Deployment
	}
	absent := *d
	absent.Absent, absent.Parent = true, counterpart(d.Parent, side)
	return &absent
}

func (r *unitReview) renderDeployment(d *deployment, side int) {
	own := d.sides[side]
	result := own.Render()
	d.renders[side] = forRules(result)
	failures := slices.DeleteFunc(slices.Clone(result.Failures), func(f object.Failure) bool { return f.Doubtful && !own.Approximate })
	if result.Unloadable != nil {
		failures = []object.Failure{*result.Unloadable}
	}
	failedBefore := d.fails
	d.fails = d.fails || len(failures) > 0
	d.skipped = d.skipped || result.Unloadable != nil || len(own.Missing) > 0
	if own == d.current() {
		d.gaps = append(d.gaps, r.weighDeployment(d, result.Gaps)...)
	}
	where := map[int]string{baseSide: " in the base"}[side]
	for _, missing := range own.Missing {
		d.gaps = append(d.gaps, object.Gap{Origin: missing.At, Reason: fmt.Sprintf("%s was not compared: %s does not exist%s", own.Describe(), object.Quote(missing.Path), where)})
	}
	switch {
	case len(failures) == 0 || len(own.Missing) > 0:
	case side == headSide && failedBefore && !r.hidesDeployedRBAC(d, failures): // the base's gap says it
	case side == headSide && !own.Approximate && own.Pinned == "":
		d.broken = &object.Render{Variant: d.renders[side].Variant, Failures: failures}
	default:
		d.gaps = append(d.gaps, object.Gap{Origin: failures[0].At, Changed: r.diff != nil, Reason: fmt.Sprintf("this does not render%s %s, so gains and losses there are not listed: %s",
			where, d.renders[side].Variant.Describe(), object.Quote(failures[0].Message))})
	}
}

// forRules returns a deployment's render for the rules. Its failures only keep their templates out of the comparison.
func forRules(result *gitops.Result) *object.Render {
	shown := result.Render
	shown.Failures = slices.Clone(result.Failures)
	for i := range shown.Failures {
		shown.Failures[i].Doubtful = true
	}
	return &shown
}

// deployedRenders returns one side's render of each deployment.
func (r *unitReview) deployedRenders(side int) []*object.Render {
	var renders []*object.Render
	for _, d := range r.deployments {
		renders = append(renders, d.renders[side])
	}
	return renders
}

// redeployed renders head's deployments from an edited tree.
func (r *unitReview) redeployed(files *tree.Tree) ([]*object.Render, error) {
	renders := r.deployedRenders(headSide)
	for i, d := range r.deployments {
		if head := d.sides[headSide]; head != nil && !d.skipped {
			result := head.RenderOn(files)
			if result.Unloadable != nil || len(result.Failures) > len(renders[i].Failures) {
				return nil, fmt.Errorf("it would not render %s", renders[i].Variant.Describe())
			}
			renders[i] = forRules(result)
		}
	}
	return renders, nil
}

// putDeploymentsFirst makes them the leading variants of both sides, so that they are the witnesses of what they show.
func (r *unitReview) putDeploymentsFirst(pass *rules.Pass, head *version) {
	deployed := [2][]*object.Render{r.deployedRenders(baseSide), r.deployedRenders(headSide)}
	if head != nil && head.redeployed != nil {
		deployed[headSide] = head.redeployed
	}
	sides := [2]**rules.Side{&pass.Base, &pass.Head}
	var derived []*object.Render // the variants that follow
	for _, side := range sides {
		if *side != nil && len((*side).Renders) > 0 {
			derived = (*side).Renders
		}
	}
	base, _ := r.layouts()
	for i, side := range sides {
		isDeployed := slices.ContainsFunc(r.deployments, func(d *deployment) bool { return d.sides[i] != nil })
		if *side == nil && (i == headSide || isDeployed) {
			*side = &rules.Side{Outcome: render.Outcome{Files: []*tree.Tree{base.files, r.head}[i], Unit: r.pair.current()}}
			for _, other := range derived {
				(*side).Renders = append((*side).Renders, &object.Render{Variant: other.Variant})
			}
		}
		if *side != nil && (*side).Unloadable == nil {
			(*side).Renders = slices.Concat(deployed[i], (*side).Renders)
		}
	}
	for _, d := range r.deployments {
		known := func(f object.Failure) bool { return f.At == d.broken.Failures[0].At }
		if d.broken != nil && pass.Head.Unloadable == nil && !slices.ContainsFunc(pass.Head.Failures(), known) {
			pass.Head.Broken = append(slices.Clip(pass.Head.Broken), d.broken)
		}
	}
}

// loadDeployedChart loads the chart of a job that has no unit of its own to search: a remote chart whose version changes.
func (r *unitReview) loadDeployedChart() {
	d := r.deployments[0]
	var sources [2]*gitops.Source
	for side, own := range d.sides {
		if own != nil {
			sources[side] = r.mainSource(own)
		}
	}
	base, head := sources[baseSide], sources[headSide]
	if d.skipped || base == nil || head == nil || base.Remote == nil || head.Remote == nil || *base.Remote == *head.Remote {
		return
	}
	var versions [2]*version
	for side, files := range []*tree.Tree{r.base, r.head} {
		options := sources[side].Chart
		options.Workloads, options.Settings = false, r.deployedValues
		chart, err := r.session.Load(files, r.pair.current(), options)
		if err != nil {
			versions[baseSide].close()
			return // the deployment's own render says why
		}
		versions[side] = &version{files: files, unit: r.pair.current(), chart: chart}
	}
	r.before, r.after = versions[baseSide], versions[headSide]
}

// deploysRemoteAt reports whether a line names the version of a deployment's remote chart, and so stands for all of that.
func (r *unitReview) deploysRemoteAt(at object.Origin) bool {
	return len(r.pair.Wanted) > 0 && slices.ContainsFunc(r.deployments, func(d *deployment) bool {
		return slices.ContainsFunc(slices.Concat(sourcesOf(d.sides[baseSide]), sourcesOf(d.sides[headSide])), func(s *gitops.Source) bool {
			return s.Remote != nil && s.VersionAt == at
		})
	})
}

// deployedAs returns how the first deployment installs the unit's chart. Variants that we derive start from there.
func (r *unitReview) deployedAs() (source *gitops.Source) {
	if len(r.deployments) > 0 {
		source = r.mainSource(r.deployments[0].current())
	}
	if source == nil || source.Kind != gitops.Helm || r.pair.current().Kind != unit.Chart {
		return &gitops.Source{}
	}
	return source
}

// startFromDeployment reports whether a chart that its defaults do not render should be searched from a deployment's values.
func (r *unitReview) startFromDeployment() bool {
	source := r.deployedAs()
	if len(source.Variant.Settings) == 0 || r.matrix == nil || r.deployments[0].broken != nil || r.deployments[0].skipped {
		return false
	}
	fails := func(v *version) bool { return v != nil && v.chart != nil && len(v.side(r.matrix).Failures()) > 0 }
	if !fails(r.before) && !fails(r.after) {
		return false
	}
	r.deployedValues = source.Variant.Settings
	return true
}

// chartOptions returns the release, the namespace and the values: those given, or else the first deployment's.
func (r *unitReview) chartOptions(u unit.Unit) helm.Options {
	configured, deployed := r.config.Unit(u.Path), r.deployedAs().Chart
	return helm.Options{
		Release: cmp.Or(configured.Release, deployed.Release), Namespace: cmp.Or(r.namespace, configured.Namespace, deployed.Namespace),
		Settings: object.Variant{Settings: r.deployedValues}.With(r.settings...).Settings,
	}
}

// accountForDeployments adds to the unit's account what its deployments leave unseen.
func (r *unitReview) accountForDeployments(u *report.Unit) {
	if len(r.deployments) > 0 && u.Variants > len(r.deployments) {
		derived := r.chartOptions(r.pair.current())
		u.Release, u.Namespace = derived.Release, derived.Namespace
	}
	for _, d := range r.deployments {
		for _, gap := range d.gaps {
			if !slices.ContainsFunc(u.Gaps, func(known object.Gap) bool { return known.Origin == gap.Origin && known.Reason == gap.Reason }) {
				u.Gaps = append(u.Gaps, gap)
			}
		}
		if d.isUnseen() {
			u.Variants = max(0, u.Variants-1)
		}
		if d.broken != nil && d.skipped {
			u.Status = report.Failed
		}
	}
}
