package view_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/rbacbot/rbacbot/internal/view"
	"github.com/rbacbot/rbacbot/internal/view/markdown"
)

func TestAReplyFitsAndKeepsNamesAsText(t *testing.T) {
	fix := markdown.Applied{Label: "Remove @everyone", File: "<b>.yaml"}
	reply := markdown.Reply{Opening: "Nothing was pushed.", Applied: slices.Repeat([]markdown.Applied{fix}, 5000), Patch: strings.Repeat("+line\n", 20_000), Closing: "The end."}
	body := reply.Markdown("Run it yourself.")
	for _, part := range []string{"- Remove `@everyone` · `<b>.yaml`\n", " others\n\nRun it yourself.\n\nThe end."} {
		if !strings.Contains(body, part) {
			t.Errorf("%q is missing", part)
		}
	}
	if len(body) > view.MaxBody || strings.Contains(body, "+line") {
		t.Errorf("%d bytes, or part of a patch", len(body))
	}
}
