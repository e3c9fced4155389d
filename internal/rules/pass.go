package rules

import (
	"github.com/rbacbot/rbacbot/internal/config"
	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/removal"
	"github.com/rbacbot/rbacbot/internal/render"
)

// Side is a unit as one tree has it.
type Side struct {
	render.Outcome
	Declaration *declaration.Declaration // nil unless the unit is a module
	Exclusions  config.Exclusions        // from a module's .dmtlint.yaml

	// IsBase is set for the base, whose findings only tell what is new. A message that is dear to make may be left out.
	IsBase bool

	// Cache, if set, is shared with the unit's other sides.
	Cache *rbac.Cache
}

// Pass is the review of one unit. The renders of both sides pair up by index.
type Pass struct {
	Base *Side // nil in a lint, and for a unit that the base lacks
	Head *Side // nil for a unit that head no longer has

	// Touches reports whether the change altered a file.
	Touches func(file string) bool

	Config *config.Config

	Diff *rbac.Diff // who gains and loses what; nil in a lint

	Removals *removal.Removals // what the change takes from its carriers; nil where Diff is
}
