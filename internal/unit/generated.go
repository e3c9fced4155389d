package unit

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"sigs.k8s.io/yaml"

	"github.com/rbacbot/rbacbot/internal/tree"
)

var (
	// helmObject tells Helm's templates from those of other tools that have a values.yaml.
	helmObject = regexp.MustCompile(`\{\{[^}]*\.(Values|Release|Chart|Capabilities)\b`)

	// buildVariable is what a build fills in.
	buildVariable = regexp.MustCompile(`\$?\{\{.*?\}\}|\$\{.*?\}|\$\(.*?\)|\$\w+|@\w+@|%+\w+%+`)
	chartName     = regexp.MustCompile(`^[a-zA-Z][\w.-]*$`)
)

// isChart reports whether a folder has a Chart.yaml, or lacks only that to be a chart.
func isChart(files *tree.Tree, dir string) bool {
	return files.Exists(path.Join(dir, "Chart.yaml")) || IsGenerated(files, dir)
}

// IsGenerated reports whether a folder that has no Chart.yaml has all else of a chart.
func IsGenerated(files *tree.Tree, dir string) bool {
	templates := path.Join(dir, "templates")
	return files.Exists(templates) && (files.Exists(path.Join(dir, "values.yaml")) || chartDraft(files, dir) != "") &&
		anyFile(files, templates, helmObject.Match)
}

// anyFile reports whether the text of a file below a folder passes a test.
func anyFile(files *tree.Tree, dir string, test func([]byte) bool) (found bool) {
	// The tree remembers what it could not read.
	_ = fs.WalkDir(files, dir, func(name string, e fs.DirEntry, err error) error {
		if err == nil && !e.IsDir() {
			data, _ := files.ReadFile(name)
			if found = test(data); found {
				return fs.SkipAll
			}
		}
		return nil
	})
	return found
}

// chartDraft returns the file that a build makes Chart.yaml from, such as Chart.template.yaml or Chart.yaml.in, or "".
func chartDraft(files *tree.Tree, dir string) string {
	entries, _ := files.ReadDir(dir) // what is no folder holds none
	i := slices.IndexFunc(entries, func(e fs.DirEntry) bool {
		return strings.HasPrefix(e.Name(), "Chart") && strings.Contains(e.Name(), ".yaml") && e.Name() != "Chart.yaml"
	})
	if i < 0 {
		return ""
	}
	return path.Join(dir, entries[i].Name())
}

// GeneratedChartFile stands in for the Chart.yaml that a build writes. It also returns the file to blame for its faults.
func GeneratedChartFile(files *tree.Tree, dir string) (data []byte, source string) {
	const version = "0.0.0"
	fields := map[string]any{}
	if source = chartDraft(files, dir); source == "" {
		source = path.Join(dir, "values.yaml")
	} else if draft, _ := files.ReadFile(source); yaml.Unmarshal(buildVariable.ReplaceAll(draft, []byte(version)), &fields) != nil || fields == nil {
		fields = map[string]any{}
	}
	if name, _ := fields["name"].(string); !chartName.MatchString(name) {
		fields["name"] = path.Base(path.Join("chart", dir))
	}
	written, _ := fields["version"].(string)
	if _, err := semver.NewVersion(written); err != nil {
		fields["version"] = version
	}
	data, _ = yaml.Marshal(fields) // it was YAML a moment ago
	return data, source
}
