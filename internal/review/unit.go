package review

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/rbacbot/rbacbot/internal/config"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/render"
	"github.com/rbacbot/rbacbot/internal/render/helm"
	"github.com/rbacbot/rbacbot/internal/render/helm/matrix"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/rules/risk"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// unitResult is one unit's part of the report. It is empty for a folder that turns out to hold no RBAC.
type unitResult struct {
	Part  report.Report
	Trace Trace

	Holdings []report.Holding // in answer to a question
	Plan     *plan            // of a survey
}

// unitReview is the review of one unit.
type unitReview struct {
	*workspace
	config    *config.Config // the workspace's, completed for this unit
	pair      pair
	session   *helm.Session
	cache     *rbac.Cache // made by the first pass
	workloads bool
	selection *helm.Selection  // set to render something other than RBAC
	proposed  []helm.Condition // evaluated in every variant, for a first declaration
	clock     stopwatch

	deployments    []*deployment
	deployedValues []object.Setting // those of the first, if the defaults do not render without them

	before, after *version // nil for a side that lacks the unit
	matrix        *matrix.Matrix
}

func (w *workspace) reviewUnit(p pair) unitResult {
	result := w.runJob(p)
	w.judgeGaps(&result.Part)
	return result
}

func (w *workspace) runJob(p pair) unitResult {
	switch p.Job {
	case policyJob:
		return w.reviewPolicy(p)
	case surveyJob:
		return unitResult{Plan: w.survey(p)}
	case coverageJob:
		return w.reviewCoverage(p)
	case unitJob:
	}
	if w.question != nil {
		return w.ask(p, *w.question)
	}
	r := w.newUnitReview(p)
	defer r.close()
	pass := r.pass(r.matrix, r.after)
	for _, refine := range []func(*rules.Pass) bool{r.cross, r.confirm} {
		if pass.Diff != nil && r.matrix != nil && refine(pass) {
			pass = r.pass(r.matrix, r.after)
		}
	}
	r.clock.lap("compare")
	part := report.Report{Units: []report.Unit{r.account(pass)}, Findings: r.findings(pass)}
	if r.diff == nil && r.accessTable {
		part.Units[0].Resources = resourcesOf(pass.Head)
	}
	if pass.Diff != nil {
		part.Changes = pass.Diff.Changes(p.current().Path)
		risk.Flag(pass, part.Changes)
		r.markFates(pass, part.Changes)
		addPatchGaps(pass, &part.Units[0])
		r.markUndeployed(part.Changes)
		doubtLosses(&part)
	}
	if len(r.deployments) > 0 {
		part = r.finishDeployed(part)
	} else if p.current().IsStatic() {
		part = r.finishStatic(part)
	}
	r.screen(&part, nil)
	r.clock.lap("rules and fixes")
	trace := Trace{Stages: r.clock.stages}
	for _, rendered := range cmp.Or(pass.Head, pass.Base).Renders {
		trace.Variants = append(trace.Variants, report.WitnessOf(rendered.Variant))
	}
	return unitResult{Part: part, Trace: trace}
}

// failedUnit is the result for a unit whose worker was stopped.
func (w *workspace) failedUnit(p pair, failure *object.Failure, inBaseToo bool) unitResult {
	u := p.current()
	r := &unitReview{workspace: w, config: w.configOf(p), pair: p}
	part := report.Report{Units: []report.Unit{{Path: u.Path, Kind: string(u.Kind), Status: report.Failed}}}
	side := &rules.Side{Outcome: render.Outcome{Files: w.head, Unit: u, Unloadable: failure}}
	for _, f := range r.judgeSide(side) {
		shown := r.describe(f, !inBaseToo || r.hidesRBAC(side))
		shown.NoFix = f.NoFix
		part.Findings = append(part.Findings, shown)
	}
	return unitResult{Part: part}
}

// newUnitReview loads both sides and renders them in every variant.
func (w *workspace) newUnitReview(p pair) *unitReview {
	r := &unitReview{workspace: w, config: w.configOf(p), pair: p, session: helm.NewSession(), clock: stopwatch{last: time.Now()}}
	r.session.Step, r.session.Archives, r.session.Changed = w.announce, p.archives(), w.changedLine
	r.session.Apart = w.apart
	r.workloads = p.Base != nil && p.Head != nil && !p.Head.IsStatic() && w.mayMoveWorkload(p.Head.Path)
	if p.Base != nil && p.Head != nil {
		values, _ := w.head.ReadFile(p.Head.File("values.yaml")) // without one there is nothing to gain
		r.session.ExpectValues(values)
	}
	r.renderDeployments()
	r.loadSides()
	r.clock.lap("load")
	if r.matrix = r.search(r.before, r.after); r.startFromDeployment() {
		r.close()
		r.loadSides()
		r.matrix = r.search(r.before, r.after)
	}
	r.clock.lap("search and render")
	return r
}

func (r *unitReview) loadSides() {
	if r.pair.OnlyDeployed {
		r.loadDeployedChart()
		return
	}
	if r.pair.Base != nil {
		r.before = r.load(r.base, *r.pair.Base, false)
	}
	if r.pair.Head != nil {
		r.after = r.load(r.head, *r.pair.Head, false)
	}
}

func (r *unitReview) close() {
	r.before.close()
	r.after.close()
}

// search returns the matrix of those versions that loaded, or nil.
func (r *unitReview) search(before, after *version) *matrix.Matrix {
	var sides []matrix.Side
	for _, v := range []*version{before, after} {
		if v == nil || v.chart == nil {
			continue
		}
		var changed func(object.Origin) bool
		if before != nil && after != nil {
			changed = func(at object.Origin) bool { return r.diff.Changed(at, v == before) }
		}
		v.index = len(sides)
		sides = append(sides, v.matrixSide(changed))
		sides[v.index].Added = r.diff != nil && before == nil
	}
	if len(sides) == 0 {
		return nil
	}
	return matrix.Search(sides...)
}

