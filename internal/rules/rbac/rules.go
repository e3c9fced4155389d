// Package rbacrules reports roles and bindings that do not install, or that do not do what they say.
package rbacrules

import (
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
)

// The rules.
var (
	Invalid = &rules.Rule{
		ID: "rbac/invalid", Level: report.Error, Traits: report.Traits{JudgesSyntax: true, NeedsWhole: true, InRemoteChart: report.IfDeployed},
		Summary: "the API server refuses a role, a binding or a ServiceAccount",
		Doc: "The install or upgrade stops at that object. The usual causes are a rule without `verbs`, `resources` or `apiGroups`, `nonResourceURLs` in a Role, " +
			"a ServiceAccount subject without a namespace in a ClusterRoleBinding, an unquoted `true` as a label value, and `v1beta1`. Correct the field that the message names.",
	}
	RoleRefChanged = &rules.Rule{
		ID: "rbac/roleref-changed", Level: report.Error, Traits: report.Traits{JudgesSyntax: true, InRemoteChart: report.IfDeployed},
		Summary: "a binding keeps its name and refers to another role",
		Doc: "`roleRef` is immutable, so a new install works and every upgrade fails, with `--force` too. Give the binding a new name: " +
			"the old one is then deleted and the new one created. Hooks are recreated anyway, and are not reported.",
	}
	UnknownVerb = &rules.Rule{
		ID: "rbac/unknown-verb", Level: report.Warning, Traits: report.Traits{JudgesSyntax: true, InRemoteChart: report.Never},
		Summary: "a rule has a verb that no request carries",
		Doc: "Verbs match exactly and by case, and the API server accepts any, so `GET` or `read` grants nothing. " +
			"Custom resources may have verbs of their own, which are not reported. Use a verb that the message lists.",
	}
	WrongGroup = &rules.Rule{
		ID: "rbac/wrong-group", Level: report.Warning, Traits: report.Traits{JudgesSyntax: true, InRemoteChart: report.Never},
		Summary: "a built-in resource is listed under an API group that does not serve it",
		Doc: "A rule matches on group and resource together, so `deployments` under `\"\"` grants nothing. Nor does a group with a version, such as `apps/v1`, or `core`. " +
			"List the resource under its own group.",
	}
	UnknownResource = &rules.Rule{
		ID: "rbac/unknown-resource", Level: report.Warning, Traits: report.Traits{JudgesSyntax: true, InRemoteChart: report.Never},
		Summary: "a built-in resource is misspelled",
		Doc:     "Rules name resources in the lower-case plural, so `Pod` or `secret` grants nothing. Write the name that `kubectl api-resources` shows.",
	}
	PartialWildcard = &rules.Rule{
		ID: "rbac/partial-wildcard", Level: report.Warning, Traits: report.Traits{JudgesSyntax: true, InRemoteChart: report.Never},
		Summary: "a `*` stands where it is no wildcard, as in `pods/*` or a resource name",
		Doc: "Only a whole `*`, or `*/subresource`, is a wildcard in `resources`, and `resourceNames` has none. Anything else is matched literally and grants nothing. " +
			"List the subresources or the names.",
	}
	UnknownField = &rules.Rule{
		ID: "rbac/unknown-field", Level: report.Warning, Traits: report.Traits{JudgesSyntax: true, InRemoteChart: report.Never},
		Summary: "a role or binding has a key that the API server drops",
		Doc: "Helm installs the object without that key. With `resourceName` in place of `resourceNames`, the rule then grants every name. " +
			"Correct the key.",
	}
	EmptyName = &rules.Rule{
		ID: "rbac/empty-name", Level: report.Warning, Traits: report.Traits{JudgesSyntax: true, InRemoteChart: report.Never},
		Summary: "`resourceNames` holds an empty name",
		Doc: "The empty name matches the requests that carry none: it allows a full `list` and any `create`, and no `get`. " +
			"An unset value usually causes it. Give the name, or render the rule only when there is one.",
	}
	ClusterScoped = &rules.Rule{
		ID: "rbac/cluster-scoped", Level: report.Warning, Traits: report.Traits{JudgesSyntax: true, InRemoteChart: report.Never},
		Summary: "a Role lists a resource that lies in no namespace",
		Doc: "A Role counts only in its namespace, so a rule on `nodes` grants nothing there. Move it to a ClusterRole with a ClusterRoleBinding. " +
			"Lines that render as a ClusterRole under other values are not reported.",
	}
)

// Checks lists the family's checks.
var Checks = []rules.Check{
	{Rules: []*rules.Rule{Invalid, UnknownVerb, WrongGroup, UnknownResource, PartialWildcard, UnknownField, EmptyName, ClusterScoped}, Side: checkObjects},
	{Rules: []*rules.Rule{RoleRefChanged}, Change: checkRoleRefs},
}
