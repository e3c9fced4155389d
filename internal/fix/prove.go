// Package fix proves the edits that rules propose: it applies them in memory, has the unit reviewed again, and compares.
package fix

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/tree"
)

// Trial is head with some edits, beside head without them.
type Trial struct {
	Before, After []*object.Render // paired by variant
	Base          []*object.Render // in a review, of a unit that the base has
	Known         rules.FaultSet   // the faults that base or head has in those variants
	Findings      []rules.Finding  // those of the edited head
}

// Prover proves fixes for the findings of one unit.
type Prover struct {
	Head *tree.Tree
	Base *tree.Tree // nil in a lint, as is Diff
	Diff *tree.Diff

	// Try reviews the edited tree. With whole, it renders every template of the chart.
	Try func(edited *tree.Tree, whole bool) (*Trial, error)

	attempts map[string]*attempt         // by their edits: several findings may propose the same
	shown    map[string][]tree.ShownHunk // by file
	judged   map[string]rules.Finding    // by fingerprint
}

type attempt struct {
	files  map[string][]byte
	trial  *Trial
	scopes []object.Scope // what it is proven to change at most
	err    error
}

// Fixes returns the proven fixes of a finding, the preferred one first. noFix says why
// it has none, or why one side of a divergence has none, where that is known.
func (p *Prover) Fixes(finding rules.Finding) (fixes []report.Fix, noFix string) {
	var repairs []object.Repair
	if finding.Repairs != nil {
		repairs = finding.Repairs()
	}
	proven, objections := make([]report.Fix, len(repairs)), make([]error, len(repairs))
	for i, repair := range repairs {
		proven[i], objections[i] = p.first(finding, repair, repair.Candidates)
	}
	for i, repair := range repairs {
		if p.Diff == nil || len(repair.Candidates) == 0 || !p.wantsRestoring(proven, i) {
			continue
		}
		if fix, _ := p.first(finding, repair, p.restorations(finding, repair)); len(fix.Edits) > 0 {
			proven[i] = fix
		}
	}
	p.judgeDirections(finding, proven)
	for i, repair := range repairs {
		proven[i].Reverts = proven[i].Reverts || (repair.Reverts && p.Diff != nil)
	}
	fixes = slices.DeleteFunc(slices.Clone(proven), func(fix report.Fix) bool { return len(fix.Edits) == 0 })
	p.order(fixes)
	if len(fixes) == 0 {
		return nil, cmp.Or(finding.NoFix, objected(cmp.Or(objections...)), "no edit follows from the finding alone")
	}
	for i, repair := range repairs {
		switch {
		case len(proven[i].Edits) > 0:
		case repair.Follows == object.FollowDeclaration:
			noFix = cmp.Or(finding.NoFix, objected(objections[i]))
		case repair.Follows == object.FollowTemplates:
			noFix = objected(objections[i])
		}
	}
	return fixes, noFix
}

func objected(objection error) string {
	if objection == nil {
		return ""
	}
	if shared, is := errors.AsType[sharedLine](objection); is {
		return shared.Error()
	}
	return "the obvious edit does not work: " + objection.Error()
}

// first returns the first candidate that is proven, or else the objection to the first that was tried.
func (p *Prover) first(finding rules.Finding, repair object.Repair, candidates []object.Candidate) (_ report.Fix, objection error) {
	for _, candidate := range candidates {
		if len(candidate.Edits) == 0 {
			continue
		}
		fix, err := p.prove(finding, repair, candidate)
		if err == nil {
			return fix, nil
		}
		objection = cmp.Or(objection, err)
	}
	return report.Fix{}, objection
}

func (p *Prover) prove(finding rules.Finding, repair object.Repair, candidate object.Candidate) (report.Fix, error) {
	edits := tree.SortEdits(candidate.Edits)
	a := p.attempt(edits)
	if a.err != nil {
		return report.Fix{}, a.err
	}
	if candidate.Settles != nil {
		finding.Faults = candidate.Settles
	}
	if has, _ := rules.FaultsOf(a.trial.Findings).Count(finding); has > 0 {
		return report.Fix{}, errRemains
	}
	fix := report.Fix{Title: candidate.Title, Edits: edits, Follows: repair.Follows, Widens: repair.Widens, Proposal: repair.Proposal}
	for _, rule := range brought(a.trial) {
		if !intended(rule, repair, candidate) && (!isSlip(finding.Rule) || !isDivergence(rule)) {
			return report.Fix{}, fmt.Errorf("it would bring a new %s finding", object.Quote(rule.ID))
		}
		fix.Leaves = append(fix.Leaves, rule.ID)
	}
	if err := unchanged(a.trial, candidate.Changes); err != nil {
		return report.Fix{}, err
	}
	if err := p.discreet(edits); err != nil {
		return report.Fix{}, err
	}
	slices.Sort(fix.Leaves)
	fix.Leaves, fix.Patch = slices.Compact(fix.Leaves), p.Head.Patch(a.files)
	fix.Reverts = (p.nearsBase(a.files) && (!isSlip(finding.Rule) || !p.trims(edits))) || (repair.Follows != "" && p.erases(edits))
	a.scopes = candidate.Changes
	return fix, nil
}

// intended reports whether a new finding is the fix's purpose, as is a risk that the declaration itself grants.
func intended(rule *rules.Rule, repair object.Repair, candidate object.Candidate) bool {
	return (rule.Family() == "risk" && repair.Follows == object.FollowDeclaration) ||
		slices.Contains(candidate.Leaves, rule.ID)
}

func (p *Prover) attempt(edits []object.Edit) *attempt {
	key := fmt.Sprintf("%#v", edits)
	if a := p.attempts[key]; a != nil {
		return a
	}
	a := &attempt{}
	if a.files, a.err = p.Head.Edited(edits); a.err == nil {
		a.trial, a.err = p.Try(p.Head.With(a.files), slices.ContainsFunc(edits, reachesFar))
	}
	if p.attempts == nil {
		p.attempts = map[string]*attempt{}
	}
	p.attempts[key] = a
	return a
}

// reachesFar reports whether an edit is to a helper or to values, which templates that we do not render may use too.
func reachesFar(edit object.Edit) bool {
	name := path.Base(edit.File)
	return strings.HasPrefix(name, "_") || (!declaration.IsFile(name) && !isTemplate(edit.File))
}
