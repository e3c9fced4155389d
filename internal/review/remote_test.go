package review_test

import (
	"fmt"
	"maps"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rbacbot/rbacbot/internal/remote/repotest"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/review"
	"github.com/rbacbot/rbacbot/internal/view"
)

func dbChart(t *testing.T, version, rules string) []byte {
	t.Helper()
	return repotest.Pack(t, "db", version, map[string]string{
		"values.yaml": "audit: false\n",
		"templates/role.yaml": `apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: {{ .Chart.Name }} }
rules:
- {apiGroups: [""], resources: [pods], verbs: [get]}
{{- if .Values.audit }}
- {apiGroups: [""], resources: [events], verbs: [get]}
{{- end }}
` + rules,
	})
}

const (
	services = `- {apiGroups: [""], resources: [services], verbs: [get]}` + "\n"
	manifest = "apiVersion: v2\nname: app\nversion: 1.0.0\ndependencies:\n- name: db\n  version: 1.0.0\n  repository: REPO\n"
	lock     = "dependencies:\n- name: db\n  repository: REPO\n  version: 1.0.0\n"
	notSeen  = "the chart `db` "

	application = `apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: app}
spec:
  source:
    repoURL: https://example.com/ours
    path: app
    helm:
      valuesObject:
        replicas: 1
        db: {audit: false}
`
)

type files = map[string]string

func bump(text, version string) string {
	return strings.Replace(text, "  version: 1.0.0", "  version: "+version, 1)
}

// writeFiles removes a file whose text is empty.
func writeFiles(t *testing.T, dir string, texts files, addresses *strings.Replacer) {
	t.Helper()
	for name, text := range texts {
		file := filepath.Join(dir, name)
		if filepath.Ext(name) != ".tgz" {
			text = addresses.Replace(text)
		}
		succeed(t, os.MkdirAll(filepath.Dir(file), 0o755))
		succeed(t, os.WriteFile(file, []byte(text), 0o644))
		if text == "" {
			succeed(t, os.Remove(file))
		}
	}
}

func outline(r *report.Report) []string {
	var lines []string
	for _, c := range r.Changes {
		lines = append(lines, fmt.Sprintf("%s %s %s %s %s", c.Origin, c.Role.Name, c.Direction, c.Resource, c.Witness.Text))
	}
	for _, f := range r.NewFindings() {
		lines = append(lines, fmt.Sprintf("%s %s, %d fixes", f.Start(), f.Rule, len(f.Fixes)))
	}
	for _, u := range r.Units {
		for _, gap := range u.Gaps {
			lines = append(lines, fmt.Sprintf("%s %s", gap.Origin, gap.Reason))
		}
	}
	return lines
}

