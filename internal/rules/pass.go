package rules

import (
	"io/fs"
	"slices"

	"github.com/rbacbot/rbacbot/internal/carrier"
	"github.com/rbacbot/rbacbot/internal/config"
	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// Side is a unit as one tree has it.
type Side struct {
	Files       fs.FS // the whole repository; fs.Lstat tells links
	Unit        unit.Unit
	Declaration *declaration.Declaration // nil unless the unit is a module
	Exclusions  config.Exclusions        // from a module's .dmtlint.yaml

	// Renders has one entry for each variant: the deployments, the defaults, and then by
	// distance from those. The first that shows something is its witness. It is
	// empty when the unit could not be loaded.
	Renders []*object.Render

	// Undeployed is set for a chart that no root uses, in a repository that has GitOps.
	Undeployed bool

	// Unshown is set for the base, whose findings only tell what is new. A message that is dear to make may be left out.
	Unshown bool

	// Unloadable says why the unit could not be loaded, if so.
	Unloadable *object.Failure

	// Broken holds the variants that fail here and render in the base, or that
	// the repository names. They are left out of Renders, and hold only their failures.
	Broken []*object.Render

	// Gaps lists the branches that stayed unseen, each with the reason.
	Gaps []object.Gap

	// Unreached lists the source lines of the branches that no variant entered.
	Unreached []object.Span

	// Cache, if set, is shared with the unit's other sides.
	Cache *rbac.Cache
}

// Defaults returns the render with default values. It is empty for a unit that is only reviewed as it is deployed.
func (s *Side) Defaults() *object.Render {
	if i := slices.IndexFunc(s.Renders, func(r *object.Render) bool { return r.Variant.Deployment == nil }); i >= 0 {
		return s.Renders[i]
	}
	return &object.Render{}
}

// Failures returns what keeps a side from rendering with default values, once for each cause.
func (s *Side) Failures() []object.Failure {
	if s.Unloadable != nil {
		return []object.Failure{*s.Unloadable}
	}
	var failures []object.Failure
	for _, f := range s.Defaults().Failures {
		if !f.Doubtful && !slices.ContainsFunc(failures, func(known object.Failure) bool { return known.At == f.At || known.Message == f.Message }) {
			failures = append(failures, f)
		}
	}
	return failures
}

// Pass is the review of one unit. The renders of both sides pair up by index.
type Pass struct {
	Base *Side // nil in a lint, and for a unit that the base lacks
	Head *Side // nil for a unit that head no longer has

	// Touches reports whether the change altered a file.
	Touches func(file string) bool

	Config *config.Config

	Diff *rbac.Diff // who gains and loses what; nil in a lint

	Removals *carrier.Removals // what the change takes from its carriers; nil where Diff is

	// PrivilegedNamespaces lists those, besides kube-system, in which a grant is as risky as a cluster-wide one.
	PrivilegedNamespaces []string
}
