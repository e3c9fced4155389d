package module

import (
	"path"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// common checks the keys that accounts, metrics entries and access entries share.
func (v *validator) common(at yamlfile.Path, dir, when string, labels, annotations map[string]string) {
	v.optional(at.To("path"), dir, folder)
	v.condition(at, when)
	v.labels(at.To("labels"), labels)
	v.annotations(at.To("annotations"), annotations)
}

// override checks a key that names an object, which exists only if the entry has what it needs.
func (v *validator) override(at yamlfile.Path, name string, exists bool, needs string) {
	v.optional(at, name, roleName)
	if name != "" && !exists {
		v.refuse(at, "names an object that exists only with %s; remove the key", needs)
	}
}

func (v *validator) accounts() {
	seen := map[string]yamlfile.Path{}
	for i, a := range v.File.ServiceAccounts {
		at := yamlfile.Path{"serviceAccounts", i}
		v.required(at.To("name"), a.Name, dnsSubdomain)
		v.unique(seen, at.To("name"), a.Name)
		v.common(at, a.Path, a.When, a.Labels, a.Annotations)
		v.annotations(at.To("rbacAnnotations"), a.RBACAnnotations)
		v.rules(at.To("clusterRules"), a.ClusterRules)
		v.rules(at.To("namespaceRules"), a.NamespaceRules)
		v.override(at.To("clusterRoleBindingName"), a.ClusterRoleBindingName, len(a.ClusterRules) > 0, "clusterRules")
		v.override(at.To("roleName"), a.RoleName, len(a.NamespaceRules) > 0, "namespaceRules")
		v.override(at.To("roleBindingName"), a.RoleBindingName, len(a.NamespaceRules) > 0, "namespaceRules")
		v.extraRoles(at.To("extraClusterRoles"), a.ExtraClusterRoles)
		for j, bound := range a.BindClusterRoles {
			item := at.To("bindClusterRoles", j)
			v.required(v.boundNamePath(item), bound.Name, roleName)
			v.optional(item.To("bindingName"), bound.BindingName, roleName)
		}
		for j, bound := range a.BindRoles {
			item := at.To("bindRoles", j)
			v.required(item.To("namespace"), bound.Namespace, dnsLabel)
			v.required(item.To("name"), bound.Name, roleName)
			v.optional(item.To("bindingName"), bound.BindingName, roleName)
		}
	}
}

func (v *validator) extraRoles(list yamlfile.Path, roles []ExtraClusterRole) {
	seen := map[string]yamlfile.Path{}
	for i, role := range roles {
		at := list.To(i)
		v.required(at.To("name"), role.Name, roleName)
		v.unique(seen, at.To("name"), role.Name)
		if len(role.Rules) == 0 {
			v.refuse(at.To("rules"), "is missing or empty; list the rules, or bind an existing role with `bindClusterRoles`")
		}
		v.rules(at.To("rules"), role.Rules)
		v.override(at.To("bindingName"), role.BindingName, role.isBound(), "bind: true")
	}
}

// accountPlace holds an account in a folder to the platform's naming convention.
func (v *validator) accountPlace(at yamlfile.Path, a Account) {
	namespace, plain := v.module.Namespace, dashed(a.Path)
	prefixed := v.module.Name + "-" + plain
	switch {
	case a.Path == "":
	case namespace == "default" || namespace == "kube-system":
		v.refuse(at.To("path"), "cannot be used in the namespace %s, where the platform names such accounts in a way that the format lacks; remove `path`, or keep the account out of `rbac.yaml`", namespace)
	case a.Name == plain:
	case !deckhouse.IsPlatformNamespace(namespace):
		v.refuse(at.To("name"), "is %s, but an account is named after its `path`; name it %s", a.Name, plain)
	case a.Name != prefixed:
		v.refuse(at.To("name"), "is %s, but an account is named after its `path`; name it %s or %s", a.Name, plain, prefixed)
	}
}

func (v *validator) metrics() {
	first := map[[2]string]yamlfile.Path{}
	for i, m := range v.File.PrometheusAccess {
		at := v.metricsPath(i)
		v.common(at, m.Path, m.When, m.Labels, m.Annotations)
		v.optional(at.To("name"), m.Name, roleName)
		v.optional(at.To("bindingName"), m.BindingName, roleName)
		if m.Path != "" && m.Name == "" {
			v.refuse(at.To("path"), "needs a `name` beside it, to name the objects; add one")
		}
		if other, repeated := first[[2]string{m.Path, m.Name}]; repeated {
			v.refuse(at, "has the same `path` and `name` as %s; merge the two, or give each its own `name`", other.String())
		} else {
			first[[2]string{m.Path, m.Name}] = at
		}
		if len(m.DaemonSets)+len(m.Deployments)+len(m.StatefulSets) == 0 {
			v.refuse(at, "names no workload; list `deployments`, `daemonsets` or `statefulsets`, or remove it")
		}
		workloads := m.workloads()
		for _, kind := range object.SortedKeys(workloads) {
			for j, name := range workloads[kind] {
				v.required(at.To(kind, j), name, dnsSubdomain)
			}
		}
	}
}

func (v *validator) access() {
	seen := map[string]yamlfile.Path{}
	for i, a := range v.File.Access {
		at := yamlfile.Path{"access", i}
		v.required(at.To("name"), a.Name, roleName)
		v.unique(seen, at.To("name"), a.Name)
		v.common(at, a.Path, a.When, a.Labels, a.Annotations)
		v.optional(at.To("roleName"), a.RoleName, roleName)
		v.optional(at.To("bindingName"), a.BindingName, roleName)
		v.subjects(at.To("subjects"), a.Subjects)
		v.rules(at.To("clusterRules"), a.ClusterRules)
		v.rules(at.To("namespaceRules"), a.NamespaceRules)
		switch cluster, namespace := len(a.ClusterRules) > 0, len(a.NamespaceRules) > 0; {
		case cluster && namespace:
			v.refuse(at.To("namespaceRules"), "cannot share an entry with `clusterRules`; split the entry in two")
		case !cluster && !namespace:
			v.refuse(at, "grants nothing; give it `clusterRules` or `namespaceRules`")
		}
	}
}

func (v *validator) subjects(list yamlfile.Path, subjects []Subject) {
	if len(subjects) == 0 {
		v.refuse(list, "is missing or empty; say who gets the access")
	}
	kinds := []string{rbacv1.UserKind, rbacv1.GroupKind, rbacv1.ServiceAccountKind}
	seen := map[string]yamlfile.Path{}
	for i, s := range subjects {
		at, name := list.To(i), anyName
		switch s.Kind {
		case rbacv1.ServiceAccountKind:
			name = dnsSubdomain
			v.required(at.To("namespace"), s.Namespace, dnsLabel)
		case rbacv1.UserKind, rbacv1.GroupKind:
			if s.Namespace != "" {
				v.refuse(at.To("namespace"), "is for a ServiceAccount, and a %s has none; remove the key", s.Kind)
			}
		case "":
			v.refuse(at.To("kind"), "is missing; use one of %s", quoteAll(kinds))
		default:
			v.refuse(at.To("kind"), "is %s, which is no kind of subject; %s", s.Kind, suggest(s.Kind, kinds))
		}
		v.required(at.To("name"), s.Name, name)
		v.unique(seen, at, path.Join(s.Namespace, s.Kind)+"/"+s.Name)
	}
}
