package review

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/rbacbot/rbacbot/internal/worker"
)

// pool reviews units in as many workers as there are cores.
type pool struct {
	isolated bool
	first    *worker.Process // started ahead, so that it loads while we read git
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
		p.first.Close()
	}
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
				if results[i], failures[n] = l.review(ctx, task{Options: options, BaseID: w.baseID, HeadID: w.headID, Edits: w.edits, Pair: pairs[i]}); failures[n] != nil {
					return
				}
				reporting.Lock()
				if finished++; options.Progress != nil {
					options.Progress(Progress{Done: finished, Total: len(pairs), Path: pairs[i].current().Path, Elapsed: time.Since(start), Trace: results[i].Trace})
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
	file, wasBase := strings.CutPrefix(stopped.Step, inBase)
	failure := limitFailure(stopped, limits, file, t.Pair)
	if wasBase && t.BaseFailure == nil {
		// Head may be the very change that repairs it.
		t.BaseFailure = failure
		return l.review(ctx, t)
	}
	return l.workspace.failedUnit(t.Pair, failure), ctx.Err()
}
