package rbacrules

import (
	"slices"
	"sync"

	"github.com/rbacbot/rbacbot/internal/crd"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// checkUndefined notes a resource that a change newly names in a group of the repository's CRDs, and that none of them defines.
// Projects share groups, and keep the rules for a CRD that they retired, so it is no warning, and a lint leaves it alone.
func checkUndefined(pass *rules.Pass) []rules.Finding {
	if pass.Base == nil || pass.Head == nil {
		return nil
	}
	named := map[string]bool{}
	for _, role := range object.RBACIn(pass.Base.Renders...) {
		for _, rule := range role.Rules {
			for _, name := range rule.Resources {
				named[parentOf(name)] = true
			}
		}
	}
	c := newChecker(pass.Head)
	anywhere := sync.OnceValue(func() crd.Index { return crd.Find(pass.Head.Files, crd.Everywhere) })
	for _, render := range pass.Head.Renders {
		for _, role := range render.Objects {
			for i, rule := range role.Rules {
				for n, written := range rule.Resources {
					name := parentOf(written)
					if named[name] || name == rbac.All || len(rule.APIGroups) != 1 || isBuiltinGroup(rule.APIGroups[0]) || role.Malformed != "" {
						continue
					}
					named[name] = true
					r := c.policyRule(role, i)
					if !r.hasOnlyKnownGroups() || !r.hasUsualVerbs() || r.resources[n] != written || r.find(name) != nil ||
						r.elsewhere(func(o *resource) bool { return o.plural == name }) != nil ||
						slices.ContainsFunc(anywhere(), func(d crd.Definition) bool { return d.Plural == name }) {
						continue
					}
					c.report(role, fault{
						rule: UnknownResource, level: report.Note, path: yamlfile.Path{"rules", i, "resources", n}, values: []string{written}, what: "has the resource " + object.Quote(written),
						advice: "No CRD of the repository defines it in " + object.Quote(r.groups[0]) + ". Unless another project does, it grants nothing: check the name, or add the CRD.",
						noFix:  "only the author knows which resource is meant",
					}, render.Variant)
				}
			}
		}
	}
	return c.findings
}
