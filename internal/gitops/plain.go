package gitops

import (
	"reflect"
	"regexp"
	"slices"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// concatenate renders kustomizations that only list files, as most parents of roots do, without kustomize,
// whose time grows with the square of the objects. It reports false wherever kustomize might decide otherwise.
func (r *repository) concatenate(s *Source) (Result, bool) {
	c := r.contents(s)
	if s.edits != nil || s.variables != nil || s.artifact != nil {
		return Result{}, false
	}
	listed := slices.DeleteFunc(slices.Clone(c.resources), func(name string) bool { return !c.isResource(name) })
	for _, k := range c.parts {
		if !onlyLists(k) {
			return Result{}, false
		}
		for _, reference := range k.References {
			listed = append(listed, reference.Path)
		}
	}
	var result Result
	seenFiles, seenObjects := map[string]bool{s.dir: true}, map[object.ID]bool{}
	for _, name := range listed {
		name, _ = r.files.Resolve(name) // it was listed
		if seenFiles[name] {
			return Result{}, false
		}
		if seenFiles[name] = true; r.index.Kustomization(name) != nil {
			continue
		}
		file := r.manifest(name, s.namespace)
		if len(file.Objects) == 0 || len(file.Failures)+len(file.Gaps) > 0 || r.unparsed[name] {
			return Result{}, false
		}
		for _, o := range file.Objects {
			if seenObjects[o.ID] || o.Name == "" || o.Annotations["config.kubernetes.io/local-config"] != "" {
				return Result{}, false
			}
			seenObjects[o.ID] = true
		}
		result.Objects = append(result.Objects, file.Objects...)
	}
	return result, len(listed) > 0
}

func onlyLists(k *unit.KustomizationFile) bool {
	rest := k.Spec
	rest.TypeMeta, rest.Resources, rest.Bases = types.TypeMeta{}, nil, nil
	return k.Err == nil && len(k.Gaps)+len(k.Missing) == 0 && len(k.References) > 0 && !k.IsComponent() && reflect.ValueOf(rest).IsZero()
}

var mayBeManifest = regexp.MustCompile(`(?m)^\W*kind["']?\s*:|[{,]\s*["']?kind["']?\s*:`)

// isResource tells what goes into the kustomization that Flux writes. Any other YAML says nothing about access.
func (c *contents) isResource(name string) bool {
	data, err := c.files.ReadFile(name)
	return err != nil || mayBeManifest.Match(data) // a folder cannot be read
}
