// Package code holds the rules that set what Go programs call against what their accounts may do.
package code

import (
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
)

// The rules.
var (
	Missing = &rules.Rule{
		ID: "code/missing", Level: report.Warning,
		Summary: "a call in Go code that the program's account can make under no values",
		Doc: "Tests usually run as cluster-admin, so the call first fails in a user's cluster, with `forbidden`. A read through controller-runtime's cache " +
			"needs `list` and `watch`, and without them it hangs. Grant the permission, or make the call in a way that the account is allowed. " +
			"If the program runs as another account, name that under `programs` in `.rbacbot.yaml`.",
	}
	StillNeeded = &rules.Rule{
		ID: "code/still-needed", Level: report.Warning, Traits: report.Traits{NeedsBase: true},
		Summary: "a permission that is removed while a call in Go code needs it",
		Doc:     "After the upgrade the call fails with `forbidden`. Keep the permission, or remove the call with it.",
	}
	Finalizers = &rules.Rule{
		ID: "code/owner-finalizers", Level: report.Warning,
		Summary: "an owner reference that blocks deletion, set by an account that may not update the owner's `finalizers`",
		Doc: "`SetControllerReference` and `NewControllerRef` set `blockOwnerDeletion`. Where the admission plugin OwnerReferencesPermissionEnforcement is on, " +
			"as on OpenShift, the API server then refuses the object unless its writer has `update` on the owner's `finalizers`. " +
			"Grant that, or turn this rule off if the program is not meant for such clusters.",
	}
)

// Checks lists those of the family.
var Checks = []rules.Check{
	{Rules: []*rules.Rule{Missing, StillNeeded, Finalizers}, Repository: check, Concerns: concerns},
	{Annotate: noteUnused},
}
