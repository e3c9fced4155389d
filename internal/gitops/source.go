package gitops

import (
	"bytes"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render/static"
	"github.com/rbacbot/rbacbot/internal/unit"
	"github.com/rbacbot/rbacbot/internal/yamlfile/located"
)

// recipe is how a source is built, beyond what its users need to know.
type recipe struct {
	dir       string // Path, or its place in the artifact
	namespace string // for objects that name none
	local     bool   // its address is this repository's
	artifact  *artifact
	unseen    string // the settings that cannot be followed, so that a change to them is noticed

	selection *selection      // of a directory source, or of a Flux folder without a kustomization
	edits     *located.Value  // what the root sets in the kustomization
	variables *variables      // of Flux's postBuild
	broken    *object.Failure // why it cannot be built

	values     *located.Value // those in Variant
	defaults   *located.Value // those in Chart.Values
	postRender []*located.Value
	skipTests  bool

	listed *contents

	allDocuments *located.Value // the values as Helm 4 merges them, if one of their files has several documents
}

// selection chooses the manifests below a folder.
type selection struct {
	recurse    bool
	extensions []string
	skipMarker string

	// excludes returns the line that leaves a file out.
	excludes func(name string) (object.Origin, bool)
	text     string // says what excludes does, for a signature
}

// contents is what a source is made from, by the names that its draft has.
type contents struct {
	overlayTree
	resources []string // the manifests and kustomizations that a selection finds
	parts     []*unit.KustomizationFile
	names     []string // all that is read, but for charts
	charts    []string // the folders of the charts, and of what they take from elsewhere
	jsonnet   []string

	reads map[string]bool     // the repository's names for files
	texts map[string][][]byte // the files that hold a word
}

// contents lists a source's files, without rendering any.
func (r *repository) contents(s *Source) *contents {
	if s.listed != nil {
		return s.listed
	}
	c := &contents{overlayTree: overlayTree{files: r.files}, reads: map[string]bool{}, texts: map[string][][]byte{}}
	s.listed = c
	if s.artifact != nil {
		r = r.inArtifact(s.artifact)
		c.overlayTree = r.overlayTree
	}
	switch {
	case s.dir == "" || s.Kind == Opaque:
	case s.Kind == Helm:
		c.charts = r.chartFolders(s.dir)
	case s.selection != nil:
		c.choose(r, s, s.dir)
	default:
		c.addKustomization(r, s.dir)
	}
	for _, component := range s.edits.Get("components").Texts() {
		c.addKustomization(r, path.Join(s.dir, component))
	}
	for _, name := range c.names {
		c.reads[c.file(name)] = true
		if target, err := r.files.Resolve(name); err == nil {
			c.reads[c.file(target)] = true
		}
	}
	return c
}

// choose adds the manifests of a folder. Flux builds a subfolder that has a kustomization; Argo CD does not.
func (c *contents) choose(r *repository, s *Source, dir string) {
	entries, _ := r.files.ReadDir(dir) // a missing folder was reported when the root was read
	for _, e := range entries {
		name := path.Join(dir, e.Name())
		_, excluded := s.selection.excludes(name)
		switch {
		case e.IsDir() && !s.selection.recurse:
		case e.IsDir() && s.Kind == Kustomize && r.index.Kustomization(name) != nil:
			if _, excluded = s.selection.excludes(r.index.Kustomization(name).Path); !excluded {
				c.resources = append(c.resources, name)
				c.addKustomization(r, name)
			}
		case e.IsDir():
			c.choose(r, s, name)
		case excluded || !slices.Contains(s.selection.extensions, path.Ext(name)):
		case path.Ext(name) == ".jsonnet":
			c.jsonnet, c.names = append(c.jsonnet, name), append(c.names, name)
		default:
			c.resources, c.names = append(c.resources, name), append(c.names, name)
		}
	}
}

func (c *contents) addKustomization(r *repository, dir string) {
	for _, k := range r.index.Parts(dir) {
		c.parts, c.names = append(c.parts, k), append(c.names, k.Path)
		for _, reference := range slices.Concat(k.References, k.Missing) {
			if !r.isDir(reference.Path) {
				c.names = append(c.names, reference.Path)
			}
		}
		for _, chart := range k.Charts {
			if chart.Dir != "" {
				c.charts = append(c.charts, r.chartFolders(chart.Dir)...)
			}
		}
	}
}

// RemoteCharts lists those that the deployment installs, or that its kustomizations inflate.
func (d *Deployment) RemoteCharts() (charts []object.RemoteChart) {
	if d == nil {
		return nil
	}
	for _, s := range d.Sources {
		if s.Remote != nil {
			charts = append(charts, *s.Remote)
		}
		for _, k := range d.repository.contents(s).parts {
			for _, chart := range k.Charts {
				if chart.Remote != nil {
					charts = append(charts, *chart.Remote)
				}
			}
		}
	}
	return charts
}

// AsksForChart reports whether a line is the origin of one of its remote charts.
func (d *Deployment) AsksForChart(at object.Origin) bool {
	return d != nil && slices.ContainsFunc(d.Sources, func(s *Source) bool {
		return (s.Remote != nil && s.VersionAt == at) || static.AsksForChart(d.repository.contents(s).parts, at)
	})
}

