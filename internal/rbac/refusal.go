package rbac

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apicontent "k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// Refusal is one reason for which the API server rejects an object.
type Refusal struct {
	Path    yamlfile.Path // of the field, which may be absent
	Value   string        // the text that is wrong; empty if something is missing
	Reason  string        // what is wrong and what to do, as a sentence without its full stop
	Instead *string       // the value that is evidently meant
}

// Refusals validates a role, a binding or a ServiceAccount as the API server does on creation.
func Refusals(o *object.Object) []Refusal {
	if !o.IsRBAC() {
		return nil
	}
	v := &validator{o: o}
	if o.Malformed != "" {
		return v.wrongTypes()
	}
	v.metadata()
	switch {
	case o.IsRole():
		for i, rule := range o.Rules {
			v.rule(yamlfile.Path{"rules", i}, rule)
		}
		v.aggregation()
	case o.IsBinding():
		v.roleRef()
		for i, subject := range o.Subjects {
			v.subject(yamlfile.Path{"subjects", i}, subject)
		}
	}
	return v.refusals
}

type validator struct {
	o        *object.Object
	refusals []Refusal
}

func (v *validator) refuse(at yamlfile.Path, value, format string, args ...any) *Refusal {
	v.refusals = append(v.refusals, Refusal{Path: at, Value: value, Reason: fmt.Sprintf(format, args...)})
	return &v.refusals[len(v.refusals)-1]
}

// expect refuses a value that is none of the valid ones.
func (v *validator) expect(at yamlfile.Path, what, value string, valid ...string) {
	if slices.Contains(valid, value) {
		return
	}
	must := "must be " + object.Quote(valid[0])
	if len(valid) > 1 {
		must = "must be one of " + object.QuoteAll(valid)
	}
	r := v.refuse(at, value, "%s is %s, and %s", what, object.Quote(value), must)
	if i := slices.IndexFunc(valid, func(s string) bool { return len(valid) == 1 || strings.EqualFold(s, value) }); i >= 0 {
		r.Instead = &valid[i]
	}
}

