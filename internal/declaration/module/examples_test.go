package module

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/unit"
)

var examples = os.DirFS("../../../testdata/modules")

var exampleWarnings = map[string][]string{
	"widgets":   nil,
	"gadgets":   nil,
	"sprockets": {"subsystems", "resources /sprockets.example.io/sprockets legacy SuperAdmin", "resources /batch/jobs system clear_jobs"},
}

func read(t testing.TB, files fs.FS, name string) []byte {
	t.Helper()
	data, err := fs.ReadFile(files, name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func loadModule(t testing.TB, files fs.FS, dir string) *Declaration {
	t.Helper()
	module := unit.Unit{Path: dir, Kind: unit.Module}
	if err := yaml.Unmarshal(read(t, files, module.File("module.yaml")), &module); err != nil {
		t.Fatal(err)
	}
	return Load(files, module)
}

type expectedObject struct {
	In     []string
	When   string
	Object map[string]any
}

var sameObjects = cmp.Options{
	cmpopts.EquateEmpty(), cmpopts.IgnoreUnexported(object.Object{}), cmpopts.IgnoreFields(object.Object{}, "JSON", "Lines", "Template"),
}

func decodeObject(t testing.TB, text string) object.Object {
	t.Helper()
	objects, err := object.Decode("", object.PlainLines("", text), "")
	if err != nil || len(objects) != 1 || objects[0].Malformed != "" {
		t.Fatalf("not one object (%v):\n%s", err, text)
	}
	return *objects[0]
}

// In each example, every condition holds in the variant "full", and none in "minimal".
func TestExamplesCompileToTheirExpectedObjects(t *testing.T) {
	for name, warnings := range exampleWarnings {
		t.Run(name, func(t *testing.T) {
			d := loadModule(t, examples, name)
			var keys []string
			for _, p := range d.Problems {
				keys = append(keys, p.Key)
			}
			if !d.Usable() || !slices.Equal(keys, warnings) {
				t.Fatalf("problems: %v", d.Problems)
			}
			var expected struct{ Files map[string][]expectedObject }
			if err := yaml.Unmarshal(read(t, examples, name+"/expected.yaml"), &expected); err != nil {
				t.Fatal(err)
			}
			if len(d.Templates) != len(expected.Files) {
				t.Errorf("%d templates, want %d", len(d.Templates), len(expected.Files))
			}
			for _, template := range d.Templates {
				for _, variant := range []string{"full", "minimal"} {
					want := expectedIn(t, expected.Files[strings.TrimPrefix(template.Path, name+"/")], variant)
					if diff := cmp.Diff(want, declaredIn(template, variant == "full"), sameObjects); diff != "" {
						t.Errorf("%s in %s:\n%s", template.Path, variant, diff)
					}
				}
			}
		})
	}
}

func expectedIn(t *testing.T, items []expectedObject, variant string) (objects []declaration.Object) {
	for _, item := range items {
		if text, _ := yaml.Marshal(item.Object); slices.Contains(item.In, variant) {
			objects = append(objects, declaration.Object{Object: decodeObject(t, string(text)), When: item.When})
		}
	}
	return objects
}

func declaredIn(template declaration.Template, conditionsHold bool) (objects []declaration.Object) {
	for _, o := range template.Objects {
		shown := declaration.Object{Object: o.Object, When: o.When}
		if !conditionsHold {
			shown.Rules = []rbacv1.PolicyRule{}
			for _, grant := range o.Grants {
				if grant.When == "" {
					shown.Rules = append(shown.Rules, grant.Rule)
				}
			}
		}
		if o.When == "" || conditionsHold {
			objects = append(objects, shown)
		}
	}
	return objects
}

func TestCanonicalTextIsThatOfTheExamples(t *testing.T) {
	for name := range exampleWarnings {
		d := loadModule(t, examples, name)
		if len(d.Templates) == 0 {
			t.Errorf("%s has no templates", name)
		}
		for _, template := range d.Templates {
			if diff := cmp.Diff(string(read(t, examples, template.Path)), d.Canonical(template)); diff != "" {
				t.Errorf("%s:\n%s", template.Path, diff)
			}
		}
	}
}

func TestRealDeclarationsAreValid(t *testing.T) {
	corpus := os.Getenv("RBACBOT_CORPUS")
	if corpus == "" {
		t.Skip("RBACBOT_CORPUS is not set")
	}
	files := os.DirFS(filepath.Join(corpus, "declared"))
	for name, want := range map[string]struct{ CRDs, Objects int }{
		"sds-local-volume": {1, 8}, "sds-node-configurator": {6, 24}, "snapshot-controller": {3, 17},
	} {
		d := loadModule(t, files, name)
		objects := 0
		for _, template := range d.Templates {
			objects += len(template.Objects)
		}
		if len(d.Problems)+len(d.CRDs.Unreadable) > 0 || len(d.CRDs.List) != want.CRDs || objects != want.Objects {
			t.Errorf("%s: %d CRDs and %d objects, want %+v; problems: %v %v", name, len(d.CRDs.List), objects, want, d.Problems, d.CRDs.Unreadable)
		}
	}
}

func BenchmarkLoad(b *testing.B) {
	corpus := os.Getenv("RBACBOT_CORPUS")
	if corpus == "" {
		b.Skip("RBACBOT_CORPUS is not set")
	}
	for b.Loop() {
		loadModule(b, os.DirFS(corpus), "declared/sds-node-configurator")
	}
}
