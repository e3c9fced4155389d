package draft

import (
	"fmt"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// Module returns the module in a folder, if a first declaration can be written there. Errors call the folder as given.
func Module(files *tree.Tree, dir, given string) (*unit.Unit, error) {
	u, isUnit := unit.At(files, dir)
	switch {
	case !isUnit || !u.IsModule():
		return nil, fmt.Errorf("%s is no chart, kustomization or Deckhouse module: name the folder that has the `Chart.yaml`, the `kustomization.yaml` or the `module.yaml`", given)
	case u.OverlayOf != "":
		return nil, fmt.Errorf("%s is an edition overlay, and one file declares all editions: name %s", given, object.Quote(u.OverlayOf))
	case u.Problem != "":
		return nil, fmt.Errorf("%s:%d must be corrected first: %s", u.File("module.yaml"), u.ProblemLine, object.Printable(u.Problem))
	}
	if hidden := files.UnseenBelow(u.File("templates")); len(hidden) > 0 {
		return nil, fmt.Errorf("nothing was written: %s %w", object.Quote(hidden[0].Path), hidden[0].Reason)
	}
	if _, err := files.Lstat(u.File(declaration.FileName)); err == nil {
		return nil, fmt.Errorf("%s exists, and is never replaced: update it with `rbacbot fix --follow templates`, or delete it to start over",
			object.Quote(u.File(declaration.FileName)))
	}
	return &u, nil
}
