// Package gitops checks that Argo CD or Flux will apply the RBAC that a change brings.
package gitops

import (
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
)

// The rules.
var (
	Unreached = &rules.Rule{
		ID: "gitops/unreached", Level: report.Warning,
		Summary: "a pull request adds or changes RBAC, or a workload, that no Application or Flux Kustomization deploys",
		Doc: "Merging it changes nothing in any cluster, and a reader of the repository will believe that it did. For a workload it is a note. " +
			"List the file in its kustomization, turn on `recurse`, or point an Application or a Flux Kustomization at it. If it is applied by other means, list it in `gitops.manual`.",
	}
	HelmOnly = &rules.Rule{
		ID: "gitops/helm-only", Level: report.Note,
		Summary: "a changed chart, or an object of an export, is installed by Helm and not by Argo CD or Flux",
		Doc: "Someone has to run `helm upgrade` before the change counts, and nothing corrects drift. In an export it is a warning. " +
			"Add an Application or a HelmRelease, or list the chart in `gitops.manual`.",
	}
	Unmanaged = &rules.Rule{
		ID: "gitops/unmanaged", Level: report.Warning,
		Summary: "an object of an export has no mark of Argo CD, Flux or Helm",
		Doc: "It was most likely applied by hand, so no review saw it and nothing would restore it. " +
			"Move it into Git or delete it; `gitops.exportIgnoreNamespaces` leaves out what the platform owns.",
	}
	UnknownApplication = &rules.Rule{
		ID: "gitops/unknown-application", Level: report.Warning,
		Summary: "an object carries Argo CD's tracking mark for an Application that does not exist",
		Doc: "In Git that comes from pasting `kubectl` output: Argo CD adds its marks itself, and a wrong one can make another Application claim the object. " +
			"Remove the mark. If the Application is defined elsewhere, list it in `gitops.applications`.",
	}
	BrokenSource = &rules.Rule{
		ID: "gitops/broken-source", Level: report.Error, Traits: report.Traits{NeedsBase: true},
		Summary: "a pull request leaves an Application or a Flux resource without its path, or without a values file that it requires",
		Doc:     "The deployment stops syncing, and keeps the access that it has. Restore the path, or give the deployment its new place.",
	}
	ChartNotBumped = &rules.Rule{
		ID: "gitops/chart-not-bumped", Level: report.Warning, Traits: report.Traits{NeedsBase: true},
		Summary: "a chart's permissions change and its version does not, and a HelmRelease deploys it by version",
		Doc: "With `reconcileStrategy: ChartVersion`, the default, Flux ignores edits to a chart until `version` in `Chart.yaml` changes, " +
			"so the change would ship unannounced with some later release. Raise the version, or set `reconcileStrategy: Revision`.",
	}
)

// Checks names the rules. Most judge the repository and no unit, so the review calls Judge and Unbumped itself.
var Checks = []rules.Check{
	{Rules: []*rules.Rule{HelmOnly}, Side: helmOnly},
	{Rules: []*rules.Rule{Unreached, Unmanaged, UnknownApplication, BrokenSource, ChartNotBumped}, Repository: coverage},
}
