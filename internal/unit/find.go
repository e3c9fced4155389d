package unit

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/tree"
)

// Find lists the units at or below a folder, and the one that the folder lies in, in order of path.
func Find(files *tree.Tree, dir string) []Unit {
	var units []Unit
	if !files.Exists(path.Join(dir, "Chart.yaml")) && !files.Exists(path.Join(dir, "module.yaml")) {
		units = around(files, dir)
	}
	for _, found := range Candidates(files, dir) {
		if u, isUnit := At(files, found); isUnit {
			units = append(units, u)
		}
	}
	return units
}

func around(files *tree.Tree, name string) []Unit {
	for name != "." {
		name = path.Dir(name)
		if u, isUnit := At(files, name); isUnit && !isSubchart(files, name) {
			return []Unit{u}
		}
	}
	return nil
}

// Candidates lists the folders at or below dir that may be units, from file names alone.
func Candidates(files *tree.Tree, dir string) []string {
	// What cannot be listed holds no unit.
	entries, _ := files.ReadDir(dir)
	packaged := slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == "Chart.yaml" || e.Name() == "module.yaml" })
	var found []string
	if packaged {
		found = append(found, dir)
	}
	for _, e := range entries {
		partOfChart := packaged && (e.Name() == "charts" || e.Name() == "templates")
		if e.IsDir() && !partOfChart {
			found = append(found, Candidates(files, path.Join(dir, e.Name()))...)
		}
	}
	return found
}

func isSubchart(files *tree.Tree, dir string) bool {
	parent, isBelowCharts := strings.CutSuffix("/"+path.Dir(dir), "/charts")
	parent = path.Clean("./" + parent)
	return isBelowCharts && (files.Exists(path.Join(parent, "Chart.yaml")) || files.Exists(path.Join(parent, "module.yaml")))
}

// At returns the unit whose folder is dir. A library chart is none: it is deployed only as part of others.
func At(files *tree.Tree, dir string) (u Unit, isUnit bool) {
	chart, hasChart := readChart(files, dir)
	if module, isModule := moduleAt(files, dir, chart.Name, hasChart); isModule {
		return module, true
	}
	return Unit{Path: dir, Kind: Chart, Name: chart.Name}, hasChart && !strings.EqualFold(chart.Type, "library")
}
