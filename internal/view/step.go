package view

import (
	"fmt"
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
)

// StepHeadline says how much the report's one patch settles.
func StepHeadline(r *report.Report) string {
	findings := r.NewFindings()
	share := "all " + object.Count(len(findings), "finding")
	isOpenFault := func(f report.Finding) bool {
		return f.Severity == "" && !slices.Contains(r.Step.Settles, f.Fingerprint)
	}
	switch settled := len(r.Step.Settled(findings)); {
	case settled < len(findings) && !slices.ContainsFunc(findings, isOpenFault):
		share = "all but " + object.Count(len(findings)-settled, "risk")
	case settled < len(findings):
		share = fmt.Sprintf("%d of the %d findings", settled, len(findings))
	case settled == 1:
		share = "the finding"
	case settled == 2:
		share = "both findings"
	}
	return "One patch keeps your change and settles " + share
}

// SoleFix reports whether the report's one patch is no more than the first fix of one of these findings.
func SoleFix(r *report.Report, findings []report.Finding) bool {
	return slices.ContainsFunc(findings, func(f report.Finding) bool { return len(f.Fixes) > 0 && f.Fixes[0].Patch == r.Step.Patch })
}

// LocalCommand quotes the command that applies the report's one patch in a checkout.
func LocalCommand(r *report.Report) string {
	command := fmt.Sprintf("rbacbot fix --base %.12s", r.Base)
	if r.Step.Follows != object.FollowDeclaration {
		command += " --follow " + string(r.Step.Follows)
	}
	return object.Quote(command)
}

// CommentCommand is the comment that commits the fixes that follow a side.
func CommentCommand(side object.Follow) string {
	switch side {
	case object.FollowDeclaration:
		return "/rbacbot fix"
	case object.FollowTemplates:
		return "/rbacbot declare"
	}
	return "/rbacbot apply"
}
