package review

import (
	"slices"

	"github.com/rbacbot/rbacbot/internal/gitops"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
)

// addHelm4Readings adds each deployment again as Helm 4 renders it, where that gives something else: no root says which Helm runs it.
func (r *unitReview) addHelm4Readings() {
	for _, d := range slices.Clone(r.deployments) {
		sides, differs := gitops.WithHelm4(d.sides)
		if d.skipped || !differs {
			continue
		}
		twin := &deployment{sides: sides}
		for side, own := range sides {
			twin.renders[side] = &object.Render{Variant: d.renders[side].Variant}
			if twin.renders[side].Variant.Helm4 = true; own != nil {
				r.renderDeployment(twin, side)
			}
		}
		r.deployments = append(r.deployments, twin)
	}
}

// mergeReadings lists each deployment once. It has changed if it has with either Helm.
func mergeReadings(deployments []report.Deployment) (merged []report.Deployment) {
	for _, d := range deployments {
		if i := slices.IndexFunc(merged, func(known report.Deployment) bool { return known.Key == d.Key }); i < 0 {
			merged = append(merged, d)
		} else if merged[i].Access == report.Unchanged {
			merged[i].Access = d.Access
		}
	}
	return merged
}
