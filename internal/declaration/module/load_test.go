package module

import (
	"fmt"
	"io/fs"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"text/template"
	"unicode/utf8"

	"github.com/Masterminds/sprig/v3"
	"github.com/google/go-cmp/cmp"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

func objectsOf(t *testing.T, d *Declaration) map[string]*declaration.Object {
	t.Helper()
	if !d.Usable() {
		t.Fatal(d.Problems)
	}
	objects := map[string]*declaration.Object{}
	for _, template := range d.Templates {
		for _, o := range template.Objects {
			objects[o.String()] = o
		}
	}
	return objects
}

func TestAFileSavedOnWindowsCompilesAlike(t *testing.T) {
	clean := string(read(t, examples, "gadgets/rbac.yaml"))
	clean = strings.Replace(clean, "resource: gadgets\n", "resource: gadgets\n    scope: Namespaced\n", 1)
	saved := "\ufeff" + strings.TrimSpace(strings.ReplaceAll(clean, "\n", "\r\n"))
	if diff := cmp.Diff(objectsOf(t, load(clean, testModule)), objectsOf(t, load(saved, testModule)), sameObjects); diff != "" {
		t.Error(diff)
	}
}

func TestAliasesAreResolved(t *testing.T) {
	objects := objectsOf(t, load(header+"serviceAccounts:\n- &a {name: a, clusterRules: "+someRules+"}\n- {<<: *a, name: b}", testModule))
	if role := objects["ClusterRole/d8:w:b"]; len(role.Rules) != 1 || role.At.Line != 4 || role.Grants[0].At.Line != 3 {
		t.Errorf("got %+v", role)
	}
}

func TestALinkToNowhereIsAProblem(t *testing.T) {
	d := Load(fstest.MapFS{"m/rbac.yaml": {Mode: fs.ModeSymlink, Data: []byte("gone")}}, testModule)
	if !d.Exists || len(d.Problems) != 1 || d.Problems[0].Kind != declaration.Unparsable {
		t.Errorf("got %+v", d)
	}
}

func TestDerivedNames(t *testing.T) {
	objects := objectsOf(t, load(header+`serviceAccounts:
- name: api
  path: api
  bindRoles:
  - {namespace: kube-system, name: auth-reader}
  - {namespace: d8-other, name: "d8:w:api:logs"}
  - {namespace: d8-monitoring, name: "w:api:logs"}
  - {namespace: d8-system, name: a, bindingName: given}
- {name: api-v2, path: api/v2, bindRoles: [{namespace: d8-system, name: reader}]}
access:
- {name: access-to-w-x, `+someone+`, namespaceRules: `+someRules+`}`, testModule))
	for id, baseName := range map[string]string{
		"kube-system/RoleBinding/d8:w:api:auth-reader": "",
		"d8-other/RoleBinding/d8:w:api:logs":           "d8:w:api:w-api-logs",
		"d8-monitoring/RoleBinding/w:api:logs":         "d8:w:api:w-api-logs",
		"d8-system/RoleBinding/given":                  "",
		"d8-system/RoleBinding/w:api:v2:reader":        "d8:w:api:v2:reader",
		"d8-w/Role/access-to-w-x":                      "access-to-w-access-to-w-x",
		"d8-w/RoleBinding/access-to-w-x":               "access-to-w-access-to-w-x",
	} {
		if o := objects[id]; o == nil || o.BaseName != baseName {
			t.Errorf("%s: got %+v, want the base name %q", id, o, baseName)
		}
	}
}

func TestObjectsKnowTheirKeys(t *testing.T) {
	d := loadModule(t, examples, "widgets")
	objects := objectsOf(t, d)
	view, scraping := objects["ClusterRole/d8:namespace-capability:widgets:view"], objects["d8-widgets/RoleBinding/access-to-widgets"]
	for want, got := range map[string]yamlfile.Path{
		"resources[2].namespace.viewer":                 view.Grants[0].Path,
		"capabilities.namespace.view.labels":            view.Source.Labels,
		"prometheusAccess.when":                         scraping.Source.When,
		"serviceAccounts[1].bindClusterRoles[0]":        objects["ClusterRoleBinding/d8:widgets:painter:rbac-proxy"].Source.RoleRef,
		"serviceAccounts[1].extraClusterRoles[0].rules": objects["ClusterRole/d8:widgets:painter:classes"].Source.Rules,
		"serviceAccounts[1].rbacAnnotations":            objects["ClusterRole/d8:widgets:painter"].Source.Annotations,
		"access[0].subjects":                            objects["ClusterRoleBinding/d8:widgets:inventory"].Source.Subjects,
	} {
		if got.String() != want || d.YAML.Node(got) == nil {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	lines, conditions := strings.Split(d.Text, "\n"), d.Conditions()
	for _, condition := range conditions {
		if line := strings.TrimSpace(lines[condition.At.Line-1]); line != "when: "+condition.Text {
			t.Errorf("%s is placed at %q", condition.Text, line)
		}
	}
	if len(conditions) != 4 {
		t.Errorf("conditions: %v", conditions)
	}
}

func TestFindCRDs(t *testing.T) {
	files := fstest.MapFS{}
	for name, text := range map[string]string{
		"crds/a.yaml":        "---\n" + crdText("as", declaration.Cluster) + "---\nkind: [\n--- # last\n" + crdText("bs", declaration.Namespaced) + "---\nkind: ConfigMap\n",
		"crds/vendor/c.yml":  "\ufeff%YAML 1.1\r\n---\r\n" + strings.ReplaceAll(crdText("cs", declaration.Cluster), "\n", "\r\n"),
		"crds/z.yaml":        crdText("as", declaration.Namespaced),
		"crds/empty.yaml":    "",
		"crds/doc-ru-a.yaml": crdText("translated", declaration.Cluster),
		"crds/a-tests.yaml":  "[",
		"crds/a.json":        crdText("json", declaration.Cluster),
		"images/crds/a.yaml": crdText("elsewhere", declaration.Cluster),
	} {
		files["m/"+name] = &fstest.MapFile{Data: []byte(text)}
	}
	crds := declaration.FindCRDs(files, testModule)
	var got []string
	for _, crd := range crds.List {
		got = append(got, fmt.Sprint(crd.Key(), " ", crd.Scope, " ", crd.At.Start()))
	}
	for _, unreadable := range crds.Unreadable {
		got = append(got, unreadable.At.String())
	}
	want := []string{"w.io/as Cluster m/crds/a.yaml:7", "w.io/bs Namespaced m/crds/a.yaml:16", "w.io/cs Cluster m/crds/vendor/c.yml:8", "m/crds/a.yaml:9"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// Whatever the file holds, problems lie on its lines, what compiles is a template, and saving it on Windows changes nothing.
func FuzzLoad(f *testing.F) {
	for name := range exampleWarnings {
		f.Add(string(read(f, examples, name+"/rbac.yaml")))
	}
	for _, body := range validationCases {
		f.Add(header + body)
	}
	stubs := sprig.TxtFuncMap()
	for name := range strings.FieldsSeq("include tpl required lookup toYaml fromYaml fromYamlArray fromJsonArray toToml") {
		stubs[name] = fmt.Sprint
	}
	f.Fuzz(func(t *testing.T, text string) {
		d := load(text, testModule)
		for _, p := range d.Problems {
			if p.At.Line < 1 || p.At.EndLine < p.At.Line || p.At.Line > strings.Count(text, "\n")+1 || strings.Contains(p.Message, "\n") {
				t.Errorf("malformed: %+v", p)
			}
		}
		if d.Usable() && utf8.ValidString(text) && !strings.ContainsAny(text, "\r\ufeff") {
			saved := load("\ufeff"+strings.ReplaceAll(text, "\n", "\r\n"), testModule)
			if !slices.Equal(saved.Problems, d.Problems) || !reflect.DeepEqual(saved.File, d.File) {
				t.Errorf("saved on Windows, it has the problems %v and reads %+v", saved.Problems, saved.File)
			}
		}
		for _, declared := range d.Templates {
			if _, err := template.New("").Funcs(stubs).Parse(d.Canonical(declared)); err != nil {
				t.Error(err)
			}
		}
	})
}