// chartFolders returns a chart's folder, and what it takes from elsewhere through links and local dependencies.
func (r *repository) chartFolders(dir string) []string {
	if known, listed := r.charts[dir]; listed {
		return known
	}
	found := map[string]bool{}
	var add func(dir string)
	add = func(dir string) {
		if found[dir] {
			return
		}
		found[dir] = true
		if target, err := r.files.Resolve(dir); err == nil {
			add(target)
		}
		r.walk(dir, func(name string, e fs.DirEntry) {
			if e.Type()&fs.ModeSymlink != 0 {
				add(name)
			} else if (e.Name() == "Chart.yaml" || e.Name() == "requirements.yaml") && r.holds(name, "dependencies") {
				chart, _ := r.parse(name) // loading the chart reports a fault
				for _, dependency := range chart.Get("dependencies").List() {
					required := unit.Requirement{Name: dependency.Get("name").Text(), Version: dependency.Get("version").Text(), Repository: dependency.Get("repository").Text()}
					if target, isLocal := required.Source(r.files, path.Dir(name)); isLocal {
						add(target)
					}
				}
			}
		})
	}
	add(dir)
	r.charts[dir] = slices.Sorted(maps.Keys(found))
	return r.charts[dir]
}

// mayHoldRoots tells from the text alone whether a source can yield a root, or one of Flux's sources.
func (r *repository) mayHoldRoots(s *Source) bool {
	if s.dir == "" || s.Kind == Opaque || s.broken != nil {
		return false
	}
	c := r.contents(s)
	if s.artifact != nil {
		r = r.inArtifact(s.artifact)
	}
	if s.Kind == Helm {
		return slices.ContainsFunc(c.charts, r.chartNamesRoots) || (s.values != nil && namesRoot([]byte(s.values.JSON())))
	}
	return slices.ContainsFunc(c.names, r.namesRoots)
}

// mayHold tells from the text alone whether a folder's source can yield an object.
func (r *repository) mayHold(s *Source, id object.ID) bool {
	if s.Kind == Helm {
		return false
	}
	c := r.contents(s)
	if _, scanned := c.texts[id.Kind]; !scanned {
		c.texts[id.Kind] = nil
		generator := strings.ToLower(id.Kind[:1]) + id.Kind[1:] + "Generator"
		for _, name := range c.names {
			if data, _ := c.files.ReadFile(name); bytes.Contains(data, []byte(id.Kind)) || bytes.Contains(data, []byte(generator)) {
				c.texts[id.Kind] = append(c.texts[id.Kind], data)
			}
		}
	}
	return slices.ContainsFunc(c.texts[id.Kind], func(data []byte) bool { return bytes.Contains(data, []byte(id.Name)) })
}

// Reads reports whether a change to a file of its sources or its values can alter what the deployment yields.
// A change to its root, or to an object that the root refers to, shows in Signature.
func (d *Deployment) Reads(name string) bool {
	return slices.Contains(d.valuesFiles, name) || slices.ContainsFunc(d.Sources, func(s *Source) bool { return d.repository.reads(s, name) })
}

func (r *repository) reads(s *Source, name string) bool {
	if s.dir == "" {
		return false
	}
	if s.Kind == Opaque || s.broken != nil {
		return unit.Within(name, s.Path)
	}
	if dir := path.Dir(name); path.Base(name) == sourceIgnore && s.Kind == Kustomize && s.selection != nil {
		return unit.Within(dir, s.dir) || unit.Within(s.dir, dir)
	}
	c := r.contents(s)
	return c.reads[name] || slices.ContainsFunc(c.charts, func(dir string) bool {
		if s.artifact != nil {
			return slices.ContainsFunc(r.inArtifact(s.artifact).copies[name], func(copied string) bool { return unit.Within(copied, dir) })
		}
		return unit.Within(name, dir) && (isChartsOwn(strings.TrimPrefix(name, dir+"/")) || !r.files.Exists(path.Join(dir, "Chart.yaml")) || r.readsFiles(dir))
	})
}

// isChartsOwn tells what Helm always reads from what lies beside it, such as another deployment's values.
func isChartsOwn(name string) bool {
	first, _, _ := strings.Cut(name, "/")
	return slices.Contains([]string{
		"templates", "charts", "Chart.yaml", "Chart.lock", "requirements.yaml", "requirements.lock", "values.yaml", "values.schema.json", ".helmignore",
	}, first)
}

// readsFiles reports whether a chart's templates may read any of its files. Those of an archive cannot be seen.
func (r *repository) readsFiles(dir string) bool {
	found, known := r.usesFiles[dir]
	if !known {
		for _, folder := range r.chartFolders(dir) {
			r.walk(folder, func(name string, _ fs.DirEntry) {
				found = found || path.Ext(name) == ".tgz" || ((unit.IsManifestName(name) || path.Ext(name) == ".tpl") && r.holds(name, ".Files"))
			})
		}
		r.usesFiles[dir] = found
	}
	return found
}

// inputs returns the repository's files and folders that a source is made from.
func (r *repository) inputs(s *Source) []string {
	if s.dir == "" {
		return nil
	}
	inputs := []string{s.Path}
	if s.Kind == Directory {
		return inputs
	}
	c := r.contents(s)
	if s.artifact != nil {
		return append(inputs, slices.Sorted(maps.Keys(r.inArtifact(s.artifact).copies))...)
	}
	inputs = slices.Concat(c.charts, slices.Sorted(maps.Keys(c.reads)))
	return append(slices.DeleteFunc(inputs, func(name string) bool { return unit.Within(name, s.Path) }), s.Path)
}
