package review

import (
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
	"github.com/rbacbot/rbacbot/internal/unseen"
)

// pointedPart accounts for the submodules and files of Git LFS that are not at hand, unless a unit has done so.
func (w *workspace) pointedPart(results []unitResult) unitResult {
	var told []object.Gap
	for _, result := range results {
		for _, u := range result.Part.Units {
			told = append(told, u.Gaps...)
		}
	}
	var part report.Report
	for _, u := range w.pointed(results) {
		gap := unseen.Pointed(u)
		selected := slices.ContainsFunc(w.paths, func(root string) bool { return unit.Within(u.Path, root) || unit.Within(root, u.Path) })
		isTold := slices.ContainsFunc(told, func(g object.Gap) bool { return g.File == gap.File && (g.HidesRBAC || !gap.HidesRBAC) })
		if selected && !isTold && !w.config.Excludes(u.Path) {
			told = append(told, gap)
			part.Units = append(part.Units, report.Unit{Path: u.Path, Kind: string(unit.Manifests), Status: report.Partial, Gaps: []object.Gap{gap}})
		}
	}
	w.judgeGaps(&part)
	return unitResult{Part: part}
}

// pointed lists in a lint all of them; in a review those that changed, or that give values to a reviewed unit.
func (w *workspace) pointed(results []unitResult) (found []tree.Unseen) {
	if w.diff == nil {
		for _, root := range w.paths {
			found = append(found, w.head.UnseenBelow(root)...)
		}
		return found
	}
	found = slices.Clone(w.diff.Unseen)
	for _, result := range results {
		for _, u := range result.Part.Units {
			variants := w.config.Unit(u.Path).Variants
			for _, name := range sortedKeys(variants) {
				for _, file := range variants[name] {
					found = append(found, w.head.UnseenBelow(file)...)
				}
			}
		}
	}
	return found
}
