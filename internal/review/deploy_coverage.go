package review

import (
	"fmt"
	"path"
	"slices"

	"github.com/rbacbot/rbacbot/internal/fix"
	"github.com/rbacbot/rbacbot/internal/gitops"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render/static"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
	gitopsrules "github.com/rbacbot/rbacbot/internal/rules/gitops"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// checksCoverage reports whether the repository deploys itself, so that what it does not deploy is worth a word.
func (w *workspace) checksCoverage(g *graphs) bool {
	return w.config.GitOps.Coverage != "off" && (g.base.HasLocalRoot() || g.head.HasLocalRoot())
}

func (w *workspace) isExempt(name string) bool {
	return w.config.GitOps.Ignores(name) || w.config.GitOps.IsManual(name) || w.config.Excludes(name)
}

// reviewCoverage judges how roots and files fit together. It is one job for the repository.
func (w *workspace) reviewCoverage(p pair) unitResult {
	r, g := &unitReview{workspace: w, config: w.config, pair: p}, w.graphs(p)
	findings, known := r.judgeCoverage(g)
	prover := &fix.Prover{Head: w.head, Diff: w.diff, Try: func(files *tree.Tree, _ bool) (*fix.Trial, error) {
		return r.tryCoverage(g, files, findings, known)
	}}
	var part report.Report
	for _, f := range findings {
		f, unitPath := r.joinRemoval(g, f)
		shown := w.describeIn(unitPath, f.At.File, f, true)
		shown.Fixes, shown.NoFix = provenFixes(prover, f)
		part.Findings = append(part.Findings, shown)
	}
	gaps := p.Gaps
	for _, gap := range g.head.Gaps {
		if w.touchesAny(append(slices.Clip(gap.Inputs), gap.File)) {
			gaps = append(gaps, gap.Gap)
		}
	}
	for _, gap := range gaps {
		part.Units = append(part.Units, report.Unit{Path: gap.File, Kind: string(unit.Manifests), Status: report.Partial, Gaps: []object.Gap{gap}})
	}
	return unitResult{Part: part}
}

// touchesAny reports whether the change alters one of the files or folders. A lint touches all within its paths.
func (w *workspace) touchesAny(inputs []string) bool {
	return slices.ContainsFunc(inputs, func(input string) bool {
		if w.diff == nil {
			return w.isSelected(input)
		}
		return slices.ContainsFunc(w.diff.Files, func(name string) bool { return unit.Within(name, input) })
	})
}

func (w *workspace) isSelected(name string) bool {
	return slices.ContainsFunc(w.paths, func(root string) bool { return unit.Within(name, root) })
}

// judgeCoverage returns the new findings, and the faults of both sides.
func (r *unitReview) judgeCoverage(g *graphs) ([]rules.Finding, rules.FaultSet) {
	base, head := r.layouts()
	reached := r.reachedDeployments(g)
	var files []string
	if r.checksCoverage(g) {
		files = r.coverageFiles(reached)
	}
	var sides [2]*gitopsrules.Side
	for i, l := range []*layout{base, head} {
		sides[i] = &gitopsrules.Side{Files: l.files, Graph: []*gitops.Graph{g.base, g.head}[i], Elsewhere: r.config.GitOps.Applications}
		for _, name := range files {
			if l.files.Exists(name) && !l.isPatch(name) {
				sides[i].Manifests = append(sides[i].Manifests, static.Render(l.files, unit.Unit{Kind: unit.Manifests, Sources: []string{name}}, static.Options{}).Objects...)
			}
		}
		for _, both := range reached {
			if both[i] != nil {
				sides[i].Deployments = append(sides[i].Deployments, both[i])
			}
		}
	}
	if r.diff != nil {
		sides[headSide].Base, sides[headSide].Changed = sides[baseSide], r.diff.Files
	}
	inBase, inHead := gitopsrules.Judge(sides[baseSide]), r.reportable(gitopsrules.Judge(sides[headSide]))
	if r.diff != nil {
		inHead = append(inHead, r.reportable(gitopsrules.Unbumped(r.base, r.head, r.diff.Files, reached, r.changesAccess))...)
	}
	old, all := rules.FaultsOf(inBase), rules.FaultsOf(inBase, inHead)
	return slices.DeleteFunc(inHead, func(f rules.Finding) bool { _, added := old.Count(f); return added == 0 }), all
}

// coverageFiles lists the manifests that the change edits, and those that a changed deployment used to reach. In a lint, all.
func (r *unitReview) coverageFiles(reached [][2]*gitops.Deployment) []string {
	base, head := r.layouts()
	var names []string
	if r.diff == nil {
		names = head.Files(".")
	} else {
		names = slices.Clone(r.diff.Files)
	}
	for _, both := range reached {
		if both[baseSide] == nil {
			continue
		}
		for _, input := range both[baseSide].Inputs {
			names = append(names, slices.DeleteFunc(base.Files(input), func(name string) bool { return r.graphs(r.pair).head.Reach(name).Reached })...)
		}
	}
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool {
		_, packaged := head.Package(path.Dir(name))
		return packaged || !unit.IsManifestName(name) || r.isExempt(name) || !r.isSelected(name)
	})
}

