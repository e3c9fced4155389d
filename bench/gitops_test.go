//go:build real

package bench

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/rbacbot/rbacbot/internal/corpus"
	"github.com/rbacbot/rbacbot/internal/review"
)

const application = `apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: %[1]s, namespace: argocd}
spec:
  destination: {server: "https://kubernetes.default.svc", namespace: %[1]s}
  source: {repoURL: "https://git.example.com/acme/deploy", path: %[2]s}
`

// applications returns an app of apps, each with a chart of its own. Its last commit changes the first chart.
func applications(b *testing.B, n int) string {
	dir, charts := b.TempDir(), size{rules: 10, subjects: 2, conditions: 5}
	write(b, filepath.Join(dir, "root.yaml"), fmt.Sprintf(application, "root", "apps"))
	for i := range n {
		name := fmt.Sprint("chart", i)
		write(b, filepath.Join(dir, "apps", name+".yaml"), fmt.Sprintf(application, name, "charts/"+name))
		charts.writeChart(b, dir, i, "get")
	}
	commit(b, dir)
	corpus.Run(b, dir, "git", "remote", "add", "origin", "https://git.example.com/acme/deploy")
	charts.writeChart(b, dir, 0, "get, list")
	commit(b, dir)

	r, err := review.Review(b.Context(), review.Options{Dir: dir, Base: "HEAD~1"})
	must(b, err)
	if len(r.Deployments) != 1 || len(r.Changes) != charts.rules {
		b.Fatalf("the change reaches %d deployments with %d changes", len(r.Deployments), len(r.Changes))
	}
	return dir
}

// BenchmarkApplications reviews one change among 500 Applications, against one among 50.
func BenchmarkApplications(b *testing.B) {
	large, small := compare(b, reviewOfLastCommit(b, applications(b, 500)), reviewOfLastCommit(b, applications(b, 50)))
	metrics(b, map[string]float64{"ms": 1000 * large.seconds, "x-time": large.seconds / small.seconds, "MB": large.peakMB})
}
