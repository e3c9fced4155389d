// Package all lists the families of rules.
package all

import (
	"io"
	"slices"

	"github.com/rbacbot/rbacbot/internal/config"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
	argorules "github.com/rbacbot/rbacbot/internal/rules/argocd"
	"github.com/rbacbot/rbacbot/internal/rules/bounded"
	"github.com/rbacbot/rbacbot/internal/rules/code"
	"github.com/rbacbot/rbacbot/internal/rules/contract"
	copiesrules "github.com/rbacbot/rbacbot/internal/rules/copies"
	"github.com/rbacbot/rbacbot/internal/rules/coverage"
	declarationrules "github.com/rbacbot/rbacbot/internal/rules/declaration"
	"github.com/rbacbot/rbacbot/internal/rules/exception"
	"github.com/rbacbot/rbacbot/internal/rules/export"
	gitopsrules "github.com/rbacbot/rbacbot/internal/rules/gitops"
	"github.com/rbacbot/rbacbot/internal/rules/hive"
	"github.com/rbacbot/rbacbot/internal/rules/module"
	"github.com/rbacbot/rbacbot/internal/rules/protected"
	rbacrules "github.com/rbacbot/rbacbot/internal/rules/rbac"
	removalrules "github.com/rbacbot/rbacbot/internal/rules/removal"
	renderrules "github.com/rbacbot/rbacbot/internal/rules/render"
	"github.com/rbacbot/rbacbot/internal/rules/risk"
	syncrules "github.com/rbacbot/rbacbot/internal/rules/sync"
	"github.com/rbacbot/rbacbot/internal/rules/workload"
)

// Families lists them. Deleting rbac.yaml switches its checks off, so that is never capped by default.
var Families = rules.Set{
	{Family: config.Family{Name: "render"}, Checks: renderrules.Checks},
	{Family: config.Family{Name: "declaration", Capped: true, Uncapped: []string{declarationrules.Deleted.ID}, Follows: "sync"}, Checks: declarationrules.Checks},
	{Family: config.Family{Name: "contract", Capped: true}, Checks: contract.Checks},
	{Family: config.Family{Name: "coverage", Capped: true}, Checks: coverage.Checks},
	{Family: config.Family{Name: "sync", Capped: true}, Checks: slices.Concat(syncrules.Checks, bounded.Checks)},
	{Family: config.Family{Name: "module"}, Checks: module.Checks},
	{Family: config.Family{Name: "risk", Raisable: true}, Checks: risk.Checks},
	{Family: config.Family{Name: "rbac", Raisable: true}, Checks: rbacrules.Checks},
	{Family: config.Family{Name: "workload", Raisable: true}, Checks: workload.Checks},
	{Family: config.Family{Name: "copies", Raisable: true}, Checks: copiesrules.Checks},
	{Family: config.Family{Name: "code", Raisable: true}, Checks: code.Checks},
	{Family: config.Family{Name: "protected"}, Checks: protected.Checks},
	{Family: config.Family{Name: "removal"}, Checks: removalrules.Checks},
	{Family: config.Family{Name: "hive"}, Checks: hive.Checks},
	{Family: config.Family{Name: "gitops"}, Checks: gitopsrules.Checks},
	{Family: config.Family{Name: "argocd"}, Checks: argorules.Checks},
	{Family: config.Family{Name: "exception"}, Checks: exception.Checks},
}

// Export judges the output of `kubectl get` against a repository, given the names of its Applications and whether it has any root.
func Export(name string, in io.Reader, c *config.Config, applications []string, hasRoot bool) ([]rules.Finding, report.Export, error) {
	objects, err := export.Read(name, in)
	findings, counts := export.Check(objects, export.Repository{Config: c.GitOps, Applications: applications, HasRoot: hasRoot})
	counts.File = name
	return findings, counts, err
}
