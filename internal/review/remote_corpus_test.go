package review_test

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/rbacbot/rbacbot/internal/corpus"
	"github.com/rbacbot/rbacbot/internal/corpus/sampled"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/remote/repotest"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/review"
)

// publisher puts a chart's archive in a repository, and returns the address of that.
type publisher func(t *testing.T, name, version string, archive []byte) string

func TestCorpusUpgradesFromAChartRepository(t *testing.T) {
	repotest.Isolate(t)
	served := map[*testing.T]*repotest.Repository{}
	testCorpusUpgrades(t, func(t *testing.T, name, version string, archive []byte) string {
		if served[t] == nil {
			served[t] = repotest.NewRepository(t, httptest.NewServer)
		}
		served[t].Add(name, version, archive)
		return served[t].URL
	})
}

// testCorpusUpgrades publishes both sides of pairs, and raises the version in each place that can ask for a chart.
func testCorpusUpgrades(t *testing.T, publish publisher) {
	for i, pair := range corpus.Pairs(t) {
		if !slices.Contains(sampled.Of([]string{"argo-workflows-all-secrets", "external-dns-f5-source", "keda-cert-manager-secret"}), pair.Name) {
			continue
		}
		t.Run(pair.Name, func(t *testing.T) {
			source, versions := pair.Repository(t), map[string]string{"base": fmt.Sprintf("%d.0.0", i), "head": fmt.Sprintf("%d.1.0", i)}
			chart := object.RemoteChart{Version: versions["base"]}
			for branch, version := range versions {
				var archive []byte
				corpus.Run(t, source, "git", "checkout", "-q", branch)
				chart.Name, archive = packageChart(t, filepath.Join(source, pair.ChartPath), version)
				chart.Repository = publish(t, chart.Name, version, archive)
			}
			for place, write := range places {
				t.Run(place, func(t *testing.T) {
					dir := t.TempDir()
					file, texts := write(pair, chart)
					writeFiles(t, dir, texts, strings.NewReplacer())
					commitAll(t, dir)
					before, _, _ := strings.Cut(texts[file], ": "+chart.Version+"\n")
					rewrite(t, filepath.Join(dir, file), strings.NewReplacer(": "+chart.Version+"\n", ": "+versions["head"]+"\n").Replace)
					r, err := review.Review(t.Context(), review.Options{Dir: dir, Base: "main"})
					succeed(t, err)
					checkUpgrade(t, pair, r, object.Origin{File: file, Line: 1 + strings.Count(before, "\n")})
				})
			}
		})
	}
}

// places write a repository that asks for a chart, and name the file with its version.
var places = map[string]func(corpus.Pair, object.RemoteChart) (string, files){
	"dependency": func(pair corpus.Pair, chart object.RemoteChart) (string, files) {
		return "app/Chart.yaml", files{
			".rbacbot.yaml": fmt.Sprintf("units: [{path: app, release: %s, namespace: %s}]\n", pair.Release, pair.Namespace),
			"app/Chart.yaml": fmt.Sprintf("apiVersion: v2\nname: app\nversion: 0.0.1\ndependencies:\n- name: %s\n  repository: %s\n  version: %s\n",
				chart.Name, chart.Repository, chart.Version),
		}
	},
	"Application": func(pair corpus.Pair, chart object.RemoteChart) (string, files) {
		return "apps/app.yaml", files{"apps/app.yaml": fmt.Sprintf(`apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: %s, namespace: argocd}
spec:
  project: default
  destination: {server: "https://kubernetes.default.svc", namespace: %s}
  source:
    repoURL: %s
    chart: %s
    targetRevision: %s
`, pair.Release, pair.Namespace, strings.TrimPrefix(chart.Repository, "oci://"), chart.Name, chart.Version)}
	},
	"HelmRelease": func(pair corpus.Pair, chart object.RemoteChart) (string, files) {
		kind := "default"
		if strings.HasPrefix(chart.Repository, "oci://") {
			kind = "oci"
		}
		return "apps/app.yaml", files{"apps/app.yaml": fmt.Sprintf(`apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: charts, namespace: flux-system}
spec: {type: %s, url: %q}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: %s, namespace: %s}
spec:
  chart:
    spec:
      sourceRef: {kind: HelmRepository, name: charts, namespace: flux-system}
      chart: %s
      version: %s
`, kind, chart.Repository, pair.Release, pair.Namespace, chart.Name, chart.Version)}
	},
}

func packageChart(t *testing.T, dir, version string) (name string, archive []byte) {
	t.Helper()
	chart, err := loader.LoadDir(dir)
	succeed(t, err)
	chart.Metadata.Version = version
	file, err := chartutil.Save(chart, t.TempDir())
	succeed(t, err)
	archive, err = os.ReadFile(file)
	succeed(t, err)
	return chart.Name(), archive
}

func checkUpgrade(t *testing.T, pair corpus.Pair, r *report.Report, at object.Origin) {
	t.Helper()
	pair.Lines = []corpus.Hunk{{File: at.File, Head: []int{at.Line, at.Line}, Base: []int{at.Line, at.Line}}}
	gained := slices.Concat(pair.Gained...)
	if len(gained) == 0 {
		t.Fatal("the pair records no gain")
	}
	for _, atom := range gained {
		checkAtom(t, pair, r, report.Gained, atom)
	}
	for _, c := range r.Changes {
		recorded := slices.Concat(map[report.Direction][][]corpus.Atom{report.Gained: pair.Gained, report.Lost: pair.Lost}[c.Direction]...)
		if c.Origin != at || !slices.ContainsFunc(recorded, func(atom corpus.Atom) bool { return atom.Resource == c.Resource && atom.Verb == c.Verb }) {
			t.Errorf("not recorded, or not on %s: %+v", at, c)
		}
	}
	for _, f := range r.Findings {
		if !strings.HasPrefix(f.Rule, "risk/") || f.Start() != at || len(f.Fixes) > 0 {
			t.Errorf("finding: %+v", f)
		}
	}
	for _, u := range r.Units {
		if u.Status != report.Reviewed || u.Branches.Reached != u.Branches.Total {
			t.Errorf("unit: %+v", u)
		}
	}
}
