package review

import (
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/gitops"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// anchorOnValue moves a risk that a changed value of a deployment brings about to that value's line.
func (r *unitReview) anchorOnValue(f rules.Finding) rules.Finding {
	if f.Witness.Deployment == nil {
		return f
	}
	key := f.Witness.Deployment.Key
	value, found := r.valueBehind(key, f.At.Start(), f.InBase)
	switch {
	case found && f.Severity != "":
		if !f.InBase {
			f.Related = append([]object.Span{f.At}, f.Related...)
		}
		f.At, f.InBase = value.Span(), value.inBase
	case found && !value.inBase:
		f.Related = append([]object.Span{value.Span()}, f.Related...)
	case r.diff != nil && !r.diff.Changed(f.At.Start(), f.InBase):
		f.Related = append(slices.Clip(f.Related), r.rootCauses(key)...)
	}
	return f
}

// finishDeployed fits the result to a unit that has deployments. It is empty if they have nothing to do with access.
func (r *unitReview) finishDeployed(part report.Report) report.Report {
	holdsRBAC := false
	for _, d := range r.deployments {
		if d.concernsAccess() {
			holdsRBAC = true
			part.Deployments = mergeReadings(append(part.Deployments, r.describeDeployment(d)))
		}
	}
	// What stands in for a value that we cannot see may be no valid name.
	part.Findings = slices.DeleteFunc(part.Findings, func(f report.Finding) bool {
		d := r.deploymentOf(f.Witness.Deployment)
		return d != nil && d.current().Approximate && strings.HasPrefix(f.Rule, "rbac/")
	})
	if r.pair.OnlyDeployed && !holdsRBAC && len(part.Findings)+len(part.Changes) == 0 {
		return report.Report{}
	}
	if r.after == nil || r.after.chart == nil || !r.pair.OnlyDeployed { // all of a remote chart has one line
		dropUnderOtherValues(&part)
	}
	for i := range part.Changes {
		c := &part.Changes[i]
		if value, found := r.valueBehind(c.Witness.Deployment, c.Origin, c.InBase); found {
			c.Origin, c.InBase = value.Origin, value.inBase
		}
		for j, h := range c.Others {
			if value, found := r.valueBehind(h.Witness.Deployment, h.Origin, h.InBase); found {
				c.Others[j].Origin, c.Others[j].InBase = value.Origin, value.inBase
			}
		}
	}
	return part
}

// dropUnderOtherValues leaves out what a line does under values that nothing deploys, if a deployment shows the same from that line.
func dropUnderOtherValues(part *report.Report) {
	type effect struct {
		what string // a direction or a rule
		object.Permission
		object.Origin
		inBase bool
	}
	ofChange := func(c report.Change) effect { return effect{string(c.Direction), c.Permission, c.Origin, c.InBase} }
	ofFinding := func(f report.Finding) effect { return effect{what: f.Rule, Origin: f.Start(), inBase: f.InBase} }
	deployed := map[effect][]string{} // the kinds of role
	for _, c := range part.Changes {
		if c.Witness.Deployment != "" && c.Effective {
			deployed[ofChange(c)] = append(deployed[ofChange(c)], c.Role.Kind)
		}
	}
	for _, f := range part.Findings {
		if f.Witness.Deployment != "" {
			deployed[ofFinding(f)] = append(deployed[ofFinding(f)], string(f.Severity))
		}
	}
	// Other values may still make a Role a ClusterRole, and a risk graver.
	part.Changes = slices.DeleteFunc(part.Changes, func(c report.Change) bool {
		return c.Witness.Deployment == "" && slices.Contains(deployed[ofChange(c)], c.Role.Kind)
	})
	part.Findings = slices.DeleteFunc(part.Findings, func(f report.Finding) bool {
		return f.Witness.Deployment == "" && slices.ContainsFunc(deployed[ofFinding(f)], func(severity string) bool { return report.Severity(severity).Compare(f.Severity) >= 0 })
	})
}

func (r *unitReview) describeDeployment(d *deployment) report.Deployment {
	own := d.current()
	shown := report.Deployment{
		Key: own.Key, ID: own.Root.ID, Origin: own.Root.Field("metadata", "name").Origin(), InBase: d.sides[headSide] == nil,
		Unit: r.pair.current().Path, Place: own.Place, Pinned: own.Pinned, Approximate: own.Approximate, Access: report.Unchanged,
	}
	if source := r.mainSource(own); source != nil {
		shown.Release, shown.TargetNamespace = source.Chart.Release, source.Chart.Namespace
	}
	switch {
	case d.isUnseen():
		shown.Access = report.Unseen
	case r.diff != nil && r.changesAccess(d.renders[baseSide], d.renders[headSide]):
		shown.Access = report.Changed
	case d.fails:
		shown.Access = report.Unseen
	}
	return shown
}

func (r *unitReview) changesAccess(base, head *object.Render) bool {
	renders := [2][]*object.Render{{base}, {head}}
	return slices.ContainsFunc(rbac.Compare(renders[0], renders[1], nil).Changes(""), func(c report.Change) bool { return c.Effective })
}

// chartAt returns the unit that a Helm source loads.
func (r *unitReview) chartAt(source *gitops.Source) unit.Unit {
	if source.Path == "" {
		return r.pair.current()
	}
	return unit.Unit{Path: source.Path, Kind: unit.Chart}
}

// markUndeployed labels the changes in files that no root reaches.
func (r *unitReview) markUndeployed(changes []report.Change) {
	for i, c := range changes {
		sources := r.pair.Undeployed[headSide]
		if c.Direction == report.Lost {
			sources = r.pair.Undeployed[baseSide]
		}
		isWhole := r.pair.current().Kind != unit.Manifests && len(sources) > 0
		changes[i].Undeployed = c.Witness.Deployment == "" && (isWhole || slices.Contains(sources, c.File))
	}
}
