//go:build real

package e2e

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/rbacbot/rbacbot/e2e/program"
	"github.com/rbacbot/rbacbot/internal/rbac/kubetest"
	"github.com/rbacbot/rbacbot/internal/report"
)

const applicationCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: applications.argoproj.io}
spec:
  group: argoproj.io
  scope: Namespaced
  names: {kind: Application, plural: applications}
  versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`

const deployed = `
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: shop}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: shop:reader
  annotations: {argocd.argoproj.io/tracking-id: "shop:rbac.authorization.k8s.io/ClusterRole:default/shop:reader"}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: left, labels: {argocd.argoproj.io/instance: gone}}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: redis, annotations: {meta.helm.sh/release-name: redis}}}
`

func TestRealKubectlOutputIsChecked(t *testing.T) {
	t.Parallel()
	server := kubetest.Start(t)
	output := func(input string, command *exec.Cmd) string {
		t.Helper()
		var stderr bytes.Buffer
		command.Dir, command.Stdin, command.Stderr = t.TempDir(), strings.NewReader(input), &stderr
		out, err := command.Output()
		if err != nil {
			t.Fatalf("%s: %v\n%s", command, err, &stderr)
		}
		return string(out)
	}
	kubectl := func(input, args string) string {
		t.Helper()
		return output(input, exec.Command("kubectl", append(strings.Fields(args), "--kubeconfig", server.Kubeconfig(), "--cache-dir", t.TempDir())...))
	}
	lint := func(format string) (export string, r report.Report) {
		t.Helper()
		export = kubectl("", "get --all-namespaces -o "+format+
			" clusterroles,clusterrolebindings,roles,rolebindings,serviceaccounts,deployments,statefulsets,daemonsets,cronjobs,applications.argoproj.io")
		if err := json.Unmarshal([]byte(output(export, exec.Command(program.Path(t), "lint", "--export", "-", "--format", "json"))), &r); err != nil {
			t.Fatal(err)
		}
		return export, r
	}

	kubectl(applicationCRD, "apply -f -")
	kubectl("", "wait --for condition=established crd/applications.argoproj.io")
	kubectl("", "create deployment by-hand --image example.com/web")
	if _, r := lint("yaml"); r.Export.GitOpsFound || len(r.Findings) > 0 {
		t.Errorf("a CRD alone is no GitOps, and got %+v with %v", r.Export, r.Findings)
	}

	kubectl(deployed, "apply -f -")
	for _, format := range []string{"yaml", "json"} {
		export, r := lint(format)
		var found []string
		for _, f := range r.Findings {
			found = append(found, f.Rule+" "+strings.NewReplacer(`"`, "", ",", "", " ", "").Replace(strings.Split(export, "\n")[f.Line-1]))
		}
		want := []string{"gitops/unknown-application name:left", "gitops/helm-only name:redis", "gitops/unmanaged name:by-hand"}
		if !slices.Equal(found, want) || r.Export.Evaluated != 4 || r.Export.Passed != 1 || r.Export.Skipped < 100 {
			t.Errorf("-o %s: got %q and %+v, want %q, one object passed and the cluster's own skipped", format, found, r.Export, want)
		}
	}
}
