package review

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac/builtin"
	"github.com/rbacbot/rbacbot/internal/render/helm"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/worker"
)

type workerKey struct{}

// WithWorkers makes reviews under the context render in worker processes of this program,
// which must call Serve for spawn.Command. Without it they render in the caller's process, with no limits.
func WithWorkers(ctx context.Context) context.Context {
	return context.WithValue(ctx, workerKey{}, true)
}

// task is the review of one unit, as a worker gets it.
type task struct {
	Options        Options
	BaseID, HeadID string            // BaseID is empty in a lint
	Edits          map[string][]byte // laid over head
	Pair           pair
	BaseFailure    *object.Failure // set when the base is known to break a limit
	Apart          bool            // render base and head one after the other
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
			go builtin.Roles() // every comparison needs them, and git leaves time to read them
			opened, err := reopen(ctx, t)
			if err != nil {
				return taskResult{Error: err.Error()}
			}
			w = opened
			helm.LimitArchives(int64(w.config.Limits.OrDefault().ArchiveMB) << 20)
		}
		if t.Pair.Base == nil && t.Pair.Head == nil {
			return taskResult{} // see pool.prepare
		}
		w.step, w.baseFailure, w.apart = step, t.BaseFailure, t.Apart
		result := w.reviewUnit(t.Pair)
		if err := w.unread(); err != nil {
			return taskResult{Error: err.Error()}
		}
		return taskResult{unitResult: result}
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
	w.inWorker = true
	return w, w.configure(t.Options)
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
