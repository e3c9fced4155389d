package review

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/worker"
)

type workerKey struct{}

// WithWorkers makes reviews under the context render in worker processes, which
// the command starts by calling Serve. Without it they render in the caller's process, with no limits.
func WithWorkers(ctx context.Context, command ...string) context.Context {
	return context.WithValue(ctx, workerKey{}, command)
}

// task is the review of one unit, as a worker gets it.
type task struct {
	Options        Options
	BaseID, HeadID string            // BaseID is empty in a lint
	Edits          map[string][]byte // laid over head
	Pair           pair
	BaseFailure    *object.Failure // set when the base is known to break a limit
}

type taskResult struct {
	unitResult
	Error string
}

// inBase starts the name of a step that works on the base.
const inBase = "\x00base "

// announce tells a worker's watch which file of which side is being worked on.
func (w *workspace) announce(files *tree.Tree, path string) {
	if files == w.base {
		path = inBase + path
	}
	if w.step != nil {
		w.step(path)
	}
}

// Serve is the main function of a worker process.
func Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	var w *workspace
	return worker.Serve(in, out, func(t task, step func(string)) taskResult {
		if w == nil {
			opened, err := reopen(ctx, t)
			if err != nil {
				return taskResult{Error: err.Error()}
			}
			w = opened
			render.LimitArchives(int64(w.config.Limits.OrDefault().ArchiveMB) << 20)
		}
		w.step, w.baseFailure = step, t.BaseFailure
		return taskResult{unitResult: w.reviewUnit(t.Pair)}
	})
}

func reopen(ctx context.Context, t task) (w *workspace, err error) {
	if t.BaseID == "" {
		w, err = openAlone(ctx, t.Options, t.HeadID)
	} else {
		w, err = openCommits(ctx, t.Options, t.BaseID, t.HeadID)
	}
	if err != nil {
		return nil, err
	}
	if t.Edits != nil {
		w = w.withEdits(t.Edits)
	}
	return w, w.configure(t.Options)
}

// pool reviews units in as many workers as there are cores.
type pool struct {
	command []string
	first   *worker.Process // started ahead, so that it loads while we read git
}

func newPool(ctx context.Context) (p *pool, err error) {
	p = &pool{}
	if p.command, _ = ctx.Value(workerKey{}).([]string); p.command != nil {
		p.first, err = worker.Start(ctx, p.command)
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
	if p.command == nil {
		lanes = lanes[:min(len(lanes), 1)] // a workspace serves one at a time
	}
	var group sync.WaitGroup
	var reporting sync.Mutex
	failures, finished := make([]error, len(lanes)), 0
	for n := range lanes {
		l := &lanes[n]
		l.command, l.workspace, l.process, p.first = p.command, w, p.first, nil
		group.Go(func() {
			defer l.close()
			for i := range queue {
				start := time.Now()
				if results[i], failures[n] = l.review(ctx, task{Options: options, BaseID: w.baseID, HeadID: w.headID, Edits: w.edits, Pair: pairs[i]}); failures[n] != nil {
					return
				}
				reporting.Lock()
				if finished++; options.Progress != nil {
					options.Progress(Progress{Done: finished, Total: len(pairs), Part: &results[i].Part, Path: pairs[i].current().Path, Elapsed: time.Since(start), Trace: results[i].Trace})
				}
				reporting.Unlock()
			}
		})
	}
	group.Wait()
	for _, err := range failures {
		if err != nil {
			return nil, err
		}
	}
	return results, nil
}

// lane is one worker, replaced whenever a unit ends it.
type lane struct {
	command   []string
	workspace *workspace
	process   *worker.Process
}

func (l *lane) close() {
	if l.process != nil {
		l.process.Close()
	}
}

func (l *lane) review(ctx context.Context, t task) (result unitResult, err error) {
	if l.command == nil {
		return l.workspace.reviewUnit(t.Pair), ctx.Err()
	}
	if l.process == nil {
		if l.process, err = worker.Start(ctx, l.command); err != nil {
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

func (w *workspace) limits() worker.Limits {
	limits := w.config.Limits.OrDefault()
	return worker.Limits{Step: time.Duration(limits.RenderSeconds) * time.Second, Memory: uint64(limits.MemoryMB) << 20}
}

func limitFailure(stopped *worker.Stopped, limits worker.Limits, file string, p pair) *object.Failure {
	message := "rbacbot crashed on it (" + stopped.Detail + "); please report that"
	switch stopped.Limit {
	case worker.StepTime:
		message = fmt.Sprintf("one render took longer than the limit of %v (`limits.renderSeconds`)", limits.Step)
	case worker.CallTime:
		message = fmt.Sprintf("its renders together took longer than the limit of %v, which follows `limits.renderSeconds`", limits.Call())
	case worker.Memory:
		message = fmt.Sprintf("it took more memory than the limit of %d MB (`limits.memoryMB`)", limits.Memory>>20)
	}
	if file == "" {
		file = p.current().Path
	}
	return &object.Failure{Template: file, At: object.Origin{File: file, Line: 1}, Message: message, Limit: true}
}
