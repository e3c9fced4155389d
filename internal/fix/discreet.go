package fix

import (
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/redact"
	"github.com/rbacbot/rbacbot/internal/tree"
)

// sharedLine is the objection to an edit that cannot be printed. It names what else is on the line.
type sharedLine string

func (s sharedLine) Error() string {
	return "its line also holds " + string(s) + ", which a patch would print; give that a line of its own"
}

// discreet objects to edits that carry along a value that decides no access, as on one line of JSON.
func (p *Prover) discreet(edits []object.Edit) error {
	for _, edit := range edits {
		content, _ := p.Head.ReadFile(edit.File) // a new file has no lines to repeat
		lines := redact.Lines(tree.Lines(content))
		for i := edit.Line - 1; i < min(edit.EndLine, len(lines)); i++ {
			if redact.Addresses(lines[i]) != lines[i] {
				return sharedLine("the credentials of an address")
			}
			// A value that is alone on its line is what the edit is about.
			if key, found := lines.Repeated(i, edit.Text); found && strings.ContainsAny(lines[i], "{[") {
				return sharedLine("the value of " + object.Quote(key))
			}
		}
	}
	return nil
}
