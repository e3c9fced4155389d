//go:build real

package review_test

import (
	"fmt"
	"testing"

	"github.com/rbacbot/rbacbot/internal/corpus"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/review"
)

// Each change must show when real Helm renders both whole charts under its witness.
func TestRealWitnessesReplayInHelm(t *testing.T) {
	for _, pair := range corpus.Pairs(t) {
		t.Run(pair.Name, func(t *testing.T) {
			t.Parallel()
			dir := pair.Repository(t)
			r := reviewPair(t, review.Options{Dir: dir})
			charts := [2]string{pair.Export(t, dir, "base"), pair.Export(t, dir, "head")}
			replayed := map[string]map[string]bool{}
			for _, c := range r.Changes {
				witness := fmt.Sprint(c.Witness)
				if len(c.Witness.Forced) > 0 {
					continue
				}
				if replayed[witness] == nil {
					replayed[witness] = replay(t, pair, r.Units[0], charts, c.Witness)
				}
				if !replayed[witness][fmt.Sprint(c.Direction, c.Role, c.Permission)] {
					t.Errorf("Helm does not show %s %v of %s %s", c.Direction, c.Permission, c.Role, c.Witness.Text)
				}
			}
			t.Logf("%d changes under %d witnesses", len(r.Changes), len(replayed))
		})
	}
}

func replay(t *testing.T, pair corpus.Pair, u report.Unit, charts [2]string, witness report.Witness) map[string]bool {
	t.Helper()
	flags := []string{"--namespace", pair.Namespace, "--skip-schema-validation", "--values", corpus.ValuesFile(t, u.BaseValues)}
	if u.Kind == "module" {
		// A module's workloads need image digests and certificates, which a review has no need to make up.
		flags = append(flags, "--values", corpus.ValuesFile(t, pair.BaseValues(t)))
	}
	flags = append(flags, corpus.HelmFlags(t, witness)...)
	var sides [2][]*object.Render
	for i, chart := range charts {
		rendered := &object.Render{}
		out := corpus.Run(t, "", append([]string{"helm", "template", pair.Release, chart}, flags...)...)
		for _, document := range object.Documents(object.PlainLines("helm", out)) {
			objects, err := object.Decode("helm", document, pair.Namespace)
			if err != nil {
				t.Fatal(err)
			}
			rendered.Objects = append(rendered.Objects, objects...)
		}
		sides[i] = []*object.Render{rendered}
	}
	shown := map[string]bool{}
	for _, c := range rbac.Compare(sides[0], sides[1], nil).Changes(u.Path) {
		shown[fmt.Sprint(c.Direction, c.Role, c.Permission)] = true
	}
	return shown
}
