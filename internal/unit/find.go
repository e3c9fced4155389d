package unit

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/rbacbot/rbacbot/internal/tree"
)

// Candidates lists the folders that may be units, from file names alone: those at or below a path, and the one that it lies in.
func Candidates(files *tree.Tree, name string) []string {
	files.PrefetchFolders(name)
	found := below(files, name)
	if len(found) > 0 && found[0] == name {
		return found
	}
	for name != "." {
		if name = path.Dir(name); (isPackage(files, name) && !isSubchart(files, name)) || isOverlay(files, name) {
			return append([]string{name}, found...)
		}
	}
	return found
}

func isPackage(files *tree.Tree, dir string) bool {
	return isChart(files, dir) || files.Exists(path.Join(dir, "module.yaml"))
}

func below(files *tree.Tree, dir string) []string {
	entries, _ := files.ReadDir(dir) // what cannot be listed holds no unit
	packaged := slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == "Chart.yaml" || e.Name() == "module.yaml" })
	hasTemplates := slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == "templates" })
	packaged = packaged || isOverlay(files, dir) || (hasTemplates && IsGenerated(files, dir))
	var found []string
	if packaged {
		found = append(found, dir)
	}
	for _, e := range entries {
		partOfChart := packaged && (e.Name() == "charts" || e.Name() == "templates")
		if e.IsDir() && !partOfChart {
			found = append(found, below(files, path.Join(dir, e.Name()))...)
		} else if e.IsDir() && e.Name() == "charts" {
			// A subchart that has a declaration is held to it, and so is rendered by itself too.
			found = append(found, slices.DeleteFunc(below(files, path.Join(dir, e.Name())), func(sub string) bool { return !files.Exists(path.Join(sub, BoundsFile)) })...)
		}
	}
	return found
}

func isSubchart(files *tree.Tree, dir string) bool {
	parent, isBelowCharts := strings.CutSuffix("/"+path.Dir(dir), "/charts")
	return isBelowCharts && isPackage(files, path.Clean("./"+parent))
}

// At returns the unit whose folder is dir. A library chart is none: it is deployed only as part of others.
func At(files *tree.Tree, dir string) (u Unit, isUnit bool) {
	chart, hasChart := readChart(files, dir)
	if module, isModule := moduleAt(files, dir, chart.Name, hasChart); isModule {
		return module, true
	}
	if !hasChart && IsGenerated(files, dir) {
		data, _ := GeneratedChartFile(files, dir)
		hasChart = true
		_ = yaml.Unmarshal(data, &chart) // loading the chart reports a field of the wrong type
	}
	return Unit{Path: dir, Kind: Chart, Name: chart.Name}, hasChart && !strings.EqualFold(chart.Type, "library")
}
