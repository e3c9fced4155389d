package main

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/review"
)

// showProgress returns what to call for each unit that is done, and at the end.
func showProgress(out io.Writer, verbose bool) (update func(review.Progress), end func()) {
	switch {
	case verbose:
		return func(progress review.Progress) { writeTrace(out, progress) }, func() {}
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
		p.text = fmt.Sprintf("Reviewed %d of %s…", progress.Done, object.Count(progress.Total, "unit"))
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

// writeTrace shows a unit's variants, and where its time went.
func writeTrace(out io.Writer, progress review.Progress) {
	var stages []string
	for _, stage := range progress.Trace.Stages {
		stages = append(stages, fmt.Sprintf("%s %v", stage.Name, stage.Elapsed.Round(100*time.Microsecond)))
	}
	fmt.Fprintf(out, "%s: %v (%s)\n", object.Quote(progress.Path), progress.Elapsed.Round(time.Millisecond), strings.Join(stages, ", "))
	for _, variant := range progress.Trace.Variants {
		fmt.Fprintln(out, " ", variant.Text)
	}
}
