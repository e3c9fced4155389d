// Package workload follows the chain from a pod to its rules, and reports where it breaks: RBAC that installs and leaves a pod forbidden.
//
// What a chart means is read from its own renders. Two places that name the same account or role under some
// values belong together, and a fault is a variant in which they part without the user having asked for that.
package workload

import (
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
	removalrules "github.com/rbacbot/rbacbot/internal/rules/removal"
)

var traits = report.Traits{NeedsWhole: true, InRemoteChart: report.IfDeployed}

// The rules.
var (
	MissingAccount = &rules.Rule{
		ID: "workload/missing-account", Level: report.Warning, Traits: traits,
		Summary: "pods run as a ServiceAccount that is not created",
		Doc: "The workload installs, and the API server then refuses each of its pods. Give the pod and the account the same name, namespace and condition. " +
			"An account that is left to the user, as by `serviceAccount.create=false`, or that another folder defines, is not reported.",
	}
	UnboundAccount = &rules.Rule{
		ID: "workload/unbound-account", Level: report.Warning, Traits: traits,
		Summary: "pods run as one account, and the binding that is meant for them names another or is not rendered",
		Doc: "The pods start, and their requests are forbidden. The usual cause is a value, such as `serviceAccount.name` or `namespaceOverride`, " +
			"that the pod follows and the binding ignores. Write the same expression in both.",
	}
	IdleAccount = &rules.Rule{
		ID: "workload/idle-account", Level: report.Warning, Traits: report.Traits{NeedsWhole: true, InRemoteChart: report.Never},
		Summary: "an account keeps its rights where its workload is off or gone",
		Doc:     "Nothing needs those rights, and whoever may create a pod in the namespace can use them. Give the binding the workload's condition, or remove it.",
	}
	MissingRole = &rules.Rule{
		ID: "workload/missing-role", Level: report.Warning, Traits: traits,
		Summary: "a binding names a role that does not exist under that kind, name or namespace",
		Doc: "The API server accepts the binding from an administrator, and it grants nothing. A Role counts only in the binding's own namespace, " +
			"so a binding for a built-in one such as `extension-apiserver-authentication-reader` belongs in `kube-system`. A role that the user names is not reported.",
	}
	UnboundRole = &rules.Rule{
		ID: "workload/unbound-role", Level: report.Warning, Traits: traits,
		Summary: "a role that is meant for the chart's own account is left without its binding",
		Doc: "The pods lack all that the role lists. Give the binding the role's condition, or add one. " +
			"Roles for people to bind, and those that are aggregated, are not reported.",
	}
	NoToken = &rules.Rule{
		ID: "workload/no-token", Level: report.Warning, Traits: traits,
		Summary: "an account has rights, and none of its pods gets its token",
		Doc: "With `automountServiceAccountToken: false` and no projected token, a program cannot reach the API. " +
			"Set it to `true` in the pod, which overrides the account, or remove the rights.",
	}
	HookOrder = &rules.Rule{
		ID: "workload/hook-order", Level: report.Error, Traits: traits,
		Summary: "a pod's account, role or binding does not exist at the time when Helm or Argo CD runs the pod",
		Doc: "A release that exists often has them from before, so only a new install fails. Give a hook an account, a role and a binding that are hooks of the same phases, " +
			"with a lower weight or wave. It is an error if the account is missing, since the pod is then refused, and a warning if only its rights are.",
	}
)

// Checks lists the family's checks.
var Checks = []rules.Check{
	{Rules: []*rules.Rule{MissingAccount, UnboundAccount, IdleAccount, MissingRole, UnboundRole, NoToken, HookOrder}, Side: checkSide},
	{Change: checkChange},
	{Annotate: yieldToRemovals},
}

func checkSide(side *rules.Side) []rules.Finding {
	c := newChecker(side)
	c.check()
	return c.findings
}

func (c *checker) check() {
	for _, s := range c.scenes {
		if c.isJudged(s) {
			c.checkAccounts(s)
			c.checkRoles(s)
			c.checkTokens(s)
			c.checkHooks(s)
		}
	}
}

// yieldToRemovals drops what `removal/dangling-binding` says too, and with the cause. That keeps the fixes if it has none.
func yieldToRemovals(_ *rules.Pass, part *report.Report) {
	all := slices.Clone(part.Findings)
	for _, f := range all {
		i := slices.IndexFunc(part.Findings, func(other report.Finding) bool {
			return f.Rule == MissingRole.ID && other.Rule == removalrules.DanglingBinding.ID &&
				(slices.Contains(other.Related, f.Span) || slices.ContainsFunc(f.Related, func(s object.Span) bool { return slices.Contains(other.Related, s) }))
		})
		if i < 0 {
			continue
		}
		if kept := &part.Findings[i]; kept.New && len(kept.Fixes) == 0 && len(f.Fixes) > 0 {
			kept.Fixes, kept.NoFix = f.Fixes, ""
		}
		part.Findings = slices.DeleteFunc(part.Findings, func(other report.Finding) bool { return other.Fingerprint == f.Fingerprint })
	}
}
