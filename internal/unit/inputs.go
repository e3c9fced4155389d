package unit

import (
	"bytes"
	"io/fs"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/tree"
)

type chartFile struct {
	Name         string        `json:"name"`
	Type         string        `json:"type"`
	Dependencies []Requirement `json:"dependencies"`
}

// readChart passes over what does not parse: loading the chart reports that.
func readChart(files *tree.Tree, dir string) (chart chartFile, exists bool) {
	data, err := files.ReadFile(path.Join(dir, "Chart.yaml"))
	_ = yaml.Unmarshal(data, &chart)
	return chart, err == nil
}

// LocalDependency returns the folder that a chart's dependency names, if it is one of the repository.
func LocalDependency(chartDir, repository string) (dir string, isLocal bool) {
	relative, isLocal := strings.CutPrefix(repository, "file://")
	dir = path.Join(chartDir, relative)
	return dir, isLocal && !path.IsAbs(relative) && fs.ValidPath(dir)
}

// Affected reports whether one of the changed files, which are sorted, can alter the unit in dir.
func Affected(files *tree.Tree, dir string, changed []string) bool {
	all := inputs(files, dir, nil)
	for _, edition := range deckhouse.ModuleFolders(files, dir, isPackage) {
		all = inputs(files, edition, all)
	}
	return slices.ContainsFunc(all, func(input string) bool {
		if input == "." {
			return slices.ContainsFunc(changed, matters)
		}
		if _, itself := slices.BinarySearch(changed, input); itself {
			return true
		}
		i, _ := slices.BinarySearch(changed, input+"/")
		for ; i < len(changed) && strings.HasPrefix(changed[i], input+"/"); i++ {
			if matters(changed[i][len(input)+1:]) {
				return true
			}
		}
		return false
	})
}

// matters leaves out the prose and program source that share a folder with a chart.
func matters(name string) bool {
	if strings.HasPrefix(name, "templates/") || strings.Contains(name, "/templates/") {
		return true
	}
	return !strings.HasPrefix(name, ".github/") && !slices.Contains([]string{".md", ".go", ".sum", ".mod", ".png", ".svg"}, path.Ext(name))
}

// inputs adds dir and what it takes from elsewhere, through links and local dependencies.
func inputs(files *tree.Tree, dir string, found []string) []string {
	if slices.Contains(found, dir) {
		return found
	}
	found = append(found, dir)
	// What cannot be read has no inputs; loading the chart reports it.
	_ = fs.WalkDir(files, dir, func(name string, e fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case e.Type()&fs.ModeSymlink != 0:
			if target, err := files.Resolve(name); err == nil {
				found = inputs(files, target, found)
			}
		case e.Name() == "Chart.yaml" || e.Name() == "requirements.yaml":
			for _, dependency := range localDependencies(files, name) {
				found = inputs(files, dependency, found)
			}
		}
		return nil
	})
	return found
}

func localDependencies(files *tree.Tree, name string) []string {
	var chart chartFile
	if data, _ := files.ReadFile(name); !bytes.Contains(data, []byte("dependencies")) || yaml.Unmarshal(data, &chart) != nil {
		return nil
	}
	var dirs []string
	for _, dependency := range chart.Dependencies {
		if dir, isLocal := dependency.Source(files, path.Dir(name)); isLocal {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