// isPatch reports whether a kustomization uses a file as something other than a resource.
func (l *layout) isPatch(name string) bool {
	return slices.ContainsFunc(l.Users(name), func(dir string) bool {
		k := l.Kustomization(dir)
		return k.Path == name || slices.ContainsFunc(k.References, func(ref unit.Reference) bool { return ref.Path == name && ref.Field != "resources" })
	})
}

// joinRemoval gives the finding for a file that was cut off from its root the unit and the decision of its removal, so that they share a comment.
func (r *unitReview) joinRemoval(g *graphs, f rules.Finding) (joined rules.Finding, unitPath string) {
	if f.Rule != gitopsrules.Unreached || r.diff == nil || !r.base.Exists(f.At.File) || !g.base.Reach(f.At.File).Reached {
		return f, path.Dir(f.At.File)
	}
	for _, both := range r.reachedDeployments(g) {
		if both[baseSide] == nil || !both[baseSide].Reads(f.At.File) {
			continue
		}
		for _, o := range both[baseSide].Render().Objects {
			if o.Template == f.At.File && (o.IsBinding() || (o.IsRole() && f.Decision == "")) {
				f.Decision = "removal " + o.String()
			}
		}
		if both[headSide] == nil {
			f.Related = append(f.Related, both[baseSide].Root.Root().Origin().Span())
		}
		u, _ := r.unitOfDeployment(both)
		return f, u.Path
	}
	return f, path.Dir(f.At.File)
}

// tryCoverage follows the roots of an edited tree. Its deployments must render, and hold no other objects than
// before but for those of the files that findings name.
func (r *unitReview) tryCoverage(g *graphs, files *tree.Tree, findings []rules.Finding, known rules.FaultSet) (*fix.Trial, error) {
	edited := *r.workspace
	edited.head, edited.layout = files, nil
	if r.diff != nil {
		edited.diff = tree.Compare(r.base, files)
	}
	_, head := edited.layouts()
	head.deployed = &graphs{base: g.base, head: gitops.Discover(files, g.options), options: g.options}
	touched := tree.Compare(r.head, files).Files
	others := func(result *gitops.Result) (ids []object.ID) {
		for _, o := range result.Objects {
			if !slices.ContainsFunc(findings, func(f rules.Finding) bool { return f.At.File == o.Template }) {
				ids = append(ids, o.ID)
			}
		}
		return slices.SortedFunc(slices.Values(ids), object.ID.Compare)
	}
	for _, both := range gitops.Pair(g.head, head.deployed.head) {
		before, after := both[0], both[1]
		switch {
		case before == nil || after == nil:
			return nil, fmt.Errorf("it would add or remove %s", currentOf(both).Describe())
		case before.Signature() == after.Signature() && !slices.ContainsFunc(touched, after.Reads):
		case after.Render().Unloadable != nil || len(after.Render().Failures) > 0:
			return nil, fmt.Errorf("%s would not render", after.Describe())
		case len(before.Missing) == 0 && !slices.Equal(others(before.Render()), others(after.Render())):
			return nil, fmt.Errorf("%s would deploy other objects too", after.Describe())
		}
	}
	left, _ := (&unitReview{workspace: &edited, config: r.config, pair: r.pair}).judgeCoverage(head.deployed)
	return &fix.Trial{Known: known, Findings: left}, nil
}
