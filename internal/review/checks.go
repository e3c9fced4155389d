package review

import (
	"cmp"
	"slices"

	"github.com/rbacbot/rbacbot/internal/rules"
	argorules "github.com/rbacbot/rbacbot/internal/rules/argocd"
	"github.com/rbacbot/rbacbot/internal/rules/contract"
	"github.com/rbacbot/rbacbot/internal/rules/coverage"
	declarationrules "github.com/rbacbot/rbacbot/internal/rules/declaration"
	"github.com/rbacbot/rbacbot/internal/rules/exception"
	gitopsrules "github.com/rbacbot/rbacbot/internal/rules/gitops"
	"github.com/rbacbot/rbacbot/internal/rules/hive"
	"github.com/rbacbot/rbacbot/internal/rules/module"
	"github.com/rbacbot/rbacbot/internal/rules/protected"
	rbacrules "github.com/rbacbot/rbacbot/internal/rules/rbac"
	removalrules "github.com/rbacbot/rbacbot/internal/rules/removal"
	renderrules "github.com/rbacbot/rbacbot/internal/rules/render"
	"github.com/rbacbot/rbacbot/internal/rules/risk"
	syncrules "github.com/rbacbot/rbacbot/internal/rules/sync"
)

// checks lists every family of rules.
var checks = slices.Concat(
	renderrules.Checks,
	declarationrules.Checks,
	contract.Checks,
	coverage.Checks,
	syncrules.Checks,
	module.Checks,
	risk.Checks,
	rbacrules.Checks,
	protected.Checks,
	removalrules.Checks,
	hive.Checks,
	gitopsrules.Checks,
	argorules.Checks,
	exception.Checks,
)

// Rules lists every rule, by id.
func Rules() []*rules.Rule {
	var all []*rules.Rule
	for _, check := range checks {
		all = append(all, check.Rules...)
	}
	slices.SortFunc(all, func(a, b *rules.Rule) int { return cmp.Compare(a.ID, b.ID) })
	return all
}
