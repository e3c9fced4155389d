package rules

import (
	"cmp"
	"slices"

	"github.com/rbacbot/rbacbot/internal/config"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render"
	"github.com/rbacbot/rbacbot/internal/report"
)

// Family is the checks whose rules share the start of their ids, and how their levels are configured.
type Family struct {
	config.Family
	Checks []Check
}

// Set is the families that a review runs.
type Set []Family

// Checks lists those of all families.
func (s Set) Checks() (checks []Check) {
	for _, family := range s {
		checks = append(checks, family.Checks...)
	}
	return checks
}

// Under returns the set without the checks whose rules are all switched off.
func (s Set) Under(c *config.Config) Set {
	kept := slices.Clone(s)
	for i, family := range s {
		kept[i].Checks = slices.DeleteFunc(slices.Clone(family.Checks), func(check Check) bool {
			return len(check.Rules) > 0 && !slices.ContainsFunc(check.Rules, func(rule *Rule) bool { return s.Level(c, Finding{Rule: rule}) != report.Off })
		})
	}
	return kept
}

// Rules lists every rule, by id.
func (s Set) Rules() (all []*Rule) {
	for _, check := range s.Checks() {
		all = append(all, check.Rules...)
	}
	slices.SortFunc(all, func(a, b *Rule) int { return cmp.Compare(a.ID, b.ID) })
	return all
}

// Catalogue returns the names that a configuration may use.
func (s Set) Catalogue() (known config.Catalogue) {
	for _, family := range s {
		known.Families = append(known.Families, family.Family)
	}
	for _, rule := range s.Rules() {
		known.Rules = append(known.Rules, rule.ID)
	}
	return known
}

// Needs returns all that the checks read.
func (s Set) Needs() (needs render.Needs) {
	for _, check := range s.Checks() {
		needs = needs.With(check.Needs)
	}
	return needs
}

// Level returns a finding's level under a configuration.
func (s Set) Level(c *config.Config, f Finding) report.Level {
	i := slices.IndexFunc(s, func(family Family) bool { return family.Name == f.Rule.Family() })
	family := s[i].Family
	family.Capped = family.Capped && !f.Uncapped
	level := c.Level(f.Rule.ID, cmp.Or(f.Level, f.Rule.Level), family)
	if f.Breaking && level != report.Off && c.Levels[f.Rule.ID] == "" {
		return report.Error
	}
	return level
}

// TraitsOf returns those of the rule with an id.
func (s Set) TraitsOf(id string) report.Traits {
	for _, check := range s.Checks() {
		if i := slices.IndexFunc(check.Rules, func(rule *Rule) bool { return rule.ID == id }); i >= 0 {
			traits := check.Rules[i].Traits
			traits.NeedsBase = traits.NeedsBase || check.Change != nil
			return traits
		}
	}
	return report.Traits{}
}

// Run returns the findings of the checks that have one of their functions set.
func Run[P any](s Set, function func(Check) func(*P) []Finding, pass *P) (findings []Finding) {
	for _, family := range s {
		for _, check := range family.Checks {
			if run := function(check); run != nil && pass != nil {
				for _, f := range run(pass) {
					f.madeBy = family.Name
					findings = append(findings, f)
				}
			}
		}
	}
	return findings
}

// Only returns the families whose checks made one of the findings.
func (s Set) Only(findings []Finding) Set {
	return slices.DeleteFunc(slices.Clone(s), func(family Family) bool {
		return !slices.ContainsFunc(findings, func(f Finding) bool { return f.madeBy == family.Name })
	})
}

// ForAuthor keeps, of the findings in a remote chart, those that bear on whether to deploy it, and
// takes their repairs: the line that they point at only asks for the chart. Its slips are its publisher's to mend.
func ForAuthor(findings []Finding, isForeign func(object.Origin) bool) (kept []Finding) {
	for _, f := range findings {
		if isForeign(f.At.Start()) {
			deployed := f.Witness.Size() == 0 || (f.Witness.Name != "" && !f.Witness.Sample)
			if bearing := f.Rule.InRemoteChart; bearing == report.Never || (bearing == report.IfDeployed && !deployed) {
				continue
			}
			f.Repairs, f.NoFix = nil, "it lies in a remote chart"
			f.Decision = "chart " + f.At.Start().String() // one comment: the chart is taken or left as a whole
		}
		kept = append(kept, f)
	}
	return kept
}
