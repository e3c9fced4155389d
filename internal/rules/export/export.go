// Package export judges a cluster's objects, as `kubectl get` prints them, by their tracking marks.
package export

import (
	"fmt"
	"path"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/rbacbot/rbacbot/internal/config"
	"github.com/rbacbot/rbacbot/internal/gitops/marks"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
	gitopsrules "github.com/rbacbot/rbacbot/internal/rules/gitops"
)

// Repository is what the repository knows of the cluster's GitOps.
type Repository struct {
	Config       config.GitOps
	Applications []string
	HasRoot      bool
}

// The kinds that are judged, and those that show GitOps, by API group.
var (
	judgedKinds = map[string][]string{
		"":               {object.ServiceAccount},
		rbacv1.GroupName: {object.Role, object.ClusterRole, object.RoleBinding, object.ClusterRoleBinding},
		"apps":           {"Deployment", "StatefulSet", "DaemonSet"},
		"batch":          {"CronJob"},
	}
	rootKinds = map[string][]string{
		"argoproj.io":                 {"Application", "ApplicationSet"},
		"kustomize.toolkit.fluxcd.io": {"Kustomization"},
		"helm.toolkit.fluxcd.io":      {"HelmRelease"},
	}
)

// cluster is what the whole export says, by which each object is judged.
type cluster struct {
	config            config.GitOps
	applications      map[string]bool
	listsApplications bool // so a name that is not among them does not exist
	usesGitOps        bool
	usesArgoCD        bool
}

// Check returns the findings of an export, and the account of its objects.
func Check(objects []Live, repository Repository) ([]rules.Finding, report.Export) {
	c := survey(objects, repository)
	counts := report.Export{GitOpsFound: c.usesGitOps}
	var findings []rules.Finding
	for _, o := range objects {
		if !c.usesGitOps || !c.judges(o) {
			counts.Skipped++
			continue
		}
		counts.Evaluated++
		mark := marks.Of(o.Object, c.config.InstanceLabelKey)
		instance, labelled := marks.Instance(o.Object, c.config.InstanceLabelKey)
		switch {
		case mark.Tier.IsArgoCD() && c.listsApplications && !c.applications[mark.Owner]:
			findings = append(findings, unknownApplication(o, mark))
		case mark.Tier.IsGitOps(), labelled && c.applications[instance.Owner]:
			counts.Passed++
		case labelled && c.usesArgoCD && len(c.applications) == 0:
			counts.Undetermined++
		case mark.Tier == marks.HelmRelease:
			findings = append(findings, helmOnly(o, mark))
		default:
			findings = append(findings, unmanaged(o, mark))
		}
	}
	return findings, counts
}

func survey(objects []Live, repository Repository) cluster {
	c := cluster{config: repository.Config, applications: map[string]bool{}, usesGitOps: repository.HasRoot}
	for _, name := range slices.Concat(repository.Applications, repository.Config.Applications) {
		c.applications[name], c.usesGitOps = true, true
	}
	for _, o := range objects {
		isRoot, tier := o.isOneOf(rootKinds), marks.Of(o.Object, c.config.InstanceLabelKey).Tier
		if isRoot && o.Kind == "Application" {
			c.applications[o.Name], c.listsApplications = true, true
		}
		_, markedByArgoCD := marks.Application(o.Object)
		c.usesGitOps = c.usesGitOps || isRoot || tier.IsGitOps()
		c.usesArgoCD = c.usesArgoCD || markedByArgoCD
	}
	return c
}

func (o Live) isOneOf(kinds map[string][]string) bool {
	return slices.Contains(kinds[groupOf(o.Object)], o.Kind)
}

// judges leaves out what a controller makes, and what every cluster comes with.
func (c cluster) judges(o Live) bool {
	isDefault := o.Labels["kubernetes.io/bootstrapping"] == "rbac-defaults" || strings.HasPrefix(o.Name, "system:") ||
		(o.Kind == object.ServiceAccount && o.Name == "default")
	return o.isOneOf(judgedKinds) && !o.Owned && !isDefault && !c.ignores(o.Namespace)
}

func (c cluster) ignores(namespace string) bool {
	globs := c.config.ExportIgnoreNamespaces
	if globs == nil {
		globs = []string{"kube-*", "openshift", "openshift-*"}
	}
	return namespace != "" && slices.ContainsFunc(globs, func(glob string) bool {
		matches, _ := path.Match(glob, namespace) // a malformed glob ignores nothing
		return matches
	})
}

func unknownApplication(o Live, mark marks.Mark) rules.Finding {
	return finding(gitopsrules.UnknownApplication, o, fmt.Sprintf(
		"names the Application %s in %s, and neither the export nor the repository has one of that name. "+
			"If it was deleted, delete this object too or add it to another; if it is defined elsewhere, list it in `gitops.applications`",
		object.Quote(mark.Owner), object.Quote(mark.Key())))
}

func helmOnly(o Live, mark marks.Mark) rules.Finding {
	return finding(gitopsrules.HelmOnly, o, fmt.Sprintf(
		"was installed by Helm as part of release %s, outside GitOps. Deploy the chart with an Application or a HelmRelease", object.Quote(mark.Owner)))
}

func unmanaged(o Live, mark marks.Mark) rules.Finding {
	cause := "it has no valid tracking mark"
	if mark.Tier == marks.InstanceLabel {
		cause = fmt.Sprintf("its label %s is %s, which is no known Application", object.Quote(mark.Key()), object.Quote(mark.Owner))
	}
	return finding(gitopsrules.Unmanaged, o, "is not managed by Argo CD or Flux: "+cause+". Add it to Git, or delete it from the cluster")
}

// finding is a warning whatever the rule's level in a repository: here the object is known to exist.
func finding(rule *rules.Rule, o Live, predicate string) rules.Finding {
	return rules.Finding{Rule: rule, Key: o.String(), Level: report.Warning, Message: o.Describe() + " " + predicate, At: o.At.Span()}
}
