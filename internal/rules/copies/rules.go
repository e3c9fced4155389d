// Package copies keeps in step the places that state one program's permissions: markers, roles, charts and bundles.
package copies

import (
	"slices"

	"github.com/rbacbot/rbacbot/internal/copies"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
)

var (
	missing = &rules.Rule{
		ID: "copies/missing", Level: report.Warning,
		Summary: "a permission that one copy of a program's rules gains and another lacks",
		Doc: "Markers, the generated role, a chart and a kustomization often state the same rules. Tests use one of them, and whoever installs " +
			"from another gets `forbidden`. Add the permission there too, or regenerate the file. If the two may differ, part them under `copies` in `.rbacbot.yaml`.",
	}
	leftover = &rules.Rule{
		ID: "copies/leftover", Level: report.Warning,
		Summary: "a permission that one copy of a program's rules loses and another keeps",
		Doc:     "Either the program no longer needs it, and the other copy grants too much, or it does, and the changed copy is now broken. Remove it from both, or from neither.",
	}
	twin = &rules.Rule{
		ID: "copies/namespaced", Level: report.Warning,
		Summary: "a change to only one of a ClusterRole and the Role that a value puts in its place",
		Doc: "The namespaced install is the less tested one, so it can stay broken for months. Make the same change in both. " +
			"Permissions on cluster-scoped resources are not asked of the Role.",
		Traits: report.Traits{InRemoteChart: report.Never},
	}
	release = &rules.Rule{
		ID: copies.ReleaseRule, Level: report.Note,
		Summary: "a change of permissions that a bundled `install.yaml` or a ClusterServiceVersion does not have yet",
		Doc:     "Such a file installs the last release, and is refreshed for the next. Its edit is offered, and never applied unasked.",
	}
	idle = &rules.Rule{
		ID: "copies/ignored-marker", Level: report.Warning,
		Summary: "a `+kubebuilder:rbac` marker that controller-gen ignores or refuses",
		Doc: "A marker counts only as a `//` comment outside every declaration and its doc comment, in a package that controller-gen is given. " +
			"Any other adds nothing to the role, and nothing says so. It is a note if other markers ask for the same.",
	}
	misnamed = &rules.Rule{
		ID: "copies/misnamed-marker", Level: report.Warning,
		Summary: "a `+kubebuilder:rbac` marker that names a resource by its singular, its kind or a misspelling",
		Doc:     "controller-gen copies the name into the role, where it matches nothing. Write the resource's plural, and regenerate the role.",
	}
	ungranted = &rules.Rule{
		ID: "copies/crd-not-granted", Level: report.Warning,
		Summary: "a new CRD, or a new `status` or `scale`, that no role of its operator grants",
		Doc: "The operator cannot watch the resource, or cannot write its status. The proposal gives it what it has on the other resources of the group. " +
			"It is a note if the operator passes over other resources of the group too, or for a subresource that it is not seen to use.",
		Traits: report.Traits{NeedsBase: true},
	}
	unlisted = &rules.Rule{
		ID: "copies/crd-not-aggregated", Level: report.Warning,
		Summary: "a new CRD or subresource that the roles for `view`, `edit` or `admin` omit, though they list all its siblings",
		Doc:     "Users with the built-in role can work with every other resource of the group, and not with this one. Add it, unless it is internal or holds secrets.",
		Traits:  report.Traits{NeedsBase: true},
	}
)

// Checks are those of the family.
var Checks = []rules.Check{
	{
		Rules:      []*rules.Rule{missing, leftover, release, idle, misnamed, ungranted, unlisted},
		Concerns:   func(c *render.Change) bool { return copies.Open(c).IsConcerned() },
		Repository: checkRepository,
	},
	{Rules: []*rules.Rule{twin}, Change: checkTwins, Side: oldTwins},
}

func checkRepository(pass *rules.RepositoryPass) []rules.Finding {
	s := pass.Copies
	if s == nil || !s.IsConcerned() {
		return nil
	}
	slips, useless := misnamedMarkers(s, pass.Side)
	ofMarkers, differences := append(idleMarkers(s, pass.Side), slips...), without(useless, s.Differences(pass.Side))
	switch {
	case pass.Side == object.Base:
		return append(ofMarkers, oldFindings(differences, nil)...)
	case s.Diff == nil:
		return append(ofMarkers, lintFindings(differences)...)
	}
	old := rules.FaultsOf(oldFindings(s.Differences(object.Base), nil))
	return slices.Concat(ofMarkers, moveFindings(without(useless, s.Moves()), s.Diff.Changed), oldFindings(differences, old), uncovered(s))
}

// oldTwins gives the base its differences, so that head's count as old.
func oldTwins(side *rules.Side) []rules.Finding {
	if !side.IsBase {
		return nil
	}
	_, differences := copies.Twins(&side.Outcome, &side.Outcome, nil, side.Cache)
	return oldFindings(differences, nil)
}

func checkTwins(pass *rules.Pass) []rules.Finding {
	if pass.Base == nil || pass.Head == nil || pass.Diff == nil {
		return nil
	}
	moves, differences := copies.Twins(&pass.Base.Outcome, &pass.Head.Outcome, pass.Config.Copies, pass.Head.Cache)
	if len(differences) == 0 {
		return moveFindings(moves, pass.Diff.Changed)
	}
	return append(moveFindings(moves, pass.Diff.Changed), oldFindings(differences, rules.FaultsOf(oldTwins(pass.Base)))...)
}
