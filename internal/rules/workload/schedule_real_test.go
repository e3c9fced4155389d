//go:build real

package workload

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac/kubetest"
)

// The API server refuses a Pod whose account is missing. One that it accepts never runs here, so Helm then times out.
func TestHelmFindsAnAccountWhenWeSayItDoes(t *testing.T) {
	kubeconfig := kubetest.Start(t).Kubeconfig()
	accounts := []struct{ name, annotations string }{
		{"z", ""},
		{"z", "helm.sh/resource-policy: keep"},
		{"a", "helm.sh/hook: pre-install"},
		{"z", "helm.sh/hook: pre-install"},
		{"z", "helm.sh/hook: pre-install, helm.sh/hook-weight: '-1', helm.sh/hook-delete-policy: hook-succeeded"},
		{"a", "helm.sh/hook: 'post-install,post-delete', helm.sh/hook-weight: '1'"},
	}
	for i, a := range accounts {
		for _, phase := range []string{"pre-install", "post-install", "post-delete"} {
			release, dir := fmt.Sprint(phase, i), t.TempDir()
			account := fmt.Sprintf("apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: %s-%s, annotations: {%s}}\n", a.name, release, a.annotations)
			pod := fmt.Sprintf("apiVersion: v1\nkind: Pod\nmetadata: {name: m-%s, annotations: {helm.sh/hook: %s}}\n"+
				"spec: {serviceAccountName: %s-%s, containers: [{name: main, image: none}]}\n", release, phase, a.name, release)
			write(t, filepath.Join(dir, "Chart.yaml"), "{apiVersion: v2, name: hooks, version: 1.0.0}")
			write(t, filepath.Join(dir, "templates", "all.yaml"), account+"---\n"+pod)
			helm := func(args ...string) string {
				out, _ := exec.CommandContext(t.Context(), "helm", append(args, "--kubeconfig", kubeconfig, "--timeout", "2s")...).CombinedOutput() // its text is the verdict
				return string(out)
			}
			out := helm("install", release, dir, "--disable-openapi-validation")
			if phase == "post-delete" {
				out = helm("uninstall", release)
			}
			refused := strings.Contains(out, "error looking up service account")
			if !refused && !strings.Contains(out, "timed out") {
				t.Fatalf("%s with {%s}: Helm did not get to the pod: %s", phase, a.annotations, out)
			}
			if why := helmAbsence(decode(t, account), decode(t, pod), phase); refused != (why != "") {
				t.Errorf("%s, account %q with {%s}: we say %q, and Helm: %s", phase, a.name, a.annotations, why, out)
			}
		}
	}
}

func write(t *testing.T, name, text string) {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func decode(t *testing.T, text string) *object.Object {
	objects, err := object.Decode("templates/all.yaml", object.PlainLines("templates/all.yaml", text), "default")
	if err != nil {
		t.Fatal(err)
	}
	return objects[0]
}
