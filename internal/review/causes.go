package review

import (
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
)

// causes returns the changed lines of head that turn an unchanged line on or off: conditions first, then defaults.
func (r *unitReview) causes(at object.Origin, inBase bool) []object.Span {
	if r.diff == nil || r.after == nil || r.after.chart == nil || r.diff.Changed(at, inBase) {
		return nil
	}
	if inBase {
		at = r.diff.InHead(at)
	}
	var spans []object.Span
	for _, line := range slices.Concat(r.after.chart.Gates(at)) {
		if r.diff.Changed(line, false) && !slices.Contains(spans, line.Span()) {
			spans = append(spans, line.Span())
		}
	}
	return spans
}

// blameConditions moves a loss whose rule is still there to the condition that now hides it.
func (r *unitReview) blameConditions(changes []report.Change) {
	blamed := map[object.Origin][]object.Span{}
	for i, c := range changes {
		if !c.InBase {
			continue
		}
		if _, done := blamed[c.Origin]; !done {
			blamed[c.Origin] = r.causes(c.Origin, true)
		}
		if spans := blamed[c.Origin]; len(spans) > 0 {
			changes[i].Origin, changes[i].InBase = spans[0].Start(), false
		}
	}
}
