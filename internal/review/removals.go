package review

import (
	"cmp"
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/removal"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
	removalrules "github.com/rbacbot/rbacbot/internal/rules/removal"
	"github.com/rbacbot/rbacbot/internal/tree"
)

// removals returns what the change takes from the unit's carriers.
func (r *unitReview) removals(pass *rules.Pass) *removal.Removals {
	var renders [2][]*object.Render
	for i, side := range []*rules.Side{pass.Base, pass.Head} {
		if side != nil {
			renders[i] = side.Renders
		}
	}
	return &removal.Removals{
		Repository: &surroundings{outside: r.outsideOf(r.pair, renders), review: r, renders: renders},
		Base:       renders[0], Head: renders[1], IsChart: !r.pair.current().IsStatic(),
		Prunes: func(file string) *bool { return r.config.ApplierOf(file).Prune },
	}
}

// markFates says which losses rest on an object that stays in the cluster.
func (r *unitReview) markFates(pass *rules.Pass, changes []report.Change) {
	removalrules.MarkFates(pass.Removals, changes)
}

// mergeRemovals makes one finding of those that several units or copies of a file have alike.
func mergeRemovals(r *report.Report) {
	type key struct {
		rule, message string
		isNew         bool
	}
	var merged []report.Finding
	index, places := map[key]int{}, map[int][]string{}
	for _, f := range r.Findings {
		said, others := removalrules.CutElsewhere(f.Message)
		k := key{f.Rule, said, f.New}
		switch i, known := index[k]; {
		case !slices.Contains([]string{"protected", "removal", "hive"}, (&rules.Rule{ID: f.Rule}).Family()):
		case !known:
			index[k] = len(merged)
		case merged[i].File != f.File: // overlays that share the line are merged with the other findings
			merged[i].Fixes, merged[i].NoFix = joinFixes(merged[i], f)
			places[i] = slices.Concat(places[i], others, []string{object.Quote(f.File)})
			continue
		}
		merged = append(merged, f)
	}
	for i, more := range places {
		said, others := removalrules.CutElsewhere(merged[i].Message)
		merged[i].Message = said + removalrules.Elsewhere(append(others, more...))
	}
	r.Findings = merged
}

// joinFixes returns one fix for two copies of a finding. Each was proven in its own unit, so they must edit different files.
func joinFixes(a, b report.Finding) (fixes []report.Fix, noFix string) {
	if len(a.Fixes) == 0 || len(b.Fixes) == 0 {
		return nil, cmp.Or(a.NoFix, b.NoFix)
	}
	both, other := a.Fixes[0], b.Fixes[0]
	for _, edit := range other.Edits {
		if slices.ContainsFunc(both.Edits, func(known object.Edit) bool { return known.File == edit.File }) {
			return nil, "the edits for its copies were not proven together"
		}
	}
	both.Edits, both.Patch = tree.SortEdits(slices.Concat(both.Edits, other.Edits)), both.Patch+other.Patch
	return []report.Fix{both}, ""
}
