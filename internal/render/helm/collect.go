package helm

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/ignore"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render/helm/gotmpl"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// maxNesting ends a chart that holds itself, through a link or a local dependency.
const maxNesting = 16

// chartFile is a file of a chart, read only when needed: a module's folder also holds its programs.
type chartFile struct {
	name    string // in the chart
	path    string // in the repository; for a packed file, that of its archive, or of the file that asks for it
	packed  bool
	fetched object.Origin // for a file of a remote chart, the line that asks for it
	read    func() ([]byte, error)
}

// source returns the file as a template that Helm knows by a name.
func (f chartFile) source(name string, text []byte) gotmpl.Source {
	source := gotmpl.Source{Name: name, Path: f.path, Packed: f.packed, Fetched: f.fetched, Text: string(text)}
	if f.fetched.File != "" {
		source.Path = name
	}
	return source
}

func treeFile(files *tree.Tree, name, path string) chartFile {
	return chartFile{name: name, path: path, read: func() ([]byte, error) { return files.ReadFile(path) }}
}

// collector builds Helm's charts from a tree.
type collector struct {
	session *Session
	files   *tree.Tree

	origins map[*chart.File]chartFile // of templates, values.yaml and the entries of .Files
	gaps    []object.Gap
	missing []string

	unfetched []*chart.Dependency // have their gap already
}

func (c *collector) gap(file, reason string) {
	c.gaps = append(c.gaps, object.Gap{Origin: object.Origin{File: file, Line: 1}, Reason: reason})
}

// local builds the chart of a unit's folder.
func (c *collector) local(u unit.Unit) (*chart.Chart, error) {
	files, err := c.layers(u.Layers())
	if err != nil {
		return nil, err
	}
	if u.Kind == unit.Module {
		files = moduleFiles(files, u)
	}
	ch, err := c.build(files, 0)
	if errors.Is(err, errNoChart) {
		return nil, fileError(u.File("Chart.yaml"), ".helmignore hides it, or it is a broken link")
	}
	return ch, err
}

// folder lists a chart's files as Helm would, following .helmignore and links.
func (c *collector) folder(dir string) ([]chartFile, error) {
	rules := ignore.Empty()
	ignoreFile := path.Join(dir, ignore.HelmIgnore)
	if data, err := c.files.ReadFile(ignoreFile); err == nil {
		if rules, err = ignore.Parse(bytes.NewReader(data)); err != nil {
			return nil, fileError(ignoreFile, err.Error())
		}
	}
	rules.AddDefaults()
	resolved, err := c.files.Resolve(dir)
	if err != nil {
		return nil, err
	}
	files := c.walk([]string{resolved}, "", rules)
	var needed []string
	for _, f := range files {
		if strings.Contains("/"+f.name, "/templates/") {
			needed = append(needed, f.path)
		}
	}
	c.files.Prefetch(needed)
	return files, nil
}

// walk lists the last of the folders, which the others lead to.
func (c *collector) walk(folders []string, prefix string, rules *ignore.Rules) []chartFile {
	dir := folders[len(folders)-1]
	entries, err := c.files.ReadDir(dir)
	if err != nil {
		c.gap(dir, "the folder cannot be read: "+err.Error())
	}
	var found []chartFile
	for _, e := range entries {
		name, source := prefix+e.Name(), path.Join(dir, e.Name())
		info, _ := e.Info()
		if rules.Ignore(name, info) {
			continue
		}
		if e.Type()&fs.ModeSymlink != 0 {
			target, err := c.files.Resolve(source)
			if err != nil || slices.Contains(folders, target) {
				c.brokenLink(name, source, err)
				continue
			}
			source = target
			info, _ = c.files.Stat(target)
		}
		if c.leavesOut(name, source, info.IsDir()) {
			continue
		}
		if !info.IsDir() {
			found = append(found, treeFile(c.files, name, source))
		} else if !rules.Ignore(name, info) {
			found = append(found, c.walk(append(slices.Clip(folders), source), name+"/", rules)...)
		}
	}
	return found
}