func TestDependencyUpgrades(t *testing.T) {
	own, other := repotest.NewRepository(t, httptest.NewServer), repotest.NewRepository(t, httptest.NewServer)
	archives := map[string][]byte{
		"1.0.0": dbChart(t, "1.0.0", ""),
		"1.1.0": dbChart(t, "1.1.0", services),
		"2.0.0": dbChart(t, "2.0.0", `- {apiGroups: [apps], resources: [services], verbs: [get]}
{{- if .Values.unseen }}{{ .Values.unseen.a.b | sha256sum | index }}{{ end }}`),
		"3.0.0": dbChart(t, "3.0.0", "{{ end }}"),
	}
	for version, archive := range archives {
		own.Add("db", version, archive)
		other.Add("db", version, archive)
	}
	addresses, names := strings.NewReplacer("REPO", own.URL, "OTHER", other.URL), strings.NewReplacer(own.URL, "REPO", other.URL, "OTHER")
	ranged, moved := bump(manifest, "^1"), strings.Replace(bump(manifest, "1.1.0"), "REPO", "OTHER", 1)
	twice := manifest + "  alias: a\n- name: db\n  version: 1.1.0\n  repository: REPO\n  alias: b\n"
	deployed := files{"cd.yaml": application, ".rbacbot.yaml": "gitops: {repoURLs: ['https://example.com/ours']}\n"}
	const (
		gain    = "app/Chart.yaml:6 db gained services with default values"
		audited = "app/values.yaml:1 db gained events with default values"
		missing = "app/Chart.yaml:5 the dependency `db` is not in the repository, so its RBAC was not rendered"
		allow   = "gitops: {chartRepositories: ['OTHER']}\n"
		refused = "app/Chart.yaml:6 " + notSeen + "`1.1.0` was not fetched: the base takes no chart from `OTHER`; add that to `gitops.chartRepositories` in a pull request of its own"
		offline = "`1.0.0` was not fetched: the review is offline; run it without `--offline`"
		unknown = "`9.0.0` was not fetched: `REPO` has no such version; check the name and the version"
	)
	for name, c := range map[string]struct {
		base, head files // the base has the manifest, unless it says otherwise
		offline    bool
		downloads  string
		want       []string
	}{
		"version": {head: files{"app/Chart.yaml": bump(manifest, "1.1.0")}, downloads: "1.0.0 1.1.0", want: []string{gain}},
		"saved on Windows": {
			head: files{"app/Chart.yaml": "\ufeff" + strings.ReplaceAll(bump(manifest, "1.1.0"), "\n", "\r\n")}, downloads: "1.0.0 1.1.0", want: []string{gain},
		},
		"only the lock": {
			base: files{"app/Chart.yaml": ranged, "app/Chart.lock": lock}, head: files{"app/Chart.lock": bump(lock, "1.1.0")},
			downloads: "1.0.0 1.1.0", want: []string{"app/Chart.lock:4 db gained services with default values"},
		},
		"range and lock": {
			base: files{"app/Chart.lock": lock}, head: files{"app/Chart.yaml": ranged, "app/Chart.lock": bump(lock, "1.1.0")},
			downloads: "1.0.0 1.1.0", want: []string{gain},
		},
		"a lock that does not fit": {
			base: files{"app/Chart.lock": lock}, head: files{"app/Chart.yaml": bump(manifest, "~1.1")}, downloads: "1.0.0 1.1.0", want: []string{gain},
		},
		"its values": {head: files{"app/values.yaml": "db: {audit: true}\n"}, downloads: "1.0.0", want: []string{audited}},
		"a variant's values": {
			base: files{".rbacbot.yaml": "units: [{path: app, variants: {prod: [prod.yaml]}}]\n", "prod.yaml": "db: {}\n"},
			head: files{"prod.yaml": "db: {audit: true}\n"}, downloads: "1.0.0",
			want: []string{"prod.yaml:1 db gained events with the values `prod`"},
		},
		"its condition's value": {
			base: files{"app/Chart.yaml": manifest + "  condition: storage.used\n", "app/values.yaml": "storage: {used: false}\n"},
			head: files{"app/values.yaml": "storage: {used: true}\n"}, downloads: "1.0.0",
			want: []string{"app/values.yaml:1 db gained pods with default values", "app/values.yaml:1 db gained events when `db.audit=true`"},
		},
		"other values, and the chart's own version": {
			base: files{"app/values.yaml": "db: {audit: true}\n"},
			head: files{"app/values.yaml": "replicas: 2\ndb:\n  audit: true # yes\n", "app/Chart.yaml": strings.Replace(manifest, "1.0.0", "1.0.1", 1)},
			want: []string{missing},
		},
		"a deployment's values": {
			base: deployed, head: files{"cd.yaml": strings.Replace(application, "audit: false", "audit: true", 1)}, downloads: "1.0.0",
			want: []string{"cd.yaml:11 db gained events as Application `app` deploys it"},
		},
		"a deployment's values, offline": {
			base: deployed, head: files{"cd.yaml": strings.Replace(application, "audit: false", "audit: true", 1)}, offline: true,
			want: []string{"cd.yaml:11 " + notSeen + offline},
		},
		"a deployment's other values": {
			base: deployed, head: files{"cd.yaml": strings.Replace(application, "replicas: 1", "replicas: 2", 1), "web/values.yaml": "a: 1\n"}, want: []string{missing},
		},
		"a deployed chart's version": {
			base: deployed, head: files{"app/Chart.yaml": bump(manifest, "1.1.0")}, downloads: "1.0.0 1.1.0",
			want: []string{"app/Chart.yaml:6 db gained services as Application `app` deploys it"},
		},
		"removed": {
			head: files{"app/Chart.yaml": "apiVersion: v2\nname: app\nversion: 1.0.0\n"}, downloads: "1.0.0",
			want: []string{"app/Chart.yaml:6 db lost pods with default values", "app/Chart.yaml:6 db lost events when `db.audit=true`"},
		},
		"one of two aliases": {
			base: files{"app/Chart.yaml": twice}, head: files{"app/Chart.yaml": strings.Replace(twice, "1.1.0", "1.0.0", 1)},
			downloads: "1.0.0 1.1.0", want: []string{"app/Chart.yaml:10 b lost services with default values"},
		},
		"of a subchart": {
			base: files{"app/Chart.yaml": "apiVersion: v2\nname: top\nversion: 1.0.0\n", "app/charts/app/Chart.yaml": manifest},
			head: files{"app/values.yaml": "app: {db: {audit: true}}\n"}, downloads: "1.0.0",
			want: []string{audited},
		},

		"a vendored copy wins": {
			base: files{"app/charts/db-1.0.0.tgz": string(archives["1.0.0"])}, head: files{"app/values.yaml": "db: {audit: true}\n"},
			want: []string{audited},
		},
		"unless it no longer fits": {
			base: files{"app/charts/db-1.0.0.tgz": string(archives["1.0.0"])}, head: files{"app/Chart.yaml": bump(manifest, "1.1.0")},
			downloads: "1.1.0", want: []string{gain},
		},
		"no longer vendored": {
			base: files{"app/charts/db-1.0.0.tgz": string(archives["1.0.0"])}, head: files{"app/charts/db-1.0.0.tgz": ""}, downloads: "1.0.0",
		},

		"a repository that head names":  {head: files{"app/Chart.yaml": moved}, downloads: "1.0.0", want: []string{refused}},
		"a repository that head allows": {head: files{"app/Chart.yaml": moved, ".rbacbot.yaml": allow}, downloads: "1.0.0", want: []string{refused}},
		"a repository that the base allows": {
			base: files{".rbacbot.yaml": allow}, head: files{"app/Chart.yaml": moved}, downloads: "1.0.0 1.1.0", want: []string{gain},
		},
		"a repository that another chart names": {
			base: files{"web/Chart.yaml": strings.Replace(manifest, "REPO", "OTHER/", 1)}, head: files{"app/Chart.yaml": moved},
			downloads: "1.0.0 1.1.0", want: []string{gain},
		},

		"head is not there": {head: files{"app/Chart.yaml": bump(manifest, "9.0.0")}, downloads: "1.0.0", want: []string{"app/Chart.yaml:6 " + notSeen + unknown}},
		"the base is not there": {
			base: files{"app/Chart.yaml": bump(manifest, "9.0.0")}, head: files{"app/Chart.yaml": manifest},
			downloads: "1.0.0", want: []string{"app/Chart.yaml:6 " + notSeen + unknown},
		},
		"offline": {
			head: files{"app/values.yaml": "replicas: 1\nglobal: {a: 1}\n"}, offline: true, want: []string{"app/values.yaml:2 " + notSeen + offline},
		},
		"offline, removed": {
			head: files{"app/Chart.yaml": "apiVersion: v2\nname: app\nversion: 1.0.0\n"}, offline: true, want: []string{"app/Chart.yaml:1 " + notSeen + offline},
		},
		"offline, no longer vendored": {
			base: files{"app/charts/db-1.0.0.tgz": string(archives["1.0.0"])}, head: files{"app/charts/db-1.0.0.tgz": ""},
			offline: true, want: []string{"app/charts/db-1.0.0.tgz:1 " + notSeen + offline},
		},

		"the publisher's slips": {head: files{"app/Chart.yaml": bump(manifest, "2.0.0")}, downloads: "1.0.0 2.0.0", want: []string{
			gain, "app/Chart.yaml:6 what renders when `.Values.unseen` holds was not seen: when `db.unseen.a.b=true`, " +
				"`app/Chart.yaml:6` fails with `sha256sum: wrong type for value; expected string; got bool`",
		}},
		"a chart that does not render": {
			head: files{"app/Chart.yaml": bump(manifest, "3.0.0")}, downloads: "1.0.0 3.0.0", want: []string{"app/Chart.yaml:6 render/failed, 0 fixes"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			repotest.Isolate(t)
			dir, base := t.TempDir(), files{"app/Chart.yaml": manifest}
			maps.Copy(base, c.base)
			writeFiles(t, dir, base, addresses)
			commitAll(t, dir)
			writeFiles(t, dir, c.head, addresses)
			r, err := review.Review(t.Context(), review.Options{Dir: dir, Base: "main", Offline: c.offline})
			succeed(t, err)
			if diff := cmp.Diff(strings.Join(c.want, "\n"), names.Replace(strings.Join(outline(r), "\n"))); diff != "" {
				t.Error(diff)
			}
			downloads := strings.NewReplacer("db-", "", ".tgz", "").Replace(strings.Join(slices.Concat(own.Downloads(), other.Downloads()), " "))
			if downloads != c.downloads {
				t.Errorf("downloaded %q, want %q", downloads, c.downloads)
			}
			if told := len(c.want) > 0 && c.want[0] != missing; view.Noteworthy(r) != told {
				t.Errorf("noteworthy: want %v", told)
			}

			t.Setenv("RBACBOT_CACHE", t.TempDir())
			_, err = review.Lint(t.Context(), review.Options{Dir: dir})
			if requests := slices.Concat(own.Requests(), other.Requests()); err != nil || len(requests) > 0 {
				t.Errorf("a lint made %d requests: %v", len(requests), err)
			}
		})
	}
}
