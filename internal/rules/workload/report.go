package workload

import (
	"slices"

	"github.com/rbacbot/rbacbot/internal/declaration/source"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
)

// fault is a break in the chain, as one scene shows it.
type fault struct {
	rule   *rules.Rule
	level  report.Level
	of     rbac.Mention   // what the finding is about; there is one for each site
	at     object.Node    // the line to look at
	others []rbac.Mention // the places that it fails to meet

	// The message is the problem, the values, and the rest, which is whole sentences.
	problem, rest string

	repairs  func() []object.Repair
	noFix    string
	decision string
}

type reportedAt struct {
	rule *rules.Rule
	rbac.Site
}

// report adds a finding, or another scene to the one that a site has. It returns false for a fault that rests on a guess.
func (c *checker) report(s *scene, f fault) bool {
	involved := append([]rbac.Mention{f.of}, f.others...)
	if slices.ContainsFunc(involved, func(m rbac.Mention) bool { return c.isGuess(s, m.Of) || (m.Packed != "" && s.isDerived()) }) {
		return false
	}
	for _, m := range involved {
		s.explained[m.Of] = true
	}
	i, known := c.reported[reportedAt{f.rule, f.of.Site}]
	if !known {
		key := c.key(f.rule, f.of.Site)
		finding := rules.Finding{
			Rule: f.rule, Level: f.level, Key: key, Faults: []string{key}, At: f.at.Origin().Span(), Witness: s.Variant,
			Message: f.problem + s.Variant.After(", ") + ". " + f.rest, Repairs: f.repairs, NoFix: f.noFix, Decision: f.decision,
		}
		for _, m := range involved {
			finding.Related = object.AppendNew(finding.Related, m.Name().Origin().Span())
		}
		for _, m := range involved {
			finding.Related = object.AppendNew(finding.Related, source.Actions(c.sources.File(m.At.File).Around(m.At.Line))...)
		}
		finding.Related = slices.DeleteFunc(finding.Related, func(span object.Span) bool { return span == finding.At })
		i, c.findings = len(c.findings), append(c.findings, finding)
		c.reported[reportedAt{f.rule, f.of.Site}] = i
	}
	// An old fault is new again if it comes to show by default, as deployed, or under one more switch.
	if v, finding := s.Variant, &c.findings[i]; !s.isDerived() || (v.Name == "" && v.Size() == 1) {
		finding.Faults = object.AppendNew(finding.Faults, finding.Key+" "+v.Describe())
	}
	return true
}

// key names a site by the first object that it renders.
func (c *checker) key(rule *rules.Rule, site rbac.Site) string {
	first := c.sites[site][0]
	key := first.In.Kind + "/" + first.In.Name
	if site.Part == rbac.Subject {
		key += " " + first.Of.Name
	}
	for slices.ContainsFunc(c.findings, func(f rules.Finding) bool { return f.Rule == rule && f.Key == key }) {
		key += "'"
	}
	return key
}

// short names an object without its namespace, where that plays no part.
func short(id object.ID) string { return id.Kind + " " + object.Quote(id.Name) }

// contrast names two accounts or roles so that what differs shows.
func contrast(a, b object.ID) (string, string) {
	if a.Namespace == b.Namespace {
		return short(a), short(b)
	}
	return a.Describe(), b.Describe()
}

// differing returns the field in which a mention differs from an identity, and the word for it.
func differing(m rbac.Mention, id object.ID) (object.Node, string) {
	if m.Of.Name == id.Name {
		return m.Namespace(), "namespace"
	}
	return m.Name(), "name"
}
