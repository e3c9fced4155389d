package render

import (
	"bytes"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"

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

// addCRDFolders makes a template of each file under crds/ that holds a role or a binding: Helm installs all that lies there, as it is.
func (c *collector) addCRDFolders(ch *chart.Chart) error {
	for _, entry := range ch.Files {
		if !strings.HasPrefix(entry.Name, "crds/") || !unit.IsManifestName(strings.ToLower(entry.Name)) {
			continue
		}
		data, err := c.origins[entry].content()
		if err != nil {
			return err
		}
		if len(unit.Grants(unit.Text(data))) > 0 {
			literal := &chart.File{Name: entry.Name, Data: literalTemplate(data)}
			ch.Templates, c.origins[literal] = append(ch.Templates, literal), c.origins[entry]
		}
	}
	for _, sub := range ch.Dependencies() {
		if err := c.addCRDFolders(sub); err != nil {
			return err
		}
	}
	return nil
}

// literalTemplate returns a template that prints the documents of a manifest, each line from the same line.
func literalTemplate(manifest []byte) []byte {
	var text bytes.Buffer
	number := 1
	for _, document := range unit.Documents("", manifest) {
		for _, line := range document {
			text.WriteString(strings.Repeat("\n", line.Line-number) + strings.ReplaceAll(line.Text, "{{", `{{"{{"}}`))
			number = line.Line
		}
		text.WriteString(`{{"\n---\n"}}`)
	}
	return text.Bytes()
}

// wrapsGrant reports whether a template spells out a role or a binding inside another resource.
func wrapsGrant(text string) bool {
	return slices.ContainsFunc(unit.Grants([]byte(text)), func(g unit.Grant) bool { return !g.InString() && !g.IsDescription() })
}
