package object

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
)

// The kinds by which OpenShift grants access besides RBAC.
const (
	UserGroup         = "Group"                      // lists its members
	Constraints       = "SecurityContextConstraints" // lists who may use it
	SubjectPermission = "SubjectPermission"          // has an operator bind ClusterRoles
)

// IsUserGroup reports whether the object lists the members of a group.
func (o *Object) IsUserGroup() bool { return o.Kind == UserGroup && o.Group() == "user.openshift.io" }

// IsConstraints reports whether the object is a SecurityContextConstraints.
func (o *Object) IsConstraints() bool { return o.Kind == Constraints }

func (o *Object) isSubjectPermission() bool {
	return o.Kind == SubjectPermission && o.Group() == "managed.openshift.io"
}

// GrantsBesidesRBAC reports whether the object is no role or binding, and gives access all the same.
func (o *Object) GrantsBesidesRBAC() bool {
	return o.IsUserGroup() || o.IsConstraints() || o.isSubjectPermission() || o.Opaque() != nil
}

// MayGrantBesidesRBAC is GrantsBesidesRBAC for one who knows only the kind.
func MayGrantBesidesRBAC(kind string) bool {
	return kind == UserGroup || kind == Constraints || kind == SubjectPermission ||
		slices.ContainsFunc(OpaqueKinds, func(k OpaqueKind) bool { return k.Kind == kind })
}

// Members returns the users that a Group lists.
func (o *Object) Members() []string {
	var fields struct{ Users []string }
	_ = json.Unmarshal(o.JSON, &fields) // what has the wrong shape lists nobody
	return fields.Users
}

// IsImplied reports whether the object is one of another's Implied.
func (o *Object) IsImplied() bool { return o.Holder != nil && o.wrapper == nil }

// Implied returns the bindings that a SubjectPermission or a SecurityContextConstraints amounts to.
// Their lines have the origins of the fields that they come from.
func (o *Object) Implied() []*Object {
	switch {
	case o.implied != nil:
	case o.IsConstraints():
		o.implied = o.bindingOfUsers()
	case o.isSubjectPermission():
		o.implied = o.bindingsOfSubject()
	}
	return o.implied
}

// WithImplied returns the objects, and after them those that they imply.
func WithImplied(objects []*Object) []*Object {
	all := slices.Clip(objects)
	for _, o := range objects {
		all = append(all, o.Implied()...)
	}
	return all
}

func textAt(place Node) string {
	if place.Node == nil {
		return ""
	}
	return place.Node.Value
}

func itemsAt(list Node) (items []Node) {
	for i := 0; list.Item(i).Node != nil; i++ {
		items = append(items, list.Item(i))
	}
	return items
}

func subjectLine(kind, namespace string, name Node) Line {
	return Line{name.Origin(), fmt.Sprintf("- {kind: %q, namespace: %q, name: %q}", kind, namespace, textAt(name))}
}

// binding writes one out, for the whole cluster if the namespace is empty.
func (o *Object) binding(name, namespace, roleKind string, role Node, subjects ...Line) []*Object {
	kind := RoleBinding
	if namespace == "" {
		kind = ClusterRoleBinding
	}
	head := fmt.Sprintf("kind: %s\nmetadata: {name: %q, namespace: %q}\nroleRef: {kind: %s, name: %q}\nsubjects:", kind, name, namespace, roleKind, textAt(role))
	lines := PlainLines("", head)
	for i := range lines {
		lines[i].Origin = role.Origin()
	}
	bindings, _ := Decode(o.Template, append(lines, subjects...), namespace) // Go's quoting is valid YAML
	for _, b := range bindings {
		b.Holder, b.Set = o, o.Set
	}
	return bindings
}

// bindingOfUsers binds a SecurityContextConstraints, as if it were a role, to those whom it lists.
func (o *Object) bindingOfUsers() []*Object {
	var subjects []Line
	for _, user := range itemsAt(o.Field("users")) {
		subjects = append(subjects, subjectLine("User", "", user))
	}
	for _, group := range itemsAt(o.Field("groups")) {
		subjects = append(subjects, subjectLine("Group", "", group))
	}
	return o.binding(o.String(), "", Constraints, o.Field("metadata", "name"), subjects...)
}

func (o *Object) bindingsOfSubject() (bindings []*Object) {
	spec := o.Field("spec")
	subject := subjectLine(textAt(spec.Field("subjectKind")), textAt(spec.Field("subjectNamespace")), spec.Field("subjectName"))
	bind := func(role Node, namespace string) {
		name := textAt(role) + "-" + textAt(spec.Field("subjectName")) // as the operator has it
		bindings = append(bindings, o.binding(name, namespace, ClusterRole, role, subject)...)
	}
	if textAt(spec.Field("subjectName")) == "" {
		return nil
	}
	for _, role := range itemsAt(spec.Field("clusterPermissions")) {
		bind(role, "")
	}
	for _, p := range itemsAt(spec.Field("permissions")) {
		for _, namespace := range namespacesMatching(textAt(p.Field("namespacesAllowedRegex")), textAt(p.Field("namespacesDeniedRegex"))) {
			bind(p.Field("clusterRoleName"), namespace)
		}
	}
	return bindings
}

var oneNamespace = regexp.MustCompile(`^\^([a-z0-9-]+)\$$`)

// namespacesMatching names the namespaces of two expressions. One scope stands for all, but for
// `kube-system`, where a grant is graver.
func namespacesMatching(allowed, denied string) (scopes []string) {
	has := func(namespace string) bool {
		isAllowed, _ := regexp.MatchString(allowed, namespace) // an invalid one matches nothing
		isDenied, _ := regexp.MatchString(denied, namespace)
		return isAllowed && (denied == "" || !isDenied)
	}
	only := "kube-system"
	if match := oneNamespace.FindStringSubmatch(allowed); match != nil {
		only = match[1]
	} else if scopes = []string{"/" + cmp.Or(allowed, ".*") + "/"}; denied != "" {
		scopes[0] += " unless denied"
	}
	if has(only) {
		scopes = append(scopes, only)
	}
	return scopes
}

// Uses reports whether the object is a binding or a SubjectPermission that names the role.
func (o *Object) Uses(role ID) bool {
	if o.IsBinding() {
		return o.RoleRef.Kind == role.Kind && o.RoleRef.Name == role.Name && (role.Kind != Role || o.Namespace == role.Namespace)
	}
	if !o.isSubjectPermission() || role.Kind != ClusterRole {
		return false
	}
	named := itemsAt(o.Field("spec", "clusterPermissions"))
	for _, p := range itemsAt(o.Field("spec", "permissions")) {
		named = append(named, p.Field("clusterRoleName"))
	}
	return slices.ContainsFunc(named, func(name Node) bool { return textAt(name) == role.Name })
}
