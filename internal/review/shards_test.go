package review_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rbacbot/rbacbot/internal/merge"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/review"
	"github.com/rbacbot/rbacbot/internal/rules/all"
)

const keptBinding = `apiVersion: hive.openshift.io/v1
kind: SelectorSyncSet
metadata: {name: ops}
spec:
  resources:
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: ops, namespace: ops}}
`

func TestShardsMergeARemovalThatFoldersShare(t *testing.T) {
	const binding = `  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: debug}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
    subjects: [{kind: Group, name: oncall}]
`
	dir := t.TempDir()
	write := func(text string) {
		writeFiles(t, dir, files{"a/ops.yaml": text, "b/ops.yaml": text, "c/ops.yaml": text}, strings.NewReplacer())
	}
	write(keptBinding + binding)
	commitAll(t, dir)
	write(keptBinding)
	saved := func(shard report.Shard) *report.Report {
		r, err := review.Review(t.Context(), review.Options{Dir: dir, Base: "main", Shard: shard})
		succeed(t, err)
		var file bytes.Buffer
		succeed(t, r.WriteJSON(&file))
		r, err = report.Read(&file)
		succeed(t, err)
		return r
	}
	whole := saved(report.Shard{}).Findings
	merged, err := merge.Shards([]*report.Report{saved(report.Shard{Index: 1, Total: 2}), saved(report.Shard{Index: 2, Total: 2})}, all.Families.TraitsOf)
	succeed(t, err)
	if len(whole) != 1 || len(merged.Findings) != 1 || !strings.HasSuffix(whole[0].Message, "`b/ops.yaml` and `c/ops.yaml`.") {
		t.Fatalf("one run has %+v, and the shards %+v; want one finding that names all three", whole, merged.Findings)
	}
	if diff := cmp.Diff(whole[0].Message, merged.Findings[0].Message); diff != "" {
		t.Error(diff)
	}
}
