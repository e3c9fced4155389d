// Package hive reports what goes wrong with RBAC in Hive's SyncSets and SelectorSyncSets.
package hive

import (
	"fmt"
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/removal"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
	removalrules "github.com/rbacbot/rbacbot/internal/rules/removal"
)

// The rules.
var (
	SharedObjectDeleted = &rules.Rule{
		ID: "hive/shared-object-deleted", Level: report.Warning, Traits: report.Traits{MergesCopies: true},
		Summary: "a set deletes an RBAC object that another set still holds",
		Doc: "Hive deletes what a `Sync` set drops without asking the other sets. If the other is unchanged or runs earlier, the object is missing " +
			"until the next full reapply, up to 2 hours by default. It is a note where the sets' targets only may overlap. " +
			"Switch the old set to `Upsert` in one pull request, and drop the object in the next.",
	}
	RejectedResource = &rules.Rule{
		ID: "hive/rejected-resource", Level: report.Error, Traits: report.Traits{MergesCopies: true},
		Summary: "a set holds a role or binding of `authorization.openshift.io`",
		Doc:     "Hive refuses the whole set, so none of its changes reach a cluster. Write the object in `rbac.authorization.k8s.io/v1`.",
	}
)

// Checks lists the family's checks.
var Checks = []rules.Check{
	{Rules: []*rules.Rule{SharedObjectDeleted}, Change: checkShared},
	{Rules: []*rules.Rule{RejectedResource}, Side: checkResources},
	{Annotate: addPatchGaps},
}

func checkShared(pass *rules.Pass) []rules.Finding {
	var findings []rules.Finding
	for _, g := range removalrules.Groups(pass.Removals.List(), func(r *removal.Removal) bool { return len(deprived(r)) > 0 }) {
		if i := slices.IndexFunc(g, func(r *removal.Removal) bool { return slices.ContainsFunc(deprived(r), hasTargetsOf(r)) }); i > 0 {
			g[0], g[i] = g[i], g[0]
		}
		r, sets := g[0], deprived(g[0])
		certain := slices.IndexFunc(sets, hasTargetsOf(r))
		other := sets[max(certain, 0)]
		clusters, order := "the same clusters", "runs earlier"
		if certain < 0 {
			clusters = "clusters that may be the same"
		}
		if !r.Changes(other) {
			order = "is unchanged"
		}
		f := g.Finding(pass, SharedObjectDeleted, fmt.Sprintf(
			"%s, so Hive deletes it, although %s %s holds it for %s. That set %s, so the object can be missing for up to 2 hours. "+
				"Switch %s to `Upsert` in one pull request, and make this removal in the next.",
			removalrules.Event(r), other.Kind, object.Quote(other.Name), clusters, order, object.Quote(r.Carrier.Name)))
		if certain < 0 {
			f.Level = report.Note
		}
		findings = append(findings, f)
	}
	return findings
}

func hasTargetsOf(r *removal.Removal) func(*object.HiveSet) bool {
	return func(s *object.HiveSet) bool { return s.Targets.Covers(r.Targets) && r.Targets.Covers(s.Targets) }
}

// deprived returns the other sets that hold a deleted object, and do not get it back at once.
func deprived(r *removal.Removal) []*object.HiveSet {
	if r.Object.Set == nil || r.Fate != removal.Deleted {
		return nil
	}
	var waiting, reapplied []*object.HiveSet
	for _, o := range r.Holders() {
		switch {
		case o.Set == nil || o.Set.ID == r.Carrier.ID:
		case r.ReappliedBy(o.Set):
			reapplied = append(reapplied, o.Set)
		default:
			waiting = append(waiting, o.Set)
		}
	}
	return slices.DeleteFunc(waiting, func(s *object.HiveSet) bool {
		return slices.ContainsFunc(reapplied, func(later *object.HiveSet) bool {
			return later.Targets.Covers(r.Targets) || later.Targets.Covers(s.Targets)
		})
	})
}

func checkResources(side *rules.Side) []rules.Finding {
	var findings []rules.Finding
	var places [][]string
	index, seen := map[object.ID]int{}, map[object.Origin]bool{}
	for _, render := range side.Renders {
		for _, o := range render.Objects {
			if o.Set == nil || !(object.ID{Kind: o.OpenShiftKind()}).IsRBAC() {
				continue
			}
			at := o.Field("apiVersion").Origin()
			if seen[at] {
				continue
			}
			seen[at] = true
			fact := o.Set.String() + " " + o.String()
			if i, known := index[o.ID]; known {
				findings[i].Faults, places[i] = append(findings[i].Faults, fact), append(places[i], object.Quote(at.String()))
				continue
			}
			index[o.ID], places = len(findings), append(places, nil)
			findings = append(findings, rules.Finding{
				Rule: RejectedResource, Key: o.String(), Faults: []string{fact}, At: at.Span(), Witness: render.Variant,
				Message: fmt.Sprintf("Hive refuses %s %s%s, because its %s %s is of the group `authorization.openshift.io`. Write it in `rbac.authorization.k8s.io/v1`.",
					o.Set.Kind, object.Quote(o.Set.Name), render.Variant.After(", "), o.OpenShiftKind(), object.Quote(o.Name)),
				NoFix: "the two APIs spell subjects and `roleRef` differently",
			})
		}
	}
	for i := range findings {
		findings[i].Also = places[i]
	}
	return findings
}
