package deployed

import (
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
)

// NetMoves takes back the gains and losses of access that only moves between two deployments of a cluster,
// as from a Kustomization's manifests into the values of a HelmRelease. Each job saw only its own half.
func (p Plan) NetMoves(r *report.Report) {
	changed := map[string][]string{} // the clusters, by unit
	for _, d := range r.Deployments {
		if d.Access == report.Changed {
			changed[d.Unit] = object.AppendNew(changed[d.Unit], p.Clusters[d.Key])
		}
	}
	// A change names one deployment, and stands for all of its unit that have it.
	var single []*report.Change
	for i, c := range r.Changes {
		if c.Effective && p.Clusters[c.Witness.Deployment] != "" && len(changed[c.Unit]) == 1 && len(c.Subjects) > 0 && len(c.Others) == 0 {
			single = append(single, &r.Changes[i])
		}
	}
	moved := map[*report.Change]bool{}
	for _, c := range single {
		moved[c] = !slices.ContainsFunc(c.Subjects, func(s report.Subject) bool {
			return !slices.ContainsFunc(single, func(other *report.Change) bool {
				return other.Direction != c.Direction && other.Unit != c.Unit && covers(other, c, s) && p.Clusters[other.Witness.Deployment] == p.Clusters[c.Witness.Deployment]
			})
		})
	}
	// A risk may rest on several gains, so those of a deployment go together or not at all.
	gainsMore, netted := map[string]bool{}, map[string]bool{}
	for i, c := range r.Changes {
		if c.Effective && c.Direction == report.Gained && !moved[&r.Changes[i]] {
			gainsMore[c.Witness.Deployment] = true
		}
	}
	for _, c := range single {
		if key := c.Witness.Deployment; moved[c] && (c.Direction == report.Lost || !gainsMore[key]) {
			c.Effective, c.Risk, c.Severity, netted[key] = false, "", "", true
			r.Findings = slices.DeleteFunc(r.Findings, func(f report.Finding) bool {
				return c.Direction == report.Gained && f.New && f.Severity != "" && f.Witness.Deployment == key
			})
		}
	}
	for i, d := range r.Deployments {
		if netted[d.Key] && !slices.ContainsFunc(r.Changes, func(c report.Change) bool { return c.Effective && c.Witness.Deployment == d.Key }) {
			r.Deployments[i].Access = report.Unchanged
		}
	}
}

// covers reports whether one change is of the same permission as another, for a subject wherever that one is.
func covers(wide, c *report.Change, s report.Subject) bool {
	return wide.Permission == c.Permission && wide.Unknown == c.Unknown && (!c.Unknown || wide.Role == c.Role) &&
		slices.ContainsFunc(wide.Subjects, func(other report.Subject) bool {
			return other.ID == s.ID && (other.Scope == s.Scope || other.Scope == "*")
		})
}
