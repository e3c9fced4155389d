package sync

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/compare"
	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/declaration/source"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rules"
)

// The directions of a mismatch, as its facts end.
const (
	wider    = " wider"
	narrower = " narrower"
)

func directions(c compare.Mismatch) []string {
	var all []string
	if c.Wider != nil {
		all = append(all, wider)
	}
	if c.Narrower != nil {
		all = append(all, narrower)
	}
	return all
}

// witness returns the variant that shows a mismatch. Where a false `when` is
// ignored, it spells out the values that make it false, even if they are the defaults.
func witness(c compare.Mismatch, when string) object.Variant {
	if c.Wider == nil {
		return c.Narrower.Variant
	}
	variant := c.Wider.Variant
	for _, read := range c.Wider.Conditions[when].Reads {
		if !slices.ContainsFunc(variant.Settings, func(s object.Setting) bool { return object.HasPrefix(read.Path, s.Path) }) {
			variant = variant.With(read)
		}
	}
	return variant
}

// conditionMessage completes "what is granted" or "what renders" to a message.
func conditionMessage(does, doesNot string, c compare.Mismatch, when string, declared object.Span) string {
	values := witness(c, when).Describe()
	switch {
	case c.Wider != nil:
		return fmt.Sprintf("%s %s, but %s allows that only when %s. Put it under that condition, or change the `when`.", does, values, line(declared), object.Quote(when))
	case when == "":
		return fmt.Sprintf("%s %s, but %s has no `when`. Remove the template's condition, or declare it.", doesNot, values, line(declared))
	}
	return fmt.Sprintf("%s %s, although %s on %s holds. Give the template that condition, or change the `when`.", doesNot, values, object.Quote(when), line(declared))
}

// objectConditions reports each capability and legacy role by itself, and an entry's objects together.
func (c *checker) objectConditions() {
	drifting := filter(c.open(), func(p *compare.Pair) bool { return p.Mismatch().Found() && !c.isExcepted(p, declaration.File) })
	for _, pairs := range groupBy(drifting, func(p *compare.Pair) string { return fmt.Sprint(p.Entry(), p.Declared.When, directions(p.Mismatch())) }) {
		first := pairs[0]
		mismatch, when, o := first.Mismatch(), first.Declared.When, first.Sightings[0].Object
		kind := o.Field("kind").Origin()
		declared := cmp.Or(first.Declared.WhenAt, first.Declared.At)
		f := rules.Finding{Rule: Condition, Key: first.String(), At: kind.Span(), Related: []object.Span{declared}, Witness: witness(mismatch, when)}
		if d, found := c.Sources.DocumentOf(o); found {
			f.At = c.Sources.File(d.File).Span(d.Line, o.Field("metadata", "name").Span().EndLine)
		}
		if arms := c.Guards(kind); len(arms) > 0 {
			f.At = suspect(arms, when).Open.Span
		}
		for _, direction := range directions(mismatch) {
			f.Faults = append(f.Faults, facts(pairs, direction)...)
		}
		for _, p := range pairs {
			f.Related = slices.Concat(f.Related, c.grantEntries(p.Declared.Grants), c.surroundings(p.Sightings[0].Object, p.Sightings[0].Field("kind").Origin()))
		}
		if at := first.Declared.Source.When; at != nil {
			f.Related = append(f.Related, c.Declaration.Span(at[:len(at)-1]))
		}
		names := compare.Names(pairs)
		f.Message = conditionMessage(names+agree(len(pairs), " renders", " render"), names+agree(len(pairs), " does", " do")+" not render", mismatch, when, declared)
		c.report(first.File, f,
			func() object.Repair { return c.templates.GuardObjects(pairs, mismatch) },
			func() object.Repair {
				return c.orRedraft(c.entries.ObjectCondition(first, mismatch), withKey(declaration.File), pairs...)
			})
	}
}

// suspect returns the innermost arm that is not spelled as the declared condition, or else the innermost.
func suspect(arms []*source.Arm, when string) *source.Arm {
	for _, arm := range slices.Backward(arms) {
		if !arm.Is(when) {
			return arm
		}
	}
	return arms[len(arms)-1]
}

// grantEntries returns the `when` lines of the grants, then their entries.
func (c *checker) grantEntries(grants []declaration.Grant) []object.Span {
	var whens, entries []object.Span
	for _, grant := range grants {
		if whens = append(whens, grant.WhenAt); grant.Entry != nil {
			entries = append(entries, c.Declaration.Span(grant.Entry))
		} else {
			entries = append(entries, grant.At)
		}
	}
	return append(whens, entries...)
}

// ruleConditions reports the permissions of a role together that share their `when`, the template's conditions and the direction.
func (c *checker) ruleConditions(p *compare.Pair) {
	mismatches := c.Mismatches(p)
	for q := range c.exceptedPermissions(p, declaration.Grants, sets.KeySet(mismatches)) {
		delete(mismatches, q)
	}
	grantsOf := func(permissions ...object.Permission) []declaration.Grant {
		return filter(p.Declared.Grants, func(g declaration.Grant) bool { return ruleset.Of(g.Rule).HasAny(permissions...) })
	}
	for _, group := range groupBy(slices.SortedFunc(maps.Keys(mismatches), object.Permission.Compare), func(q object.Permission) string {
		key := append(directions(mismatches[q]), grantsOf(q)[0].When)
		for _, w := range c.Locate(p, ruleset.Set{}.Insert(q)) {
			key = append(key, source.Condition(c.Guards(w.Lines[0].Start())))
		}
		return fmt.Sprintf("%q", key)
	}) {
		c.ruleCondition(p, ruleset.Set{}.Insert(group...), grantsOf(group...), mismatches[group[0]])
	}
}

func (c *checker) ruleCondition(p *compare.Pair, permissions ruleset.Set, grants []declaration.Grant, mismatch compare.Mismatch) {
	when, declared := grants[0].When, cmp.Or(grants[0].WhenAt, grants[0].At)
	f := rules.Finding{
		Rule: Condition, Key: c.permissionKey(Condition, p, permissions), Witness: witness(mismatch, when),
		At: p.Sightings[0].Field("rules").Origin().Span(), Related: c.grantEntries(grants),
	}
	written := c.Locate(p, permissions)
	for i, w := range written {
		if i == 0 {
			f.At = hull(w.Lines)
		}
		f.Related = slices.Concat(f.Related, []object.Span{w.RuleSpan()}, c.surroundings(w.Object, w.Lines[0].Start()))
	}
	for _, direction := range directions(mismatch) {
		f.Faults = append(f.Faults, permissionFacts(p, permissions, direction)...)
	}
	what := ruleset.Describe(permissions)
	// A role that has taken over the one condition of its rules still has it on their lines.
	f.Message = conditionMessage(p.Describe()+" grants "+what, p.Describe()+" does not grant "+what, mismatch, cmp.Or(when, p.Declared.When), declared)
	if grants[0].Entry == nil {
		f.NoFix = "`rbac.yaml` has no `when` for this rule alone"
		if len(written) > 0 {
			f.Options = ownRole(p, source.Joined(c.InnerGuards(written[0].Object, written[0].Lines[0].Start())), permissions)
		}
	}
	c.report(p.File, f,
		func() object.Repair { return c.templates.GuardRules(p, permissions, when, mismatch) },
		func() object.Repair {
			return c.orExcept(c.entries.RuleCondition(p, permissions, mismatch), withPermission(permissions), p)
		})
}
