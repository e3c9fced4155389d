package review

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/rbacbot/rbacbot/internal/gitops"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render/static"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// plan is the work of a run.
type plan struct {
	Jobs  []pair
	Named []object.RemoteChart // the remote charts of the base's deployments

	Applications []string // the names of head's
	HasRoot      bool

	Deployed map[string]static.Use // what deployments do with the changed files

	failed *unitResult // of a survey that was stopped
}

// deployedPair names a deployment in base and in head by its keys. Either may be empty.
type deployedPair struct{ Base, Head string }

// plan lists the jobs of a run. Where the repository has GitOps, a worker does, since finding roots takes rendering.
func (w *workspace) plan(ctx context.Context, workers *pool, options Options) (*plan, error) {
	if !w.mayRedeploy() || !w.hasRoots() {
		return &plan{Jobs: w.jobs()}, nil
	}
	options.Progress = nil
	job := pair{Job: surveyJob, Head: &unit.Unit{Path: ".", Kind: unit.Manifests}, Origin: origin{options.URL, options.Branch, options.Base}}
	results, err := workers.reviewAll(ctx, w, options, []pair{job})
	if err != nil {
		return nil, err
	}
	if results[0].Plan == nil {
		return &plan{Jobs: w.jobs(), failed: &results[0]}, nil
	}
	return results[0].Plan, nil
}

// planAlone is plan for a caller that has no workers at hand.
func (w *workspace) planAlone(ctx context.Context, options Options) (*plan, error) {
	return w.plan(ctx, &pool{isolated: ctx.Value(workerKey{}) != nil}, options)
}

// repositoryRoots returns the names of head's Applications, and whether it has any root.
func (w *workspace) repositoryRoots(ctx context.Context, options Options) (names []string, hasRoot bool, err error) {
	p, err := w.planAlone(ctx, options)
	if err != nil {
		return nil, false, err
	}
	return p.Applications, p.HasRoot, nil
}

// survey puts the deployments that the change reaches to the units that they deploy.
func (w *workspace) survey(own pair) *plan {
	g := w.graphs(own)
	s := &surveyor{workspace: w, graphs: g, jobs: w.jobs(), byUnit: map[string]int{}}
	for i, job := range s.jobs {
		if job.Job == unitJob && !job.current().IsStatic() {
			s.byUnit[job.current().Path] = i
		}
	}
	reached := w.reachedDeployments(g)
	limit := min(len(reached), w.config.GitOps.VariantLimit())
	for _, both := range reached[:limit] {
		s.place(both)
	}
	s.jobs = slices.DeleteFunc(s.yieldToDeployments(), func(p pair) bool { return p.Base == nil && p.Head == nil })
	if w.checksCoverage(g) {
		for i := range s.jobs {
			s.jobs[i].Undeployed = s.undeployed(s.jobs[i])
		}
	}
	slices.SortStableFunc(s.jobs, func(a, b pair) int {
		return cmp.Or(cmp.Compare(a.Job, b.Job), cmp.Compare(a.current().Path, b.current().Path))
	})
	coverage := pair{Job: coverageJob, Head: &unit.Unit{Path: ".", Kind: unit.Manifests}}
	if left := reached[limit:]; len(left) > 0 && limit > 0 {
		coverage.Gaps = append(coverage.Gaps, object.Gap{Origin: currentOf(left[0]).Root.Root().Origin(), Reason: fmt.Sprintf(
			"%s is not rendered, nor %s: the limit is %d; raise `gitops.maxVariants`",
			currentOf(left[0]).Describe(), object.Count(len(left)-1, "other deployment"), limit)})
	}
	found := &plan{Jobs: append(s.jobs, coverage), Applications: g.head.ApplicationNames(), HasRoot: len(g.head.Deployments) > 0}
	found.Deployed = w.deployedUses(reached)
	for i := range found.Jobs {
		found.Jobs[i].Origin = own.Origin
	}
	for _, d := range g.base.Deployments {
		found.Named = append(found.Named, remoteCharts(d)...)
	}
	return found
}

func currentOf(both [2]*gitops.Deployment) *gitops.Deployment { return cmp.Or(both[1], both[0]) }

