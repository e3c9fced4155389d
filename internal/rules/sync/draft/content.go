package draft

import (
	"maps"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/compare"
	"github.com/rbacbot/rbacbot/internal/declaration/module"
	"github.com/rbacbot/rbacbot/internal/object"
)

// anyRules fills an entry that is compiled only to be checked, or for the names that it derives.
var anyRules = []declaration.Rule{{NonResourceURLs: []string{"/"}, Verbs: []string{"get"}}}

// rulesOf returns a role's rules in the order and grouping that their author chose.
func rulesOf(role *object.Object) []declaration.Rule {
	rules := make([]declaration.Rule, len(role.Rules))
	for i, r := range role.Rules {
		rules[i] = declaration.RuleOf(r)
	}
	return rules
}

func subjectsOf(binding *object.Object) []module.Subject {
	var subjects []module.Subject
	for _, id := range compare.Subjects(binding) {
		if s := (module.Subject{Kind: id.Kind, Name: id.Name, Namespace: id.Namespace}); !slices.Contains(subjects, s) {
			subjects = append(subjects, s)
		}
	}
	return subjects
}

// labelsOf leaves out the labels that every declared object gets.
func labelsOf(o *object.Object) map[string]string {
	return without(o.Labels, deckhouse.IsCommonLabel)
}

// annotationsOf leaves out the annotations that Helm and the platform own.
func annotationsOf(o *object.Object) map[string]string {
	return without(o.Annotations, func(key string) bool { return deckhouse.IsHelmKey(key) || deckhouse.IsModelKey(key) })
}

func without(values map[string]string, drop func(key string) bool) map[string]string {
	kept := maps.Clone(values)
	maps.DeleteFunc(kept, func(key, _ string) bool { return drop(key) })
	if len(kept) == 0 {
		return nil
	}
	return kept
}

// canShare reports whether an object can take an entry's one set of labels and of annotations, and still
// be collected by the same roles and installed in the same way. Other differences are only noted.
func (b *builder) canShare(i *item, labels, annotations map[string]string) bool {
	idleLabel := func(key string) bool {
		return i.Kind != object.ClusterRole || (!strings.Contains(key, "aggregate-to") && !b.selected[key])
	}
	idleAnnotation := func(key string) bool {
		return !strings.HasPrefix(key, "helm.sh/") && !strings.Contains(key, "werf.io/")
	}
	return maps.Equal(without(labelsOf(i.Object), idleLabel), without(labels, idleLabel)) &&
		maps.Equal(without(annotationsOf(i.Object), idleAnnotation), without(annotations, idleAnnotation))
}

// unless returns a name for an override, or nothing if the format derives that name anyway.
func unless(derived, name string) string {
	if name == derived {
		return ""
	}
	return name
}
