package main

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/rbacbot/rbacbot/internal/review"
)

// showProgress returns what to call for each unit that is done, and at the end.
func showProgress(out io.Writer, verbose bool) (update func(review.Progress), end func()) {
	switch {
	case verbose:
		return func(progress review.Progress) { _ = progress.WriteTrace(out) }, func() {}
	case isTerminal(out):
		line := newProgressLine(out)
		return line.update, line.clear
	}
	return nil, func() {}
}

// progressLine shows how far a run is, on one line of a terminal, once the run has taken a second.
type progressLine struct {
	mutex   sync.Mutex
	out     io.Writer
	text    string
	visible bool
	timer   *time.Timer
}

func newProgressLine(out io.Writer) *progressLine {
	p := &progressLine{out: out, text: "Rendering…"}
	p.timer = time.AfterFunc(time.Second, func() { p.change(func() { p.visible = p.text != "" }) })
	return p
}

func (p *progressLine) update(progress review.Progress) {
	p.change(func() {
		p.text = fmt.Sprintf("Reviewed %d of %d…", progress.Done, progress.Total)
	})
}

func (p *progressLine) clear() {
	p.timer.Stop()
	p.change(func() { p.text = "" })
}

func (p *progressLine) change(apply func()) {
	const rewriteLine = "\r\x1b[K"
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if apply(); p.visible {
		fmt.Fprint(p.out, rewriteLine+p.text)
	}
}
