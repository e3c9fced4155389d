// Package exception reports the exceptions that a pull request adds to its own review.
package exception

import (
	"strings"

	"github.com/rbacbot/rbacbot/internal/config"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
)

// Added is the family's one rule.
var Added = &rules.Rule{
	ID: "exception/added", Level: report.Warning,
	Summary: "a pull request adds an entry under `ignore` or `protectedRoles.except`, or under `exclude-rules` in `.dmtlint.yaml`",
	Doc: "The Action takes its configuration from the target branch, but a pull request's own exceptions count at once, so that one " +
		"pull request can clear its red check. Each is shown to the reviewers, and needs approval where `approvers` is set. " +
		"Only the target branch's configuration can ignore this rule or change its level.",
}

// Checks are the checks of the family.
var Checks = []rules.Check{{Rules: []*rules.Rule{Added}, Repository: added}}

func added(pass *rules.RepositoryPass) (findings []rules.Finding) {
	for _, e := range pass.Exceptions {
		findings = append(findings, finding(e))
	}
	return findings
}

func finding(e config.Exception) rules.Finding {
	message := "This pull request " + e.Effect + ". The exception already counts in this review, and will in every later one."
	if reason := strings.Join(strings.Fields(e.Reason), " "); reason != "" {
		message += " The reason given is " + object.Quote(reason) + "."
	}
	return rules.Finding{Rule: Added, Key: e.Key, At: e.At, Message: message + " Keep it only if it is no wider than it must be."}
}
