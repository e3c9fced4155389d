package view_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/view"
)

func TestDecisions(t *testing.T) {
	decided := func(decision string, f report.Finding) report.Finding {
		f.Decision = decision
		return f
	}
	drop, other := fixOf(edit(5, 5, "")), fixOf(edit(19, 19, "S\n"))
	nowhere := report.Finding{Span: at("rbac.yaml", 1, 1)}
	for name, c := range map[string]struct {
		findings []report.Finding
		want     []string // the fingerprints of each comment, its line, and whether it has a suggestion
	}{
		"one decision":           {[]report.Finding{decided("a", fixedBy()), decided("b", fixedBy()), decided("a", fixedBy())}, []string{"0,2 5 false", "1 5 false"}},
		"in two units":           {[]report.Finding{decided("a", fixedBy()), {Decision: "a", Unit: "other", Span: at("role.yaml", 5, 5)}}, []string{"0 5 false", "1 5 false"}},
		"placed by its second":   {[]report.Finding{decided("a", nowhere), decided("a", fixedBy())}, []string{"0,1 5 false"}},
		"no place comes last":    {[]report.Finding{nowhere, fixedBy()}, []string{"1 5 false", "0 0 false"}},
		"the gravest first":      {[]report.Finding{{Span: at("role.yaml", 4, 4), Severity: report.High}, {Span: at("role.yaml", 5, 5), Severity: report.Critical}}, []string{"1 5 false", "0 4 false"}},
		"a fix for half of it":   {[]report.Finding{decided("a", fixedBy(drop)), decided("a", fixedBy())}, []string{"0,1 5 false"}},
		"a fix for all of it":    {[]report.Finding{decided("a", fixedBy(other, drop)), decided("a", fixedBy(drop))}, []string{"0,1 5 true"}},
		"repairs of both sides":  {[]report.Finding{fixedBy(drop), fixedBy(other, drop)}, []string{"0,1 5 true"}},
		"one insertion in both":  {[]report.Finding{fixedBy(fixOf(edit(4, 3, "i\n"))), fixedBy(fixOf(edit(4, 3, "i\n"), edit(5, 5, "")))}, []string{"0 3 true", "1 5 false"}},
		"a finding set apart":    {[]report.Finding{decided("a", fixedBy()), decided("a", report.Finding{Span: at("role.yaml", 5, 5), Rule: "apart"})}, []string{"0 5 false", "1 5 false"}},
		"apart with the one fix": {[]report.Finding{fixedBy(drop), {Span: at("role.yaml", 5, 5), Rule: "apart", Fixes: []report.Fix{drop}}}, []string{"0 5 true", "1 5 false"}},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, comment := range view.Decisions(reviewOf(withPublicLines(c.findings)...), testDiff, func(f report.Finding) bool { return f.Rule == "apart" }) {
				var fingerprints []string
				for _, f := range comment.Findings {
					fingerprints = append(fingerprints, f.Fingerprint)
				}
				got = append(got, fmt.Sprintf("%s %d %v", strings.Join(fingerprints, ","), comment.Line, comment.Suggested != nil))
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestADecisionTooLargeForOneMarkerIsSplit(t *testing.T) {
	const most = 150
	comments := view.Comments(reviewOf(slices.Repeat([]report.Finding{{Span: at("role.yaml", 5, 5), Decision: "a"}}, most+1)...), testDiff)
	if len(comments) != 2 || len(comments[0].Findings) != most {
		t.Errorf("%d comments, the first with %d findings", len(comments), len(comments[0].Findings))
	}
}
