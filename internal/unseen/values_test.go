package unseen

import (
	"strings"
	"testing"
)

func TestWhichChangedValuesLookLikeRBAC(t *testing.T) {
	for _, c := range []struct{ before, after, want string }{
		{"rbac: {create: false}", "{}", "rbac.create"},
		{"{}", "server: {clusterRoleRules: {enabled: true}}", "server.clusterRoleRules.enabled"},
		{"rules: [{verbs: [get]}]", "rules: [{verbs: [list]}]", "rules"},
		{"grants: [view]", "grants: [view, cluster-admin]", "grants"},
		{`extra: ["kind: Role\nrules: []"]`, `extra: ["kind: Role\nrules: [{}]"]`, "extra"},
		{`values: "a: 1\nroleRef: {name: x}"`, `values: "a: 1\nroleRef: {name: z}"`, "values.roleRef.name"},
		{`extra: "{{ if .x }}\nkind: Role\nverbs: [get]"`, `extra: "{{ if .x }}\nkind: Role\nverbs: [list]"`, "extra"},
		{"rbac: {resources: [pods]}", "rbac: {resources: [secrets]}", "rbac.resources"},
		{"{}", "rbacManager: {deploy: true}", "rbacManager.deploy"},

		{"{}", "rbacManager: {replicas: 2, resources: {limits: {memory: 2Gi}}, tolerations: [{key: a}], podAnnotations: {a: b}}", ""},
		{"rbac: {create: true}\nreplicas: 1", "rbac: {create: true}\nreplicas: 2", ""},
		{"ingress: {rules: [{host: a}]}", "ingress: {rules: [{host: b}]}", ""},
		{"postgres: {roles: [a]}", "postgres: {roles: [a, b]}", ""},
		{"kubeRBACProxy: {enabled: false}", "kubeRBACProxy: {enabled: true}", ""},
		{"extra: [{kind: Role}, {kind: Service, port: 1}]", "extra: [{kind: Service, port: 2}, {kind: Role}]", ""},
		{"configs: {rbac: {policy.default: a}}", "configs: {rbac: {policy.default: b}}", ""},
		{"{}", "rbac: {rules: []}", ""},
	} {
		path, found := ChangedRBAC(parsed(c.before), parsed(c.after))
		if found != (c.want != "") || (found && strings.Join(path, ".") != c.want) {
			t.Errorf("from %s to %s: got %v, %v; want %q", c.before, c.after, path, found, c.want)
		}
	}
}
