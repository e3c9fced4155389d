package review

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rbacbot/rbacbot/internal/cluster"
	"github.com/rbacbot/rbacbot/internal/fix"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/render"
	"github.com/rbacbot/rbacbot/internal/render/sources"
	"github.com/rbacbot/rbacbot/internal/render/unclaimed"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/rules/all"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/worker"
)

// Fix applies in memory the proven fixes that follow that side or neither, and reviews again, until none is left.
//
// It fixes Options.Head, or else the working directory. With Options.Base, it fixes only the findings that the base lacks.
func Fix(ctx context.Context, options Options, follow object.Follow) (*fix.Fixed, error) {
	return run(ctx, options, options.Base == "", func(w *workspace, ctx context.Context, workers *worker.Pool, planned *plan) (*fix.Fixed, error) {
		rounds := w.rounds(ctx, workers, append(workFor(planned.Jobs, nil), planned.Rest...), options.Progress)
		rounds.Follow = follow
		if err := rounds.Run(); err != nil {
			return nil, err
		}
		return rounds.Outcome(w.withEdits(rounds.Edits).assemble(joined(rounds.Parts), planned.Jobs)), nil
	})
}

// step makes the one patch for the findings of some work.
func (w *workspace) step(ctx context.Context, workers *worker.Pool, planned *plan, list []work, results []result) (*report.Step, error) {
	rounds := w.rounds(ctx, workers, list, nil)
	for _, job := range planned.Jobs {
		if !slices.ContainsFunc(list, func(own work) bool { return own.Job.Pair == job.Pair }) {
			rounds.Elsewhere = append(rounds.Elsewhere, job.Pair)
		}
	}
	return rounds.Step(partsOf(results), func(edits map[string][]byte) ([]report.Report, error) {
		edited := w.withEdits(edits)
		reached := slices.DeleteFunc(sources.Jobs(edited.Change), func(job render.Job) bool {
			return slices.ContainsFunc(planned.Jobs, func(known render.Job) bool { return known.Current().Path == job.Current().Path })
		})
		if len(planned.Jobs) == 0 && len(reached) > 1 {
			// Only code changed, so the patch gives copies the same rule. One shows what that brings, and a chart renders fastest.
			reached = reached[max(0, slices.IndexFunc(reached, func(job render.Job) bool { return job.Current().TakesValues() })):][:1]
		}
		results, err := edited.doAll(ctx, workers, workFor(reached, nil), nil)
		return partsOf(results), err
	})
}

// rounds prepares the fixing of some work.
func (w *workspace) rounds(ctx context.Context, workers *worker.Pool, list []work, progress func(Progress)) *fix.Rounds {
	rounds := &fix.Rounds{Original: w.Change.Change, Review: func(edits map[string][]byte, positions []int) ([]report.Report, error) {
		edited, picked := w.withEdits(edits), pick(list, positions)
		for i, k := range picked {
			picked[i].Job.Head = edited.Again(k.Job.Head)
		}
		results, err := edited.doAll(ctx, workers, picked, progress)
		return partsOf(results), err
	}}
	for _, k := range list {
		rounds.Jobs = append(rounds.Jobs, fix.Job{Pair: k.Job.Pair, ReadsAll: k.Job.Source == ""})
	}
	return rounds
}

// WhoCan finds who holds a permission in the working directory.
func WhoCan(ctx context.Context, options Options, question rbac.Question) (*report.Holdings, error) {
	return run(ctx, options, true, func(w *workspace, ctx context.Context, workers *worker.Pool, planned *plan) (*report.Holdings, error) {
		results, err := w.doAll(ctx, workers, workFor(planned.Jobs, &question), options.Progress)
		found := &report.Holdings{Schema: report.Schema, Permission: question.Permission}
		for _, result := range append(results, result{Part: planned.failed}) {
			for _, f := range result.Part.Findings { // that of a worker that was stopped
				result.Part.Units[0].Gaps = append(result.Part.Units[0].Gaps, object.Gap{Origin: f.Start(), Reason: f.Message})
			}
			found.Units, found.Holdings = append(found.Units, result.Part.Units...), append(found.Holdings, result.Holdings...)
		}
		found.Units, found.Holdings = append(found.Units, unclaimed.Pointers(w.Change, found.Units)...), cluster.WithoutBound(found.Holdings)
		return found, err
	})
}

// Needs sets what the Go programs of the working directory need beside what their accounts hold.
func Needs(ctx context.Context, options Options) (*report.Needs, error) {
	return run(ctx, options, true, func(w *workspace, ctx context.Context, workers *worker.Pool, _ *plan) (*report.Needs, error) {
		results, err := w.doAll(ctx, workers, []work{workAt(forNeeds, ".")}, nil)
		if err == nil && results[0].Needs == nil {
			err = errors.New("reading the programs and their charts broke a limit; raise `limits` in .rbacbot.yaml, or `exclude` what is large")
		}
		return results[0].Needs, err
	})
}

// ask answers for one unit. The result is empty for a folder that holds no RBAC.
func (w *workspace) ask(job render.Job, question rbac.Question) result {
	u := w.load(job, true)
	defer u.loaded.Close()
	if !u.loaded.BearsOnAccess() {
		return result{}
	}
	var outcomes render.Outcomes
	answer := func() []report.Holding {
		outcomes = u.loaded.Outcomes()
		return w.cluster.Holdings(job, outcomes.Head.WithParameters(w.Config.TemplateParameters).Renders, question)
	}
	// A role and its binding may lie behind different values.
	holdings := answer()
	if len(holdings) > 0 && u.loaded.Refine(render.Cross, witnessesOf(rbac.Compare(nil, outcomes.Head.Renders, nil), outcomes)) {
		holdings = answer()
	}
	summary := u.summary(outcomes)
	for _, f := range outcomes.Head.Failures() {
		summary.Gaps = append(summary.Gaps, object.Gap{Origin: f.At, Reason: "this does not render: " + object.Quote(f.Message)})
	}
	part := report.Report{Units: []report.Unit{summary}}
	u.loaded.Screen(&part, holdings)
	return result{Part: part, Holdings: holdings}
}

// lintExport judges the objects of a cluster. The working directory gives only the configuration and the names of Applications.
func (w *workspace) lintExport(_ context.Context, _ *worker.Pool, planned *plan) (*report.Report, error) {
	name, file, err := w.options.request().OpenInput(w.Root, w.options.Export)
	r, findings := &report.Report{Schema: report.Schema, Export: &report.Export{}}, []rules.Finding(nil)
	if err == nil {
		defer file.Close()
		findings, *r.Export, err = all.Export(name, bufio.NewReader(file), w.Config, planned.Applications, planned.HasRoot)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the export %s: %w; give it the output of `kubectl get -o yaml` or `-o json`, with a line `---` between two outputs", name, err)
	}
	// Judged against no files, a finding gets no source line: one line of JSON may be the whole export, Secrets included.
	blind := newWorkspace(render.NewChange(&tree.Change{Head: tree.Empty()}, w.Setup), w.options, w.settings)
	r.Findings = blind.judge(job{
		config: w.Config.Everywhere(), findings: []batch{{Sides: object.Sides[[]rules.Finding]{Head: findings}}},
		place: func(*rules.Finding, bool) (string, bool) { return "", true },
	})[0]
	r.Sort()
	r.Judge(cmp.Or(w.options.FailOn, report.Error))
	return r, nil
}
