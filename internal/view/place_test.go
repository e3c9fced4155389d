package view_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/view"
	"github.com/rbacbot/rbacbot/internal/view/markdown"
)

// In role.yaml, head's lines 2 to 8 and 18 to 23 are in the diff. Line 5 is new, and the base's line 20 is gone.
var testDiff = tree.ShownDiff{
	{Path: "role.yaml", Hunks: tree.ParseHunks("@@ -2,6 +2,7 @@ rules:\n b\n c\n d\n+e\n f\n g\n h\n@@ -17,7 +18,6 @@\n r\n s\n t\n-gone\n u\n v\n w")},
	{Path: "windows.yaml", BasePath: "old.yaml", Hunks: tree.ParseHunks("@@ -1,2 +1,2 @@\n \ufeffa\r\n-x\r\n+b\n\\ No newline at end of file\n")},
	{Path: "chart.tgz"},
}

func at(file string, line, endLine int) object.Span {
	return object.Span{File: file, Line: line, EndLine: endLine}
}

func edit(line, endLine int, text string) object.Edit {
	return object.Edit{File: "role.yaml", Line: line, EndLine: endLine, Text: text}
}

func fixOf(edits ...object.Edit) report.Fix {
	return report.Fix{Title: "Mend it", Edits: edits, Patch: "+mended\n"}
}

func fixedBy(fixes ...report.Fix) report.Finding {
	return report.Finding{Span: at("role.yaml", 5, 5), Fixes: fixes}
}

// reviewOf makes the findings new warnings of a review.
func reviewOf(findings ...report.Finding) *report.Report {
	r := &report.Report{Base: "base", Findings: slices.Clone(findings)}
	for i := range r.Findings {
		f := &r.Findings[i]
		f.New, f.Level, f.Fingerprint = true, report.Warning, fmt.Sprint(i)
	}
	return r
}

// plain is the Markdown view with no links.
func plain(r *report.Report) markdown.View { return markdown.View{Report: r} }

// withPublicLines gives each fix a patch that shows every line, as it does where none may be secret.
func withPublicLines(findings []report.Finding) []report.Finding {
	for _, f := range findings {
		for i := range f.Fixes {
			f.Fixes[i].Patch = "@@ -1,30 +1,30 @@\n" + strings.Repeat(" .\n", 30)
		}
	}
	return findings
}

