package review

import (
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render/helm"
)

// causes returns the changed lines of head that turn an unchanged line on or off: conditions first, then defaults.
func (r *unitReview) causes(at object.Origin, inBase bool) []object.Span {
	if r.diff == nil || r.diff.Changed(at, inBase) {
		return nil
	}
	if inBase {
		at = r.diff.InHead(at)
	}
	var spans []object.Span
	gates := r.gates(at)
	for _, line := range slices.Concat(gates.Lines, gates.Defaults) {
		if r.diff.Changed(line, false) && !slices.Contains(spans, line.Span()) {
			spans = append(spans, line.Span())
		}
	}
	return spans
}

// changedGate returns the innermost changed condition or call that leads to a line of head.
func (r *unitReview) changedGate(at object.Origin) (object.Origin, bool) {
	gates := r.gates(at).Lines
	if i := slices.IndexFunc(gates, func(line object.Origin) bool { return r.diff.Changed(line, false) }); i >= 0 {
		return gates[i], true
	}
	return at, false
}

func (r *unitReview) gates(at object.Origin) helm.Conditions {
	if r.after == nil || r.after.chart == nil {
		return helm.Conditions{}
	}
	return r.after.chart.ConditionsOf(at)
}
