package report_test

import (
	"bytes"
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
)

func shard(t *testing.T, index int, verdict report.Verdict, units ...string) *report.Report {
	t.Helper()
	r := &report.Report{Schema: report.Schema, Base: "b", Head: "h", Verdict: verdict}
	if index > 0 {
		r.Shard = report.Shard{Index: index, Total: 2}
	}
	for _, path := range units {
		r.Add(&report.Report{Units: []report.Unit{{Path: path}}, Changes: []report.Change{{Unit: path}}, Findings: []report.Finding{{Unit: path}}})
	}
	var saved bytes.Buffer
	if err := r.WriteJSON(&saved); err != nil {
		t.Fatal(err)
	}
	r, err := report.Read(&saved)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestShardsMergeIntoTheWholeReport(t *testing.T) {
	one, two := shard(t, 1, report.Pass, "a", "c"), shard(t, 2, report.Fail, "b")
	merged, err := report.Merge([]*report.Report{two, one})
	if diff := cmp.Diff(shard(t, 0, report.Fail, "a", "b", "c"), merged, cmpopts.EquateEmpty()); err != nil || diff != "" {
		t.Error(err, diff)
	}
	if _, err := report.Merge([]*report.Report{one}); !errors.Is(err, report.ErrMissingShard) || !strings.Contains(err.Error(), "2/2") {
		t.Errorf("a missing shard: %v", err)
	}
	if _, err := report.Merge([]*report.Report{one, one}); err == nil {
		t.Error("one shard passed for two")
	}
	two.Head = "other"
	if _, err := report.Merge([]*report.Report{one, two}); err == nil {
		t.Error("reports of two heads were merged")
	}
}

func TestJSONHasNoNull(t *testing.T) {
	for _, r := range []*report.Report{{}, {Units: []report.Unit{{}}, Changes: []report.Change{{Others: []report.Holders{{}}}}, Findings: []report.Finding{{}, {Fixes: []report.Fix{{}}}}}} {
		var out strings.Builder
		if err := r.WriteJSON(&out); err != nil || strings.Contains(out.String(), "null") {
			t.Errorf("%v\n%s", err, out.String())
		}
	}
}

func TestAGapsInnerFieldsAreRecoveredAndNotStored(t *testing.T) {
	gap := report.Gap{Reason: "the dependency `db` is not in the repository", Kind: object.MissingDependency, Subject: "db"}
	r := &report.Report{Schema: report.Schema, Findings: []report.Finding{{Message: "unseen; " + gap.Reason, Gap: gap.Reason}, {Message: "another"}}}
	r.Units = []report.Unit{{MissingDependencies: []string{"cache", "db"}, Gaps: []report.Gap{gap, {Reason: "a plugin", Input: "hunter2"}}}}
	var saved strings.Builder
	if err := r.WriteJSON(&saved); err != nil || regexp.MustCompile(`hunter2|"subject"|"gap"`).MatchString(saved.String()) {
		t.Fatalf("%v\n%s", err, saved.String())
	}
	r.Units[0].Gaps[1].Input = ""
	read, err := report.Read(strings.NewReader(saved.String()))
	if diff := cmp.Diff(r, read, cmpopts.EquateEmpty()); err != nil || diff != "" {
		t.Error(err, diff)
	}
}
