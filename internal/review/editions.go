package review

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render/helm"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// editionVariants returns one version's variants for the editions in which base or head has other defaults.
func (r *unitReview) editionVariants(files *tree.Tree, u unit.Unit) []object.Variant {
	var sides [][]helm.Edition
	if r.pair.Base != nil && r.pair.Base.Kind == unit.Module {
		sides = append(sides, helm.Editions(r.base, *r.pair.Base))
	}
	if r.pair.Head != nil && r.pair.Head.Kind == unit.Module {
		sides = append(sides, helm.Editions(r.head, *r.pair.Head))
	}
	differs := func(e helm.Edition) bool { return len(e.Defaults) > 0 }
	if !slices.ContainsFunc(slices.Concat(sides...), differs) {
		return nil
	}
	var variants []object.Variant
	for i, edition := range helm.Editions(files, u) {
		if slices.ContainsFunc(sides, func(side []helm.Edition) bool { return differs(side[i]) }) {
			variants = append(variants, edition.Variant())
		}
	}
	return variants
}

// ownerOf returns the folder that a finding's fingerprint names. Units that share a file, as the editions
// of a module do, agree on it, so that a finding there is the same for all of them.
func ownerOf(u unit.Unit, file string) string {
	if isLinterFile(file) {
		return file
	}
	folder, _ := u.Split(file)
	return cmp.Or(folder, u.Folders()[0])
}

// dropRepeats keeps one of each finding that several units report, and one of each change that
// several editions of a module show. It keeps that of the lowest edition, unless only a higher one finds it new.
func dropRepeats(r *report.Report, pairs []pair) {
	units := map[string]unit.Unit{}
	for _, p := range pairs {
		units[p.current().Path] = p.current()
	}
	height := func(path string) int { return len(units[path].Layers()) }

	kept := map[string]report.Finding{}
	for _, f := range r.Findings {
		known, found := kept[f.Fingerprint]
		if !found || (f.New && !known.New) || (f.New == known.New && height(f.Unit) < height(known.Unit)) {
			kept[f.Fingerprint] = f
		}
	}
	r.Findings = slices.DeleteFunc(r.Findings, func(f report.Finding) bool { return kept[f.Fingerprint].Unit != f.Unit })

	shown := map[string]bool{}
	for _, c := range r.Changes {
		if len(units[c.Unit].Editions) > 0 {
			shown[changeKey(c, c.Unit)] = true
		}
	}
	r.Changes = slices.DeleteFunc(r.Changes, func(c report.Change) bool {
		below := units[c.Unit].Layers()[:height(c.Unit)-1]
		return slices.ContainsFunc(below, func(layer string) bool { return shown[changeKey(c, layer)] })
	})
}

// changeKey says who gains or loses what in a unit.
func changeKey(c report.Change, unitPath string) string {
	key, _ := json.Marshal([]any{unitPath, c.Direction, c.Effective, c.Role, c.Permission, c.Subjects}) // plain data
	return string(key)
}
