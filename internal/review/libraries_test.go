package review_test

import (
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rbacbot/rbacbot/internal/remote/repotest"
	"github.com/rbacbot/rbacbot/internal/review"
)

func TestALibraryIsFetchedWhenItDecidesRBAC(t *testing.T) {
	repository := repotest.NewRepository(t, httptest.NewServer)
	repository.Add("db", "1.0.0", dbChart(t, "1.0.0", ""))
	repository.Add("tools", "1.0.0", repotest.Pack(t, "tools", "1.0.0", files{
		"templates/_all.tpl": `{{ define "tools.labels" }}a: b{{ end }}{{ define "tools.read" }}- {apiGroups: [""], resources: [{{ . }}], verbs: [get]}{{ end }}`,
	}))
	const (
		role = "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata:\n  name: app\n  labels: {{ include \"tools.labels\" . | nindent 4 }}\nrules:\n"
		read = "{{ include \"tools.read\" \"services\" }}\n"
	)
	for name, c := range map[string]struct {
		base, head string // the role's rules
		offline    bool
		downloads  string
		want       string // all but the gaps
	}{
		"for labels":       {head: services, want: "app/templates/role.yaml:7 app gained services with default values"},
		"for a new rule":   {head: read, downloads: "tools-1.0.0.tgz", want: "app/templates/role.yaml:7 app gained services with default values"},
		"for a moved rule": {base: services, head: read, downloads: "tools-1.0.0.tgz"},
		"for the base":     {base: read, head: services, downloads: "tools-1.0.0.tgz"},
		"offline":          {base: services, head: read, offline: true, want: "app/templates/role.yaml:7 render/unseen-rbac, 0 fixes"},
	} {
		t.Run(name, func(t *testing.T) {
			repotest.Isolate(t)
			dir, addresses := t.TempDir(), strings.NewReplacer("REPO", repository.URL)
			writeFiles(t, dir, files{"app/Chart.yaml": manifest + "- {name: tools, version: 1.0.0, repository: 'REPO'}\n", "app/templates/role.yaml": role + c.base}, addresses)
			commitAll(t, dir)
			writeFiles(t, dir, files{"app/templates/role.yaml": role + c.head}, addresses)
			r, err := review.Review(t.Context(), review.Options{Dir: dir, Base: "main", Offline: c.offline})
			succeed(t, err)
			r.Units = nil
			if diff := cmp.Diff(c.want, strings.Join(outline(r), "\n")); diff != "" {
				t.Error(diff)
			}
			if downloads := strings.Join(repository.Downloads(), " "); downloads != c.downloads {
				t.Errorf("downloaded %q, want %q", downloads, c.downloads)
			}
		})
	}
}
