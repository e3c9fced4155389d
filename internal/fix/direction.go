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
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/tree"
)

// judgeDirections corrects what their text suggests of the fixes of a divergence. One that splits a rule may take a new verb back
// and come no nearer to the base, and a new rule may only look like one that went. Renders tell which side the author moved.
func (p *Prover) judgeDirections(finding rules.Finding, fixes []report.Fix) {
	if p.Diff == nil {
		return
	}
	sides := map[object.Follow][]*report.Fix{}
	for i, fix := range fixes {
		if len(fix.Edits) > 0 {
			sides[fix.Follows] = append(sides[fix.Follows], &fixes[i])
		}
	}
	inTemplates, inDeclaration := sides[object.FollowDeclaration], sides[object.FollowTemplates]
	effectOf := func(fix *report.Fix) effect { return effectOn(p.attempt(fix.Edits).trial) }
	templatesStayed := slices.ContainsFunc(inTemplates, func(fix *report.Fix) bool { return effectOf(fix) == advances })
	for _, fix := range inDeclaration {
		if templatesStayed {
			fix.Reverts = fix.Reverts || p.bringsBack(fix.Edits)
		} else if fix.Reverts {
			fix.Reverts = !p.holdsWithout(finding, fix.Edits)
		}
	}
	// Where the author wrote both sides, the fix that erases none of it is the way forward.
	bothMoved := len(inDeclaration) > 0 && !slices.ContainsFunc(inDeclaration, func(fix *report.Fix) bool { return !fix.Reverts })
	for _, fix := range inTemplates {
		switch effectOf(fix) {
		case advances:
			fix.Reverts = false
		case undoes:
			fix.Reverts = fix.Reverts || !bothMoved
		}
	}
}

// holdsWithout reports whether head would have the finding even with the base's version of the edited files.
func (p *Prover) holdsWithout(finding rules.Finding, edits []object.Edit) bool {
	var restored []object.Edit
	for _, edit := range edits {
		old, err := p.Base.ReadFile(edit.File)
		if err != nil {
			return false
		}
		now, _ := p.Head.ReadFile(edit.File) // a file that head lacks is empty there
		restored = object.AppendNew(restored, object.Edit{File: edit.File, Line: 1, EndLine: len(tree.Lines(now)), Text: strings.Join(tree.Lines(old), "\n")})
	}
	a := p.attempt(restored)
	if a.err != nil {
		return false
	}
	_, lacks := rules.FaultsOf(a.trial.Findings).Count(finding)
	return lacks == 0
}

// order puts first the fixes that keep the change, since the author meant it. Among equals, a review
// prefers the one that leaves access as it is.
func (p *Prover) order(fixes []report.Fix) {
	rank := func(fix report.Fix) int {
		return slices.Index([]bool{!fix.Reverts && (p.Diff == nil || fix.Follows != object.FollowDeclaration), !fix.Reverts, true}, true)
	}
	slices.SortStableFunc(fixes, func(a, b report.Fix) int { return rank(a) - rank(b) })
}

// effect is what an edit does to the rendered objects, seen from the base.
type effect int

const (
	leavesAlone effect = iota
	advances
	undoes // in some variant it takes from an object what the change gave it, or returns what the change took
)

func effectOn(trial *Trial) (found effect) {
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
		if old.Equal(now) {
			continue
		}
		if inBase := factsOf(base, &object.Render{}); !inBase.IsSuperset(old.Difference(now)) || len(now.Difference(old).Intersection(inBase)) > 0 {
			return undoes
		}
		found = advances
	}
	return found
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
