package report

import (
	"slices"
	"strings"
	"testing"

	"github.com/rbacbot/rbacbot/internal/object"
)

func TestAReplyFitsAndKeepsNamesAsText(t *testing.T) {
	fix := Fix{Title: "Remove @everyone", Edits: []object.Edit{{File: "<b>.yaml"}}}
	reply := Reply{Opening: "Nothing was pushed.", Applied: slices.Repeat([]Fix{fix}, 5000), Patch: strings.Repeat("+line\n", 20_000), Closing: "The end."}
	markdown := reply.Markdown("Run it yourself.")
	for _, part := range []string{"- Remove `@everyone` · `<b>.yaml`\n", " others\n\nRun it yourself.\n\nThe end."} {
		if !strings.Contains(markdown, part) {
			t.Errorf("%q is missing", part)
		}
	}
	if len(markdown) > MaxBody || strings.Contains(markdown, "+line") {
		t.Errorf("%d bytes, or part of a patch", len(markdown))
	}
}
