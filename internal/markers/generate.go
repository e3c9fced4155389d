package markers

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/rbacbot/rbacbot/internal/object"
)

// Style is how some versions of controller-gen write roles. The zero Style is today's.
type Style struct {
	Unmerged  bool // before 0.16, rules that differ in resources or groups stay apart
	Timestamp bool // older ones still write `creationTimestamp: null`
}

// Styles lists those that are known.
var Styles = []Style{{}, {Unmerged: true}, {Unmerged: true, Timestamp: true}}

// New returns a marker that asks for a rule in a role, and lies in no file.
func New(rule rbacv1.PolicyRule, namespace, roleName string) Marker {
	return Marker{Text: Spell(rule, namespace, roleName), Rule: rule, Namespace: namespace, RoleName: roleName, groups: rule.APIGroups}
}

// Role returns the role that a marker adds to, given the generator's `roleName`.
func (m Marker) Role(name string) object.ID {
	id := object.ID{Kind: object.ClusterRole, Namespace: m.Namespace, Name: cmp.Or(m.RoleName, name)}
	if m.Namespace != "" {
		id.Kind = object.Role
	}
	return id
}

// Generate returns the file that controller-gen writes for the markers that count, without its header.
func Generate(all []Marker, roleName string, style Style) string {
	roles := map[object.ID][]rbacv1.PolicyRule{}
	for _, m := range all {
		if m.Flaw == None {
			roles[m.Role(roleName)] = append(roles[m.Role(roleName)], style.rulesOf(m)...)
		}
	}
	type metadata struct {
		Timestamp **string `json:"creationTimestamp,omitempty"` // prints as null if it points to nil
		Name      string   `json:"name"`
		Namespace string   `json:"namespace,omitempty"`
	}
	type role struct {
		APIVersion string              `json:"apiVersion"`
		Kind       string              `json:"kind"`
		Metadata   metadata            `json:"metadata"`
		Rules      []rbacv1.PolicyRule `json:"rules"`
	}
	var file strings.Builder
	for _, id := range slices.SortedFunc(maps.Keys(roles), object.ID.Compare) {
		r := role{rbacv1.SchemeGroupVersion.String(), id.Kind, metadata{Name: id.Name, Namespace: id.Namespace}, style.arrange(roles[id])}
		if style.Timestamp {
			r.Metadata.Timestamp = new(*string)
		}
		text, _ := yaml.Marshal(r) // plain data
		file.WriteString("---\n" + string(text))
	}
	return file.String()
}

func (s Style) rulesOf(m Marker) (rules []rbacv1.PolicyRule) {
	rule := m.Rule
	if s.Unmerged {
		rule.APIGroups = m.groups // `core` was sorted as that word
	}
	if s.Unmerged || len(rule.Resources) == 0 {
		return []rbacv1.PolicyRule{rule}
	}
	for _, resource := range m.Rule.Resources {
		rule.Resources = []string{resource}
		rules = append(rules, rule)
	}
	return rules
}

// The lists of a rule, as listsOf orders them.
const (
	groups = iota
	resources
	_
	urls
	verbs
)

func listsOf(r *rbacv1.PolicyRule) []*[]string {
	return []*[]string{&r.APIGroups, &r.Resources, &r.ResourceNames, &r.NonResourceURLs, &r.Verbs}
}

// keyOf spells all lists of a rule but one. Without the verbs, it gives the order of the file.
func keyOf(rule rbacv1.PolicyRule, without int) string {
	var parts []string
	for i, list := range listsOf(&rule) {
		if i != without {
			parts = append(parts, strings.Join(sortedSet(*list), "&"))
		}
	}
	return strings.Join(parts, " + ")
}

func sortedSet(values []string) []string { return slices.Compact(slices.Sorted(slices.Values(values))) }

// arrange joins the rules that differ in one list only, for each list in turn, and sorts them.
func (s Style) arrange(rules []rbacv1.PolicyRule) []rbacv1.PolicyRule {
	turns := []int{verbs, resources, groups, urls}
	if s.Unmerged {
		turns = turns[:1]
	}
	for _, list := range turns {
		joined := map[string]rbacv1.PolicyRule{}
		for _, rule := range rules {
			known, own := joined[keyOf(rule, list)], listsOf(&rule)[list]
			*own = slices.Concat(*own, *listsOf(&known)[list])
			joined[keyOf(rule, list)] = rule
		}
		rules = slices.Collect(maps.Values(joined))
	}
	slices.SortFunc(rules, func(a, b rbacv1.PolicyRule) int {
		return cmp.Or(cmp.Compare(keyOf(a, verbs), keyOf(b, verbs)), cmp.Compare(keyOf(a, groups), keyOf(b, groups)))
	})
	for i := range rules {
		rule := &rules[i]
		for _, list := range listsOf(rule) {
			*list = sortedSet(*list)
		}
		if rule.APIGroups = withoutCore(rule.APIGroups); !s.Unmerged && slices.Contains(rule.Verbs, rbacv1.VerbAll) {
			rule.Verbs = []string{rbacv1.VerbAll}
		}
	}
	return rules
}
