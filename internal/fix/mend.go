package fix

import (
	"cmp"
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
)

// A slip is RBAC that does not do what its author wrote it for: a typo, or a binding that misses its pod. Its fix is a mend.
// A declaration would state a slip as faithfully as anything else, so the mend has to come first.

func isSlip(rule *rules.Rule) bool { return rule.Family() == "rbac" || rule.Family() == "workload" }

func isDivergence(rule *rules.Rule) bool {
	return rule.Family() == "sync" || rule.Family() == "coverage"
}

// Attach gives the reported form of a new finding its proven fixes.
func (p *Prover) Attach(shown *report.Finding, finding rules.Finding) {
	if p.judged == nil {
		p.judged = map[string]rules.Finding{}
	}
	p.judged[shown.Fingerprint] = finding
	shown.Fixes, shown.NoFix = p.Fixes(finding)
}

// PreferMends puts each finding that follows from a slip into the slip's comment, and leads it with the mend.
func (p *Prover) PreferMends(findings []report.Finding) {
	for i := range findings {
		slip := &findings[i]
		if own, known := p.judged[slip.Fingerprint]; !known || !isSlip(own.Rule) || slip.Level == report.Note {
			continue
		}
		if len(slip.Fixes) == 0 {
			p.joinOnLine(slip, findings[:i])
			continue
		}
		if p.adoptEffects(slip, findings) {
			continue
		}
		// The declaration states the slip too, so a mend alone would set the two apart.
		for n, fix := range slip.Fixes {
			slip.Fixes[n].Proposal = fix.Proposal || slices.ContainsFunc(brought(p.attempt(fix.Edits).trial), isDivergence)
		}
	}
}

// joinOnLine puts a slip that has no fix into the comment of another such on its line.
func (p *Prover) joinOnLine(slip *report.Finding, earlier []report.Finding) {
	for i := range earlier {
		other := &earlier[i]
		if own, known := p.judged[other.Fingerprint]; known && isSlip(own.Rule) && other.Span == slip.Span && len(other.Fixes) == 0 && slip.Decision == "" {
			other.Decision = cmp.Or(other.Decision, "slip "+other.Fingerprint)
			slip.Decision = other.Decision
		}
	}
}

// adoptEffects reports whether a slip has caused a divergence.
func (p *Prover) adoptEffects(slip *report.Finding, findings []report.Finding) (diverges bool) {
	mend := slip.Fixes[0]
	after := rules.FaultsOf(p.attempt(mend.Edits).trial.Findings)
	for i := range findings {
		effect := &findings[i]
		own, known := p.judged[effect.Fingerprint]
		if !known || effect == slip {
			continue
		}
		stay, gone := after.Count(own)
		switch {
		case isDivergence(own.Rule) && gone > 0:
			// A typo is never meant. A pod may be meant to lose its rights, and then the way forward is to declare that.
			if diverges = true; mend.Reverts && p.judged[slip.Fingerprint].Rule.Family() == "workload" {
				continue
			}
		case !isSlip(own.Rule) || own.Rule == p.judged[slip.Fingerprint].Rule || stay > 0 || len(effect.Fixes) > 0:
			continue
		}
		slip.Decision = cmp.Or(slip.Decision, effect.Decision, "slip "+slip.Fingerprint)
		if len(effect.Fixes) > 0 && effect.Fixes[0].Follows == "" {
			continue // it has another slip's mend
		}
		fix := mend
		if stay > 0 {
			fix.Leaves = object.AppendNew(slices.Clone(fix.Leaves), own.Rule.ID)
		}
		effect.Decision, effect.Fixes, effect.NoFix = slip.Decision, []report.Fix{fix}, ""
	}
	return diverges
}

// brought lists the rules of the findings that only the edited head has.
func brought(trial *Trial) (list []*rules.Rule) {
	for _, after := range trial.Findings {
		if _, lacks := trial.Known.Count(after); lacks > 0 {
			list = append(list, after.Rule)
		}
	}
	return list
}

// trims reports whether edits only take lines out of the middle or the end of something longer that the change wrote.
func (p *Prover) trims(edits []object.Edit) bool {
	return p.Diff != nil && !slices.ContainsFunc(edits, func(e object.Edit) bool {
		return e.Text != "" || e.Line < 2 || !p.Diff.Changed(object.Origin{File: e.File, Line: e.Line - 1}, false)
	})
}
