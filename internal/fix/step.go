package fix

import (
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
)

// A review must stay quick, so it gives up on a job's remaining fixes after this many tries.
const (
	maxStepRounds      = 30
	maxStepRoundsOfAll = 3 // for a job that reads the whole repository
)

// Step makes one patch of the fixes that keep the change, given the review of each job. It is nil if there is none.
// reviewOthers reviews the units that only the patch reaches, so that it can say what it brings there.
func (f *Rounds) Step(parts []report.Report, reviewOthers func(edits map[string][]byte) ([]report.Report, error)) (*report.Step, error) {
	f.Follow, f.Parts = object.FollowChange, parts
	before := newFindings(parts)
	for _, i := range f.fixable() {
		f.survey(f.Jobs[i])
	}
	err := f.fixForStep(before)
	if err != nil || f.Edits == nil {
		return nil, err
	}
	others, err := reviewOthers(f.Edits)
	step, after := &report.Step{Follows: f.side(before)}, newFindings(slices.Concat(f.Parts, others))
	step.SetFiles(f.stepFiles())
	for _, gone := range without(before, after) {
		step.Settles = append(step.Settles, gone.Fingerprint)
	}
	for _, brought := range without(after, before) {
		step.Leaves = append(step.Leaves, brought.Rule)
	}
	if err != nil || step.Patch == "" || len(step.Settles) == 0 {
		return nil, err
	}
	step.Settles, step.Leaves = slices.Compact(slices.Sorted(slices.Values(step.Settles))), slices.Compact(slices.Sorted(slices.Values(step.Leaves)))
	return step, nil
}

func (f *Rounds) fixForStep(findings []report.Finding) (err error) {
	// The proof of a lone fix has reviewed the only job already, and one that reads everything is dear.
	if len(f.Jobs) == 1 && f.Jobs[0].ReadsAll && len(findings) == 1 {
		if batch := Gather(Choose(findings, f.Follow)); len(batch) == 1 && len(batch[0].Fix.Leaves) == 0 {
			f.Edits, err = f.Original.Head.Edited(batch.Edits())
			f.Parts, f.Applied = nil, batch.Fixes()
			return err
		}
	}
	return f.fixAll(func(job Job) int {
		if job.ReadsAll {
			return maxStepRoundsOfAll
		}
		return maxStepRounds
	})
}

func (f *Rounds) stepFiles() (files []report.StepFile) {
	for name, content := range f.changed() {
		file := report.StepFile{File: name, Content: content, Patch: f.Original.Head.Patch(map[string][]byte{name: content})}
		for _, fix := range f.Applied {
			if slices.ContainsFunc(fix.Edits, func(edit object.Edit) bool { return edit.File == name }) {
				file.Fixes = object.AppendNew(file.Fixes, fix.Label())
			}
		}
		files = append(files, file)
	}
	return files
}

// side returns the side whose fixes are just those that keep the change, if there is one.
func (f *Rounds) side(findings []report.Finding) object.Follow {
	for _, side := range []object.Follow{object.FollowDeclaration, object.FollowTemplates} {
		alike := slices.EqualFunc(Choose(findings, side), Choose(findings, object.FollowChange), func(a, b Choice) bool { return slices.Equal(a.Fix.Edits, b.Fix.Edits) })
		if alike && !slices.ContainsFunc(f.Applied, func(fix report.Fix) bool { return !follows(fix, side) }) {
			return side
		}
	}
	return object.FollowChange
}

func newFindings(parts []report.Report) (findings []report.Finding) {
	for _, part := range parts {
		findings = append(findings, part.Findings...)
	}
	return slices.DeleteFunc(findings, func(f report.Finding) bool { return !f.New })
}

func without(findings, others []report.Finding) []report.Finding {
	known := map[string]bool{}
	for _, f := range others {
		known[f.Fingerprint] = true
	}
	return slices.DeleteFunc(slices.Clone(findings), func(f report.Finding) bool { return known[f.Fingerprint] })
}
