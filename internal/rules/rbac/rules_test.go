package rbacrules

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac/rbactest"
	"github.com/rbacbot/rbacbot/internal/rules"
)

func TestFindings(t *testing.T) {
	rbactest.Run(t, func(t *testing.T, pass *rules.Pass) string {
		var text strings.Builder
		keys, shown := map[string]bool{}, map[object.Edit]bool{}
		for _, f := range append(checkObjects(pass.Head), checkRoleRefs(pass)...) {
			fmt.Fprintf(&text, "%s %s: %s\n", f.At.Start(), f.Rule.ID, f.Message)
			for _, repair := range f.Repairs() {
				c := repair.Candidates[0]
				fmt.Fprintf(&text, "  %s %v\n", c.Title, c.Changes)
				for _, edit := range c.Edits {
					if len(c.Edits) == 1 || !shown[edit] { // findings may share a long fix
						fmt.Fprintf(&text, "  %d-%d: %s", edit.Line, edit.EndLine, edit.Text)
					}
					shown[edit] = true
				}
			}
			if keys[f.Rule.ID+f.Key] {
				t.Errorf("%s has the key %q twice", f.Rule.ID, f.Key)
			}
			keys[f.Rule.ID+f.Key] = true
		}
		return text.String()
	})
}
