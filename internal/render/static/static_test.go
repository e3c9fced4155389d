package static

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
)

const role = `apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: reader}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get]
`

func renderFiles(source string, texts map[string]string) *Result {
	files := map[string][]byte{}
	for name, text := range texts {
		files[name] = []byte(text)
	}
	return Render(tree.Empty().With(files), unit.Unit{Path: "app", Sources: []string{source}}, Options{})
}

func TestNothingIsFetched(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	plugin := func(field, config string) string {
		return fmt.Sprintf("%s: [%q]", field, "{apiVersion: builtin, metadata: {name: a}, "+config+"}")
	}
	for _, field := range []string{
		"bases: [URL]", "components: [URL]", "crds: [URL]", "configurations: [URL]", "generators: [URL]", "transformers: [URL]",
		"Components: [URL]", "patches: [{path: URL}]", "patchesStrategicMerge: [URL]", `patchesStrategicMerge: ["URL#\n"]`,
		"patchesJson6902: [{path: URL, target: {name: reader}}]", "replacements: [{path: URL}]",
		"configMapGenerator: [{name: a, files: [key=URL]}]", "secretGenerator: [{name: a, envs: [URL]}]", "secretGenerator: [{name: a, env: URL}]",
		plugin("transformers", "kind: PatchTransformer, Path: URL"),
		plugin("transformers", "kind: PatchStrategicMergeTransformer, paths: [URL]"),
		plugin("transformers", "kind: ReplacementTransformer, replacements: [{path: URL}]"),
		plugin("transformers", "kind: ValueAddTransformer, targetFilePath: URL"),
		plugin("generators", "kind: ConfigMapGenerator, files: [URL]"),
	} {
		result := renderFiles("app", map[string]string{
			"app/role.yaml":          role,
			"app/kustomization.yaml": strings.ReplaceAll("resources: [role.yaml]\nvalidators: [URL]\nopenapi: {path: URL}\n"+field, "URL", server.URL+"/org/repo"),
		})
		if n := requests.Swap(0); n > 0 || result.Unloadable != nil || len(result.Gaps) != 1 || len(result.Objects) == 0 {
			t.Errorf("%s: %d requests, failure %v, gaps %v, %d objects; want one gap, and the role", field, n, result.Unloadable, result.Gaps, len(result.Objects))
		}
	}
}

func TestAManifestReadsAlikeHoweverItIsSaved(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(role)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"CRLF":             strings.ReplaceAll(role, "\n", "\r\n"),
		"byte-order mark":  "\ufeff" + role,
		"UTF-16":           wide,
		"indented":         "  " + strings.ReplaceAll(role, "\n", "\n  "),
		"no final newline": strings.TrimSpace(role),
		"empty documents":  role + "--- # nothing\n---\n",
	} {
		for _, source := range []string{"app/role.yaml", "app"} {
			result := renderFiles(source, map[string]string{"app/role.yaml": text, "app/kustomization.yaml": "resources: [role.yaml]"})
			if len(result.Objects) != 1 {
				t.Errorf("%s as %s: %d objects, failures %v %v", name, source, len(result.Objects), result.Failures, result.Unloadable)
			} else if at := result.Objects[0].Field("rules").Item(0).Field("verbs").Item(0).Origin(); at.String() != "app/role.yaml:7" {
				t.Errorf("%s as %s: the verb is from %s", name, source, at)
			}
		}
	}
}

func TestOriginsOfTransformedValues(t *testing.T) {
	result := renderFiles("app", map[string]string{
		"base/kustomization.yaml": "resources: [list.yaml]\nnameSuffix: -v1\n",
		"base/list.yaml": `kind: List
apiVersion: v1
items:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata: {name: web}
    rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata: {name: web-jobs}
    rules:
      - {apiGroups: [""], resources: [pods], verbs: &read [get]}
      - apiGroups: [batch]
        resources: [jobs]
        verbs: *read
`,
		"app/kustomization.yaml": `resources: [../base]
namespace: shop
labels:
  - pairs:
      team: shop-team
patches:
  - target: {name: web-jobs}
    patch: |
      - {op: remove, path: /rules/0}
`,
	})
	if len(result.Objects) != 2 {
		t.Fatalf("%d objects, failure %v", len(result.Objects), result.Unloadable)
	}
	jobs := result.Objects[1]
	got := fmt.Sprint(jobs.Field("metadata", "name").Origin(), jobs.Field("metadata", "namespace").Origin(), jobs.Field("metadata", "labels", "team").Origin(),
		jobs.Field("rules").Item(0).Field("resources").Item(0).Origin(), jobs.Field("rules").Item(0).Field("verbs").Item(0).Origin())
	if want := "base/list.yaml:10 app/kustomization.yaml:2 app/kustomization.yaml:5 base/list.yaml:14 base/list.yaml:12"; got != want || len(jobs.Annotations) > 0 {
		t.Errorf("origins %s, want %s; annotations %v, want none", got, want, jobs.Annotations)
	}
}
