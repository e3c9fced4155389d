package rbacrules

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
	yamledit "github.com/rbacbot/rbacbot/internal/yamlfile/edit"
)

// strandedSubjects finds the accounts that a RoleBinding looks for in its own namespace, while they are in another.
func (c *checker) strandedSubjects(binding *object.Object, render *object.Render) (faults []fault) {
	if binding.Kind != object.RoleBinding {
		return nil
	}
	hasNamespace := func(o *object.Object) bool { return o.Field("metadata", "namespace").Node != nil }
	for i, subject := range binding.Subjects {
		if subject.Kind != object.ServiceAccount || subject.Namespace != "" || subject.Name == "default" {
			continue
		}
		accounts := slices.DeleteFunc(slices.Clone(render.Objects), func(o *object.Object) bool {
			return o.RunsAs != subject.Name && (o.Kind != object.ServiceAccount || o.Name != subject.Name)
		})
		// What names no namespace goes where it is sent, which for plain manifests may well be the other's.
		isApart := func(account *object.Object) bool {
			return account.Namespace != binding.Namespace && hasNamespace(binding) && (hasNamespace(account) || c.side.Unit.TakesValues())
		}
		if len(accounts) > 0 && every(accounts, isApart) {
			faults = append(faults, fault{
				rule: SubjectNamespace, path: yamlfile.Path{"subjects", i, "namespace"}, what: "names the account " + object.Quote(subject.Name) + " without a `namespace`",
				advice: "That means the one in " + object.Quote(binding.Namespace) + ", so the account in " + object.Quote(accounts[0].Namespace) + " gets nothing. Add its namespace.",
			})
		}
	}
	return faults
}

func (c *checker) aggregatedRules(o *object.Object) []fault {
	if o.Kind != object.ClusterRole || o.AggregationRule == nil || (c.side.Unit.IsModule() && o.Labels[deckhouse.KindLabel] != "") {
		return nil // the platform's contract judges its own roles
	}
	f := fault{rule: AggregatedRules, path: yamlfile.Path{"rules"}, values: []string{"rules"}, what: "aggregates other roles and also states `rules`"}
	switch list := o.Field("rules").Node; {
	case len(o.Rules) > 0:
		f.advice = "The control plane overwrites them, so they grant nothing. Leave `rules` out, and move them to a ClusterRole that the selector matches."
		f.noFix = "they need a role of their own"
	case list == nil || list.Kind != yaml.SequenceNode:
		return nil
	default:
		f.advice = "The control plane owns that field, so the next server-side apply, as by Helm 4 or Flux, conflicts with it or empties the role. Leave `rules` out."
	}
	return []fault{f}
}

func (c *checker) dropEmptyRules(o *object.Object) (object.Candidate, bool) {
	at := o.Field("rules").Origin()
	line := c.sources.line(at)
	written, _, _ := strings.Cut(line, "#")
	return object.Candidate{Title: "Leave `rules` out", Edits: yamledit.Replace(at.File, at.Line, []string{line}, nil)},
		strings.Join(strings.Fields(written), "") == "rules:[]"
}
