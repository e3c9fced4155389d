package remote

import (
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render"
	"github.com/rbacbot/rbacbot/internal/render/helm"
	"github.com/rbacbot/rbacbot/internal/render/helm/symbolic"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// dependencyUpgrades lists the remote dependencies that the change adds, removes or alters.
// The others are not fetched, so that an ordinary review stays off the network.
func (c *Charts) dependencyUpgrades(p render.Job) []upgrade {
	if !p.Current().TakesValues() {
		return nil
	}
	if p.IsOnlyDeployed() {
		p.Base, p.Head = unit.Find(c.Base, p.Current().Path), unit.Find(c.Head, p.Current().Path)
	}
	if p.Base == nil && p.Head == nil {
		return nil
	}
	var variantFiles []helm.ValuesFile
	for _, file := range c.Config.Unit(p.Current().Path).ValuesFiles() {
		variantFiles = append(variantFiles, helm.ValuesFile{Name: file})
	}
	if len(p.Revalued) == 0 && !slices.ContainsFunc(c.Diff.Files, mayAlterDependency) &&
		!slices.ContainsFunc(variantFiles, func(f helm.ValuesFile) bool { return c.ChangesFile(f.Name) }) {
		return nil
	}
	values := valuesDiff{c, helm.NewSession()}
	var upgrades []upgrade
	for _, sides := range pairDependencies(helm.DependenciesOf(c.Base, p.Base), helm.DependenciesOf(c.Head, p.Head)) {
		before, after := sides.Base, sides.Head
		at, altered := c.entryChange(before, after)
		if !altered {
			at, altered = values.change(after.Reads(), slices.Concat(before.Defaults, variantFiles), slices.Concat(after.Defaults, variantFiles))
		}
		for _, value := range p.Revalued {
			if !altered && symbolic.Overlaps(after.Reads(), value.Path) {
				at, altered = value.At, true
			}
		}
		if !altered {
			if at = c.changedCopy(*after); at.File == "" {
				continue
			}
		}
		u := upgrade{at: at}
		var copies object.Sides[bool]
		for side, d := range sides.All() {
			if d != nil {
				*copies.Of(side), u.charts = d.Vendored(*c.Trees().Of(side)), append(u.charts, d.Chart)
			}
		}
		for side, d := range sides.All() { // a version that both ask for is fetched unless both have it
			if other := *sides.Of(!side); *copies.Of(side) && (other == nil || *copies.Of(!side) || other.Chart != d.Chart) {
				u.vendored = append(u.vendored, d.Chart)
			}
		}
		if altered || copies.Base != copies.Head {
			upgrades = append(upgrades, u)
		}
	}
	return upgrades
}

func mayAlterDependency(file string) bool {
	return slices.Contains([]string{"Chart.yaml", "Chart.lock", "requirements.yaml", "requirements.lock", "values.yaml"}, path.Base(file)) ||
		path.Ext(file) == ".tgz"
}

// pairDependencies pairs base's with head's by the path of their values, and then by name: an alias may change.
func pairDependencies(before, after []helm.Dependency) []object.Sides[*helm.Dependency] {
	pairs := make([]object.Sides[*helm.Dependency], len(after))
	for i := range after {
		pairs[i].Head = &after[i]
	}
	for i, old := range before {
		j := slices.IndexFunc(pairs, func(p object.Sides[*helm.Dependency]) bool {
			return p.Base == nil && slices.Equal(p.Head.Path, old.Path)
		})
		if j < 0 {
			j = slices.IndexFunc(pairs, func(p object.Sides[*helm.Dependency]) bool {
				return p.Base == nil && p.Head.Chart.Name == old.Chart.Name &&
					!slices.ContainsFunc(before, func(d helm.Dependency) bool { return slices.Equal(d.Path, p.Head.Path) })
			})
		}
		if j < 0 {
			pairs = append(pairs, object.Sides[*helm.Dependency]{Base: &before[i]})
		} else {
			pairs[j].Base = &before[i]
		}
	}
	return pairs
}

// entryChange returns the line of head at which a dependency's entry was changed, if it was.
func (c *Charts) entryChange(before, after *helm.Dependency) (object.Origin, bool) {
	if after == nil {
		return object.Origin{File: before.Origin(func(object.Origin) bool { return false }).File, Line: 1}, true
	}
	if before != nil && before.Same(*after) && slices.Equal(before.Path, after.Path) {
		return object.Origin{}, false
	}
	return after.Origin(func(at object.Origin) bool { return c.Diff.Changed(at, false) }), true
}

// changedCopy returns a file by which the change may have vendored a dependency, or stopped to.
func (c *Charts) changedCopy(d helm.Dependency) object.Origin {
	for _, file := range c.Diff.Files {
		if strings.HasPrefix(file, path.Join(d.Dir, "charts", d.Chart.Name)) && c.Base.Exists(file) != c.Head.Exists(file) {
			return object.Origin{File: file, Line: 1}
		}
	}
	return object.Origin{}
}

// valuesDiff compares values files by what they hold, so that a comment or another key alters nothing.
type valuesDiff struct {
	*Charts
	session *helm.Session
}

// change returns a line of head at which a value at one of the paths was changed, if one was.
func (v valuesDiff) change(paths [][]string, before, after []helm.ValuesFile) (object.Origin, bool) {
	for i, file := range after {
		old := before[min(i, len(before)-1)]
		if old.Name == file.Name && !v.ChangesFile(file.Name) {
			continue
		}
		was, is := v.read(v.Base, old.Name), v.read(v.Head, file.Name)
		for _, full := range paths {
			if !object.HasPrefix(full, file.Path) {
				continue
			}
			within := full[len(file.Path):]
			a, _ := object.Lookup(was, within...)
			if b, _ := object.Lookup(is, within...); !reflect.DeepEqual(a, b) {
				return v.changedLine(file.Name, within), true
			}
		}
	}
	return object.Origin{}, false
}

func (v valuesDiff) read(files *tree.Tree, name string) map[string]any {
	data, _ := files.ReadFile(name)
	return v.session.Helm4Values(data) // the unit's review reports a file that does not parse
}

// changedLine returns the first changed line of a value, or else its first.
func (v valuesDiff) changedLine(name string, keys []string) object.Origin {
	at := object.Origin{File: name, Line: 1}
	data, _ := v.Head.ReadFile(name)
	file, err := yamlfile.Parse(data)
	if err != nil {
		return at
	}
	var steps yamlfile.Path
	for _, key := range keys {
		steps = steps.To(key)
	}
	first, last := file.Lines(steps)
	for at.Line = first; at.Line <= last; at.Line++ {
		if v.Diff.Changed(at, false) {
			return at
		}
	}
	return object.Origin{File: name, Line: first}
}