func (v *validator) metadata() {
	o, at := v.o, yamlfile.Path{"metadata"}
	version := rbacv1.SchemeGroupVersion.String()
	if o.Kind == object.ServiceAccount {
		version = "v1"
	}
	v.expect(yamlfile.Path{"apiVersion"}, "its `apiVersion`", o.APIVersion, version)
	switch {
	case o.Name == "" && o.Field("metadata", "generateName").Node != nil:
	case o.Kind == object.ServiceAccount:
		v.accountName(at.To("name"), o.Name)
	default:
		v.name(at.To("name"), "its name", o.Name)
	}
	if o.Namespace != "" && len(validation.IsDNS1123Label(o.Namespace)) > 0 {
		v.refuse(at.To("namespace"), o.Namespace, "no namespace can have that name. Use at most 63 lower-case letters, digits and inner dashes")
	}
	for _, key := range slices.Sorted(maps.Keys(o.Labels)) {
		if len(validation.IsQualifiedName(key)) > 0 {
			v.refuse(at.To("labels", key), key, "the label key %s is invalid. %s", object.Quote(key), keyRule)
		} else if value := o.Labels[key]; len(validation.IsValidLabelValue(value)) > 0 {
			v.refuse(at.To("labels", key), value, "the label %s has the invalid value %s. Use at most 63 letters, digits and inner `-_.`", object.Quote(key), object.Quote(value))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(o.Annotations)) {
		if len(validation.IsQualifiedName(strings.ToLower(key))) > 0 {
			v.refuse(at.To("annotations", key), key, "the annotation key %s is invalid. %s", object.Quote(key), keyRule)
		}
	}
}

const keyRule = "After an optional `domain/`, use at most 63 letters, digits and inner `-_.`"

func (v *validator) name(at yamlfile.Path, what, name string) {
	if name == "" {
		v.refuse(at, "", "%s is empty. Give one", what)
	} else if len(apicontent.IsPathSegmentName(name)) > 0 {
		v.refuse(at, name, "%s is %s. A name cannot be `.` or `..`, or hold `/` or `%%`", what, object.Quote(name))
	}
}

func (v *validator) accountName(at yamlfile.Path, name string) {
	if name == "" {
		v.refuse(at, "", "the ServiceAccount's name is empty. Give one")
	} else if len(validation.IsDNS1123Subdomain(name)) > 0 {
		v.refuse(at, name, "no ServiceAccount can be named %s. Use lower-case letters, digits, and inner dashes and dots", object.Quote(name))
	}
}

func (v *validator) rule(at yamlfile.Path, rule rbacv1.PolicyRule) {
	onResources := len(rule.APIGroups)+len(rule.Resources)+len(rule.ResourceNames) > 0
	switch urls := rule.NonResourceURLs; {
	case !onResources && len(urls)+len(rule.Verbs) == 0:
		v.refuse(at, "", "a rule is empty. Remove the list item")
		return
	case len(urls) > 0 && v.o.Kind == object.Role:
		v.refuse(at.To("nonResourceURLs", 0), urls[0], "a Role cannot grant `nonResourceURLs`. Move the rule to a ClusterRole")
	case len(urls) > 0 && onResources:
		v.refuse(at.To("nonResourceURLs", 0), urls[0], "a rule has both `nonResourceURLs` and resources. Split it in two")
	case len(urls) > 0:
	case len(rule.Resources) == 0:
		v.refuse(at.To("resources"), "", "a rule has no `resources`. List some, or leave the rule out")
	case len(rule.APIGroups) == 0:
		v.refuse(at.To("apiGroups"), "", "a rule has no `apiGroups`. For the core group write `apiGroups: [\"\"]`")
	}
	if len(rule.Verbs) == 0 {
		v.refuse(at.To("verbs"), "", "a rule has no `verbs`. List some, or leave the rule out")
	}
}

func (v *validator) aggregation() {
	if v.o.AggregationRule == nil || v.o.Kind != object.ClusterRole {
		return
	}
	at, selectors := yamlfile.Path{"aggregationRule", "clusterRoleSelectors"}, v.o.AggregationRule.ClusterRoleSelectors
	if len(selectors) == 0 {
		v.refuse(at, "", "its `aggregationRule` has no selectors. Add one, or leave `aggregationRule` out")
	}
	for i := range selectors {
		if _, err := metav1.LabelSelectorAsSelector(&selectors[i]); err != nil {
			v.refuse(at.To(i), "", "a selector is invalid: %s. Correct it", object.Quote(err.Error()))
		}
	}
}

func (v *validator) roleRef() {
	ref, at := v.o.RoleRef, yamlfile.Path{"roleRef"}
	if ref == (rbacv1.RoleRef{}) {
		v.refuse(at, "", "it has no `roleRef`. Give the role's `kind` and `name`")
		return
	}
	v.expect(at.To("apiGroup"), "`roleRef.apiGroup`", cmp.Or(ref.APIGroup, rbacv1.GroupName), rbacv1.GroupName)
	switch {
	case v.o.Kind == object.RoleBinding:
		v.expect(at.To("kind"), "`roleRef.kind`", ref.Kind, object.Role, object.ClusterRole)
	case ref.Kind == object.Role:
		v.refuse(at.To("kind"), ref.Kind, "it refers to a Role. Bind a Role with a RoleBinding, or refer to a ClusterRole")
	default:
		v.expect(at.To("kind"), "`roleRef.kind`", ref.Kind, object.ClusterRole)
	}
	v.name(at.To("name"), "`roleRef.name`", ref.Name)
}

func (v *validator) subject(at yamlfile.Path, s rbacv1.Subject) {
	switch s.Kind {
	case object.ServiceAccount:
		v.accountName(at.To("name"), s.Name)
		v.expect(at.To("apiGroup"), "the `apiGroup` of a ServiceAccount subject", s.APIGroup, "")
		if s.Namespace == "" && v.o.Kind == object.ClusterRoleBinding {
			v.refuse(at.To("namespace"), "", "the subject %s has no `namespace`. Add the account's", object.Quote(s.Name))
		}
	case rbacv1.UserKind, rbacv1.GroupKind:
		if s.Name == "" {
			v.refuse(at.To("name"), "", "a subject's name is empty. Give one")
		}
		v.expect(at.To("apiGroup"), "the `apiGroup` of a "+s.Kind+" subject", cmp.Or(s.APIGroup, rbacv1.GroupName), rbacv1.GroupName)
	default:
		v.expect(at.To("kind"), "a subject's `kind`", s.Kind, object.ServiceAccount, rbacv1.UserKind, rbacv1.GroupKind)
	}
}
