package argocd

import (
	"slices"

	"github.com/rbacbot/rbacbot/internal/argopolicy"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
)

// IsGrave reports whether a reported change is of the kind that the rules about gains judge.
func IsGrave(c report.PolicyChange) bool {
	i := slices.IndexFunc(argopolicy.Resources, func(r *argopolicy.Resource) bool { return r.Name == c.Resource })
	switch {
	case c.Direction != report.Gained:
		return false
	case c.Holder == report.Anonymous || i < 0:
		return true
	case c.Holder == report.Everyone:
		return c.Action != "get"
	}
	operation := argopolicy.Operation{Resource: argopolicy.Resources[i], Action: c.Action}
	return danger(argopolicy.Change{Region: argopolicy.Region{Operation: operation, Objects: c.Object}}) != ""
}

// IsGraveFinding reports whether a finding is of one of those rules.
func IsGraveFinding(f report.Finding) bool {
	return slices.ContainsFunc(all, func(rule *rules.Rule) bool { return rule.ID == f.Rule && rule.NeedsApproval })
}