// isRedefined reports whether a deployment comes, goes, or gets other sources, versions or values.
func isRedefined(both [2]*gitops.Deployment) bool {
	return both[baseSide] == nil || both[headSide] == nil || both[baseSide].Signature() != both[headSide].Signature()
}

// reachedDeployments pairs the deployments that the change can affect: first those whose own root changed. In a lint, all.
func (w *workspace) reachedDeployments(g *graphs) [][2]*gitops.Deployment {
	var edited, others [][2]*gitops.Deployment
	for _, both := range g.pairs() {
		switch base, head := both[baseSide], both[headSide]; {
		case !w.selectsDeployment(currentOf(both)):
		case isRedefined(both) || base.Key != head.Key:
			edited = append(edited, both)
		case slices.ContainsFunc(w.diff.Files, func(name string) bool { return base.Reads(name) || head.Reads(name) }):
			others = append(others, both)
		}
	}
	return append(edited, others...)
}

// selectsDeployment reports whether its root or one of its sources lies within the paths of the run, and none is excluded.
func (w *workspace) selectsDeployment(d *gitops.Deployment) bool {
	places := []string{d.Root.Root().Origin().File}
	for _, source := range d.Sources {
		if source.Path != "" {
			places = append(places, source.Path)
		}
	}
	return !slices.ContainsFunc(places, w.config.Excludes) && slices.ContainsFunc(places, func(place string) bool {
		return slices.ContainsFunc(w.paths, func(root string) bool { return unit.Within(place, root) || unit.Within(root, place) })
	})
}

func remoteCharts(d *gitops.Deployment) []object.RemoteChart {
	var charts []object.RemoteChart
	for _, source := range sourcesOf(d) {
		if source.Remote != nil {
			charts = append(charts, *source.Remote)
		}
	}
	return charts
}

func sourcesOf(d *gitops.Deployment) []*gitops.Source {
	if d == nil {
		return nil
	}
	return d.Sources
}

type surveyor struct {
	*workspace
	graphs *graphs
	jobs   []pair
	byUnit map[string]int // the jobs that take deployments
	placed []*gitops.Deployment
}

// place makes a deployment a variant of the unit that it deploys.
func (s *surveyor) place(both [2]*gitops.Deployment) {
	u, key := s.unitOfDeployment(both)
	if u.Kind == unit.Module {
		return // Deckhouse decides a module's release, namespace and values
	}
	i, known := s.byUnit[key]
	if !known {
		i, s.byUnit[key] = len(s.jobs), len(s.jobs)
		s.jobs = append(s.jobs, pair{Head: &u, OnlyDeployed: true})
	}
	job, keys := &s.jobs[i], [2]string{}
	for side, d := range both {
		if d != nil {
			keys[side], s.placed = d.Key, append(s.placed, d)
		}
		for _, chart := range remoteCharts(d) {
			if isRedefined(both) && !slices.Contains(job.Wanted, chart) {
				job.Wanted = append(job.Wanted, chart)
			}
		}
	}
	job.Revalued = append(job.Revalued, s.revaluedIn(both)...)
	job.Deployments = append(job.Deployments, deployedPair{keys[0], keys[1]})
}

// unitOfDeployment returns the unit under which a deployment is reported, and a key that is equal for those that share a job.
func (w *workspace) unitOfDeployment(both [2]*gitops.Deployment) (u unit.Unit, key string) {
	d := currentOf(both)
	source := w.mainSource(d)
	if source == nil || source.Path == "" {
		u = unit.Unit{Path: d.Root.Root().Origin().File, Kind: unit.Manifests}
		if source != nil && source.Remote != nil {
			u.Kind, u.Name = unit.Chart, source.Remote.Name
			return u, fmt.Sprint(source.VersionAt, remoteCharts(both[0]), remoteCharts(both[1]))
		}
		return u, u.Path
	}
	u = unit.Unit{Path: source.Path, Kind: unit.Manifests}
	switch source.Kind {
	case gitops.Helm:
		u = *cmp.Or(unitAt(w.head, source.Path), unitAt(w.base, source.Path), &unit.Unit{Path: source.Path, Kind: unit.Chart})
	case gitops.Kustomize:
		u.Kind = unit.Kustomization
	case gitops.Directory, gitops.Opaque:
	}
	return u, u.Path
}

