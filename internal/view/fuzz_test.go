package view_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/view"
)

// Each line of a parsed patch has the number that it has in the files, and a
// suggestion, committed as GitHub does it, gives the same lines as its fix.
func FuzzHunksAndSuggestions(f *testing.F) {
	for _, base := range []string{"", "a\nb\nc\n", "\ufeffa\r\nb\r\nc", "1\n2\n3\n4\n5\n6\n7\n8\n9\n@@ -1 +1 @@\n"} {
		for i, head := range []string{"a\nx\nc\n", "\ufeffx\r\nb\r\nc", "0\n2\n3\n4\n5\n6\n7\n8\n9\n\\ x\n"} {
			f.Add(base, head, uint8(i), uint8(i), "new\n")
		}
	}
	f.Fuzz(func(t *testing.T, base, head string, start, length uint8, text string) {
		if all := base + "." + head + "." + text; strings.Count(all, "\r") != strings.Count(all, "\r\n") || strings.Contains(text, "\ufeff") {
			return // a CR alone ends no line for git
		}
		before := tree.Dir(t.TempDir()).With(map[string][]byte{"f": []byte(base)})
		hunks := tree.ParseHunks(before.Patch(map[string][]byte{"f": []byte(head)}))
		old, now := tree.Lines([]byte(base)), tree.Lines([]byte(head))
		for _, line := range slices.Concat(hunks...) {
			if (line.Head > 0 && line.Head <= len(now) && line.Text != now[line.Head-1]) || (line.Head == 0 && line.Base > 1 && line.Text != old[line.Base-1]) {
				t.Fatalf("%+v is no line of %q or %q", line, base, head)
			}
		}

		edit := object.Edit{File: "f", Line: 1 + int(start)%(len(now)+1), Text: strings.TrimSuffix(text, "\n") + "\n"}
		edit.EndLine = min(edit.Line-1+int(length)%4, len(now))
		finding := report.Finding{New: true, Level: report.Error, Fixes: []report.Fix{{Edits: []object.Edit{edit}}}}
		for _, c := range view.Comments(&report.Report{Findings: []report.Finding{finding}}, tree.ShownDiff{{Path: "f", Hunks: hunks}}) {
			want := slices.Concat(now[:edit.Line-1], tree.Lines([]byte(edit.Text)), now[edit.EndLine:])
			if c.Suggested == nil || len(now) == 0 {
				continue
			}
			if got := slices.Concat(now[:c.Line-1], tree.Lines([]byte("\ufeff"+c.Replacement)), now[c.EndLine:]); !slices.Equal(got, want) {
				t.Fatalf("the suggestion gives %q, and its fix %q", got, want)
			}
		}
	})
}
