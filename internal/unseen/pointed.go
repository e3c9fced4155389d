package unseen

import (
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/tree"
)

// Pointed returns the gap for a submodule or a file of Git LFS that is not at hand.
// If a changed file holds RBAC on the side that is, the change may well be to that.
func Pointed(u tree.Unseen) object.Gap {
	return object.Gap{
		Origin: object.Origin{File: u.Path, Line: 1}, Kind: object.UnseenSource,
		Reason: object.Quote(u.Path) + " " + u.Reason.Error(), HidesRBAC: rbacText.Match(u.Known),
	}
}
