// Package ruleset treats a list of policy rules as a set of permissions, and edits
// such a list, in a template or in rbac.yaml, to hold other permissions.
package ruleset

import (
	"fmt"
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/rbacbot/rbacbot/internal/object"
)

// Set is a set of permissions. A wildcard in it is a word like any other.
type Set = sets.Set[object.Permission]

// Of returns the permissions of the rules.
func Of(rules ...rbacv1.PolicyRule) Set {
	set := Set{}
	for _, rule := range rules {
		set.Insert(object.Permissions(rule)...)
	}
	return set
}

// Sorted lists a set.
func Sorted(set Set) []object.Permission {
	return slices.SortedFunc(maps.Keys(set), object.Permission.Compare)
}

// Filter returns the permissions that pass a test.
func Filter(set Set, keep func(object.Permission) bool) Set {
	kept := maps.Clone(set)
	maps.DeleteFunc(kept, func(p object.Permission, _ sets.Empty) bool { return !keep(p) })
	return kept
}

// Serves reports whether the set has the permission, or has it for every name.
func Serves(set Set, p object.Permission) bool {
	anyName := p
	anyName.ResourceName = ""
	return set.HasAny(p, anyName)
}

// Field is one of the lists of a policy rule.
type Field struct {
	Key string
	Of  func(*rbacv1.PolicyRule) *[]string
}

// Fields lists them in the order in which Regroup joins rules.
var Fields = []Field{
	{"verbs", func(r *rbacv1.PolicyRule) *[]string { return &r.Verbs }},
	{"resourceNames", func(r *rbacv1.PolicyRule) *[]string { return &r.ResourceNames }},
	{"resources", func(r *rbacv1.PolicyRule) *[]string { return &r.Resources }},
	{"nonResourceURLs", func(r *rbacv1.PolicyRule) *[]string { return &r.NonResourceURLs }},
	{"apiGroups", func(r *rbacv1.PolicyRule) *[]string { return &r.APIGroups }},
}

// Regroup returns few rules that have exactly these permissions, with sorted lists.
func Regroup(set Set) []rbacv1.PolicyRule {
	var rules []rbacv1.PolicyRule
	for _, p := range Sorted(set) {
		rule := rbacv1.PolicyRule{Verbs: []string{p.Verb}}
		if p.NonResourceURL != "" {
			rule.NonResourceURLs = []string{p.NonResourceURL}
		} else {
			rule.APIGroups, rule.Resources = []string{p.APIGroup}, []string{p.Resource}
		}
		if p.ResourceName != "" {
			rule.ResourceNames = []string{p.ResourceName}
		}
		rules = append(rules, rule)
	}
	for _, field := range Fields {
		rules = join(rules, field)
	}
	return rules
}

// join makes one rule of those that differ in one field only.
func join(rules []rbacv1.PolicyRule, field Field) []rbacv1.PolicyRule {
	var joined []rbacv1.PolicyRule
	index := map[string]int{}
	for _, rule := range rules {
		rest, values := rule, *field.Of(&rule)
		*field.Of(&rest) = nil
		key := fmt.Sprintf("%q %t", rest, len(values) == 0)
		if i, seen := index[key]; seen {
			*field.Of(&joined[i]) = slices.Concat(*field.Of(&joined[i]), values)
		} else {
			index[key], joined = len(joined), append(joined, rule)
		}
	}
	return joined
}

// Items finds the items of one of a rule's lists that yield exactly these of its permissions.
// It finds none if the permissions are all of the rule's, or cut across its lists.
func Items(rule rbacv1.PolicyRule, part Set) (key string, positions []int) {
	for _, field := range Fields {
		yielded, values := Set{}, *field.Of(&rule)
		positions = nil
		for i := range values {
			narrow := rule
			*field.Of(&narrow) = values[i : i+1]
			if own := Of(narrow); part.IsSuperset(own) {
				yielded, positions = yielded.Union(own), append(positions, i)
			}
		}
		if len(positions) < len(values) && yielded.Equal(part) {
			return field.Key, positions
		}
	}
	return "", nil
}
