package rbacrules

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rbacbot/rbacbot/internal/rbac/rbactest"
	"github.com/rbacbot/rbacbot/internal/rules"
)

func TestFindings(t *testing.T) {
	rbactest.Run(t, func(t *testing.T, pass *rules.Pass) string {
		var text strings.Builder
		keys := map[string]bool{}
		for _, f := range append(checkObjects(pass.Head), checkRoleRefs(pass)...) {
			fmt.Fprintf(&text, "%s %s: %s\n", f.At.Start(), f.Rule.ID, f.Message)
			for _, repair := range f.Repairs() {
				c := repair.Candidates[0]
				fmt.Fprintf(&text, "  %s %v\n  %d-%d: %s", c.Title, c.Changes, c.Edits[0].Line, c.Edits[0].EndLine, c.Edits[0].Text)
			}
			if keys[f.Rule.ID+f.Key] {
				t.Errorf("%s has the key %q twice", f.Rule.ID, f.Key)
			}
			keys[f.Rule.ID+f.Key] = true
		}
		return text.String()
	})
}
