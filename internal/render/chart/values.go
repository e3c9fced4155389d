package chart

import (
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render"
	"github.com/rbacbot/rbacbot/internal/report"
)

// ValueBehind implements render.Loaded. It returns a changed line of a values file that the conditions around a line read:
// if there is one, an entry that they test for.
func (l *Loaded) ValueBehind(w report.Witness, at object.Origin, inBase bool) (render.Cause, bool) {
	if w.Deployment != "" || !l.Versions.Base.Loads() || !l.Versions.Head.Loads() || l.Diff.Changed(at, inBase) {
		return render.Cause{}, false
	}
	gates := (*l.Versions.Of(object.Side(!inBase))).Chart.ConditionsOf(at)
	var causes []render.Cause
	for _, path := range gates.Values {
		if _, overridden := object.Lookup(w.Values, path...); overridden {
			continue
		}
		var entries object.Sides[[]render.ValueLine]
		for side, v := range l.Versions.All() {
			*entries.Of(side) = v.Chart.ValueLines(path, w.Files)
		}
		for _, side := range []object.Side{object.Head, object.Base} {
			for _, entry := range *entries.Of(side) {
				unmoved := slices.ContainsFunc(*entries.Of(!side), func(other render.ValueLine) bool { return other.Equal(entry) })
				if cause := (render.Cause{Origin: entry.Origin, InBase: side == object.Base}); !unmoved && l.Diff.Changed(cause.Origin, cause.InBase) {
					if slices.Contains(gates.Texts, entry.Text) {
						return cause, true
					}
					causes = append(causes, cause)
				}
			}
		}
	}
	if len(causes) == 0 {
		return render.Cause{}, false
	}
	return causes[0], true
}

// markNewOptions marks the conditions on values that head's defaults have, and that the base neither has nor reads.
func (l *Loaded) markNewOptions(part *report.Report) {
	if !l.Versions.Base.Loads() || !l.Versions.Head.Loads() {
		return
	}
	base, head := l.Versions.Base.Chart, l.Versions.Head.Chart
	isNew := func(path []string) bool {
		for n := 1; n <= len(path); n++ {
			if _, had := object.Lookup(base.Defaults, path[:n]...); !had {
				_, has := object.Lookup(head.Defaults, path[:n]...)
				return has && !base.Reads(path)
			}
		}
		return false
	}
	known := map[string]bool{}
	for w := range part.ChangeWitnesses() {
		for i, c := range w.Conditions {
			if _, found := known[c.Option]; !found {
				known[c.Option] = isNew(c.Path)
			}
			w.Conditions[i].New = known[c.Option]
		}
	}
}
