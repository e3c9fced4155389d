package sync_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rbacbot/rbacbot/internal/report"
)

func realModule(t *testing.T, name string) module {
	corpus := os.Getenv("RBACBOT_CORPUS")
	if corpus == "" {
		t.Skip("RBACBOT_CORPUS does not name the folder of real charts")
	}
	return copyModule(t, filepath.Join(corpus, "declared", name), t.TempDir())
}

func TestRealModules(t *testing.T) {
	for name, want := range map[string][]string{
		"sds-local-volume": nil,
		"sds-node-configurator": {
			"sync/extra-permission d8:sds-node-configurator:sds-node-configurator list",
			"sync/missing-permission d8:sds-node-configurator:sds-node-configurator patch",
		},
		"snapshot-controller": {
			"sync/condition d8:namespace-capability:snapshot-controller:edit",
			"sync/condition d8:namespace-capability:snapshot-controller:view",
			"sync/condition d8:system-capability:snapshot-controller:edit",
			"sync/condition d8:system-capability:snapshot-controller:view",
			"sync/condition d8:user-authz:snapshot-controller:cluster-editor",
			"sync/condition d8:user-authz:snapshot-controller:user",
			"sync/edge d8:system-capability:snapshot-controller:edit",
			"sync/edge d8:system-capability:snapshot-controller:view",
			"sync/text d8:system-capability:snapshot-controller:edit",
			"sync/text d8:system-capability:snapshot-controller:view",
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := realModule(t, name)
			findings := m.lint()
			var got []string
			for _, f := range findings {
				quotes := strings.Split(f.Message+"````", "`")
				if strings.HasSuffix(f.Rule, "-permission") {
					quotes[1] += " " + quotes[3]
				}
				got = append(got, f.Rule+" "+quotes[1])
			}
			slices.Sort(got)
			if diff := cmp.Diff(want, got); diff != "" || slices.ContainsFunc(findings, func(f report.Finding) bool { return len(f.Fixes) == 0 }) {
				t.Fatalf("want these, each with a fix:\n%s\n%s", diff, m.describe(findings))
			}
			t.Log(m.describe(findings))
			m.checkFixes(findings)
		})
	}
}
