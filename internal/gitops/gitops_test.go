package gitops

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render/helm"
	"github.com/rbacbot/rbacbot/internal/tree"
)

func TestLocalAddresses(t *testing.T) {
	r := &repository{options: Options{URLs: []string{testURL}}}
	for url, want := range map[string]bool{
		"HTTP://Git.Example.com/Acme/deploy.git/":        true,
		"git@git.example.com:acme/deploy.git":            true,
		"ssh://git@git.example.com:2222/acme/deploy":     true,
		"https://user:token@git.example.com/acme/deploy": true,
		"git.example.com/acme/deploy":                    true,
		"https://git.example.com/acme/deploy-2":          false,
		"https://git.example.com/acme":                   false,
		"https://other.example.com/acme/deploy":          false,
		"":                                               false,
	} {
		if got := r.isLocal(url); got != want {
			t.Errorf("%q: local is %t, want %t", url, got, want)
		}
	}
}

func testApplication(name, source string) []byte {
	return fmt.Appendf(nil, "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: %s, namespace: argocd}\nspec:\n  destination: {namespace: %[1]s}\n  source:\n%s\n", name, source)
}

func localSource(dir string) string { return "    repoURL: " + testURL + "\n    path: " + dir }

func testChart(t testing.TB, dir string) map[string][]byte {
	files := map[string][]byte{}
	for _, name := range []string{"Chart.yaml", "values.yaml", "templates/role.yaml"} {
		data, err := tree.Dir("testdata/chart").ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		files[dir+"/"+name] = data
	}
	return files
}

func grants(r *Result) string {
	var all []string
	for _, o := range r.Objects {
		for _, rule := range o.Rules {
			all = append(all, fmt.Sprint(rule.Verbs, rule.Resources))
		}
	}
	return strings.Join(all, " ")
}

func TestRenderOnReadsEdits(t *testing.T) {
	files := testChart(t, "shop")
	files["shop/prod.yaml"] = []byte("rbac: {scope: secrets}\n")
	files["shop.yaml"] = testApplication("shop", localSource("shop")+"\n    helm: {valueFiles: [prod.yaml], values: 'rbac: {admin: true}'}")
	d := discover(files).Deployments[0]
	for _, edit := range []struct{ file, old, text, want string }{
		{"shop/prod.yaml", "secrets", "nodes", "[delete] [nodes]"},
		{"shop.yaml", "true", "false", "[get] [secrets]"},
		{"shop/templates/role.yaml", "delete", "patch", "[patch] [secrets]"},
	} {
		edited := d.repository.files.With(map[string][]byte{edit.file: []byte(strings.Replace(string(files[edit.file]), edit.old, edit.text, 1))})
		if got := grants(d.RenderOn(edited)); got != edit.want {
			t.Errorf("after an edit to %s it grants %s, want %s", edit.file, got, edit.want)
		}
	}
	if got := grants(d.Render()); got != "[delete] [secrets]" {
		t.Errorf("the edits changed the deployment itself: it grants %s", got)
	}
}

func TestRemoteChartIsRenderedOnceFetched(t *testing.T) {
	chart, err := loader.Load("testdata/chart")
	if err != nil {
		t.Fatal(err)
	}
	archive, err := chartutil.Save(chart, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	source := "    repoURL: https://charts.example.com\n    chart: api\n    targetRevision: 1.0.0\n    helm:\n      valuesObject:\n        rules: [{resources: [nodes], verbs: [list]}]"
	session := helm.NewSession()
	d := Discover(tree.Empty().With(map[string][]byte{"api.yaml": testApplication("api", source)}), Options{Session: session}).Deployments[0]
	if r := d.Render(); len(r.Gaps) != 1 || len(r.Objects)+len(r.Failures) > 0 || r.Unloadable != nil {
		t.Fatalf("before the fetch: %+v; want one gap", r)
	}
	session.Archives = map[object.RemoteChart]object.Archive{*d.Sources[0].Remote: {Path: archive, Version: "1.0.0"}}
	r := d.Render()
	if got := grants(r); got != "[get] [pods] [list] [nodes]" || len(r.Gaps) > 0 {
		t.Fatalf("after the fetch it grants %s, with the gaps %v", got, r.Gaps)
	}
	for i, line := range []int{9, 12} {
		if at := r.Objects[0].Field("rules").Item(i).Origin(); at != (object.Origin{File: "api.yaml", Line: line}) {
			t.Errorf("rule %d comes from %s, want line %d of the Application", i, at, line)
		}
	}
}

func manyApplications(t testing.TB, count int) map[string][]byte {
	files := testChart(t, "charts/api")
	files["zz/root.yaml"] = testApplication("root", localSource("apps"))
	for i := range count {
		name := fmt.Sprint("app-", i)
		if files["apps/"+name+".yaml"] = testApplication(name, localSource("charts/api")+"\n    helm: {values: 'a: b'}"); i%2 == 0 {
			files["apps/"+name+".yaml"] = testApplication(name, localSource("k/"+name))
			files["k/"+name+"/kustomization.yaml"] = []byte("resources: [account.yaml]\n")
			files["k/"+name+"/account.yaml"] = []byte("apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: a\n  annotations: {argocd.argoproj.io/sync-wave: '1'}\n")
		}
	}
	return files
}

func TestDiscoveryRendersNoSourceWithoutRoots(t *testing.T) {
	g := discover(manyApplications(t, 6))
	if len(g.Deployments) != 7 || len(g.repository.built) > 0 {
		t.Errorf("%d deployments after %d builds, want 7 after none", len(g.Deployments), len(g.repository.built))
	}
}

func TestOnlyMentionsAreSearched(t *testing.T) {
	files := map[string][]byte{"a.yaml": testApplication("a", localSource("x")), "b.yaml": testApplication("b", localSource("x"))}
	g := Discover(tree.Empty().With(files), Options{Mentions: []string{"b.yaml", "only-in-base.yaml"}})
	if names := g.ApplicationNames(); !slices.Equal(names, []string{"b"}) {
		t.Errorf("found %v, want b alone", names)
	}
}

func BenchmarkDiscover(b *testing.B) {
	for _, count := range []int{50, 500} {
		dir := b.TempDir()
		for name, data := range manyApplications(b, count) {
			if name = filepath.Join(dir, name); os.MkdirAll(filepath.Dir(name), 0o700) != nil || os.WriteFile(name, data, 0o600) != nil {
				b.Fatal("cannot write", name)
			}
		}
		files := tree.Dir(dir)
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				if g := Discover(files, Options{URLs: []string{testURL}}); len(g.Deployments) != count+1 {
					b.Fatal(len(g.Deployments), "deployments")
				}
			}
		})
	}
}
