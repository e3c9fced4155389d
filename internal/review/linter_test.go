package review_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rbacbot/rbacbot/internal/corpus"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/review"
)

func copyModule(t *testing.T, source string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(source)); err != nil {
		t.Fatal(err)
	}
	return dir
}

func writeLinter(t *testing.T, dir, rbacBlock string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, ".dmtlint.yaml"), []byte("linters-settings: {rbac: {"+rbacBlock+"}}\n"), 0o644); err != nil {
		t.Fatal(err)
	}
}

func hasFamily(r *report.Report, family string) bool {
	return slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return strings.HasPrefix(f.Rule, family+"/") })
}

func TestAPullRequestCannotSetItsOwnLinterLevel(t *testing.T) {
	for _, test := range []struct {
		base, head        string
		reported, refused bool
	}{
		{base: "warn", head: "ignored", reported: true},
		{base: "ignored", head: "error"},
		{base: "broken", head: "ignored", reported: true},
		{base: "warn", head: "broken", refused: true},
	} {
		dir := copyModule(t, "../../testdata/modules/gadgets")
		writeLinter(t, dir, "impact: "+test.base)
		corpus.Run(t, dir, "git", "init", "-q", "-b", "main", "--template=")
		corpus.Run(t, dir, "git", "add", "-A")
		corpus.Run(t, dir, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false", "commit", "-qm", "base")
		writeLinter(t, dir, "impact: "+test.head)
		r, err := review.Review(t.Context(), review.Options{Dir: dir, Base: "main", ConfigFromBase: true})
		if (err != nil) != test.refused || (err == nil && hasFamily(r, "module") != test.reported) {
			t.Errorf("%+v: got %+v, %v", test, r, err)
		}
	}
}

func TestCorpusModuleIsInSyncWithItsRolesExcluded(t *testing.T) {
	dir := copyModule(t, filepath.Join(corpus.Dir(t), "declared", "snapshot-controller"))
	var roles []string
	for _, name := range []string{
		"system-capability:*:view", "system-capability:*:edit", "namespace-capability:*:view", "namespace-capability:*:edit", "user-authz:*:user", "user-authz:*:cluster-editor",
	} {
		roles = append(roles, `{kind: ClusterRole, name: "d8:`+strings.Replace(name, "*", "snapshot-controller", 1)+`"}`)
	}
	for _, excluded := range [][]string{roles[1:], roles} {
		writeLinter(t, dir, "exclude-rules: {sync: ["+strings.Join(excluded, ", ")+"]}")
		r, err := review.Lint(t.Context(), review.Options{Dir: dir})
		if err != nil || hasFamily(r, "sync") != (len(excluded) < len(roles)) {
			t.Errorf("with %d roles excluded: %+v, %v", len(excluded), r, err)
		}
	}
}
