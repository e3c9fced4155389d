package helm

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render/helm/symbolic"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// addSubcharts adds the folders and archives under charts/, given in order of name.
func (c *collector) addSubcharts(parent *chart.Chart, files []chartFile, depth int) error {
	var names []string
	members := map[string][]chartFile{}
	for _, f := range files {
		name, rest, _ := strings.Cut(strings.TrimPrefix(f.name, "charts/"), "/")
		if members[name] == nil {
			names = append(names, name)
		}
		f.name = rest
		members[name] = append(members[name], f)
	}
	for _, name := range names {
		own := members[name]
		if strings.IndexAny(name, "_.") == 0 {
			continue
		}
		if path.Ext(name) == ".tgz" && own[0].name == "" {
			var err error
			if own, err = c.archive(own[0]); err != nil {
				return err
			}
		}
		sub, err := c.build(own, depth+1)
		if errors.Is(err, errNoChart) {
			continue
		}
		if err != nil {
			return err
		}
		parent.AddDependency(sub)
	}
	return nil
}

// addLocalDependencies does for those whose source is in the repository what `helm dependency build` would, and notes the others as missing.
func (c *collector) addLocalDependencies(parent *chart.Chart, manifest chartFile, depth int) error {
	for _, dependency := range parent.Metadata.Dependencies {
		if slices.Contains(c.unfetched, dependency) || slices.ContainsFunc(parent.Dependencies(), func(sub *chart.Chart) bool { return sub.Name() == dependency.Name }) {
			continue
		}
		dir, isLocal := "", false
		if !manifest.packed {
			dir, isLocal = sourceOf(c.files, path.Dir(manifest.path), dependency)
		}
		if !isLocal || !c.files.Exists(path.Join(dir, "Chart.yaml")) {
			c.missDependency(dependency, manifest)
			continue
		}
		files, err := c.folder(dir)
		if err != nil {
			return err
		}
		sub, err := c.build(files, depth+1)
		if err != nil {
			return err
		}
		parent.AddDependency(sub)
	}
	return nil
}

func sourceOf(files *tree.Tree, chartDir string, d *chart.Dependency) (dir string, found bool) {
	return unit.Requirement{Name: d.Name, Version: d.Version, Repository: d.Repository}.Source(files, chartDir)
}

func (c *collector) missDependency(dependency *chart.Dependency, manifest chartFile) {
	if slices.Contains(c.missing, dependency.Name) {
		return
	}
	c.missing = append(c.missing, dependency.Name)
	at := cmp.Or(manifest.fetched, object.Origin{File: manifest.path, Line: 1})
	if !manifest.packed {
		list, _ := readDependencyLists(c.files, path.Dir(manifest.path))
		for i := 0; list.text(i, "name") != "" && at.Line == 1; i++ {
			if list.text(i, "name") == dependency.Name {
				at = list.origin(i, "name")
			}
		}
	}
	reason := "the dependency " + object.Quote(dependency.Name) + " is not in the repository, so its RBAC was not rendered"
	c.gaps = append(c.gaps, object.Gap{Origin: at, Kind: object.MissingDependency, Subject: dependency.Name, Reason: reason})
}

// FromMissingDependency reports whether a dependency that is not in the repository would bring the defaults at a path.
func (c *Chart) FromMissingDependency(path []string) bool {
	return slices.ContainsFunc(c.scopes, func(s *scope) bool {
		return len(path) > len(s.path) && object.HasPrefix(path, s.path) && slices.ContainsFunc(s.chart.Metadata.Dependencies, func(d *chart.Dependency) bool {
			name := cmp.Or(d.Alias, d.Name)
			return name == path[len(s.path)] && !slices.ContainsFunc(s.children, func(sub *scope) bool { return sub.chart.Name() == name })
		})
	})
}

// toggle is what turns a subchart on and off.
type toggle struct {
	conditions [][]string // the first that is a boolean decides
	tags       []string
}

func toggleOf(dependency chart.Dependency, scope []string) toggle {
	t := toggle{tags: dependency.Tags}
	for condition := range strings.SplitSeq(dependency.Condition, ",") {
		if condition = strings.TrimSpace(condition); condition != "" {
			t.conditions = append(t.conditions, slices.Concat(scope, strings.Split(condition, ".")))
		}
	}
	return t
}

// takeToggles removes conditions and tags from the charts, so that Helm keeps every
// subchart and one loaded chart serves all variants. It returns them by the subchart's values path.
func takeToggles(ch *chart.Chart, scope []string, toggles map[string]toggle, taken map[*chart.Dependency]chart.Dependency) {
	for _, dependency := range ch.Metadata.Dependencies {
		if _, done := taken[dependency]; !done { // two aliases share one chart
			taken[dependency] = *dependency
			dependency.Condition, dependency.Tags = "", nil
		}
		subScope := append(slices.Clip(scope), cmp.Or(dependency.Alias, dependency.Name))
		toggles[symbolic.PathKey(subScope)] = toggleOf(taken[dependency], scope)
		for _, sub := range ch.Dependencies() {
			if sub.Name() == dependency.Name {
				takeToggles(sub, subScope, toggles, taken)
			}
		}
	}
}

// formula returns when the subchart is on, by Helm's rule: a condition beats the tags, and one true tag beats the false ones.
func (t toggle) formula() *symbolic.Expr {
	var anyTrue, anyFalse []*symbolic.Expr
	for _, tag := range t.tags {
		anyTrue = append(anyTrue, symbolic.Equals([]string{"tags", tag}, true))
		anyFalse = append(anyFalse, symbolic.Equals([]string{"tags", tag}, false))
	}
	on := symbolic.Any(symbolic.Any(anyTrue...), symbolic.Negate(symbolic.Any(anyFalse...)))
	for _, condition := range slices.Backward(t.conditions) {
		on = symbolic.Any(symbolic.Equals(condition, true), symbolic.All(symbolic.Negate(symbolic.Equals(condition, false)), on))
	}
	return on
}
