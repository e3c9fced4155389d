package review

import (
	"cmp"
	"context"
	"slices"

	"github.com/rbacbot/rbacbot/internal/report"
)

// Review compares head with its merge base. An error means that it could not do the job.
func Review(ctx context.Context, options Options) (*report.Report, error) {
	return run(ctx, options, openChange)
}

// Lint runs the rules on the working directory, with no base.
func Lint(ctx context.Context, options Options) (*report.Report, error) {
	return run(ctx, options, openDirectory)
}

func run(ctx context.Context, options Options, open func(context.Context, Options) (*workspace, error)) (*report.Report, error) {
	w, err := open(ctx, options)
	if err != nil {
		return nil, err
	}
	defer w.close()
	if err := w.configure(options); err != nil {
		return nil, err
	}
	r := &report.Report{Schema: report.Schema, Base: w.baseID, Head: w.headID}
	pairs := w.pairs()
	for _, p := range pairs {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		result := w.reviewUnit(p)
		r.Units = append(r.Units, result.Unit)
		r.Changes = append(r.Changes, result.Changes...)
		r.Findings = append(r.Findings, result.Findings...)
	}
	dropRepeats(r, pairs)
	slices.SortStableFunc(r.Findings, func(a, b report.Finding) int {
		return cmp.Or(cmp.Compare(a.Unit, b.Unit), cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Rule, b.Rule))
	})
	r.Diff = w.shownDiff(r)
	r.Judge(cmp.Or(options.FailOn, report.Error))
	return r, nil
}

// shownDiff returns the part of the pull request's diff that comments could go on.
func (w *workspace) shownDiff(r *report.Report) report.Diff {
	var files []string
	for _, f := range r.Findings {
		files = append(files, f.File)
		for _, related := range f.Related {
			files = append(files, related.File)
		}
		for _, fix := range f.Fixes {
			for _, edit := range fix.Edits {
				files = append(files, edit.File)
			}
		}
	}
	slices.Sort(files)
	var diff report.Diff
	for _, file := range slices.Compact(files) {
		if w.diff != nil && w.diff.Touches(file) {
			diff = append(diff, report.FileDiff{Path: file, Hunks: report.ParseHunks(w.diff.Patch(file))})
		}
	}
	return diff
}
