package argocd_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rbacbot/rbacbot/internal/corpus"
	"github.com/rbacbot/rbacbot/internal/corpus/sampled"
	"github.com/rbacbot/rbacbot/internal/review"
)

func TestTheRealChart(t *testing.T) {
	pairs := slices.DeleteFunc(corpus.Pairs(t), func(p corpus.Pair) bool { return !strings.HasPrefix(p.Name, "argo-cd-") })
	for _, p := range sampled.Of(pairs) {
		t.Run(p.Name, func(t *testing.T) {
			dir, file := p.Repository(t), p.ChartPath+"/values.yaml"
			own, err := review.Review(t.Context(), review.Options{Dir: dir, Base: "base"})
			if err != nil || len(own.PolicyChanges)+len(own.PolicyInstances) > 0 || strings.Contains(fmt.Sprintf("%#v", own.Units), "Argo CD") {
				t.Fatalf("a change to its Kubernetes RBAC gives %v, %v", own, err)
			}

			data, err := os.ReadFile(filepath.Join(dir, file))
			if err != nil {
				t.Fatal(err)
			}
			// The older chart has the policy under `server.rbacConfig`, the newer under `configs.rbac`.
			policy := "    policy.csv: |\n" + expand(indent(6, "g, devs, role:dev;# Releases;A(sync);D(synk)"))
			values := strings.NewReplacer("    policy.csv: ''\n", policy, "  rbacConfig:\n    {}\n", "  rbacConfig:\n"+policy).Replace(string(data))
			write(t, dir, file, values)
			lineOf := func(text string) int { return slices.Index(strings.Split(values, "\n"), "      "+expand(text)) + 1 }
			r, err := review.Review(t.Context(), review.Options{Dir: dir, Base: "head"})
			if err != nil {
				t.Fatal(err)
			}
			changes, findings := digest(r)
			if diff := cmp.Diff(split("devs gained applications sync shop/*;error unknown-action => D(sync)"), append(changes, findings...)); diff != "" {
				t.Fatal(diff)
			}
			if c, f := r.PolicyChanges[0], r.NewFindings()[0]; c.File != file || c.Line != lineOf("A(sync)") || f.File != file || f.Line != lineOf("D(synk)") {
				t.Errorf("the change is at %s and the finding at %s, want lines %d and %d", c.Origin, f.Start(), lineOf("A(sync)"), lineOf("D(synk)"))
			}
			if version := r.PolicyInstances[0].Head; version.Line == 0 || !strings.HasPrefix(version.Version, "2.") {
				t.Errorf("the version is %+v", version)
			}
		})
	}
}
