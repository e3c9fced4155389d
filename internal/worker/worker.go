// Package worker runs work on untrusted input in a process of its own, under a
// time and a memory limit and with no secret in its environment. A goroutine
// cannot be stopped; a process can.
package worker

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"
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
	cmd     *exec.Cmd
	in      io.WriteCloser
	out     *json.Decoder
	lastErr bytes.Buffer
}

// passedOn lists the variables that a worker gets: what git needs to run and to read its configuration.
var passedOn = []string{"PATH", "HOME", "USERPROFILE", "SystemRoot", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM", "GOCOVERDIR"}

// Start runs a command that calls Serve. Close the process after use.
func Start(ctx context.Context, command []string) (*Process, error) {
	p := &Process{cmd: exec.CommandContext(ctx, command[0], command[1:]...)}
	p.cmd.Env, p.cmd.Stderr, p.cmd.WaitDelay = []string{}, &p.lastErr, time.Second
	for _, name := range passedOn {
		if value, set := os.LookupEnv(name); set {
			p.cmd.Env = append(p.cmd.Env, name+"="+value)
		}
	}
	var err error
	if p.in, err = p.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	out, err := p.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p.out = json.NewDecoder(out)
	if err := p.cmd.Start(); err != nil {
		return nil, fmt.Errorf("cannot start a worker process: %w", err)
	}
	return p, nil
}

// Call sends a request and waits for its response. After an error, the process serves no more.
func Call[Request, Response any](p *Process, limits Limits, body Request) (Response, *Stopped) {
	deadline := time.AfterFunc(limits.Call(), func() { _ = p.cmd.Process.Kill() }) // it may have ended already
	var answer response[Response]
	err := json.NewEncoder(p.in).Encode(request[Request]{limits, body})
	if err == nil {
		err = p.out.Decode(&answer)
	}
	inTime := deadline.Stop()
	if err == nil && answer.Stopped == nil {
		return answer.Body, nil
	}
	p.Close()
	switch cause, _, _ := strings.Cut(p.lastErr.String(), "\n"); {
	case err == nil:
	case !inTime:
		answer.Stopped = &Stopped{Limit: CallTime}
	case strings.Contains(cause, "out of memory") || strings.Contains(cause, "cannot allocate memory") || strings.Contains(cause, "stack exceeds"):
		answer.Stopped = &Stopped{Limit: Memory}
	case cause == "":
		answer.Stopped = &Stopped{Limit: Crash, Detail: p.cmd.ProcessState.String()}
	default:
		answer.Stopped = &Stopped{Limit: Crash, Detail: cause}
	}
	return answer.Body, answer.Stopped
}

// Close ends the process. A worker has nothing to save, so it is killed.
func (p *Process) Close() {
	_ = p.cmd.Process.Kill() // it may have ended already
	_ = p.cmd.Wait()         // how it ended is told by what it wrote
}
