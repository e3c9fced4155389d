package merge

import (
	"slices"

	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// dropInflated leaves out what a chart's own review says of a line, if a kustomization that inflates the chart says the same under its real values.
func dropInflated(r *report.Report, units []unit.Unit) {
	byPath := map[string]unit.Unit{}
	for _, u := range units {
		byPath[u.Path] = u
	}
	inflates := func(kustomization, chart string, w report.Witness) bool {
		return w.Deployment == "" && byPath[chart].TakesValues() && byPath[kustomization].Kind.IsOverlaid()
	}
	findings, changes := slices.Clone(r.Findings), slices.Clone(r.Changes)
	findings = slices.DeleteFunc(findings, func(f report.Finding) bool { return !byPath[f.Unit].Kind.IsOverlaid() })
	changes = slices.DeleteFunc(changes, func(c report.Change) bool { return !byPath[c.Unit].Kind.IsOverlaid() || !c.Effective })
	r.Findings = slices.DeleteFunc(r.Findings, func(f report.Finding) bool {
		return slices.ContainsFunc(findings, func(built report.Finding) bool {
			return built.Rule == f.Rule && built.Start() == f.Start() && built.InBase == f.InBase && built.New == f.New &&
				built.Severity.Compare(f.Severity) >= 0 && inflates(built.Unit, f.Unit, f.Witness)
		})
	})
	r.Changes = slices.DeleteFunc(r.Changes, func(c report.Change) bool {
		return byPath[c.Unit].TakesValues() && slices.ContainsFunc(changes, func(built report.Change) bool {
			return built.Origin == c.Origin && built.Direction == c.Direction && built.Permission == c.Permission && built.Role.Kind == c.Role.Kind && inflates(built.Unit, c.Unit, c.Witness)
		})
	})
}
