package bounds

import (
	"io/fs"
	"path"
	"slices"

	"github.com/rbacbot/rbacbot/internal/crd"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// CRDs lists those that a kustomization renders, or that a chart's folder spells out.
func CRDs(s *render.Outcome) (found []crd.Definition) {
	read := func(file string) {
		data, _ := fs.ReadFile(s.Files, file) // what cannot be read defines nothing
		for _, d := range crd.Read(file, data) {
			if _, known := crd.Index(found).Resource(d.Group, d.Plural); !known {
				found = append(found, d)
			}
		}
	}
	if !s.Unit.TakesValues() {
		var files []string
		for _, o := range s.Defaults().Objects {
			if o.Kind == "CustomResourceDefinition" {
				files = object.AppendNew(files, o.Template)
			}
		}
		for _, file := range files {
			read(file)
		}
		return slices.DeleteFunc(found, func(d crd.Definition) bool {
			return !slices.ContainsFunc(s.Defaults().Objects, func(o *object.Object) bool { return o.Name == d.Plural+"."+d.Group })
		})
	}
	folders := []string{"crds", "templates", "files", "charts"}
	for _, folder := range folders {
		_ = fs.WalkDir(s.Files, s.Unit.File(folder), func(name string, e fs.DirEntry, err error) error {
			switch {
			case err == nil && e.IsDir() && slices.Contains([]string{"ci", "tests", "unittests"}, path.Base(name)):
				return fs.SkipDir
			case err == nil && !e.IsDir() && unit.IsManifestName(name):
				read(name)
			}
			return nil
		})
	}
	return found
}
