package ruleset

import (
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
)

// Describe names permissions in a message: "`get`, `list` on `apps/deployments`".
func Describe(set Set) string {
	const most = 3
	rules := Regroup(set)
	var parts []string
	for _, rule := range rules[:min(len(rules), most)] {
		text := object.QuoteAll(rule.Verbs) + " on " + object.QuoteAll(Targets(Of(rule)))
		if len(rule.ResourceNames) > 0 {
			text += " named " + object.QuoteAll(rule.ResourceNames)
		}
		parts = append(parts, text)
	}
	if len(rules) > most {
		parts = append(parts, object.Count(len(Of(rules[most:]...)), "more permission"))
	}
	return strings.Join(parts, " and ")
}

// Targets lists what the permissions are on, sorted: a URL, a core resource, or "group/resource".
func Targets(set Set) []string {
	var targets []string
	for p := range set {
		targets = append(targets, strings.TrimPrefix(p.APIGroup+"/"+p.Resource, "/")+p.NonResourceURL)
	}
	slices.Sort(targets)
	return slices.Compact(targets)
}
