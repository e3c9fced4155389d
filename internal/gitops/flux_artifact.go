package gitops

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/unit"
	"github.com/rbacbot/rbacbot/internal/yamlfile/located"
)

const artifactRoot = scratch + "/artifact"

// artifact is an ExternalArtifact, as the steps that copy its files from this repository.
type artifact struct {
	steps *located.Value
}

func (a *artifact) signature() string {
	if a == nil {
		return ""
	}
	return a.steps.JSON()
}

// path returns the place of one of the artifact's files in the draft; without an artifact, in the repository.
func (a *artifact) path(name string) string {
	if a == nil {
		return name
	}
	return path.Join(artifactRoot, path.Clean("/"+name))
}

// artifact returns the one that a generator makes under a name, or nil if it takes nothing from this repository.
func (f fluxRoot) artifact(generator *object.Object, name string) *artifact {
	spec := f.refs.resource(generator).Get("spec")
	isLocal := func(alias string) bool {
		return slices.ContainsFunc(spec.Get("sources").List(), func(ref *located.Value) bool {
			return "@"+ref.Get("alias").Text() == alias && ref.Get("kind").Text() == gitRepository && f.origin(ref, generator.Namespace).certain
		})
	}
	steps := located.List(spec.Origin())
	for _, written := range spec.Get("artifacts").List() {
		if written.Get("name").Text() != name {
			continue
		}
		for _, step := range written.Get("copy").List() {
			if alias, _, _ := strings.Cut(step.Get("from").Text(), "/"); isLocal(alias) {
				steps.Items = append(steps.Items, step)
			} else {
				f.approximate(step.Origin(), "was rendered without the files "+object.Quote(step.Get("from").Text())+", which are not in this repository")
			}
		}
	}
	if len(steps.Items) == 0 {
		return nil
	}
	return &artifact{steps}
}

// inArtifact returns the repository with an artifact's files beside its own.
func (r *repository) inArtifact(a *artifact) *repository {
	if known := r.artifacts[a.signature()]; known != nil {
		return known
	}
	files, copies := map[string]overlayFile{}, map[string][]string{}
	for _, step := range a.steps.Items {
		r.eachCopy(step, func(from, to string) {
			to = a.path(to)
			data, _ := r.files.ReadFile(from) // a broken link copies as nothing
			file := overlayFile{data: data, copyOf: from}
			if old, exists := files[to]; exists && step.Get("strategy").Text() == "Merge" {
				under, _ := located.Parse(old.lines)
				if old.lines == nil {
					under, _ = r.parse(old.copyOf)
				}
				if over, failure := r.parse(from); failure == nil {
					file = printed(located.Merge(under, over))
					file.copyOf = old.copyOf
				}
			}
			files[to], copies[from] = file, append(copies[from], to)
		})
	}
	inside := r.over(r.with(files))
	inside.copies, r.artifacts[a.signature()] = copies, inside
	return inside
}

// eachCopy visits the files of one step. As with cp, a folder is copied with its name, and a glob without the folders before it.
func (r *repository) eachCopy(step *located.Value, visit func(from, to string)) {
	_, from, _ := strings.Cut(step.Get("from").Text(), "/")
	_, to, _ := strings.Cut(step.Get("to").Text(), "/")
	from = fromRoot(from)
	start, base, isGlob := from, path.Dir(from), strings.ContainsAny(from, "*?[{")
	if isGlob {
		base, _ = doublestar.SplitPattern(from)
		start = base
	}
	r.walk(start, func(name string, _ fs.DirEntry) {
		relative := strings.TrimPrefix(name, base+"/")
		excluded := slices.ContainsFunc(step.Get("exclude").Texts(), func(glob string) bool {
			return slices.ContainsFunc([]string{name, relative, path.Base(name)}, func(text string) bool { return doublestar.MatchUnvalidated(glob, text) })
		})
		switch {
		case excluded || (isGlob && !doublestar.MatchUnvalidated(from, name)):
		case name == from && to != "" && !strings.HasSuffix(to, "/"):
			visit(name, to)
		default:
			visit(name, path.Join(to, relative))
		}
	})
}

// folderOf returns the repository's folder that one of an artifact is made from: that of its chart or kustomization, or of its first file.
func (r *repository) folderOf(dir string) string {
	found := ""
	r.walk(dir, func(name string, _ fs.DirEntry) {
		isMain := path.Dir(name) == dir && (path.Base(name) == "Chart.yaml" || slices.Contains(unit.KustomizationNames, path.Base(name)))
		if found == "" || isMain {
			found = path.Dir(r.file(name))
		}
	})
	return cmp.Or(found, dir)
}
