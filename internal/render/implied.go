package render

import (
	"slices"

	"github.com/rbacbot/rbacbot/internal/unit"
)

// withChartFile adds the Chart.yaml that a build would write, if the folder has none.
func (c *collector) withChartFile(files []chartFile, u unit.Unit) []chartFile {
	if c.files.Exists(u.File("Chart.yaml")) || slices.ContainsFunc(files, func(f chartFile) bool { return f.name == "Chart.yaml" }) {
		return files
	}
	data, source := unit.GeneratedChartFile(c.files, u.Path)
	return append(files, chartFile{name: "Chart.yaml", path: source, read: func() ([]byte, error) { return data, nil }})
}
