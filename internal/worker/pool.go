package worker

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"sync"
	"time"
)

// Pool shares work among as many workers as there are cores. Close it after use.
type Pool struct {
	isolated bool
	first    *Process      // started ahead, so that it loads while the caller reads git
	lead     time.Duration // how long it has worked on what the next calls build on
	keep     bool
}

// NewPool returns a pool. One that is not isolated has no workers, and does one thing at a time.
func NewPool(ctx context.Context, isolated bool) (p *Pool, err error) {
	if p = (&Pool{isolated: isolated}); isolated {
		p.first, err = Start(ctx)
	}
	return p, err
}

// Close ends a worker that got no work. Its end is not worth the wait.
func (p *Pool) Close() {
	if p.first != nil {
		go p.first.Close()
	}
}

// KeepNext has the worker of the next call of Each stay for the call after it, which must be on the same trees.
func (p *Pool) KeepNext() { p.keep = true }

// Lane is one worker, replaced whenever a call ends it.
type Lane struct{ process *Process }

// Each calls do with the numbers below n, until one fails. The lane is nil if the pool is not isolated.
func (p *Pool) Each(n int, do func(lane *Lane, i int) error) error {
	queue := make(chan int, n)
	for i := range n {
		queue <- i
	}
	close(queue)
	lanes := make([]*Lane, min(n, 1))
	if p.isolated {
		lanes = make([]*Lane, min(n, runtime.GOMAXPROCS(0)))
	}
	keep := p.keep && len(lanes) == 1
	start, lead, emptied := time.Now(), p.lead, make(chan struct{})
	p.lead, p.keep = 0, false
	var kept *Process
	var group sync.WaitGroup
	failures := make([]error, len(lanes))
	for l, lane := range lanes {
		if p.isolated {
			lane, p.first = &Lane{p.first}, nil
		}
		group.Go(func() {
			if l == 0 {
				defer close(emptied)
			} else {
				select { // another worker must catch up first, which is worth it only for work that lasts as long
				case <-time.After(lead):
				case <-emptied:
				}
			}
			for i := range queue {
				if failures[l] = do(lane, i); failures[l] != nil {
					break
				}
			}
			switch {
			case lane == nil || lane.process == nil:
			case keep:
				kept = lane.process
			default:
				lane.process.Close()
			}
		})
	}
	if group.Wait(); kept != nil {
		p.first, p.lead = kept, time.Since(start)
	}
	return cmp.Or(failures...)
}

// Send is Call on a lane's worker, which it starts if there is none.
func Send[Request, Response any](ctx context.Context, l *Lane, limits Limits, body Request) (answer Response, stopped *Stopped, err error) {
	if l.process == nil {
		if l.process, err = Start(ctx); err != nil {
			return answer, nil, err
		}
	}
	if answer, stopped = Call[Request, Response](l.process, limits, body); stopped != nil {
		l.process = nil
	}
	return answer, stopped, ctx.Err()
}

// Explain says which limit was broken, and how the configuration names it.
func (s *Stopped) Explain(limits Limits) string {
	switch s.Limit {
	case StepTime:
		return fmt.Sprintf("one render took longer than the limit of %v (`limits.renderSeconds`)", limits.Step)
	case CallTime:
		return fmt.Sprintf("its renders together took longer than the limit of %v, which follows `limits.renderSeconds`", limits.Call())
	case Memory:
		return fmt.Sprintf("it took more memory than the limit of %d MB (`limits.memoryMB`)", limits.Memory>>20)
	}
	return "rbacbot crashed on it (" + s.Detail + "); please report that"
}
