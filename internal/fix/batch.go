package fix

import (
	"cmp"
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
)

// Choice is the fix that was picked for a finding.
type Choice struct {
	Finding report.Finding
	Fix     report.Fix
}

// follows reports whether a fix is for those who take that side to be right. One of neither side is for both.
func follows(fix report.Fix, side object.Follow) bool {
	if side == object.FollowChange {
		return !fix.Reverts
	}
	return cmp.Or(fix.Follows, side) == side
}

// Choose picks for each finding its first fix that follows that side. It never picks a proposal.
func Choose(findings []report.Finding, follow object.Follow) []Choice {
	var choices []Choice
	for _, f := range findings {
		i := slices.IndexFunc(f.Fixes, func(fix report.Fix) bool { return !fix.Proposal && follows(fix, follow) })
		if i >= 0 {
			choices = append(choices, Choice{f, f.Fixes[i]})
		}
	}
	// An entry starts with its key, so insertions at one line go in key order.
	slices.SortStableFunc(choices, func(a, b Choice) int {
		return slices.CompareFunc(a.Fix.Edits, b.Fix.Edits, func(first, second object.Edit) int {
			return cmp.Or(cmp.Compare(first.File, second.File), cmp.Compare(first.Line, second.Line), cmp.Compare(first.Text, second.Text))
		})
	})
	return choices
}

// Batch is fixes whose edits can be applied together.
type Batch []Choice

// Gather takes each choice that does not overlap an earlier one.
func Gather(choices []Choice) Batch {
	var batch Batch
	for _, c := range choices {
		taken := batch.Edits()
		if !slices.ContainsFunc(c.Fix.Edits, func(edit object.Edit) bool {
			return slices.ContainsFunc(taken, func(other object.Edit) bool { return overlap(edit, other) })
		}) {
			batch = append(batch, c)
		}
	}
	return batch
}

// overlap reports whether two edits compete for a line. Identical edits merge, and insertions line up.
func overlap(a, b object.Edit) bool {
	return a != b && a.File == b.File && a.Line <= b.EndLine && b.Line <= a.EndLine
}

// Edits returns the edits of all fixes. An insertion that several share stays before their own ones.
func (b Batch) Edits() []object.Edit {
	var edits []object.Edit
	for _, c := range b {
		edits = append(edits, c.Fix.Edits...)
	}
	return edits
}

// Fixes lists the fixes, once each: several findings may have the same.
func (b Batch) Fixes() []report.Fix {
	var fixes []report.Fix
	for _, c := range b {
		if !slices.ContainsFunc(fixes, c.Fix.Equal) {
			fixes = append(fixes, c.Fix)
		}
	}
	return fixes
}

// Explains reports whether the findings after the batch are what its fixes promise one by one:
// theirs are gone, and any that is new is the purpose of one of them, as is a risk of one that widens access.
func (b Batch) Explains(before, after []report.Finding) bool {
	known := map[string]bool{}
	for _, f := range before {
		known[f.Fingerprint] = true
	}
	return !slices.ContainsFunc(after, func(f report.Finding) bool {
		if known[f.Fingerprint] {
			return slices.ContainsFunc(b, func(c Choice) bool {
				return c.Finding.Fingerprint == f.Fingerprint && (c.Fix.Follows != "" || !slices.Contains(c.Fix.Leaves, f.Rule))
			})
		}
		return !slices.ContainsFunc(b, func(c Choice) bool {
			return slices.Contains(c.Fix.Leaves, f.Rule) || (c.Fix.Widens && f.Severity != "")
		})
	})
}
