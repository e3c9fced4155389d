package gitops

import (
	"cmp"
	"path"
	"regexp"
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// exclusion is a folder that a generator leaves out.
type exclusion struct {
	dir string
	at  object.Origin
	by  *Deployment // one that the generator does yield, if any
}

// reachIndex answers Reach with a few look-ups for each folder above a file.
type reachIndex struct {
	files   map[string]*Deployment // nil for those of an entry point's unit
	folders map[string]*Deployment // reached with all below them
	near    map[string][]nearby    // by folder
}

// nearby is something that deploys a folder, but not all of it.
type nearby struct {
	by     *Deployment
	source *Source                 // one that chooses files
	part   *unit.KustomizationFile // or one that lists them
	at     object.Origin           // or the line that excludes the folder
}

// Reach says whether a manifest or a chart's folder is deployed.
func (g *Graph) Reach(name string) Reach {
	x := g.reachIndex()
	if by, reached := x.files[name]; reached {
		if by != nil && by.Root.Kind == application && g.isSkipped(by, name) {
			return Reach{Cause: Excluded, By: by, At: object.Origin{File: name, Line: 1}}
		}
		return Reach{Reached: true, By: by}
	}
	var nearest *Reach
	for dir := name; ; dir = path.Dir(dir) {
		if by, reached := x.folders[dir]; reached {
			return Reach{Reached: true, By: by}
		}
		for _, n := range x.near[dir] {
			if n.by != nil && n.by.doesNotBuild() {
				return Reach{Reached: true, By: n.by}
			}
			nearest = cmp.Or(nearest, n.cause(name, dir))
		}
		if dir == "." {
			break
		}
	}
	if g.repository.installs(name) {
		return Reach{Reached: true}
	}
	return *cmp.Or(nearest, &Reach{})
}

// Deploys reports whether a root renders a file. An entry point's own files are reached, but applied by other means.
func (g *Graph) Deploys(name string) bool {
	reach := g.Reach(name)
	return reach.Reached && reach.By != nil
}

func (g *Graph) isSkipped(by *Deployment, name string) bool {
	return slices.ContainsFunc(by.Sources, func(s *Source) bool {
		return s.Kind == Directory && s.selection != nil && unit.Within(name, s.dir) && g.repository.holds(name, s.selection.skipMarker)
	})
}

func (d *Deployment) doesNotBuild() bool {
	return d.failed || slices.ContainsFunc(d.Sources, func(s *Source) bool { return s.Kind == Kustomize && d.repository.render(s).Unloadable != nil })
}

func (n nearby) cause(name, dir string) *Reach {
	switch {
	case n.part != nil:
		return &Reach{Cause: NotListed, By: n.by, At: n.at}
	case n.source == nil:
		return &Reach{Cause: Excluded, By: n.by, At: n.at}
	}
	if at, excluded := n.source.selection.excludes(name); excluded {
		return &Reach{Cause: Excluded, By: n.by, At: at}
	}
	if !n.source.selection.recurse && path.Dir(name) != dir {
		return &Reach{Cause: NotRecursed, By: n.by, At: n.source.At}
	}
	return nil
}

func (g *Graph) reachIndex() *reachIndex {
	if g.reach != nil {
		return g.reach
	}
	x := &reachIndex{files: map[string]*Deployment{}, folders: map[string]*Deployment{}, near: map[string][]nearby{}}
	g.reach = x
	for _, e := range g.entries {
		x.addContents(nil, g.repository.contents(e.unit.Source))
		if path.Base(e.unit.dir) == fluxSystem || g.repository.isDir(path.Join(e.unit.dir, fluxSystem)) {
			x.folders[path.Join(e.unit.place, fluxSystem)] = nil
			if e.unit.place != "." { // or nothing in the repository could be unreached
				x.folders[e.unit.place] = nil
			}
		}
		for _, dir := range e.openFolders {
			x.folders[dir] = nil
		}
		for _, out := range e.leftOut {
			x.near[out.dir] = append(x.near[out.dir], nearby{by: out.by, at: out.at})
		}
	}
	for _, d := range g.Deployments {
		for _, s := range d.Sources {
			x.addSource(g.repository, d, s)
		}
	}
	return x
}

func (x *reachIndex) addSource(r *repository, d *Deployment, s *Source) {
	if s.dir == "" {
		return
	}
	c := r.contents(s)
	if s.Kind == Opaque || s.broken != nil || len(c.jsonnet) > 0 {
		x.folders[s.Path] = cmp.Or(x.folders[s.Path], d)
	}
	x.addContents(d, c)
	for _, k := range c.parts {
		dir := path.Dir(c.file(k.Path))
		x.near[dir] = append(x.near[dir], nearby{by: d, part: k, at: c.origin(k.Locate("resources", "\x00"))})
	}
	if s.selection != nil && s.artifact == nil {
		x.near[s.Path] = append(x.near[s.Path], nearby{by: d, source: s})
	}
}

func (x *reachIndex) addContents(by *Deployment, c *contents) {
	for name := range c.reads {
		x.files[name] = cmp.Or(x.files[name], by)
	}
	for _, chart := range c.charts {
		dir := path.Dir(c.file(path.Join(chart, "Chart.yaml")))
		x.folders[dir] = cmp.Or(x.folders[dir], by)
	}
}

var (
	controllerLabel = regexp.MustCompile(`app\.kubernetes\.io/part-of["']?: *["']?(argocd|flux)\b`)
	controllerChart = regexp.MustCompile(`(?m)name: *["']?(argo-?cd|flux2|flux-operator)["']?\s*$`)
	controllerBase  = regexp.MustCompile(`argoproj/argo-cd\b|fluxcd/flux2\b`)
)

// installs reports whether a file or a chart is part of the installation of Argo CD or Flux, which something else must apply.
func (r *repository) installs(name string) bool {
	matches := func(pattern *regexp.Regexp, name string) bool {
		data, _ := r.files.ReadFile(name) // a missing file installs nothing
		return pattern.Match(data)
	}
	if r.isDir(name) {
		return matches(controllerChart, path.Join(name, "Chart.yaml"))
	}
	if matches(controllerLabel, name) {
		return true
	}
	for _, top := range r.index.Tops(name, func(string) bool { return true }) {
		for _, k := range r.index.Parts(top) {
			if matches(controllerBase, k.Path) || (k.Find("helmCharts", "") != nil && matches(controllerChart, k.Path)) {
				return true
			}
		}
	}
	return false
}
