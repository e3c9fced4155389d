package renderrules

import (
	"fmt"
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
)

// unrendered starts the decision that a failing line shares with the change that it hides.
const unrendered = "unrendered "

func unseen(pass *rules.RepositoryPass) (findings []rules.Finding) {
	for _, u := range pass.Units {
		findings = append(findings, ofGaps(u)...)
	}
	return findings
}

// ofGaps returns a finding for each gap that the change reaches into.
func ofGaps(u report.Unit) (findings []rules.Finding) {
	for _, gap := range u.Gaps {
		if gap.Kind == object.MissingDependency {
			gap.Subject = "" // those of one file share a finding
		}
		f := rules.Finding{Rule: Unseen, Gap: gap.Reason, Unit: u.Path, Key: gap.File + " " + gap.Subject, At: gap.Span(), Message: "a part of this change was not reviewed; " + gap.Reason}
		if gap.HidesRBAC {
			what := "this change"
			if gap.Sign != "" {
				what = "the change to " + object.Quote(gap.Sign)
			}
			f.Rule, f.Message = UnseenRBAC, what+" looks like RBAC, and was not reviewed; "+gap.Reason
			f.Decision = unrendered + gap.File
			f.Options = []report.Option{{
				Title: "If it cannot be rendered, read it by hand and say so in `.rbacbot.yaml`",
				Text:  fmt.Sprintf("ignore:\n  - rule: %s\n    path: %q\n    reason: TODO who reads this file\n", UnseenRBAC.ID, gap.File),
			}}
		}
		if gap.Changed && !slices.ContainsFunc(findings, func(known rules.Finding) bool {
			return known.Rule == f.Rule && (known.Key == f.Key || known.At == f.At)
		}) {
			findings = append(findings, f)
		}
	}
	return findings
}
