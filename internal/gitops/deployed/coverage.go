package deployed

import (
	"fmt"
	"path"
	"slices"

	"github.com/rbacbot/rbacbot/internal/gitops"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render"
	"github.com/rbacbot/rbacbot/internal/render/static"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// checksCoverage reports whether the repository deploys itself, so that what it does not deploy is worth a word.
func (g *Graphs) checksCoverage() bool {
	return g.Config.GitOps.Coverage != "off" && (g.Graph.Base.HasLocalRoot() || g.Graph.Head.HasLocalRoot())
}

func (g *Graphs) isExempt(name string) bool {
	return g.Config.GitOps.Ignores(name) || g.Config.GitOps.IsManual(name) || g.Config.Excludes(name)
}

// touchesAny reports whether the change alters one of the files or folders. A lint touches all within its paths.
func (g *Graphs) touchesAny(inputs []string) bool {
	return slices.ContainsFunc(inputs, func(input string) bool {
		if g.Diff == nil {
			return g.Selects(input)
		}
		return slices.ContainsFunc(g.Diff.Files, func(name string) bool { return unit.Within(name, input) })
	})
}

// Gaps lists what kept roots from being found, where the change bears on that.
func (g *Graphs) Gaps() (gaps []object.Gap) {
	for _, gap := range g.Graph.Head.Gaps {
		if g.touchesAny(append(slices.Clip(gap.Inputs), gap.File)) {
			gaps = append(gaps, gap.Gap)
		}
	}
	return gaps
}

// Manifests returns, as they are written and by file, the objects of one side that a root should reach.
func (g *Graphs) Manifests(side object.Side) (objects []*object.Object) {
	if !g.checksCoverage() {
		return nil
	}
	for _, name := range g.coverageFiles(g.Reached()) {
		if l := g.Layout(side); l.Tree.Exists(name) && !l.IsPatch(name) {
			objects = append(objects, static.Render(l.Tree, unit.Unit{Kind: unit.Manifests, Sources: []string{name}}, static.Options{}).Objects...)
		}
	}
	return objects
}

// coverageFiles lists the manifests that the change edits, and those that a changed deployment used to reach. In a lint, all.
func (g *Graphs) coverageFiles(reached []gitops.Both) []string {
	base, head := g.Layouts()
	var names []string
	if g.Diff == nil {
		names = head.Files(".")
	} else {
		names = slices.Clone(g.Diff.Files)
	}
	for _, both := range reached {
		if both.Base == nil {
			continue
		}
		for _, input := range both.Base.Inputs {
			names = append(names, slices.DeleteFunc(base.Files(input), func(name string) bool { return g.Graph.Head.Reach(name).Reached })...)
		}
	}
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool {
		_, packaged := head.Package(path.Dir(name))
		return packaged || !unit.IsManifestName(name) || g.isExempt(name) || !g.Selects(name)
	})
}

// WithHead follows the roots of an edited tree. Its deployments must render, and hold no other objects than before but for those of some files.
func (g *Graphs) WithHead(files *tree.Tree, mayDiffer func(file string) bool) (*Graphs, error) {
	edited := &Graphs{Change: render.NewChange(g.Change.WithHead(files), g.Setup), Graph: g.Graph, options: g.options}
	edited.Graph.Head = gitops.Discover(files, g.options)
	touched := tree.Compare(g.Head, files).Files
	others := func(result *gitops.Result) (ids []object.ID) {
		for _, o := range result.Objects {
			if !mayDiffer(o.Template) {
				ids = append(ids, o.ID)
			}
		}
		return slices.SortedFunc(slices.Values(ids), object.ID.Compare)
	}
	for _, both := range gitops.Pair(g.Graph.Head, edited.Graph.Head) {
		before, after := both.Base, both.Head
		switch {
		case before == nil || after == nil:
			return nil, fmt.Errorf("it would add or remove %s", object.Current(both).Describe())
		case before.Signature() == after.Signature() && !slices.ContainsFunc(touched, after.Reads):
		case after.Render().Unloadable != nil || len(after.Render().Failures) > 0:
			return nil, fmt.Errorf("%s would not render", after.Describe())
		case len(before.Missing) == 0 && !slices.Equal(others(before.Render()), others(after.Render())):
			return nil, fmt.Errorf("%s would deploy other objects too", after.Describe())
		}
	}
	return edited, nil
}
