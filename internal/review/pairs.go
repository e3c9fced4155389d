package review

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// pair is a unit in base and in head. Either may be nil.
type pair struct {
	Base, Head *unit.Unit
	Job        job

	Origin       origin
	Deployments  []deployedPair
	OnlyDeployed bool         // the unit is only a name for its deployments, and the base has it if it has one of them
	Undeployed   [2][]string  // the sources that no root reaches, in base and in head
	Gaps         []object.Gap // of the plan

	Wanted   []object.RemoteChart // what its deployments need, on either side
	Revalued []revalued           // what they give the chart differently
	Archives []fetched
}

// job is the kind of work that a pair stands for. In the others than unitJob, the unit only gives a place to failures.
type job int

const (
	unitJob     job = iota
	policyJob       // review Argo CD's policy
	surveyJob       // plan the other jobs of a repository that has GitOps
	coverageJob     // judge what its roots reach
)

// current returns the unit as head has it, or else as the base did.
func (p pair) current() unit.Unit { return *cmp.Or(p.Head, p.Base) }

// name is what progress calls the job.
func (p pair) name() string {
	if p.Job == coverageJob {
		return "GitOps coverage"
	}
	return p.current().Path
}

// pairs lists the units to review, by path: in a lint all, else those that the change can affect.
func (w *workspace) pairs() []pair {
	if w.diff != nil && len(w.diff.Files) == 0 {
		return nil
	}
	dirs := map[string]bool{}
	for _, files := range []*tree.Tree{w.head, w.base} {
		// What the base reads and head does not, the change has deleted or has cut off by an edit within the unit.
		if files == nil || (files == w.base && !slices.ContainsFunc(w.diff.Files, func(name string) bool { return !w.head.Exists(name) })) {
			continue
		}
		var candidates, manifests []string
		for _, within := range w.paths {
			candidates = append(candidates, unit.Candidates(files, within)...)
		}
		for _, dir := range candidates {
			manifests = append(manifests, path.Join(dir, "Chart.yaml"))
		}
		files.Prefetch(manifests)
		for _, dir := range candidates {
			dirs[dir] = dirs[dir] || (!w.config.Excludes(dir) && w.affects(files, dir))
		}
	}
	var pairs []pair
	for _, dir := range sortedKeys(dirs) {
		if !dirs[dir] {
			continue
		}
		if p := (pair{Base: unitAt(w.base, dir), Head: unitAt(w.head, dir)}); p.Base != nil || p.Head != nil {
			pairs = append(pairs, p)
		}
	}
	pairs = append(joinMoves(pairs), w.staticPairs()...)
	slices.SortStableFunc(pairs, func(a, b pair) int { return cmp.Compare(a.current().Path, b.current().Path) })
	return pairs
}

func unitAt(files *tree.Tree, dir string) *unit.Unit {
	if files != nil {
		if u, isUnit := unit.At(files, dir); isUnit {
			return &u
		}
	}
	return nil
}

func (w *workspace) affects(files *tree.Tree, dir string) bool {
	if w.diff == nil {
		return true
	}
	for _, valuesFiles := range w.config.Unit(dir).Variants {
		if slices.ContainsFunc(valuesFiles, w.diff.Touches) {
			return true
		}
	}
	return unit.Affected(files, dir, w.diff.Files) || w.touchesLinter(files, dir)
}

// joinMoves pairs a unit that is gone with a new one of its kind and name: its folder was moved.
func joinMoves(pairs []pair) []pair {
	for i := range pairs {
		for j := range pairs {
			gone, added := &pairs[j], &pairs[i]
			if added.Base == nil && added.Head != nil && gone.Head == nil && gone.Base != nil &&
				gone.Base.Name != "" && gone.Base.Name == added.Head.Name && gone.Base.Kind == added.Head.Kind {
				added.Base, gone.Base = gone.Base, nil
			}
		}
	}
	return slices.DeleteFunc(pairs, func(p pair) bool { return p.Base == nil && p.Head == nil })
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
