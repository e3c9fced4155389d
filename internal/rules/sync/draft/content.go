package draft

import (
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/compare"
	"github.com/rbacbot/rbacbot/internal/declaration/module"
	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/object"
)

// anyRules fills an entry that is compiled only to be checked, or for the names that it derives.
var anyRules = []declaration.Rule{{NonResourceURLs: []string{"/"}, Verbs: []string{"get"}}}

// rulesOf returns the rules that a role always has, in the order and grouping that their author chose.
func (b *builder) rulesOf(role *item) []declaration.Rule {
	always := b.module.Permissions(role.Object)
	for _, s := range role.pair.Sightings {
		always = always.Intersection(b.module.Permissions(s.Object))
	}
	var rules []declaration.Rule
	for _, r := range role.Rules {
		parts := []rbacv1.PolicyRule{r}
		if own := ruleset.Of(r); !always.IsSuperset(own) {
			parts = ruleset.Regroup(always.Intersection(own))
		}
		for _, part := range parts {
			rules = append(rules, declaration.RuleOf(part))
		}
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
// be collected by the same roles and installed in the same way. An exception states other differences.
func (b *builder) canShare(i *item, labels, annotations map[string]string) bool {
	idleLabel := func(key string) bool {
		return i.Kind != object.ClusterRole || !b.module.Collects(key)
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
