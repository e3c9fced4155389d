package fix

import (
	"cmp"
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/tree"
)

// maxExhaustive is the most suggestions of which every batch is tried. Four have eleven.
const maxExhaustive = 4

// LimitSuggestions picks the fixes that may become suggestions, one for each decision, such that no batch of
// them makes things worse. It marks every other fix that would fit in the diff as PatchOnly.
func (p *Prover) LimitSuggestions(findings []report.Finding) {
	commented := slices.DeleteFunc(slices.Clone(findings), func(f report.Finding) bool { return !f.New || f.Level.Compare(report.Note) <= 0 })
	slices.SortStableFunc(commented, report.GraverFirst)
	var picked []report.Fix
	for _, alike := range object.GroupBy(commented, func(f report.Finding) [2]string {
		if f.Decision == "" {
			return [2]string{"", f.Fingerprint}
		}
		return [2]string{f.Decision}
	}) {
		shared := slices.DeleteFunc(slices.Clone(alike[0].Fixes), func(fix report.Fix) bool { return !p.inDiff(fix) || !report.AllOffer(alike, fix) })
		if slices.ContainsFunc(shared, func(fix report.Fix) bool { return slices.ContainsFunc(picked, fix.Equal) }) {
			continue
		}
		if i := slices.IndexFunc(shared, func(fix report.Fix) bool {
			return !slices.ContainsFunc(picked, func(other report.Fix) bool { return collide(fix, other) })
		}); i >= 0 {
			picked = append(picked, shared[i])
		}
	}
	picked = p.withoutHarm(picked)
	for _, f := range commented {
		for i, fix := range f.Fixes {
			f.Fixes[i].PatchOnly = p.inDiff(fix) && !slices.ContainsFunc(picked, fix.Equal)
		}
	}
}

// extent returns the lines from a fix's first edit to its last.
func extent(fix report.Fix) object.Edit {
	return object.Edit{File: fix.Edits[0].File, Line: fix.Edits[0].Line, EndLine: fix.Edits[len(fix.Edits)-1].EndLine}
}

// collide reports whether two suggestions would compete for a line, or make one edit twice.
func collide(a, b report.Fix) bool {
	first, second := extent(a), extent(b)
	return (first.File == second.File && first.Line <= second.EndLine && second.Line <= first.EndLine) ||
		slices.ContainsFunc(a.Edits, func(edit object.Edit) bool { return slices.Contains(b.Edits, edit) })
}

// withoutHarm drops a member of each batch that does harm: one that takes the change back if it can, and else the last.
func (p *Prover) withoutHarm(fixes []report.Fix) []report.Fix {
	slices.SortStableFunc(fixes, func(a, b report.Fix) int {
		return cmp.Or(cmp.Compare(a.Edits[0].File, b.Edits[0].File), cmp.Compare(a.Edits[0].Line, b.Edits[0].Line))
	})
	for {
		batches := batchesOf(fixes)
		i := slices.IndexFunc(batches, p.harms)
		if i < 0 {
			return fixes
		}
		dropped := batches[i][len(batches[i])-1]
		for _, fix := range batches[i] {
			if fix.Reverts {
				dropped = fix
			}
		}
		fixes = slices.DeleteFunc(slices.Clone(fixes), dropped.Equal)
	}
}

// batchesOf lists the batches to try of fixes that are sorted by place. Of many fixes those are the ones in which
// edits meet: neighbours, all that take lines away and so may leave something empty, and all together.
func batchesOf(fixes []report.Fix) (batches [][]report.Fix) {
	if len(fixes) <= maxExhaustive {
		batches = [][]report.Fix{nil}
		for _, fix := range fixes {
			for _, batch := range batches {
				batches = append(batches, append(slices.Clip(batch), fix))
			}
		}
	} else {
		for i, fix := range fixes[1:] {
			if fix.Edits[0].File == fixes[i].Edits[0].File {
				batches = append(batches, fixes[i:i+2])
			}
		}
		batches = append(batches, slices.DeleteFunc(slices.Clone(fixes), func(fix report.Fix) bool {
			return !slices.ContainsFunc(fix.Edits, func(e object.Edit) bool { return len(tree.Lines([]byte(e.Text))) <= e.EndLine-e.Line })
		}), fixes)
	}
	batches = slices.DeleteFunc(batches, func(batch []report.Fix) bool { return len(batch) < 2 })
	slices.SortStableFunc(batches, func(a, b []report.Fix) int { return len(a) - len(b) })
	return batches
}

// harms reports whether fixes together bring a finding or change an object that none of them does alone.
func (p *Prover) harms(batch []report.Fix) bool {
	var edits []object.Edit
	var leaves []string
	var scopes []object.Scope
	for _, fix := range batch {
		edits, leaves, scopes = append(edits, fix.Edits...), append(leaves, fix.Leaves...), append(scopes, p.attempt(fix.Edits).scopes...)
	}
	a := p.attempt(tree.SortEdits(edits))
	if a.err != nil || unchanged(a.trial, scopes) != nil {
		return true
	}
	for _, after := range a.trial.Findings {
		if _, lacks := a.trial.Known.Count(after); lacks > 0 && !slices.Contains(leaves, after.Rule.ID) {
			return true
		}
	}
	return false
}
