package review

import (
	"time"

	"github.com/rbacbot/rbacbot/internal/report"
)

// Progress tells of a unit that is done.
type Progress struct {
	Done, Total int
	Path        string
	Part        *report.Report // the unit's own part of the report
	Elapsed     time.Duration
	Trace       Trace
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