// mainSource returns the source that the change touches, or else the first that is rendered.
func (w *workspace) mainSource(d *gitops.Deployment) *gitops.Source {
	weight := func(s *gitops.Source) int {
		switch {
		case s.Kind == gitops.Opaque:
			return 0
		case w.diff != nil && s.Path != "" && slices.ContainsFunc(w.diff.Files, func(name string) bool { return unit.Within(name, s.Path) }):
			return 3
		case s.Kind == gitops.Helm:
			return 2
		}
		return 1
	}
	if len(d.Sources) == 0 {
		return nil
	}
	return slices.MaxFunc(d.Sources, func(a, b *gitops.Source) int { return cmp.Compare(weight(a), weight(b)) })
}

// yieldToDeployments takes from kustomizations and folders of manifests what a deployment renders in their place.
func (s *surveyor) yieldToDeployments() []pair {
	readers := map[string][]*gitops.Deployment{} // by input
	for _, d := range s.placed {
		for _, input := range d.Inputs {
			readers[input] = append(readers[input], d)
		}
	}
	rendered := func(name string) bool {
		for input := name; ; input = path.Dir(input) {
			if slices.ContainsFunc(readers[input], func(d *gitops.Deployment) bool { return d.Reads(name) && !hides(d, name) }) {
				return true
			}
			if input == "." {
				return false
			}
		}
	}
	base, head := s.layouts()
	rest := func(l *layout, u *unit.Unit) *unit.Unit {
		if u == nil {
			return nil
		}
		return staticUnit(u.Path, u.Kind, slices.DeleteFunc(slices.Clone(u.Sources), func(source string) bool { return rendered(l.fileOf(source)) }))
	}
	for i, job := range s.jobs {
		if job.Job == unitJob && !job.OnlyDeployed && job.current().IsStatic() {
			s.jobs[i].Base, s.jobs[i].Head = rest(base, job.Base), rest(head, job.Head)
		}
	}
	return s.jobs
}

// hides reports whether a file lies under a source that is not rendered.
func hides(d *gitops.Deployment, name string) bool {
	return slices.ContainsFunc(d.Sources, func(s *gitops.Source) bool {
		return s.Kind == gitops.Opaque && s.Path != "" && unit.Within(name, s.Path)
	})
}

// fileOf returns the file that stands for a source of a unit: for a folder, its kustomization.
func (l *layout) fileOf(source string) string {
	if k := l.Kustomization(source); k != nil {
		return k.Path
	}
	return source
}

// undeployed lists, for base and head, those of a unit's sources that no root reaches. A chart is its own source.
func (s *surveyor) undeployed(job pair) (sources [2][]string) {
	if job.Job != unitJob || job.OnlyDeployed {
		return sources
	}
	base, head := s.layouts()
	for side, of := range []struct {
		*layout
		unit  *unit.Unit
		graph *gitops.Graph
	}{{base, job.Base, s.graphs.base}, {head, job.Head, s.graphs.head}} {
		switch {
		case of.unit == nil || of.unit.Kind == unit.Module:
		case of.unit.Kind != unit.Chart:
			sources[side] = slices.DeleteFunc(slices.Clone(of.unit.Sources), func(source string) bool {
				return s.isExempt(source) || of.graph.Reach(of.fileOf(source)).Reached
			})
		case !s.isExempt(of.unit.Path) && !of.graph.Reach(of.unit.Path).Reached && !isPublished(of.graph, of.unit.Name):
			sources[side] = []string{of.unit.Path}
		}
	}
	return sources
}

// isPublished reports whether a root takes a chart of that name from a chart repository.
func isPublished(g *gitops.Graph, name string) bool {
	return slices.ContainsFunc(g.Deployments, func(d *gitops.Deployment) bool {
		return slices.ContainsFunc(remoteCharts(d), func(chart object.RemoteChart) bool { return path.Base(chart.Name) == name })
	})
}
