package module

import (
	"cmp"
	"path"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

func dashed(dir string) string  { return strings.ReplaceAll(dir, "/", "-") }
func coloned(dir string) string { return strings.ReplaceAll(dir, "/", ":") }

// suffix turns a role's name into the last part of its binding's.
func suffix(role string) string { return strings.ReplaceAll(strings.TrimPrefix(role, "d8:"), ":", "-") }

// roleID names a Role, or a ClusterRole if the namespace is empty.
func roleID(namespace, name string) object.ID {
	if namespace == "" {
		return object.ID{Kind: object.ClusterRole, Name: name}
	}
	return object.ID{Kind: object.Role, Namespace: namespace, Name: name}
}

// batch makes the roles and bindings of one entry.
type batch struct {
	*compiler
	file     string
	shared   declaration.Object // what they have in common
	subjects []rbacv1.Subject
}

func (c *compiler) batch(at yamlfile.Path, file, when string, labels, annotations map[string]string) batch {
	shared := declaration.Object{When: when, Source: declaration.Source{Entry: at, When: at.To("when"), Labels: at.To("labels"), Annotations: at.To("annotations")}}
	shared.Labels, shared.Annotations = labels, annotations
	return batch{compiler: c, file: file, shared: shared}
}

// within narrows the batch to an item of one of the entry's lists.
func (b batch) within(key string, i int) batch {
	b.shared.Source.Entry = b.shared.Source.Entry.To(key, i)
	return b
}

// named starts an object. Its name is the entry's value at nameKey, if it has that key.
func (b batch) named(id object.ID, nameKey string) declaration.Object {
	o := b.shared
	o.ID = id
	if nameKey != "" {
		o.Source.Name = o.Source.Entry.To(nameKey)
		if name := b.YAML.Text(o.Source.Name); name != "" {
			o.Name, o.BaseName = name, ""
		}
	}
	return o
}

func (b batch) role(id object.ID, nameKey, rulesKey string, rules []declaration.Rule) declaration.Object {
	role := b.named(id, nameKey)
	role.Source.Rules, role.Source.Subjects = role.Source.Entry.To(rulesKey), nil
	for i, rule := range rules {
		at := role.Source.Rules.To(i)
		role.Grants = append(role.Grants, declaration.Grant{Rule: rule.PolicyRule(), At: b.Span(at), Path: at})
	}
	return role
}

func (b batch) binding(role object.ID, name, nameKey string) declaration.Object {
	binding := b.named(object.ID{Kind: role.Kind + "Binding", Namespace: role.Namespace, Name: name}, nameKey)
	binding.RoleRef = rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: role.Kind, Name: role.Name}
	binding.Subjects = b.subjects
	return binding
}

// addBound adds a role and its binding, which has the role's name unless the entry gives another.
func (b batch) addBound(role declaration.Object, nameKey string) {
	b.shared.BaseName = role.BaseName
	b.add(b.file, role)
	b.add(b.file, b.binding(role.ID, role.Name, nameKey))
}

func (c *compiler) account(i int) {
	a, at := c.File.ServiceAccounts[i], yamlfile.Path{"serviceAccounts", i}
	namespace, clusterName := c.module.Namespace, "d8:"+c.module.Name+":"+a.Name
	b := c.batch(at, path.Join(a.Path, deckhouse.ForUs), a.When, a.Labels, a.Annotations)

	account := b.named(object.ID{Kind: object.ServiceAccount, Namespace: namespace, Name: a.Name}, "name")
	account.Automount, account.Source.Automount = &a.Automount, at.To("automountServiceAccountToken")
	c.add(b.file, account)

	b.shared.Annotations, b.shared.Source.Annotations = a.RBACAnnotations, at.To("rbacAnnotations")
	b.subjects = []rbacv1.Subject{{Kind: object.ServiceAccount, Name: a.Name, Namespace: namespace}}
	if len(a.ClusterRules) > 0 {
		b.addBound(b.role(roleID("", clusterName), "", "clusterRules", a.ClusterRules), "clusterRoleBindingName")
	}
	if len(a.NamespaceRules) > 0 {
		b.addBound(b.role(roleID(namespace, c.accountRoleName(a)), "roleName", "namespaceRules", a.NamespaceRules), "roleBindingName")
	}
	for j, extra := range a.ExtraClusterRoles {
		b.within("extraClusterRoles", j).extraRole(clusterName, extra)
	}
	for j, bound := range a.BindClusterRoles {
		binding := b.within("bindClusterRoles", j).binding(roleID("", bound.Name), clusterName+":"+suffix(bound.Name), "bindingName")
		binding.Source.RoleRef = c.boundNamePath(binding.Source.Entry)
		c.add(b.file, binding)
	}
	for j, bound := range a.BindRoles {
		b.within("bindRoles", j).boundRole(c.module.Name+":"+cmp.Or(coloned(a.Path), a.Name)+":", bound)
	}
}

