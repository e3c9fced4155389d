package report

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestDecisions(t *testing.T) {
	decided := func(decision string, f Finding) Finding {
		f.Decision = decision
		return f
	}
	drop, other := fixOf(edit(5, 5, "")), fixOf(edit(19, 19, "S\n"))
	nowhere := Finding{Span: at("rbac.yaml", 1, 1)}
	for name, c := range map[string]struct {
		findings []Finding
		want     []string // the fingerprints of each comment, its line, and whether it has a suggestion
	}{
		"one decision":           {[]Finding{decided("a", fixedBy()), decided("b", fixedBy()), decided("a", fixedBy())}, []string{"0,2 5 false", "1 5 false"}},
		"in two units":           {[]Finding{decided("a", fixedBy()), {Decision: "a", Unit: "other", Span: at("role.yaml", 5, 5)}}, []string{"0 5 false", "1 5 false"}},
		"placed by its second":   {[]Finding{decided("a", nowhere), decided("a", fixedBy())}, []string{"0,1 5 false"}},
		"no place comes last":    {[]Finding{nowhere, fixedBy()}, []string{"1 5 false", "0 0 false"}},
		"the gravest first":      {[]Finding{{Span: at("role.yaml", 4, 4), Severity: High}, {Span: at("role.yaml", 5, 5), Severity: Critical}}, []string{"1 5 false", "0 4 false"}},
		"a fix for half of it":   {[]Finding{decided("a", fixedBy(drop)), decided("a", fixedBy())}, []string{"0,1 5 false"}},
		"a fix for all of it":    {[]Finding{decided("a", fixedBy(other, drop)), decided("a", fixedBy(drop))}, []string{"0,1 5 true"}},
		"repairs of both sides":  {[]Finding{fixedBy(drop), fixedBy(other, drop)}, []string{"0,1 5 true"}},
		"one insertion in both":  {[]Finding{fixedBy(fixOf(edit(4, 3, "i\n"))), fixedBy(fixOf(edit(4, 3, "i\n"), edit(5, 5, "")))}, []string{"0 3 true", "1 5 false"}},
		"a finding set apart":    {[]Finding{decided("a", fixedBy()), decided("a", Finding{Span: at("role.yaml", 5, 5), Rule: "apart"})}, []string{"0 5 false", "1 5 false"}},
		"apart with the one fix": {[]Finding{fixedBy(drop), {Span: at("role.yaml", 5, 5), Rule: "apart", Fixes: []Fix{drop}}}, []string{"0 5 true", "1 5 false"}},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, comment := range reviewOf(withPublicLines(c.findings)...).Decisions(testDiff, func(f Finding) bool { return f.Rule == "apart" }) {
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
	comments := reviewOf(slices.Repeat([]Finding{{Span: at("role.yaml", 5, 5), Decision: "a"}}, maxShared+1)...).Comments(testDiff)
	if len(comments) != 2 || len(comments[0].Findings) != maxShared {
		t.Errorf("%d comments, the first with %d findings", len(comments), len(comments[0].Findings))
	}
}
