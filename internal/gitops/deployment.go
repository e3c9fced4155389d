package gitops

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/yamlfile/located"
)

// The kinds of root, and of what they refer to.
const (
	application    = "Application"
	applicationSet = "ApplicationSet"
	kustomization  = "Kustomization"
	helmRelease    = "HelmRelease"

	gitRepository     = "GitRepository"
	helmRepository    = "HelmRepository"
	ociRepository     = "OCIRepository"
	helmChart         = "HelmChart"
	externalArtifact  = "ExternalArtifact"
	artifactGenerator = "ArtifactGenerator"
	configMap         = "ConfigMap"
	secret            = "Secret"
)

func isRoot(o *object.Object) bool {
	if o.Set != nil {
		return false // Hive sends it to other clusters
	}
	switch o.Kind {
	case application, applicationSet:
		return groupOf(o) == "argoproj.io"
	case kustomization:
		return groupOf(o) == "kustomize.toolkit.fluxcd.io"
	case helmRelease:
		return groupOf(o) == "helm.toolkit.fluxcd.io"
	}
	return false
}

func (r *repository) newDeployment(root *object.Object) *Deployment {
	return &Deployment{Deployment: &object.Deployment{Root: root}, repository: r}
}

func (d *Deployment) gap(at object.Origin, reason string) {
	d.Gaps = union(d.Gaps, []object.Gap{{Origin: cmp.Or(at, d.Root.Root().Origin()), Reason: d.Describe() + " " + reason}})
}

// approximate notes that something which decides the render is not in the repository.
func (d *Deployment) approximate(at object.Origin, reason string) {
	d.Approximate = true
	d.gap(at, reason)
}

// locate gives a source its folder, and reports whether the tree has it.
func (d *Deployment) locate(r *repository, s *Source, dir string, written *located.Value) bool {
	s.dir, s.Path, s.At = dir, dir, cmp.Or(written.Origin(), s.At)
	if !d.require(r, s, dir, written, false) {
		return false
	}
	s.dir, _ = r.files.Resolve(dir) // it exists
	if s.Path = s.dir; s.artifact != nil {
		s.Path = r.folderOf(s.dir)
	}
	return true
}

// require reports whether the tree has a folder or a values file, and else notes that the source is broken.
func (d *Deployment) require(r *repository, s *Source, name string, written *located.Value, isValues bool) bool {
	if isValues {
		d.valuesFiles = append(d.valuesFiles, r.file(name))
	}
	if reason := r.files.Unseen(name); reason != nil {
		if at := cmp.Or(written.Origin(), s.At); isValues {
			d.approximate(at, "was rendered without all its values: "+object.Quote(written.Text())+" "+reason.Error())
		} else {
			d.Approximate, s.broken = true, cmp.Or(s.broken, failureAt(at, "its folder "+reason.Error()))
		}
		return false
	}
	info, err := r.files.Stat(name)
	if err == nil && info.IsDir() != isValues {
		if target, _ := r.files.Resolve(name); isValues && target != name {
			d.valuesFiles = append(d.valuesFiles, target)
		}
		return true
	}
	at, what := cmp.Or(written.Origin(), s.At), "the folder "
	if isValues {
		what = "the values file "
	}
	problem := " is not in the repository"
	switch {
	case errors.Is(err, tree.ErrOutside) || !fs.ValidPath(name):
		problem = " lies outside the repository"
	case s.artifact != nil:
		problem = " is not in the artifact"
	default:
		d.Missing = append(d.Missing, Missing{Path: name, Written: written.Text(), At: at, Values: isValues})
	}
	if isValues && d.Approximate {
		d.gap(at, "was rendered without "+what+object.Quote(written.Text())+", which"+problem)
	} else {
		s.broken = cmp.Or(s.broken, failureAt(at, what+object.Quote(written.Text())+problem))
	}
	return false
}

// fromRoot turns a path that starts at the repository's root into one of the tree.
func fromRoot(written string) string { return path.Clean(strings.TrimLeft(written, "/")) }

// edit adds to what a root sets in its kustomization, unless the value is empty.
func (s *Source) edit(key string, value *located.Value) {
	if value.Text() != "" || len(value.List())+len(value.Keys()) > 0 {
		s.edits = s.edits.With(value, key)
	}
}

// editLabels adds labels to all objects.
func (s *Source) editLabels(labels *located.Value) {
	if labels.IsMap() {
		s.edit("labels", located.New([]any{map[string]any{"pairs": labels}}, labels.At))
	}
}

// editComponents adds components, without the missing ones if the root allows that.
func (s *Source) editComponents(r *repository, options *located.Value) {
	components := located.List(options.Get("components").Origin())
	for _, component := range options.Get("components").List() {
		if !options.Get("ignoreMissingComponents").IsTrue() || r.isDir(path.Join(s.dir, component.Text())) {
			components.Items = append(components.Items, component)
		}
	}
	s.edit("components", components)
}
