package review

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/fix"
	"github.com/rbacbot/rbacbot/internal/redact"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
	declarationrules "github.com/rbacbot/rbacbot/internal/rules/declaration"
	gitopsrules "github.com/rbacbot/rbacbot/internal/rules/gitops"
	renderrules "github.com/rbacbot/rbacbot/internal/rules/render"
	"github.com/rbacbot/rbacbot/internal/tree"
)

// judgeSide runs the checks of one tree.
func (r *unitReview) judgeSide(side *rules.Side) []rules.Finding {
	var findings []rules.Finding
	for _, check := range checks {
		if side != nil && check.Side != nil {
			findings = append(findings, check.Side(side)...)
		}
	}
	return r.reportable(findings)
}

// judgeHead runs the checks of head, and those of the change.
func (r *unitReview) judgeHead(pass *rules.Pass) []rules.Finding {
	var findings []rules.Finding
	for _, check := range checks {
		if r.diff != nil && check.Change != nil {
			findings = append(findings, check.Change(pass)...)
		}
	}
	return append(r.judgeSide(pass.Head), r.reportable(findings)...)
}

// reportable gives findings their configured level, and drops those that are off or ignored.
func (r *unitReview) reportable(findings []rules.Finding) []rules.Finding {
	findings = forAuthor(findings, func(f rules.Finding) bool { return r.inRemoteChart(f) || r.deploysRemoteAt(f.At.Start()) })
	for i, f := range findings {
		findings[i].Level = r.config.Level(f.Rule.ID, cmp.Or(f.Level, f.Rule.Level))
		switch {
		case findings[i].Level == report.Off || !r.config.Ignores(f.Rule.ID, f.At.File):
		case r.awaitsApproval(f):
			findings[i].Level, findings[i].Message = report.Note, f.Message+awaitingApproval
		default:
			findings[i].Level = report.Off
		}
	}
	return slices.DeleteFunc(findings, func(f rules.Finding) bool {
		return f.Level == report.Off || r.config.Excludes(f.At.File)
	})
}

// findings runs every check, tells what is new, and proves the fixes of that.
func (r *unitReview) findings(pass *rules.Pass) []report.Finding {
	inBase, inHead := r.judgeSide(pass.Base), r.judgeHead(pass)
	old := rules.FaultsOf(inBase)
	prover := r.prover(pass, rules.FaultsOf(inBase, inHead))
	var findings []report.Finding
	for _, f := range inHead {
		_, added := old.Count(f)
		if added > 0 {
			f = r.anchorOnValue(f)
		}
		shown := r.describe(f, added > 0 || (f.Rule == renderrules.Failed && r.hidesRBAC(pass.Head)))
		if breaksDeclaration(f, pass) && r.config.Levels[f.Rule.ID] == "" {
			shown.Level = report.Error
		}
		if shown.New {
			shown.Related = append(slices.Clip(shown.Related), r.causes(f.At.Start(), f.InBase)...)
			shown.Fixes, shown.NoFix = provenFixes(prover, f)
		} else {
			shown.NoFix = "the base has it too; `rbacbot lint` shows its fixes"
		}
		findings = append(findings, shown)
	}
	return findings
}

// provenFixes returns a finding's fixes, or why it has none.
func provenFixes(prover *fix.Prover, f rules.Finding) ([]report.Fix, string) {
	fixes, noFix := prover.Fixes(f)
	needsBase := f.Rule == gitopsrules.BrokenSource || f.Rule == gitopsrules.ChartNotBumped ||
		slices.ContainsFunc(checks, func(c rules.Check) bool { return c.Change != nil && slices.Contains(c.Rules, f.Rule) })
	for i := range fixes {
		fixes[i].NeedsBase = needsBase
	}
	return fixes, noFix
}

// breaksDeclaration reports whether a change makes a working rbac.yaml unusable.
// That switches its checks off, so it is an error even while they are warnings.
func breaksDeclaration(f rules.Finding, pass *rules.Pass) bool {
	return f.Rule.Family() == "declaration" && f.Rule != declarationrules.Warning && f.Rule != declarationrules.Deleted &&
		pass.Base != nil && pass.Base.Declaration != nil && pass.Base.Declaration.Usable()
}

func (r *unitReview) describe(f rules.Finding, isNew bool) report.Finding {
	return r.describeIn(r.pair.current().Path, ownerOf(r.pair.current(), f.At.File), f, isNew)
}

// describeIn gives a finding its reported form. Its key is unique within the owner.
func (w *workspace) describeIn(unitPath, owner string, f rules.Finding, isNew bool) report.Finding {
	fingerprint := sha256.Sum256([]byte(f.Rule.ID + "\x00" + owner + "\x00" + f.Key))
	shown := report.Finding{
		Rule: f.Rule.ID, Level: f.Level, New: isNew, Fingerprint: hex.EncodeToString(fingerprint[:12]),
		Message: f.Message, Unit: unitPath, Span: f.At, InBase: f.InBase, Related: f.Related,
		Severity: f.Severity, Decision: f.Decision, Witness: report.WitnessOf(f.Witness), Options: f.Options,
	}
	files := w.head
	if f.InBase {
		files = w.base
	}
	content, _ := files.ReadFile(f.At.File) // a finding may be about a missing file
	if lines := tree.Lines(content); f.At.Line >= 1 && f.At.Line <= len(lines) && !slices.Contains(content, 0) {
		shown.Source = strings.Clone(redact.Lines(lines).Shown(f.At.Line-1, f.Message)) // or each finding would keep a copy of its file
	}
	return shown
}
