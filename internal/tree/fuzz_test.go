package tree_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/tree"
)

func addPairs(f *testing.F) {
	for _, before := range []string{"", "a\nb\nc\n", "\ufeffa\r\nb\r\nc", "a\n\n\nb\r\n"} {
		for _, after := range []string{"", "a\nx\nc\n", "c\n\na", "\ufeffa\nb\nc\nd\n"} {
			f.Add(before, after)
		}
	}
}

// The hunks between two texts, applied as edits, give the lines of the second in the form of the first.
func FuzzHunksApply(f *testing.F) {
	addPairs(f)
	f.Fuzz(func(t *testing.T, before, after string) {
		// A file with a NUL is an archive, and a mark inside a text is no byte-order mark.
		if strings.Contains(before+after, "\x00") || strings.LastIndex(before, "\ufeff") > 0 || strings.LastIndex(after, "\ufeff") > 0 {
			return
		}
		empty := tree.Dir(t.TempDir())
		diff := tree.Compare(empty.With(map[string][]byte{"f": []byte(before)}), empty.With(map[string][]byte{"f": []byte(after)}))
		want := tree.Lines([]byte(after))
		var edits []object.Edit
		for _, h := range diff.Hunks("f") {
			edit := object.Edit{File: "f", Line: h.Base.Line, EndLine: h.Base.EndLine}
			for _, line := range want[h.Head.Line-1 : h.Head.EndLine] {
				edit.Text += line + "\n"
			}
			edits = append(edits, edit)
		}
		edited, err := tree.Apply([]byte(before), edits)
		got, body := tree.Lines(edited), strings.TrimPrefix(before, "\ufeff")
		unterminated := body != "" && !strings.HasSuffix(body, "\n")
		if unterminated && len(got) < len(want) {
			got = append(got, "") // such a file cannot end in an empty line
		}
		switch text := string(edited); {
		case err != nil || !slices.Equal(got, want):
			t.Fatalf("got %q, %v; want the lines %q", text, err, want)
		case len(edits) == 0 && text != before:
			t.Fatalf("no edit gives %q", text)
		case strings.HasPrefix(text, "\ufeff") != (body != before):
			t.Fatalf("%q differs in its byte-order mark", text)
		case strings.Contains(body, "\n") && onlyCRLF(body) && !onlyCRLF(text):
			t.Fatalf("%q has other line ends", text)
		}
	})
}

func onlyCRLF(text string) bool { return strings.Count(text, "\n") == strings.Count(text, "\r\n") }
