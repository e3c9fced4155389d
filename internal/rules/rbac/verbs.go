package rbacrules

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/report"
)

// hasUsualVerbs reports whether the rule is about requests, and not about a question that some program puts to the authorizer.
func (r policyRule) hasUsualVerbs() bool {
	return every(r.Verbs, func(verb string) bool {
		return verb == rbac.All || slices.ContainsFunc(rbac.Verbs, func(usual string) bool { return isSlip(strings.ToLower(verb), usual) })
	})
}

func isRead(verb string) bool { return verb == "get" || verb == "list" || verb == "watch" }

// served returns the verbs that a resource or subresource serves, or nil if they are not known.
func (r policyRule) served(name string) []string {
	_, subresource, _ := strings.Cut(name, "/")
	if parent := r.find(name); parent != nil && r.hasOnlyKnownGroups() {
		return parent.verbs[subresource]
	}
	return nil
}

// unservedVerbs finds a resource that the rule does nothing for, or cannot write though it means to.
// A rule is a product of two lists, so spare pairs are usual and harmless.
func (r policyRule) unservedVerbs() (faults []fault) {
	if len(r.Verbs) == 0 || !every(r.Verbs, func(verb string) bool { return slices.Contains(rbac.Verbs, verb) }) {
		return nil
	}
	aims := slices.DeleteFunc(slices.Clone(r.Verbs), isRead)
	onlyReads := len(aims) == 0
	if onlyReads {
		aims = r.Verbs
	}
	servesNone := func(name string, verbs []string) bool {
		served := r.served(name)
		return served != nil && every(verbs, func(verb string) bool { return !slices.Contains(served, verb) })
	}
	inVain := every(r.resources, func(name string) bool { return servesNone(name, aims) })
	for i, name := range r.resources {
		if !inVain && (onlyReads || !servesNone(name, r.Verbs)) {
			continue
		}
		served := r.served(name)
		if slices.ContainsFunc(served, func(verb string) bool {
			return (onlyReads || !isRead(verb)) && r.roleGrants(r.find(name).group, name, verb)
		}) {
			continue
		}
		f := fault{
			rule: UnservedVerb, what: "has " + object.QuoteAll(aims) + " on " + object.Quote(r.Resources[i]),
			advice: "That grants nothing: it serves only " + object.QuoteAll(served) + ". Grant the verb that the program uses.",
			noFix:  "only the author knows which request is meant",
		}
		r.addResource(&f, i)
		faults = append(faults, f)
	}
	return faults
}

func (r policyRule) namedCreate() []fault {
	at := slices.Index(r.Verbs, "create")
	if at < 0 || len(r.ResourceNames) == 0 || slices.Contains(r.ResourceNames, "") {
		return nil
	}
	unnamed := r
	unnamed.PolicyRule = rbacv1.PolicyRule{}
	var names []string
	applies := true
	for _, name := range r.resources {
		if found := r.find(name); found != nil && found.plural == name && !unnamed.roleGrants(found.group, name, "create") {
			names, applies = append(names, name), applies && r.roleGrants(found.group, name, "patch")
		}
	}
	if len(names) == 0 {
		return nil
	}
	f := fault{
		rule: NamedCreate, path: r.path.To("verbs", at), values: []string{"create"}, meant: []string{strings.Join(names, " ")},
		what:   "limits `create` on " + object.QuoteAll(names) + " by `resourceNames`",
		advice: "A request to create carries no name, so it is refused. Grant `create` in a rule without names, or remove it.",
		noFix:  "moving it would allow objects of any name, which is a decision for a person",
	}
	if applies {
		f.level, f.advice = report.Note, "That serves a server-side apply only: a plain request to create carries no name, and is refused. For that, grant `create` in a rule without names."
	}
	return []fault{f}
}
