package sync

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/compare"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/rules"
)

// fields compares what is neither a rule nor metadata. Each field is reported for the first variant in which it differs.
func (c *checker) fields(p *compare.Pair) {
	for _, differs := range []func(*compare.Pair, compare.Rendered) bool{c.aggregationRule, c.automount, c.roleRef, c.subjects} {
		for _, s := range p.Sightings {
			if differs(p, s) {
				break
			}
		}
	}
}

// reportField completes a finding about a part of an object.
func (c *checker) reportField(p *compare.Pair, s compare.Rendered, declared object.Span, f rules.Finding, repairs ...func() object.Repair) {
	f.Key, f.Witness = p.String(), s.Render.Variant
	f.Related = slices.Concat([]object.Span{declared}, f.Related, c.surroundings(s.Object, f.At.Start()))
	c.report(p.File, f, repairs...)
}

func (c *checker) aggregationRule(p *compare.Pair, s compare.Rendered) bool {
	if p.Kind != object.ClusterRole || s.AggregationRule == nil || c.isExcepted(p, declaration.Collects) {
		return false
	}
	c.reportField(p, s, p.Declared.At, rules.Finding{
		Rule: AggregationRule, At: s.Field("aggregationRule").Span(),
		Message: fmt.Sprintf("%s has an `aggregationRule`%s, so Kubernetes replaces the rules that %s declares with those it collects. Remove it.",
			p.Describe(), unlessDefault(s.Render), line(p.Declared.At)),
	}, func() object.Repair { return c.templates.DropAggregation(p, s) },
		func() object.Repair { return c.orExcept(object.Repair{Widens: true}, withKey(declaration.Collects), p) })
	return true
}

func (c *checker) automount(p *compare.Pair, s compare.Rendered) bool {
	mounts := compare.Mounts(s.Object)
	if p.Kind != object.ServiceAccount || mounts == *p.Declared.Automount || c.isExcepted(p, declaration.Token) {
		return false
	}
	declared := c.Declaration.SpanOf(p.Declared, p.Declared.Source.Automount)
	at, has, says := s.Field(compare.AutomountKey).Span(), fmt.Sprintf("has `%s: %t`", compare.AutomountKey, mounts), fmt.Sprintf("declares `%t`", !mounts)
	if s.Automount == nil {
		at, has = s.Field("metadata", "name").Span(), "leaves `"+compare.AutomountKey+"` out, which means `true`"
	}
	if c.Declaration.YAML.Node(p.Declared.Source.Automount) == nil {
		says = "leaves it out, which there means `false`"
	}
	c.reportField(p, s, declared, rules.Finding{
		Rule: Automount, At: at,
		Message: fmt.Sprintf("%s %s%s, but %s %s. Make the two agree.", p.Describe(), has, unlessDefault(s.Render), line(declared), says),
	},
		func() object.Repair { return c.templates.Automount(p, s) },
		func() object.Repair { return c.orExcept(c.entries.Automount(p, mounts), withKey(declaration.Token), p) })
	return true
}

func (c *checker) roleRef(p *compare.Pair, s compare.Rendered) bool {
	bound, wanted := rbac.RoleOf(s.Object), rbac.RoleOf(&p.Declared.Object)
	if !p.IsBinding() || bound == wanted || c.isExcepted(p, declaration.Binds, declaration.Lacks) {
		return false
	}
	declared := c.Declaration.SpanOf(p.Declared, p.Declared.Source.RoleRef)
	at := s.Field("roleRef", "name").Span()
	if bound.Name == wanted.Name {
		at = s.Field("roleRef", "kind").Span()
	}
	c.reportField(p, s, declared, rules.Finding{
		Rule: RoleRef, At: at, Faults: []string{p.String() + " " + bound.String()},
		Message: fmt.Sprintf("%s binds %s%s, but %s declares %s. Make the two agree.", p.Describe(), bound.Describe(), unlessDefault(s.Render), line(declared), wanted.Describe()),
	},
		func() object.Repair { return c.templates.RoleRef(p, s) },
		func() object.Repair {
			return c.orRedraft(c.entries.RoleRef(p, s), withKey(declaration.Binds, declaration.Lacks), p)
		})
	return true
}

func (c *checker) subjects(p *compare.Pair, s compare.Rendered) bool {
	extra, missing := compare.SubjectsApart(s.Object, &p.Declared.Object)
	if !p.IsBinding() || len(extra)+len(missing) == 0 || c.isExcepted(p, declaration.Binds, declaration.Lacks) {
		return false
	}
	list, declared := s.Field("subjects"), c.Declaration.SpanOf(p.Declared, p.Declared.Source.Subjects)
	f := rules.Finding{Rule: Subject, At: list.Span(), Related: []object.Span{list.Span()}, Faults: subjectFacts(p)}
	var faults []string
	if len(extra) > 0 {
		f.At = list.Item(slices.IndexFunc(compare.Subjects(s.Object), func(id object.ID) bool { return slices.Contains(extra, id) })).Span()
		faults = append(faults, "has the undeclared "+agree(len(extra), "subject ", "subjects ")+describeAll(extra))
	}
	if len(missing) > 0 {
		faults = append(faults, "lacks the declared "+agree(len(missing), "subject ", "subjects ")+describeAll(missing))
	}
	advice := "Make the template and " + line(declared) + " agree."
	if p.Declared.Source.Subjects == nil {
		advice = "The entry on " + line(declared) + " fixes its subjects. Correct the template; any other subject needs an entry under `access`."
	}
	f.Message = fmt.Sprintf("%s %s%s. %s", p.Describe(), strings.Join(faults, " and "), unlessDefault(s.Render), advice)
	c.reportField(p, s, declared, f,
		func() object.Repair { return c.templates.Subjects(p, s, extra, missing) },
		func() object.Repair {
			return c.orRedraft(c.entries.Subjects(p, extra, missing), withKey(declaration.Binds, declaration.Lacks), p)
		})
	return true
}

// subjectFacts covers all variants, so that a subject added under a new condition is new.
func subjectFacts(p *compare.Pair) []string {
	var all []string
	for _, s := range p.Sightings {
		extra, missing := compare.SubjectsApart(s.Object, &p.Declared.Object)
		for _, id := range slices.Concat(extra, missing) {
			all = append(all, p.String()+" "+id.String())
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func describeAll(ids []object.ID) string {
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = id.Describe()
	}
	return strings.Join(names, ", ")
}
