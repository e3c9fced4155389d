package helm

import (
	"bytes"
	"path"
	"slices"
	"strings"
	"text/template/parse"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/rbacbot/rbacbot/internal/render/helm/gotmpl"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// withChartFile adds the Chart.yaml that a build would write, if the files are those of a folder that lacks only that.
func (c *collector) withChartFile(files []chartFile) []chartFile {
	i := slices.IndexFunc(files, func(f chartFile) bool { return !f.packed && strings.HasSuffix("/"+f.path, "/"+f.name) })
	if i < 0 || slices.ContainsFunc(files, func(f chartFile) bool { return f.name == "Chart.yaml" }) {
		return files
	}
	dir := path.Clean(strings.TrimSuffix(files[i].path, files[i].name))
	if c.files.Exists(path.Join(dir, "Chart.yaml")) || !unit.IsGenerated(c.files, dir) {
		return files
	}
	data, source := unit.GeneratedChartFile(c.files, dir)
	return append(slices.Clip(files), chartFile{name: "Chart.yaml", path: source, read: func() ([]byte, error) { return data, nil }})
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

// wrapsGrant reports whether a template has a role or a binding inside another resource, spelled out or from a helper.
func (c *Chart) wrapsGrant(t *Template, yield gotmpl.Yield, helpersGrant bool) (wraps bool) {
	if yield == gotmpl.Perhaps {
		for _, g := range unit.Grants([]byte(t.file.Text)) {
			if !g.IsDescription() {
				wraps, t.Wrapped = true, t.Wrapped+g.Text
			}
		}
	}
	if body := t.file.Body(); helpersGrant && body != nil && yield != gotmpl.Surely {
		gotmpl.Inspect(body.Root, func(node parse.Node) {
			if name, isCall := gotmpl.Callee(node); isCall && c.slicer.Yields(c.set.Lookup(name)) == gotmpl.Surely {
				wraps = true
			}
		})
	}
	return wraps
}

// helpersGrant reports whether a helper spells out a role or a binding. Few do, and only then are all callers looked into.
func (c *Chart) helpersGrant() bool {
	return slices.ContainsFunc(c.scopes, func(s *scope) bool {
		return slices.ContainsFunc(s.chart.Templates, func(f *chart.File) bool {
			return bytes.Contains(f.Data, []byte("define ")) && len(unit.Grants(f.Data)) > 0
		})
	})
}