func (c *compiler) accountRoleName(a Account) string {
	switch {
	case a.Path == "":
		return a.Name
	case a.Name == dashed(a.Path):
		return coloned(a.Path)
	}
	return c.module.Name + ":" + coloned(a.Path)
}

func (b batch) extraRole(prefix string, extra ExtraClusterRole) {
	name := extra.Name
	if !strings.HasPrefix(name, "d8:") {
		name = prefix + ":" + name
	}
	if role := b.role(roleID("", name), "", "rules", extra.Rules); extra.isBound() {
		b.addBound(role, "bindingName")
	} else {
		b.add(b.file, role)
	}
}

func (b batch) boundRole(prefix string, bound BoundRole) {
	name := prefix + suffix(bound.Name)
	b.shared.BaseName = "d8:" + name
	if own := strings.TrimPrefix(bound.Name, "d8:"); strings.HasPrefix(own, prefix) && own != prefix {
		name = own
	}
	if !deckhouse.IsPlatformNamespace(bound.Namespace) {
		name = "d8:" + name
	}
	binding := b.binding(roleID(bound.Namespace, bound.Name), name, "bindingName")
	binding.Source.RoleRef = binding.Source.Entry.To("name")
	b.add(b.file, binding)
}

// accessName names a Role that lets others in. Only the base form repeats a prefix that the name has.
func (c *compiler) accessName(dir, name string) (extended, base string) {
	stem := "access-to-" + cmp.Or(dashed(dir), c.module.Name)
	if name == "" {
		return stem, stem
	}
	return stem + "-" + strings.TrimPrefix(name, stem+"-"), stem + "-" + name
}

func (c *compiler) metrics(i int) {
	m, at := c.File.PrometheusAccess[i], c.metricsPath(i)
	b := c.batch(at, path.Join(m.Path, deckhouse.ToUs), m.When, m.Labels, m.Annotations)
	b.subjects = []rbacv1.Subject{
		{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: "d8-monitoring:scraper"},
		{Kind: object.ServiceAccount, Name: "prometheus", Namespace: "d8-monitoring"},
	}
	name, base := c.accessName(m.Path, m.Name)
	role := b.named(roleID(c.module.Namespace, name), "")
	role.BaseName, role.When, role.Source.When = base, "", nil // the condition guards only the binding
	workloads := m.workloads()
	for _, kind := range object.SortedKeys(workloads) {
		if names := slices.Sorted(slices.Values(workloads[kind])); len(names) > 0 {
			rule := rbacv1.PolicyRule{APIGroups: []string{"apps"}, Resources: []string{kind + "/prometheus-metrics"}, ResourceNames: names, Verbs: []string{"get"}}
			role.Grants = append(role.Grants, declaration.Grant{Rule: rule, Implied: true, At: c.Span(at.To(kind)), Path: at.To(kind)})
		}
	}
	b.addBound(role, "bindingName")
}

func (c *compiler) access(i int) {
	a, at := c.File.Access[i], yamlfile.Path{"access", i}
	b := c.batch(at, path.Join(a.Path, deckhouse.ForUs), a.When, a.Labels, a.Annotations)
	b.shared.Source.Subjects = at.To("subjects")
	for _, subject := range a.Subjects {
		b.subjects = append(b.subjects, subject.toKubernetes())
	}
	if len(a.ClusterRules) > 0 {
		b.addBound(b.role(roleID("", "d8:"+c.module.Name+":"+a.Name), "roleName", "clusterRules", a.ClusterRules), "bindingName")
		return
	}
	name, base := c.accessName(a.Path, a.Name)
	b.file, b.shared.BaseName = path.Join(a.Path, deckhouse.ToUs), base
	b.addBound(b.role(roleID(c.module.Namespace, name), "roleName", "namespaceRules", a.NamespaceRules), "bindingName")
}
