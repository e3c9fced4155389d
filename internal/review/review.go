package review

import (
	"cmp"
	"context"
	"slices"

	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// Review compares head with its merge base. An error means that it could not do the job.
func Review(ctx context.Context, options Options) (*report.Report, error) {
	return run(ctx, options, openChange)
}

// Lint runs the rules on the working directory, with no base.
func Lint(ctx context.Context, options Options) (*report.Report, error) {
	if options.Export != "" {
		return lintExport(ctx, options)
	}
	return run(ctx, options, openDirectory)
}

func run(ctx context.Context, options Options, open func(context.Context, Options) (*workspace, error)) (*report.Report, error) {
	workers, err := newPool(ctx)
	if err != nil {
		return nil, err
	}
	defer workers.close()
	w, err := open(ctx, options)
	if err != nil {
		return nil, err
	}
	defer w.close()
	if err := w.configure(options); err != nil {
		return nil, err
	}
	workers.prepare(ctx, w, options)
	planned, err := w.plan(ctx, workers, options)
	if err != nil {
		return nil, err
	}
	var pairs []pair
	for i, p := range planned.Jobs {
		if p.current().Kind == unit.Kustomization || p.OnlyDeployed || len(p.current().Editions) > 0 {
			i = 0 // overlays, deployments and editions share findings, which are merged within one report
		}
		if options.Shard.Takes(i) {
			pairs = append(pairs, p)
		}
	}
	w.fetchCharts(ctx, options, pairs, planned.Named)
	results, err := workers.reviewAll(ctx, w, options, pairs)
	if err == nil {
		err = w.reviewWithLibraries(ctx, workers, options, pairs, results, planned.Named)
	}
	if err != nil {
		return nil, err
	}
	if planned.failed != nil && options.Shard.Takes(0) {
		results = append(results, *planned.failed)
	}
	if options.Shard.Takes(0) {
		results = append(results, w.unaccounted(planned, results), w.pointedPart(results))
	}
	return w.assemble(pairs, results, options), w.unread()
}

// assemble makes one report of the units' parts.
func (w *workspace) assemble(pairs []pair, results []unitResult, options Options) *report.Report {
	r := &report.Report{Schema: report.Schema, Base: w.baseID, Head: w.headID, Shard: options.Shard}
	for _, result := range results {
		r.Add(&result.Part)
	}
	dropRepeats(r, pairs)
	mergeRemovals(r)
	mergeOverlays(r)
	w.addGate(r)
	r.Sort()
	r.DoubtLosses()
	if options.ShownDiff != nil {
		*options.ShownDiff = w.shownDiff(r)
	}
	r.Judge(cmp.Or(options.FailOn, report.Error))
	return r
}

// shownDiff returns the part of the pull request's diff that comments could go on.
func (w *workspace) shownDiff(r *report.Report) tree.ShownDiff {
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
	var diff tree.ShownDiff
	for _, file := range slices.Compact(files) {
		if w.diff != nil && w.diff.Touches(file) {
			diff = append(diff, tree.ShownFile{Path: file, Hunks: w.diff.Shown(file)})
		}
	}
	return diff
}
