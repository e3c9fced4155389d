package config

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// Catalogue is the rules that a configuration may name.
type Catalogue struct {
	Families []Family
	Rules    []string
}

// Family says how the levels of a family's rules follow the configuration.
type Family struct {
	Name     string
	Capped   bool     // its findings start as warnings, so that it can be adopted step by step
	Uncapped []string // but for those of these rules
	Raisable bool     // its findings are mostly warnings, so a cap alone could not make them block
	Follows  string   // the family whose level counts if it has none
}

// Level returns the level of a finding whose rule gives it the level own.
func (c *Config) Level(rule string, own report.Level, family Family) report.Level {
	if level, set := c.Levels[rule]; set {
		return level
	}
	limit := cmp.Or(c.Levels[family.Name], c.Levels[family.Follows])
	switch {
	case limit == "" && (!family.Capped || slices.Contains(family.Uncapped, rule)):
		return own
	case limit == "":
		limit = report.Warning
	case limit == report.Error && own == report.Warning && family.Raisable:
		return report.Error
	}
	return slices.MinFunc([]report.Level{own, limit}, report.Level.Compare)
}

// CheckRules refuses a name in `levels` or `ignore` that is neither a family nor one of the rules.
func (c *Config) CheckRules(known Catalogue) error {
	check := &checker{Config: c}
	for _, name := range slices.Sorted(maps.Keys(c.Levels)) {
		check.rule(yamlfile.Path{"levels", name}, name, known)
	}
	for i, ignore := range c.Ignore {
		check.rule(yamlfile.Path{"ignore", i, "rule"}, ignore.Rule, known)
	}
	return check.err
}
