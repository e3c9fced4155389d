// Package worker runs work on untrusted input in a process of its own, under a
// time and a memory limit and with no secret in its environment. A goroutine
// cannot be stopped; a process can.
package worker

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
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

// Command is the argument that makes this program a worker.
const Command = "worker"

// passedOn lists the variables that a worker gets: what git needs to run and to read its configuration.
var passedOn = []string{"PATH", "HOME", "USERPROFILE", "SystemRoot", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM", "GOCOVERDIR"}

// Process is a running worker. It serves one call at a time.
type Process struct {
	cmd    *exec.Cmd
	in     *json.Encoder
	out    *json.Decoder
	stderr bytes.Buffer

	close  sync.Once
	ending string // its last words, or else how it ended
}

// Start runs this program as a worker, which must then call Serve. Close the process after use.
func Start(ctx context.Context) (*Process, error) {
	program, err := os.Executable()
	p := &Process{cmd: exec.CommandContext(ctx, program, Command)}
	p.cmd.Env, p.cmd.Stderr = []string{}, &p.stderr
	for _, name := range passedOn {
		if value, set := os.LookupEnv(name); set {
			p.cmd.Env = append(p.cmd.Env, name+"="+value)
		}
	}
	in, inErr := p.cmd.StdinPipe()
	out, outErr := p.cmd.StdoutPipe()
	if err = cmp.Or(err, inErr, outErr); err == nil {
		p.in, p.out, err = json.NewEncoder(in), json.NewDecoder(out), p.cmd.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot start a worker process: %w", err)
	}
	return p, nil
}

func (p *Process) kill() { _ = p.cmd.Process.Kill() } // it may have ended already

// Call sends a request and waits for its response. After an error, the process serves no more.
func Call[Request, Response any](p *Process, limits Limits, body Request) (Response, *Stopped) {
	deadline := time.AfterFunc(limits.Call(), p.kill)
	var answer response[Response]
	err := p.in.Encode(request[Request]{limits, body})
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
		_ = p.cmd.Wait() // it was killed
		firstLine, _, _ := strings.Cut(p.stderr.String(), "\n")
		p.ending = cmp.Or(firstLine, p.cmd.ProcessState.String())
	})
}
