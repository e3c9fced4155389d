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
			"the old one is then deleted and the new one created. Not reported is what is recreated anyway: a hook, a binding that Argo CD applies without `ServerSideApply` or `Replace`, and one that Flux may `force`.",
	}
	Duplicate = &rules.Rule{
		ID: "rbac/duplicate", Level: report.Error, Traits: report.Traits{JudgesSyntax: true, NeedsWhole: true, InRemoteChart: report.IfDeployed},
		Summary: "a role, a binding, a ServiceAccount or a workload renders twice",
		Doc: "Helm 3 stops the install with `already exists`. Other tools keep one of the two, so the account never holds both sets of rules. " +
			"It is a warning there, and where it takes a combination of values or a certain namespace. Two files of plain manifests may be alternatives, and get a note. Rename or merge one, or pass a loop's list through `uniq`.",
	}
	SharedName = &rules.Rule{
		ID: "rbac/shared-name", Level: report.Warning, Traits: report.Traits{InRemoteChart: report.Never},
		Summary: "a chart whose cluster-wide names were unique to a release gets one that is not",
		Doc: "Helm refuses to install a second release, or to upgrade it, since the ClusterRole or ClusterRoleBinding belongs to the first. " +
			"Build the name from the release's name and namespace, as the chart did before.",
	}
	SubjectNamespace = &rules.Rule{
		ID: "rbac/subject-namespace", Level: report.Warning, Traits: report.Traits{JudgesSyntax: true, NeedsWhole: true, InRemoteChart: report.IfDeployed},
		Summary: "a RoleBinding names an account of another namespace without saying which",
		Doc:     "A subject without `namespace` is the account of that name in the binding's own, so the real one gets nothing. Add the account's namespace.",
	}
	AggregatedRules = &rules.Rule{
		ID: "rbac/aggregated-rules", Level: report.Warning, Traits: report.Traits{InRemoteChart: report.Never},
		Summary: "a ClusterRole has both `aggregationRule` and `rules`",
		Doc: "The control plane overwrites `rules` with what it collects. Rules written there are lost, and even `rules: []` conflicts with it at the next server-side apply. " +
			"Leave the key out, and move any rules to a ClusterRole that the selector matches.",
	}
	CannotGrant = &rules.Rule{
		ID: "rbac/cannot-grant", Level: report.Warning,
		Summary: "the account that Flux deploys as does not hold what it is to grant",
		Doc: "Kubernetes lets nobody create a role or a binding for permissions that they lack, unless they may `escalate` or `bind`. " +
			"The account is the `serviceAccountName` of a Kustomization or HelmRelease, and is judged by what the repository binds to it. Grant it the permissions first.",
	}
	UnservedVerb = &rules.Rule{
		ID: "rbac/unserved-verb", Level: report.Warning, Traits: report.Traits{JudgesSyntax: true, InRemoteChart: report.Never},
		Summary: "a rule has only verbs that its resource does not serve",
		Doc: "`tokenreviews` and `pods/eviction` are only ever created, and a `status` never is. Use a verb that the message lists. " +
			"Spare verbs beside one that works, as in `get, list, watch` on `pods/log`, are not reported.",
	}
	NamedCreate = &rules.Rule{
		ID: "rbac/named-create", Level: report.Warning, Traits: report.Traits{JudgesSyntax: true, InRemoteChart: report.Never},
		Summary: "`create` is limited by `resourceNames`",
		Doc: "The authorizer does not see the name of an object that is being created, so the request is refused. Grant `create` in a rule without names. " +
			"A server-side apply does carry the name, so it is a note where the role may also `patch`.",
	}
	UnknownVerb = &rules.Rule{
		ID: "rbac/unknown-verb", Level: report.Warning, Traits: report.Traits{JudgesSyntax: true, InRemoteChart: report.Never},
		Summary: "a rule has a verb that no request carries",
		Doc: "Verbs match exactly and by case, and the API server accepts any, so `GET` or `read` grants nothing. " +
			"Custom resources may have verbs of their own, which are not reported. Use a verb that the message lists.",
	}
	WrongGroup = &rules.Rule{
		ID: "rbac/wrong-group", Level: report.Warning, Traits: report.Traits{JudgesSyntax: true, InRemoteChart: report.Never},
		Summary: "a resource is listed under an API group that does not serve it, or does not exist",
		Doc: "A rule matches on group and resource together, so `deployments` under `\"\"` grants nothing. Nor does a group with a version, such as `apps/v1`, or `core` or `rbac`. " +
			"List the resource under its own group. Kubernetes' resources are judged, and those of the repository's own CRDs.",
	}
	UnknownResource = &rules.Rule{
		ID: "rbac/unknown-resource", Level: report.Warning, Traits: report.Traits{JudgesSyntax: true, InRemoteChart: report.Never},
		Summary: "a rule names a resource or a subresource that does not exist",
		Doc: "Rules name resources in the lower-case plural, so `Pod`, `secret`, `pvcs` or `pods/logs` grants nothing, and nor does the singular of one of the repository's CRDs. " +
			"Write the name that `kubectl api-resources` shows. A review also notes a new name in a group of the repository's CRDs that is like none of them.",
	}
	PartialWildcard = &rules.Rule{
		ID: "rbac/partial-wildcard", Level: report.Warning, Traits: report.Traits{JudgesSyntax: true, InRemoteChart: report.Never},
		Summary: "a `*` stands where it is no wildcard, as in `pods/*` or a resource name",
		Doc: "Only a whole `*`, or `*/subresource`, is a wildcard in `resources`, and `resourceNames` has none. Anything else is matched literally and grants nothing. " +
			"List the subresources or the names.",
	}
	UnknownField = &rules.Rule{
		ID: "rbac/unknown-field", Level: report.Warning, Traits: report.Traits{JudgesSyntax: true, InRemoteChart: report.Never},
		Summary: "a role, a binding or a ServiceAccount has a key that the API server drops",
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
	{Rules: []*rules.Rule{Invalid, UnknownVerb, WrongGroup, UnknownResource, PartialWildcard, UnknownField, EmptyName, ClusterScoped, UnservedVerb, NamedCreate, SubjectNamespace, AggregatedRules}, Side: checkObjects},
	{Change: checkUndefined},
	{Rules: []*rules.Rule{Duplicate}, Side: checkDuplicates},
	{Rules: []*rules.Rule{SharedName}, Change: checkSharedNames},
	{Rules: []*rules.Rule{CannotGrant}, Repository: checkDeployers},
	{Rules: []*rules.Rule{RoleRefChanged}, Change: checkRoleRefs},
}
