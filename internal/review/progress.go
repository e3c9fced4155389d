package review

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
)

// Progress tells of a unit that is done.
type Progress struct {
	Done, Total int
	Path        string // or the name of a job that has none
	Elapsed     time.Duration
	Trace       Trace
}

// WriteTrace shows the unit's variants, and where its time went.
func (p Progress) WriteTrace(out io.Writer) error {
	var stages []string
	for _, stage := range p.Trace.Stages {
		stages = append(stages, fmt.Sprintf("%s %v", stage.Name, stage.Elapsed.Round(100*time.Microsecond)))
	}
	lines := []string{fmt.Sprintf("%s: %v", object.Quote(p.Path), p.Elapsed.Round(time.Millisecond))}
	if len(stages) > 0 {
		lines[0] += " (" + strings.Join(stages, ", ") + ")"
	}
	for _, variant := range p.Trace.Variants {
		lines = append(lines, "  "+variant.Text)
	}
	_, err := fmt.Fprintln(out, strings.Join(lines, "\n"))
	return err
}

// Trace is how a unit was reviewed.
type Trace struct {
	Variants []report.Witness // the best first
	Stages   []Stage
}

// Stage is a part of a unit's review, and the time that it took.
type Stage struct {
	Name    string
	Elapsed time.Duration
}

// stopwatch times the stages of a review.
type stopwatch struct {
	last   time.Time
	stages []Stage
}

// lap ends a stage.
func (s *stopwatch) lap(name string) {
	now := time.Now()
	s.stages, s.last = append(s.stages, Stage{name, now.Sub(s.last)}), now
}
