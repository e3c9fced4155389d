//go:build real

package rbacrules

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rbacbot/rbacbot/internal/rbac/kubetest"
)

// Each message says what then happens. This has real Helm and a real API server show it.
func TestClaimsHold(t *testing.T) {
	server := kubetest.Start(t)
	run := func(t *testing.T, want, input, program, arguments string) {
		t.Helper()
		command := exec.Command(program, append(strings.Fields(arguments), "--kubeconfig", server.Kubeconfig())...)
		command.Stdin, command.Env = strings.NewReader(input), append(os.Environ(), "HOME="+t.TempDir())
		output, err := command.CombinedOutput()
		if (want == "") != (err == nil) || !strings.Contains(string(output), want) {
			t.Errorf("%s %s: want the failure %q, got %v: %s", program, arguments, want, err, output)
		}
	}
	kubectl := func(t *testing.T, want, arguments string) { t.Helper(); run(t, want, "", "kubectl", arguments) }
	document := func(kind, name, rest string) string {
		return "---\napiVersion: rbac.authorization.k8s.io/v1\nkind: " + kind + "\nmetadata: {name: " + name + "}\n" + rest + "\n"
	}
	chart := func(t *testing.T, template string) string {
		dir := t.TempDir()
		for name, text := range map[string]string{"Chart.yaml": "{apiVersion: v2, name: kiln, version: 1.0.0}", "templates/all.yaml": template} {
			file := filepath.Join(dir, name)
			if os.MkdirAll(filepath.Dir(file), 0o755) != nil || os.WriteFile(file, []byte(text), 0o644) != nil {
				t.Fatal("cannot write ", file)
			}
		}
		return dir
	}
	grant := func(t *testing.T, user, rules string) {
		run(t, "", document("Role", user, "rules: ["+rules+"]")+document("RoleBinding", user, "roleRef: {kind: Role, name: "+user+"}\nsubjects: [{kind: User, name: "+user+"}]"), "kubectl", "apply -f -")
		server.Settle()
	}

	t.Run(Duplicate.ID, func(t *testing.T) {
		role := document("Role", "twice", "")
		run(t, "already exists", "", "helm", "install twice "+chart(t, role+role))
	})
	t.Run(SharedName.ID, func(t *testing.T) {
		dir := chart(t, document("ClusterRole", "shared", ""))
		run(t, "", "", "helm", "install shared "+dir)
		run(t, "invalid ownership metadata", "", "helm", "install shared -n kube-public "+dir)
	})
	t.Run(AggregatedRules.ID, func(t *testing.T) {
		const selector = `aggregationRule: {clusterRoleSelectors: [{matchLabels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}}]}`
		for _, c := range []struct{ name, rules, want string }{{"stated", "\nrules: []", "conflict"}, {"left-out", "", ""}} {
			dir := chart(t, document("ClusterRole", c.name, selector+c.rules))
			run(t, "", "", os.Getenv("RBACBOT_HELM4"), "install "+c.name+" "+dir)
			server.Settle()
			run(t, c.want, "", os.Getenv("RBACBOT_HELM4"), "upgrade "+c.name+" "+dir)
		}
	})
	t.Run(SubjectNamespace.ID, func(t *testing.T) {
		run(t, "", document("RoleBinding", "kiln", "roleRef: {kind: ClusterRole, name: view}\nsubjects: [{kind: ServiceAccount, name: kiln}]"), "kubectl", "apply -n kube-public -f -")
		server.Settle()
		kubectl(t, "", "get pods -n kube-public --as system:serviceaccount:kube-public:kiln")
		kubectl(t, "forbidden", "get pods -n kube-public --as system:serviceaccount:default:kiln")
	})
	t.Run(NamedCreate.ID, func(t *testing.T) {
		grant(t, "named", `{apiGroups: [""], resources: [configmaps], resourceNames: [lock], verbs: [create, patch]}`)
		kubectl(t, "forbidden", "create configmap lock --as named")
		run(t, "", "{apiVersion: v1, kind: ConfigMap, metadata: {name: lock}}", "kubectl", "apply --server-side -f - --as named")
	})
	t.Run(UnservedVerb.ID, func(t *testing.T) {
		kubectl(t, "MethodNotAllowed", "delete --raw /api/v1/namespaces/default/pods/kiln/eviction")
	})
	t.Run(UnknownResource.ID, func(t *testing.T) {
		grant(t, "short", `{apiGroups: [""], resources: [pvcs, configmap, services], verbs: [list]}`)
		kubectl(t, "", "get services --as short")
		kubectl(t, "forbidden", "get pvc --as short")
		kubectl(t, "forbidden", "get configmap --as short")
		kubectl(t, "", "create configmap plain")
		kubectl(t, "NotFound", "get --raw /api/v1/namespaces/default/configmaps/plain/status")
	})
	t.Run(CannotGrant.ID, func(t *testing.T) {
		const writes = `{apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings], verbs: [create, VERB]}`
		role := document("Role", "jobs", "rules: [{apiGroups: [batch], resources: [jobs], verbs: [get]}]")
		binding := document("RoleBinding", "jobs", "roleRef: {kind: Role, name: jobs}")
		for _, c := range []struct{ verb, object, want string }{{"get", role, "not currently held"}, {"escalate", role, ""}, {"escalate", binding, "not currently held"}, {"bind", binding, ""}} {
			grant(t, "deployer", strings.Replace(writes, "VERB", c.verb, 1))
			run(t, c.want, c.object, "kubectl", "create -f - --as deployer")
		}
	})
}
