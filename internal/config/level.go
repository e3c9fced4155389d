package config

import (
	"maps"
	"slices"

	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// families are valid in a configuration whether or not they have a rule.
var families = []string{
	"declaration", "contract", "coverage", "sync", "module", "risk", "rbac", "render", "protected", "removal", "hive", "argocd", "gitops",
}

var (
	// These families start as warnings, so that a module can adopt them step by step.
	cappedByDefault = []string{"contract", "coverage", "sync", "declaration"}

	// The findings of these are mostly warnings, so a cap alone could not make them block.
	raisable = []string{"risk", "rbac"}
)

// Deleting rbac.yaml switches the checks off, which must not pass as a warning.
const neverCappedByDefault = "declaration/deleted"

// Level returns the level of a finding whose rule gives it the level own.
func (c *Config) Level(rule string, own report.Level) report.Level {
	if level, set := c.Levels[rule]; set {
		return level
	}
	family := familyOf(rule)
	limit, set := c.Levels[family]
	if !set && family == "declaration" {
		limit, set = c.Levels["sync"]
	}
	switch {
	case !set && (rule == neverCappedByDefault || !slices.Contains(cappedByDefault, family)):
		return own
	case !set:
		limit = report.Warning
	case limit == report.Error && own == report.Warning && slices.Contains(raisable, family):
		return report.Error
	}
	return slices.MinFunc([]report.Level{own, limit}, report.Level.Compare)
}

// CheckRules refuses a name in `levels` or `ignore` that is neither a family nor one of the rules.
func (c *Config) CheckRules(ids []string) error {
	check := &checker{Config: c}
	for _, name := range slices.Sorted(maps.Keys(c.Levels)) {
		check.rule(yamlfile.Path{"levels", name}, name, ids)
	}
	for i, ignore := range c.Ignore {
		check.rule(yamlfile.Path{"ignore", i, "rule"}, ignore.Rule, ids)
	}
	return check.err
}
