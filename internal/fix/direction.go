package fix

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
)

// markReverts finds the fixes of a divergence that take the change back although their text does not show it,
// such as one that splits a rule so that the new verb grants nothing. The renders tell which side the author moved.
func (p *Prover) markReverts(fixes []report.Fix) {
	of := func(side object.Follow) int {
		return slices.IndexFunc(fixes, func(fix report.Fix) bool { return fix.Follows == side })
	}
	inTemplates, inDeclaration := of(object.FollowDeclaration), of(object.FollowTemplates)
	switch {
	case p.Diff == nil || inTemplates < 0 || fixes[inTemplates].Reverts:
	case undoes(p.attempt(fixes[inTemplates].Edits).trial):
		// Where the author wrote both sides, the fix that erases none of it is the way forward.
		fixes[inTemplates].Reverts = inDeclaration < 0 || !fixes[inDeclaration].Reverts
	case inDeclaration >= 0 && p.bringsBack(fixes[inDeclaration].Edits):
		fixes[inDeclaration].Reverts = true
	}
}

// order puts first the fixes that keep the change, since the author meant it. Among equals, a review
// prefers the one that leaves access as it is.
func (p *Prover) order(fixes []report.Fix) {
	rank := func(fix report.Fix) int {
		return slices.Index([]bool{!fix.Reverts && (p.Diff == nil || fix.Follows != object.FollowDeclaration), !fix.Reverts, true}, true)
	}
	slices.SortStableFunc(fixes, func(a, b report.Fix) int { return rank(a) - rank(b) })
}

// undoes reports whether, in some variant, the edit takes from an object what the change gave it, or returns what the change took.
func undoes(trial *Trial) bool {
	bases := map[string]*object.Render{}
	for _, r := range trial.Base {
		bases[r.Variant.Key()] = r
	}
	for i, before := range trial.Before {
		after, base := trial.After[i], bases[before.Variant.Key()]
		if base == nil {
			base = &object.Render{}
		}
		old, now := factsOf(before, after), factsOf(after, before)
		if len(old)+len(now) == 0 {
			continue
		}
		if inBase := factsOf(base, &object.Render{}); !inBase.IsSuperset(old.Difference(now)) || len(now.Difference(old).Intersection(inBase)) > 0 {
			return true
		}
	}
	return false
}

// factsOf takes apart the objects that another render does not have alike: into permissions, labels, subjects and other fields.
func factsOf(r, other *object.Render) sets.Set[string] {
	facts, others := sets.New[string](), byIdentity(other)
	for _, o := range r.Objects {
		if slices.ContainsFunc(others[o.ID], func(twin *object.Object) bool { return string(twin.JSON) == string(o.JSON) }) {
			continue
		}
		for permission := range ruleset.Of(o.Rules...) {
			facts.Insert(fmt.Sprintf("%s %q", o.ID, permission))
		}
		for key, value := range fields(o, []string{"rules"}) {
			var entries map[string]json.RawMessage
			var items []json.RawMessage
			if json.Unmarshal([]byte(value), &entries) != nil && json.Unmarshal([]byte(value), &items) != nil {
				items = append(items, json.RawMessage(value))
			}
			for name, entry := range entries {
				facts.Insert(fmt.Sprintf("%s %s.%s %s", o.ID, key, name, entry))
			}
			for _, item := range items {
				facts.Insert(fmt.Sprintf("%s %s %s", o.ID, key, item))
			}
		}
	}
	return facts
}

// bringsBack reports whether the edits write a word that the pull request took out of that file.
func (p *Prover) bringsBack(edits []object.Edit) bool {
	for _, edit := range edits {
		for _, hunk := range p.hunks(edit.File) {
			removed, added := sets.New[string](), sets.New[string]()
			for _, line := range hunk {
				if line.Head == 0 {
					removed.Insert(words(line.Text)...)
				} else if line.Base == 0 {
					added.Insert(words(line.Text)...)
				}
			}
			if removed.Difference(added).HasAny(words(edit.Text)...) {
				return true
			}
		}
	}
	return false
}

// nearsBase reports whether the edited files are nearer to the base than head is.
func (p *Prover) nearsBase(files map[string][]byte) bool {
	nearer := 0
	for name, edited := range files {
		if p.Diff != nil && p.Diff.Touches(name) {
			now, _ := p.Head.ReadFile(name) // a file that head lacks is empty there
			nearer += p.Diff.Distance(name, now) - p.Diff.Distance(name, edited)
		}
	}
	return nearer > 0
}

// erases reports whether the edits take away a word that the pull request wrote, whatever they put in its place.
func (p *Prover) erases(edits []object.Edit) bool {
	for _, edit := range edits {
		for _, hunk := range p.hunks(edit.File) {
			var removed, overwritten []string
			for _, line := range hunk {
				if line.Head == 0 {
					removed = append(removed, words(line.Text)...)
				} else if line.Base == 0 && edit.Line <= line.Head && line.Head <= edit.EndLine {
					overwritten = append(overwritten, words(line.Text)...)
				}
			}
			kept := slices.Concat(removed, words(edit.Text))
			if slices.ContainsFunc(overwritten, func(word string) bool { return !slices.Contains(kept, word) }) {
				return true
			}
		}
	}
	return false
}

func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\n,[]{}\"'", r) })
}
