package module

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// syntax is a kind of name.
type syntax struct {
	accepts func(string) bool
	rule    prose
}

func passes(check func(string) []string) func(string) bool {
	return func(s string) bool { return len(check(s)) == 0 }
}

var (
	dnsLabel     = syntax{passes(validation.IsDNS1123Label), "use at most 63 lowercase letters, digits and inner `-`"}
	dnsSubdomain = syntax{passes(validation.IsDNS1123Subdomain), "use at most 253 lowercase letters, digits, and inner `-` or `.`"}
	roleName     = syntax{
		func(s string) bool { return s != "." && s != ".." && !strings.ContainsAny(s, "/% \t\r\n") },
		"a role or binding name has no `/`, `%` or white space, and is not `.` or `..`",
	}
	folder = syntax{
		func(s string) bool {
			return !slices.ContainsFunc(strings.Split(s, "/"), func(part string) bool { return !dnsLabel.accepts(part) })
		},
		"name a folder under `templates/`, such as `api/v2`, in lowercase letters, digits and inner `-`",
	}
	anyName = syntax{accepts: func(string) bool { return true }}
)

func (v *validator) optional(at yamlfile.Path, value string, s syntax) {
	if value != "" && !s.accepts(value) {
		v.refuse(at, "cannot be %s; %s", value, s.rule)
	}
}

func (v *validator) required(at yamlfile.Path, value string, s syntax) {
	switch {
	case value != "":
		v.optional(at, value, s)
	case v.YAML.Node(at) == nil:
		v.refuse(at, "is missing; add it")
	default:
		v.refuse(at, "is empty; give it a value")
	}
}

// unique refuses a value that an earlier item of the same list has.
func (v *validator) unique(seen map[string]yamlfile.Path, at yamlfile.Path, value string) {
	if first, repeated := seen[value]; repeated {
		v.refuse(at, "repeats %s from %s; keep one of the two", value, first.String())
	} else if value != "" {
		seen[value] = at
	}
}

func (v *validator) condition(entry yamlfile.Path, text string) {
	if text == "" {
		return
	}
	if err := declaration.CheckCondition(text); declaration.IsTODO(text) {
		v.suspend(entry.To("when"), "%v", err)
	} else if err != nil {
		v.refuse(entry.To("when"), "%v", err)
	}
}

const qualifiedNameRule = "use at most 63 letters, digits and inner `-`, `_` or `.`"

func (v *validator) labels(at yamlfile.Path, labels map[string]string, reservedPrefixes ...string) {
	for _, key := range object.SortedKeys(labels) {
		if deckhouse.IsCommonLabel(key) {
			v.refuse(at.To(key), "is a label that every object of the module gets anyway; remove it")
			continue
		}
		v.metadataKey(at, key, reservedPrefixes)
		if len(validation.IsValidLabelValue(labels[key])) > 0 {
			v.refuse(at.To(key), "is %s, which is no label value; "+qualifiedNameRule, labels[key])
		}
	}
}

func (v *validator) annotations(at yamlfile.Path, annotations map[string]string) {
	for _, key := range object.SortedKeys(annotations) {
		v.metadataKey(at, key, []string{deckhouse.LabelPrefix, "meta.helm.sh/"})
	}
}

func (v *validator) metadataKey(at yamlfile.Path, key string, reservedPrefixes []string) {
	if len(validation.IsQualifiedName(key)) > 0 {
		v.refuse(at.To(key), "is not a key that Kubernetes accepts; "+qualifiedNameRule+", after an optional prefix such as `example.io/`")
	}
	for _, prefix := range reservedPrefixes {
		if strings.HasPrefix(key, prefix) {
			v.refuse(at.To(key), "starts with %s, which is reserved; remove it or use a prefix of your own", prefix)
		}
	}
}

func (v *validator) rules(list yamlfile.Path, rules []declaration.Rule) {
	for i, rule := range rules {
		at := list.To(i)
		if len(rule.Verbs) == 0 {
			v.refuse(at.To("verbs"), "is missing or empty; list the verbs, or remove the rule")
		}
		switch {
		case len(rule.NonResourceURLs) > 0:
			if len(rule.APIGroups)+len(rule.Resources)+len(rule.ResourceNames) > 0 {
				v.refuse(at.To("nonResourceURLs"), "cannot share a rule with `apiGroups`, `resources` or `resourceNames`; split the rule in two")
			}
		case len(rule.Resources) == 0:
			v.refuse(at.To("resources"), "is missing or empty; give `apiGroups` and `resources`, or `nonResourceURLs`")
		case len(rule.APIGroups) == 0:
			v.refuse(at.To("apiGroups"), "is missing or empty; list the groups, where `\"\"` is the core group")
		}
		lists := map[string][]string{"resources": rule.Resources, "resourceNames": rule.ResourceNames, "nonResourceURLs": rule.NonResourceURLs, "verbs": rule.Verbs}
		for _, key := range object.SortedKeys(lists) {
			for j, value := range lists[key] {
				v.required(at.To(key, j), value, anyName)
			}
		}
	}
}
