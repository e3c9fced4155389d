package review

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/rbacbot/rbacbot/internal/gitops"
	"github.com/rbacbot/rbacbot/internal/worker"
)

// pool reviews units in as many workers as there are cores.
type pool struct {
	isolated bool
	first    *worker.Process // started ahead, so that it loads while we read git

	preparing    sync.WaitGroup
	firstStopped bool // while it was being prepared
}

func newPool(ctx context.Context) (p *pool, err error) {
	p = &pool{}
	if p.isolated = ctx.Value(workerKey{}) != nil; p.isolated {
		p.first, err = worker.Start(ctx)
	}
	return p, err
}

func (p *pool) close() {
	if p.first != nil {
		go p.first.Close() // it got no job, and its end is not worth the wait
	}
}

// prepare starts, for a change that is likely to reach a unit, what needs no list of jobs:
// the first worker opens the repository, and git searches for the roots of deployments.
func (p *pool) prepare(ctx context.Context, w *workspace, options Options) {
	if !w.mayRedeploy() {
		return
	}
	if w.baseID != "" {
		go w.repository.Grep(ctx, w.baseID, gitops.Words, mentionable) //nolint:errcheck // rootMentions gets the same answer
	}
	if process := p.first; process != nil {
		opening, limits := w.task(options, pair{}), w.limits()
		p.preparing.Go(func() {
			// What goes wrong here does so again with the first job, which reports it.
			_, stopped := worker.Call[task, taskResult](process, limits, opening)
			p.firstStopped = stopped != nil
		})
	}
}

func (w *workspace) task(options Options, p pair) task {
	return task{Options: options, BaseID: w.baseID, HeadID: w.headID, Edits: w.edits, Pair: p}
}

// reviewAll returns the results in the order of the pairs.
func (p *pool) reviewAll(ctx context.Context, w *workspace, options Options, pairs []pair) ([]unitResult, error) {
	results, queue := make([]unitResult, len(pairs)), make(chan int, len(pairs))
	for i := range pairs {
		queue <- i
	}
	close(queue)
	lanes := make([]lane, min(len(pairs), runtime.GOMAXPROCS(0)))
	if !p.isolated {
		lanes = lanes[:min(len(lanes), 1)] // a workspace serves one at a time
	}
	if len(lanes) > 0 {
		if p.preparing.Wait(); p.firstStopped {
			p.first = nil
		}
	}
	var group sync.WaitGroup
	var reporting sync.Mutex
	failures, finished := make([]error, len(lanes)), 0
	for n := range lanes {
		l := &lanes[n]
		l.isolated, l.workspace, l.process, p.first = p.isolated, w, p.first, nil
		group.Go(func() {
			defer l.close()
			for i := range queue {
				start := time.Now()
				if results[i], failures[n] = l.review(ctx, w.task(options, pairs[i])); failures[n] != nil {
					return
				}
				reporting.Lock()
				if finished++; options.Progress != nil {
					options.Progress(Progress{Done: finished, Total: len(pairs), Path: pairs[i].name(), Elapsed: time.Since(start), Trace: results[i].Trace})
				}
				reporting.Unlock()
			}
		})
	}
	group.Wait()
	for _, err := range append(failures, w.unread()) {
		if err != nil {
			return nil, err
		}
	}
	return results, nil
}

// lane is one worker, replaced whenever a unit ends it.
type lane struct {
	isolated  bool
	workspace *workspace
	process   *worker.Process
}

func (l *lane) close() {
	if l.process != nil {
		l.process.Close()
	}
}

func (l *lane) review(ctx context.Context, t task) (result unitResult, err error) {
	if !l.isolated {
		return l.workspace.reviewUnit(t.Pair), ctx.Err()
	}
	if l.process == nil {
		if l.process, err = worker.Start(ctx); err != nil {
			return result, err
		}
	}
	limits := l.workspace.limits()
	answer, stopped := worker.Call[task, taskResult](l.process, limits, t)
	switch {
	case stopped == nil && answer.Error != "":
		return result, errors.New(answer.Error)
	case stopped == nil:
		return answer.unitResult, nil
	}
	l.process = nil
	if stopped.Limit == worker.Memory && t.BaseID != "" && !t.Apart {
		// Base and head share the heap, so only one at a time shows which of them took it.
		t.Apart = true
		return l.review(ctx, t)
	}
	file, wasBase := strings.CutPrefix(stopped.Step, inBase)
	failure := limitFailure(stopped, limits, file, t.Pair)
	if wasBase && t.BaseFailure == nil {
		// Head may be the very change that repairs it.
		t.BaseFailure = failure
		return l.review(ctx, t)
	}
	return l.workspace.failedUnit(t.Pair, failure, t.BaseFailure != nil), ctx.Err()
}
