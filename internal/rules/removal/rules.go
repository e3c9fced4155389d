// Package removalrules reports removals that revoke nothing, or that leave a binding without its role.
// It also words a removal for the families `protected` and `hive`.
package removalrules

import (
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
)

// The rules.
var (
	NotRevoked = &rules.Rule{
		ID: "removal/not-revoked", Level: report.Warning, Traits: report.Traits{MergesCopies: true},
		Summary: "a role or binding leaves Git, stays in the cluster, and keeps granting access",
		Doc: "Whatever applied the object will not delete it: it has a marker such as `helm.sh/resource-policy: keep`, pruning is off, " +
			"or a `CreateOnly` Hive set never updates it. Take the marker away or turn pruning on in one pull request and remove the object in the next, " +
			"or keep the binding with `subjects: []`, or delete it by hand.",
	}
	DanglingBinding = &rules.Rule{
		ID: "removal/dangling-binding", Level: report.Warning, Traits: report.Traits{MergesCopies: true},
		Summary: "a role is removed, and a binding still names it",
		Doc: "The binding then grants nothing, and later whatever is next created under that name. Remove it. " +
			"After a rename, give it the role's new name and a new name of its own, since `roleRef` is immutable.",
	}
)

// Checks lists the family's checks.
var Checks = []rules.Check{
	{Rules: []*rules.Rule{NotRevoked}, Change: checkRevoked},
	{Rules: []*rules.Rule{DanglingBinding}, Change: checkBindings},
	{Annotate: func(pass *rules.Pass, part *report.Report) { markFates(pass.Removals, part.Changes) }},
}