func TestASuggestionRepeatsNoSecret(t *testing.T) {
	diff := tree.ShownDiff{{Path: "role.yaml", Hunks: tree.ParseHunks("@@ -1,2 +1,3 @@\n word: text\n+verbs: [get]\n pin: 1234\n")}}
	for fix, want := range map[*report.Fix][]object.Edit{
		new(fixOf(edit(2, 1, "i\n"))):                    {edit(2, 2, "i\nverbs: [get]\n")},
		new(fixOf(edit(1, 0, "i\n"), edit(3, 2, "j\n"))): nil,
	} {
		var got []object.Edit
		if c := view.Comments(reviewOf(fixedBy(*fix)), diff)[0]; c.Suggested != nil {
			got = append(got, edit(c.Line, c.EndLine, c.Replacement))
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestPlacement(t *testing.T) {
	elsewhere := object.Edit{File: "rbac.yaml", Line: 5, EndLine: 5}
	for name, c := range map[string]struct {
		findings []report.Finding
		want     []string
	}{
		"deletion":              {[]report.Finding{fixedBy(fixOf(edit(5, 5, "")))}, []string{`role.yaml:5-5 ""`}},
		"two edits in a hunk":   {[]report.Finding{fixedBy(fixOf(edit(4, 3, "if\n"), edit(7, 6, "end\n")))}, []string{`role.yaml:4-6 "if\nd\ne\nf\nend\n"`}},
		"around a whole hunk":   {[]report.Finding{fixedBy(fixOf(edit(18, 17, "if\n"), edit(24, 23, "end\n")))}, []string{`role.yaml:18-23 "if\nr\ns\nt\nu\nv\nw\nend\n"`}},
		"edits in two hunks":    {[]report.Finding{fixedBy(fixOf(edit(4, 3, "if\n"), edit(20, 19, "end\n")))}, []string{"role.yaml:5-5"}},
		"edits in two files":    {[]report.Finding{fixedBy(fixOf(edit(5, 5, ""), elsewhere))}, []string{"role.yaml:5-5"}},
		"past the hunk's end":   {[]report.Finding{fixedBy(fixOf(edit(8, 9, "")))}, []string{"role.yaml:5-5"}},
		"second fix":            {[]report.Finding{fixedBy(fixOf(elsewhere), fixOf(edit(19, 19, "S\n")))}, []string{`role.yaml:19-19 "S\n"`}},
		"insertion":             {[]report.Finding{fixedBy(fixOf(edit(9, 8, "i\n")))}, []string{`role.yaml:8-8 "h\ni\n"`}},
		"insertion at the top":  {[]report.Finding{fixedBy(fixOf(edit(2, 1, "i\n")))}, []string{`role.yaml:2-2 "i\nb\n"`}},
		"control character":     {[]report.Finding{fixedBy(fixOf(edit(5, 5, "a\rb\n")))}, []string{"role.yaml:5-5"}},
		"CRLF and a BOM":        {[]report.Finding{fixedBy(fixOf(object.Edit{File: "windows.yaml", Line: 1, Text: "i\n"}))}, []string{`windows.yaml:1-1 "i\na\n"`}},
		"one suggestion shared": {[]report.Finding{fixedBy(fixOf(edit(5, 5, ""))), fixedBy(fixOf(edit(5, 5, "")))}, []string{`role.yaml:5-5 "" ×2`}},
		"one patch shared":      {[]report.Finding{fixedBy(fixOf(elsewhere)), fixedBy(fixOf(elsewhere))}, []string{`role.yaml:5-5 ×2`}},
		"overlap":               {[]report.Finding{fixedBy(fixOf(edit(4, 6, ""))), fixedBy(fixOf(edit(6, 7, "")))}, []string{`role.yaml:4-6 ""`, "role.yaml:5-5"}},
		"other neighbour":       {[]report.Finding{fixedBy(fixOf(edit(5, 5, ""))), fixedBy(fixOf(edit(6, 5, "i\n")))}, []string{`role.yaml:5-5 ""`, `role.yaml:6-6 "i\nf\n"`}},
		"span cut to its hunk":  {[]report.Finding{{Span: at("role.yaml", 1, 19)}}, []string{"role.yaml:2-8"}},
		"related lines":         {[]report.Finding{{Span: at("role.yaml", 12, 12), Related: []object.Span{at("windows.yaml", 2, 2)}}}, []string{"windows.yaml:2-2"}},
		"base of a rename":      {[]report.Finding{{Span: at("old.yaml", 2, 2), InBase: true}}, []string{"windows.yaml:2-2 left"}},
		"nearest addition":      {[]report.Finding{{Span: at("role.yaml", 10, 10)}}, []string{"role.yaml:5-5"}},
		"nearest deletion":      {[]report.Finding{{Span: at("role.yaml", 30, 30)}}, []string{"role.yaml:20-20 left"}},
		"nearest replacement":   {[]report.Finding{{Span: at("windows.yaml", 0, 0)}}, []string{"windows.yaml:2-2"}},
		"file with no patch":    {[]report.Finding{{Span: at("chart.tgz", 1, 1)}}, []string{"chart.tgz:0-0"}},
		"unchanged file":        {[]report.Finding{{Span: at("rbac.yaml", 5, 5)}}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, comment := range view.Comments(reviewOf(withPublicLines(c.findings)...), testDiff) {
				text := fmt.Sprintf("%s:%d-%d", comment.File, comment.Line, comment.EndLine)
				if comment.InBase {
					text += " left"
				}
				if comment.Suggested != nil {
					text += fmt.Sprintf(" %q", comment.Replacement)
				}
				if len(comment.Findings) > 1 {
					text += fmt.Sprintf(" ×%d", len(comment.Findings))
				}
				got = append(got, text)
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestNotesAndOldFindingsGetNoComment(t *testing.T) {
	r := reviewOf(fixedBy(), fixedBy())
	r.Findings[0].Level, r.Findings[1].New = report.Note, false
	if comments := view.Comments(r, testDiff); len(comments) > 0 {
		t.Errorf("got %+v", comments)
	}
}

func TestAHugeReviewFitsTheLimits(t *testing.T) {
	huge := fixedBy(fixOf(edit(5, 5, strings.Repeat("long\n", 20_000))))
	huge.Message, huge.Fixes[0].Patch = strings.Repeat("é ", 50_000), strings.Repeat("+long\n", 20_000)
	r := reviewOf(append(slices.Repeat([]report.Finding{{Span: huge.Span, Message: strings.Repeat("word ", 100)}}, 200), huge)...)
	r.Findings[200].Level = report.Error
	comments := view.Comments(r, testDiff)
	if len(comments) != view.MaxComments || comments[0].Findings[0].Level != report.Error {
		t.Fatalf("%d comments, want %d with the error first", len(comments), view.MaxComments)
	}
	for _, body := range []string{plain(r).Summary(comments), plain(r).Body(comments[0])} {
		if len(body) > view.MaxBody || !strings.HasSuffix(body, "prints all of it._") || strings.Count(body, "```")%2 != 0 {
			t.Errorf("a body of %d bytes ends in %q", len(body), body[len(body)-100:])
		}
	}
}