func (c *collector) brokenLink(name, source string, err error) {
	if top, _, _ := strings.Cut(name, "/"); !slices.Contains([]string{"templates", "charts", "values.yaml", "files"}, top) {
		return
	}
	cause := "leads to nothing in the repository"
	switch {
	case errors.Is(err, tree.ErrOutside):
		cause = "leads out of the repository"
	case errors.Is(err, tree.ErrUnseen):
		cause = "leads into a submodule that is not at hand"
	case err == nil:
		cause = "leads back to its own folder"
	}
	c.gap(source, "this symbolic link "+cause+", so what it stands for was not rendered")
}

func (c *collector) archive(f chartFile) ([]chartFile, error) {
	data, err := f.read()
	if err != nil {
		return nil, err
	}
	c.session.step(c.files, f.path)
	entries, err := c.session.unpack(data)
	if err != nil {
		return nil, fileError(f.path, "the archive cannot be unpacked: "+err.Error())
	}
	files := make([]chartFile, len(entries))
	for i, e := range entries {
		files[i] = chartFile{name: e.Name, path: f.path, packed: true, fetched: f.fetched, read: func() ([]byte, error) { return e.Data, nil }}
	}
	return files, nil
}

func (f chartFile) content() ([]byte, error) {
	data, err := f.read()
	if err != nil {
		return nil, fileError(f.path, "it cannot be read: "+err.Error())
	}
	return bytes.TrimPrefix(data, []byte("\ufeff")), nil
}

// build makes a chart and its subcharts. The entries of .Files are left empty until a template needs them.
func (c *collector) build(files []chartFile, depth int) (*chart.Chart, error) {
	ch, manifest, err := c.metadata(c.withChartFile(files))
	if err != nil {
		return nil, err
	}
	if depth > maxNesting {
		return nil, fileError(manifest.path, fmt.Sprintf("its dependencies nest more than %d deep: one of them may name this chart", maxNesting))
	}
	var subcharts []chartFile
	for _, f := range files {
		entry := &chart.File{Name: f.name}
		c.origins[entry] = f
		switch {
		case strings.HasPrefix(f.name, "charts/") && path.Ext(f.name) != ".prov":
			subcharts = append(subcharts, f)
		case strings.HasPrefix(f.name, "templates/"):
			entry.Data, err = f.content()
			ch.Templates = append(ch.Templates, entry)
		case f.name == "values.yaml":
			if entry.Data, err = f.content(); err == nil {
				ch.Values, err = c.session.ParseValues(f.path, entry.Data)
			}
			ch.Raw = append(ch.Raw, entry)
		case f.name == "values.schema.json":
			ch.Schema, err = f.content()
		case f.name != "Chart.yaml" && f.name != "Chart.lock":
			ch.Files = append(ch.Files, entry)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := c.addSubcharts(ch, subcharts, depth); err != nil {
		return nil, err
	}
	if err := c.addRemoteDependencies(ch, manifest, depth); err != nil {
		return nil, err
	}
	return ch, c.addLocalDependencies(ch, manifest, depth)
}

func (c *collector) metadata(files []chartFile) (*chart.Chart, chartFile, error) {
	var manifests []*loader.BufferedFile
	var manifest chartFile
	for _, f := range files {
		if f.name == "Chart.yaml" || f.name == "requirements.yaml" {
			data, err := f.content()
			if err != nil {
				return nil, f, err
			}
			if manifests = append(manifests, &loader.BufferedFile{Name: f.name, Data: data}); f.name == "Chart.yaml" {
				manifest = f
			}
		}
	}
	if manifest.path == "" {
		return nil, manifest, errNoChart
	}
	loaded, err := loader.LoadFiles(manifests)
	if err != nil {
		return nil, manifest, yamlError(manifest.path, err)
	}
	return &chart.Chart{Metadata: loaded.Metadata}, manifest, nil
}

var errNoChart = errors.New("it has no Chart.yaml")
