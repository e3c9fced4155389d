// Package worker runs work on untrusted input in a process of its own, under a
// time and a memory limit and with no secret in its environment. A goroutine
// cannot be stopped; a process can.
package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/rbacbot/rbacbot/internal/worker/spawn"
)

// Limits bound one call.
type Limits struct {
	Step   time.Duration // for one step, such as the render of one template
	Memory uint64        // in bytes
}

// stepsInCall is how many times the limit of a step a whole call may take: a chart can have many steps that are each just fast enough.
const stepsInCall = 30

// Limit names the limit that ended a call.
type Limit string

// The limits. Crash is none of ours: the process died.
const (
	StepTime Limit = "step"
	CallTime Limit = "call"
	Memory   Limit = "memory"
	Crash    Limit = "crash"
)

// Stopped is the error of a call that did not finish. The process is gone.
type Stopped struct {
	Limit  Limit
	Step   string // as the work last named it; empty if not known
	Detail string // for a crash, its cause
}

func (s *Stopped) Error() string {
	return fmt.Sprintf("stopped (%s) at %q %s", s.Limit, s.Step, s.Detail)
}

// Call returns the time that a whole call may take.
func (l Limits) Call() time.Duration { return stepsInCall * l.Step }

type request[T any] struct {
	Limits Limits
	Body   T
}

type response[T any] struct {
	Body    T
	Stopped *Stopped
}

// Process is a running worker. It serves one call at a time.
type Process struct {
	child  *spawn.Child
	out    *json.Decoder
	stderr chan []byte // all of it, once the process has ended
	close  sync.Once
	ending string // its last words, or else how it ended
}

// Start runs this program as a worker, which must then call Serve. Close the process after use.
func Start(ctx context.Context) (*Process, error) {
	child, err := spawn.Worker()
	if err != nil {
		return nil, fmt.Errorf("cannot start a worker process: %w", err)
	}
	p := &Process{child: child, out: json.NewDecoder(child.Out), stderr: make(chan []byte, 1)}
	stop := context.AfterFunc(ctx, p.kill)
	go func() {
		defer stop()
		written, _ := io.ReadAll(child.Err) // what was read before an error is all there is
		p.stderr <- written
	}()
	return p, nil
}

func (p *Process) kill() { _ = p.child.Kill() } // it may have ended already

// Call sends a request and waits for its response. After an error, the process serves no more.
func Call[Request, Response any](p *Process, limits Limits, body Request) (Response, *Stopped) {
	deadline := time.AfterFunc(limits.Call(), p.kill)
	var answer response[Response]
	err := json.NewEncoder(p.child.In).Encode(request[Request]{limits, body})
	if err == nil {
		err = p.out.Decode(&answer)
	}
	inTime := deadline.Stop()
	if err == nil && answer.Stopped == nil {
		return answer.Body, nil
	}
	p.Close()
	switch cause := p.ending; {
	case err == nil:
	case !inTime:
		answer.Stopped = &Stopped{Limit: CallTime}
	case strings.Contains(cause, "out of memory") || strings.Contains(cause, "cannot allocate memory") || strings.Contains(cause, "stack exceeds"):
		answer.Stopped = &Stopped{Limit: Memory}
	default:
		answer.Stopped = &Stopped{Limit: Crash, Detail: cause}
	}
	return answer.Body, answer.Stopped
}

// Close ends the process. A worker has nothing to save, so it is killed.
func (p *Process) Close() {
	p.close.Do(func() {
		p.kill()
		state, _ := p.child.Wait() // it is our child, so it can be waited for
		firstLine, _, _ := strings.Cut(string(<-p.stderr), "\n")
		p.ending = cmp.Or(firstLine, state.String())
		p.child.In.Close()
		p.child.Out.Close()
		p.child.Err.Close()
	})
}