// pass puts the base beside a version of head.
func (r *unitReview) pass(m *matrix.Matrix, head *version) *rules.Pass {
	if r.cache == nil {
		r.cache = rbac.NewCache()
	}
	pass := &rules.Pass{Base: r.withParameters(r.before.side(m)), Head: r.withParameters(head.side(m)), Config: r.config}
	if len(r.deployments) > 0 {
		r.putDeploymentsFirst(pass, head)
	}
	for i, side := range []*rules.Side{pass.Base, pass.Head} {
		if side != nil {
			side.Cache = r.cache
			side.Undeployed = side.Unit.Kind == unit.Chart && len(r.pair.Undeployed[i]) > 0
		}
	}
	if r.diff == nil {
		return pass
	}
	pass.Touches = r.diff.Touches
	if pass.Base != nil {
		pass.Base.IsBase = true
	}
	// A side that did not load says nothing: the other's permissions are neither gained nor lost.
	var renders [2][]*object.Render
	for i, side := range []*rules.Side{pass.Base, pass.Head} {
		if side != nil && side.Unloadable != nil {
			return pass
		}
		if side != nil {
			renders[i] = side.Renders
		}
	}
	pass.Diff = r.cache.Compare(renders[0], renders[1], r.outsideOf(r.pair, renders))
	pass.Diff.Changed, pass.Diff.ChangedGate = r.diff.Changed, r.changedGate
	pass.Removals = r.removals(pass)
	return pass
}

// cross tries each change with the conditions of the templates that define and bind its role.
func (r *unitReview) cross(pass *rules.Pass) (changed bool) {
	for _, witness := range pass.Diff.Witnesses() {
		if witness.Variant >= len(r.deployments) {
			changed = r.matrix.Cross(r.searched(pass).Renders[witness.Variant], witness.Templates) || changed
		}
	}
	return changed
}

// confirm looks for witnesses that the whole chart accepts.
func (r *unitReview) confirm(pass *rules.Pass) (changed bool) {
	var witnesses []*object.Render
	for _, witness := range pass.Diff.Witnesses() {
		if witness.Variant >= len(r.deployments) {
			witnesses = append(witnesses, r.searched(pass).Renders[witness.Variant])
		}
	}
	return len(witnesses) > 0 && r.matrix.Confirm(witnesses)
}

// searched returns the side whose variants the matrix knows: head, if it has the unit.
func (r *unitReview) searched(pass *rules.Pass) *rules.Side {
	if r.after == nil && r.before != nil {
		return pass.Base
	}
	return pass.Head
}

// account says what was rendered of the unit, and what was not.
func (r *unitReview) account(pass *rules.Pass) report.Unit {
	v, side := cmp.Or(r.after, r.before, &version{unit: r.pair.current()}), r.searched(pass)
	u := report.Unit{Path: v.unit.Path, Kind: string(v.unit.Kind), Status: report.Reviewed, Variants: len(side.Renders)}
	if r.pair.OnlyDeployed && v.chart == nil {
		u.Gaps = doubts(side, nil)
	}
	if v.chart != nil {
		coverage := r.matrix.Coverage(v.index)
		u.Branches = report.Branches{Total: coverage.Total, Reached: coverage.Reached}
		u.BaseValues, u.MissingDependencies = v.chart.MadeUp, v.chart.MissingDependencies
		u.Gaps = slices.Concat(v.chart.Gaps, doubts(side, coverage.Gaps), coverage.Gaps)
		if r.matrix.Exhausted() {
			u.Gaps = append(u.Gaps, object.Gap{Origin: object.Origin{File: v.unit.File("Chart.yaml"), Line: 1},
				Reason: "the search for variants stopped at its budget, so a change that needs several conditions at once may be missed"})
		}
	}
	if v.static != nil && v.unloadable == nil {
		u.Gaps = slices.Concat(r.staticGaps(), doubts(side, nil))
	}
	if pass.Base != nil {
		u.Gaps = append(u.Gaps, r.baseGaps(pass)...)
	}
	u.Gaps = r.withGuesses(u.Gaps)
	r.accountForDeployments(&u)
	u.Gaps = r.pair.withFetchGaps(u.Gaps)
	r.weighDependencies(pass, u.Gaps)
	if u.Status == report.Failed || (pass.Head != nil && len(pass.Head.Failures()) > 0) {
		u.Status = report.Failed
	} else if len(u.Gaps) > 0 {
		u.Status = report.Partial
	}
	return u
}

// doubts lists the templates that may hold RBAC and failed, and the variants that did where no unseen branch says so.
func doubts(side *rules.Side, unseen []object.Gap) []object.Gap {
	var gaps []object.Gap
	for _, f := range side.Defaults().Failures {
		if f.Doubtful {
			reason := fmt.Sprintf("%s may hold RBAC, and does not render: %s", object.Quote(f.Template), object.Quote(f.Message))
			gaps = append(gaps, object.Gap{Origin: f.At, Reason: reason})
		}
	}
	for _, broken := range side.Broken {
		if f := broken.Failures[0]; !f.Refused || broken.Variant.Name != "" {
			gap := object.Gap{Origin: f.At, Kind: object.BrokenValues, Reason: "nothing was compared " + broken.Variant.Describe() + ", where this line fails"}
			if !slices.ContainsFunc(slices.Concat(gaps, unseen), func(known object.Gap) bool { return known.File == f.At.File }) {
				gaps = append(gaps, gap)
			}
		}
	}
	return gaps
}
