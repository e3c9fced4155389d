package declaration

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/rbacbot/rbacbot/internal/object"
)

// Canonical returns the text of a declared file, in the layout that the platform's linter writes.
// Like every text here, it is whole lines.
func (d *Declaration) Canonical(template Template) string {
	var text, block strings.Builder
	for i, o := range template.Objects {
		block.WriteString(d.CanonicalObject(o))
		if i+1 == len(template.Objects) || template.Objects[i+1].When != o.When {
			text.WriteString(Guard(o.When, block.String()))
			block.Reset()
		}
	}
	return text.String()
}

// Guard puts lines under a condition, if there is one.
func Guard(when, lines string) string {
	if when == "" {
		return lines
	}
	return "{{- if " + when + " }}\n" + lines + "{{- end }}\n"
}

// CanonicalObject returns an object's document from its "---" on. It guards the
// conditional rules, but not the object: Guard does that.
func (d *Declaration) CanonicalObject(o *Object) string {
	var text strings.Builder
	fmt.Fprintf(&text, "---\napiVersion: %s\nkind: %s\nmetadata:\n  name: %s\n", o.APIVersion, o.Kind, Scalar(o.Name))
	text.WriteString(d.namespaceLine(o.Namespace) + d.Content.LabelLines(o.Labels) + CanonicalAnnotations(o.Annotations))
	switch {
	case o.IsRole():
		text.WriteString("rules:\n")
		for _, grant := range o.Grants {
			text.WriteString(Guard(grant.When, CanonicalRule(grant.Rule)))
		}
	case o.IsBinding():
		text.WriteString(CanonicalRoleRef(o.RoleRef) + "subjects:\n")
		for _, subject := range o.Subjects {
			text.WriteString(d.CanonicalSubject(subject))
		}
	case o.Automount != nil:
		fmt.Fprintf(&text, "automountServiceAccountToken: %t\n", *o.Automount)
	}
	return text.String()
}

// CanonicalAnnotations returns the key `annotations` under `metadata`, or "" if there are none.
func CanonicalAnnotations(annotations map[string]string) string {
	if len(annotations) == 0 {
		return ""
	}
	var text strings.Builder
	text.WriteString("  annotations:\n")
	for _, key := range object.SortedKeys(annotations) {
		fmt.Fprintf(&text, "    %s: %q\n", Scalar(key), annotations[key])
	}
	return text.String()
}

// CanonicalRule returns an item of `rules`, with its dash in the first column.
func CanonicalRule(rule rbacv1.PolicyRule) string {
	var text strings.Builder
	list := func(key string, values []string) {
		if len(values) > 0 {
			fmt.Fprintf(&text, "  %s:\n", key)
		}
		for _, value := range values {
			fmt.Fprintf(&text, "  - %s\n", Scalar(value))
		}
	}
	list("apiGroups", rule.APIGroups)
	list("resources", rule.Resources)
	list("resourceNames", rule.ResourceNames)
	list("nonResourceURLs", rule.NonResourceURLs)
	list("verbs", rule.Verbs)
	return "-" + strings.TrimPrefix(text.String(), " ")
}

// CanonicalRoleRef returns the key `roleRef` of a binding.
func CanonicalRoleRef(ref rbacv1.RoleRef) string {
	return fmt.Sprintf("roleRef:\n  apiGroup: %s\n  kind: %s\n  name: %s\n", rbacv1.GroupName, Scalar(ref.Kind), Scalar(ref.Name))
}

// CanonicalSubject returns an item of `subjects`, with its dash in the first column.
func (d *Declaration) CanonicalSubject(s rbacv1.Subject) string {
	text := fmt.Sprintf("kind: %s\n  name: %s\n", Scalar(s.Kind), Scalar(s.Name))
	if s.Kind == rbacv1.ServiceAccountKind {
		return "- " + text + d.namespaceLine(s.Namespace)
	}
	return "- apiGroup: " + rbacv1.GroupName + "\n  " + text
}

func (d *Declaration) namespaceLine(namespace string) string {
	if namespace == "" {
		return ""
	}
	return "  namespace: " + d.Content.NamespaceValue(namespace) + "\n"
}

var (
	bareScalar  = regexp.MustCompile(`^[A-Za-z_/]([A-Za-z0-9._/:*-]*[A-Za-z0-9_/*])?$`)
	yamlKeyword = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|true|false|null)$`)
)

// Scalar writes a string as YAML: bare where that is safe, and else in double quotes.
func Scalar(value string) string {
	if bareScalar.MatchString(value) && !yamlKeyword.MatchString(value) {
		return value
	}
	return strconv.Quote(value)
}
