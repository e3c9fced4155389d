package review

import (
	"slices"

	"github.com/rbacbot/rbacbot/internal/copies"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/rules/all"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
)

func (w *workspace) concernsCopies() bool {
	return slices.ContainsFunc(all.Families.Under(w.Config).Checks(), func(c rules.Check) bool { return c.Concerns != nil && c.Concerns(w.Change) })
}

// reviewCopies judges what takes all the places that state a program's permissions, changed or not.
func (w *workspace) reviewCopies() (part report.Report) {
	survey := copies.Open(w.Change)
	defer survey.Close()
	check := func(side object.Side, s *copies.Survey) []rules.Finding {
		return rules.Run(all.Families.Under(w.Config), repositoryCheck, &rules.RepositoryPass{Side: side, Copies: s})
	}
	var b batch
	if b.Head = check(object.Head, survey); w.Diff != nil {
		b.Base = check(object.Base, survey)
	}
	part.Findings = w.judge(job{config: w.Config, findings: []batch{b}, try: func(files *tree.Tree, whole bool) (*trial, error) {
		edited, before, after, err := survey.WithHead(files, whole)
		if err != nil {
			return nil, err
		}
		t := &trial{before: before, after: after, findings: check(object.Head, edited)}
		if w.Diff != nil { // an edit may wake a check that the change did not, and what the base has is not its doing
			t.unedited = []batch{b, {Sides: object.Sides[[]rules.Finding]{Base: check(object.Base, edited)}}}
		}
		return t, nil
	}})[0]
	for _, gap := range survey.Gaps() {
		part.Units = append(part.Units, render.InPart(unit.Loose(gap.File), gap))
	}
	return part
}
