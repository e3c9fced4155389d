package view_test

import (
	"testing"

	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/view"
)

func TestAFailedChartSaysWhetherTheRestWasCompared(t *testing.T) {
	r := &report.Report{Changes: []report.Change{{Unit: "web", Direction: report.Gained}}}
	for path, want := range map[string]string{
		"web": "`web`: a part did not render, so only the rest was compared.",
		"db":  "`db`: did not render, so its RBAC was not reviewed.",
	} {
		if got := view.UnitSummary(r, report.Unit{Path: path, Kind: "chart", Status: report.Failed}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestUnitsAreCountedByKind(t *testing.T) {
	for want, units := range map[string][]report.Unit{
		"2 charts":        {{Kind: "chart"}, {Kind: "chart"}},
		"1 kustomization": {{Kind: "kustomization"}},
		"1 folder":        {{Kind: "manifests"}},
		"2 folders":       {{Kind: "chart"}, {Kind: "module"}},
		"0 folders":       nil,
	} {
		if got := view.CountUnits(units); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
