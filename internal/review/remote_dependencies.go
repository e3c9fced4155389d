package review

import (
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/gitops"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render/helm"
	"github.com/rbacbot/rbacbot/internal/render/helm/symbolic"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// dependencyUpgrades lists the remote dependencies that the change adds, removes or alters.
// The others are not fetched, so that an ordinary review stays off the network.
func (w *workspace) dependencyUpgrades(p pair) []upgrade {
	if p.Job != unitJob || p.current().IsStatic() {
		return nil
	}
	if p.OnlyDeployed {
		p.Base, p.Head = unitAt(w.base, p.current().Path), unitAt(w.head, p.current().Path)
	}
	if p.Base == nil && p.Head == nil {
		return nil
	}
	var variantFiles []helm.ValuesFile
	variants := w.config.Unit(p.current().Path).Variants
	for _, name := range sortedKeys(variants) {
		for _, file := range variants[name] {
			variantFiles = append(variantFiles, helm.ValuesFile{Name: file})
		}
	}
	if len(p.Revalued) == 0 && !slices.ContainsFunc(w.diff.Files, mayAlterDependency) &&
		!slices.ContainsFunc(variantFiles, func(f helm.ValuesFile) bool { return w.changesFile(f.Name) }) {
		return nil
	}
	values := valuesDiff{w, helm.NewSession()}
	var upgrades []upgrade
	for _, sides := range pairDependencies(dependenciesOf(w.base, p.Base), dependenciesOf(w.head, p.Head)) {
		before, after := sides[0], sides[1]
		at, altered := w.entryChange(before, after)
		if !altered {
			at, altered = values.change(after.Reads(), slices.Concat(before.Defaults, variantFiles), slices.Concat(after.Defaults, variantFiles))
		}
		for _, value := range p.Revalued {
			if !altered && symbolic.Overlaps(after.Reads(), value.Path) {
				at, altered = value.At, true
			}
		}
		if !altered {
			if at = w.changedCopy(*after); at.File == "" {
				continue
			}
		}
		u := upgrade{at: at}
		var copies [2]bool
		for i, files := range []*tree.Tree{w.base, w.head} {
			if sides[i] != nil {
				copies[i] = sides[i].Vendored(files)
				u.charts = append(u.charts, sides[i].Chart)
			}
		}
		for i, d := range sides { // a version that both ask for is fetched unless both have it
			if other := sides[1-i]; copies[i] && (other == nil || copies[1-i] || other.Chart != d.Chart) {
				u.vendored = append(u.vendored, d.Chart)
			}
		}
		if altered || copies[0] != copies[1] {
			upgrades = append(upgrades, u)
		}
	}
	return upgrades
}

// revalued is a value that the change alters in a deployment of a chart. An empty path stands for all.
type revalued struct {
	Path []string
	At   object.Origin
}

// revaluedIn lists what a deployment gives its chart differently. One that is added, removed or moved alters everything.
func (w *workspace) revaluedIn(both [2]*gitops.Deployment) []revalued {
	current := w.mainSource(currentOf(both))
	if w.diff == nil || current == nil || current.Kind != gitops.Helm || current.Path == "" {
		return nil
	}
	everything := []revalued{{At: current.At}}
	if both[baseSide] == nil || both[headSide] == nil {
		return everything
	}
	base := w.mainSource(both[baseSide])
	if base == nil || base.Path != current.Path || base.Chart.Release != current.Chart.Release || base.Chart.Namespace != current.Chart.Namespace {
		return everything
	}
	settings := func(s *gitops.Source) []object.Setting {
		return object.Variant{Settings: object.Flatten(s.Chart.Values)}.With(s.Variant.Settings...).Settings
	}
	var values []revalued
	for _, keys := range changedPaths(settings(base), settings(current)) {
		at := current.At
		for _, source := range []*gitops.Source{base, current} {
			if line, isSet := source.ValuesAt(keys); isSet {
				at = line
			}
		}
		values = append(values, revalued{Path: keys, At: at})
	}
	return values
}

func mayAlterDependency(file string) bool {
	return slices.Contains([]string{"Chart.yaml", "Chart.lock", "requirements.yaml", "requirements.lock", "values.yaml"}, path.Base(file)) ||
		path.Ext(file) == ".tgz"
}

func dependenciesOf(files *tree.Tree, u *unit.Unit) []helm.Dependency {
	if u == nil {
		return nil
	}
	return helm.Dependencies(files, path.Dir(u.Locate(files, "Chart.yaml")))
}

// pairDependencies pairs base's with head's by the path of their values, and then by name: an alias may change.
func pairDependencies(before, after []helm.Dependency) [][2]*helm.Dependency {
	pairs := make([][2]*helm.Dependency, len(after))
	for i := range after {
		pairs[i][1] = &after[i]
	}
	for i, old := range before {
		j := slices.IndexFunc(pairs, func(p [2]*helm.Dependency) bool { return p[0] == nil && slices.Equal(p[1].Path, old.Path) })
		if j < 0 {
			j = slices.IndexFunc(pairs, func(p [2]*helm.Dependency) bool {
				return p[0] == nil && p[1].Chart.Name == old.Chart.Name &&
					!slices.ContainsFunc(before, func(d helm.Dependency) bool { return slices.Equal(d.Path, p[1].Path) })
			})
		}
		if j < 0 {
			pairs = append(pairs, [2]*helm.Dependency{&before[i], nil})
		} else {
			pairs[j][0] = &before[i]
		}
	}
	return pairs
}

// entryChange returns the line of head at which a dependency's entry was changed, if it was.
func (w *workspace) entryChange(before, after *helm.Dependency) (object.Origin, bool) {
	if after == nil {
		return object.Origin{File: before.Origin(func(object.Origin) bool { return false }).File, Line: 1}, true
	}
	if before != nil && before.Same(*after) && slices.Equal(before.Path, after.Path) {
		return object.Origin{}, false
	}
	return after.Origin(func(at object.Origin) bool { return w.diff.Changed(at, false) }), true
}

// changedCopy returns a file by which the change may have vendored a dependency, or stopped to.
func (w *workspace) changedCopy(d helm.Dependency) object.Origin {
	for _, file := range w.diff.Files {
		if strings.HasPrefix(file, path.Join(d.Dir, "charts", d.Chart.Name)) && w.base.Exists(file) != w.head.Exists(file) {
			return object.Origin{File: file, Line: 1}
		}
	}
	return object.Origin{}
}

// valuesDiff compares values files by what they hold, so that a comment or another key alters nothing.
type valuesDiff struct {
	*workspace
	session *helm.Session
}

// change returns a line of head at which a value at one of the paths was changed, if one was.
func (v valuesDiff) change(paths [][]string, before, after []helm.ValuesFile) (object.Origin, bool) {
	for i, file := range after {
		old := before[min(i, len(before)-1)]
		if old.Name == file.Name && !v.changesFile(file.Name) {
			continue
		}
		was, is := v.read(v.base, old.Name), v.read(v.head, file.Name)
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
	data, _ := v.head.ReadFile(name)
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
		if v.diff.Changed(at, false) {
			return at
		}
	}
	return object.Origin{File: name, Line: first}
}
