package sync

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/compare"
	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/declaration/source"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
)

func permissionFacts(p *compare.Pair, permissions ruleset.Set, suffix string) []string {
	var all []string
	for _, q := range ruleset.Sorted(permissions) {
		all = append(all, fmt.Sprintf("%s %q%s", p.ID, q, suffix))
	}
	return all
}

// permissionKey leaves the verbs out, so that a finding stays the same when it gains one.
// Where a role has two findings on the same resources, the verbs tell the second apart.
func (c *checker) permissionKey(rule *rules.Rule, p *compare.Pair, permissions ruleset.Set) string {
	key := fmt.Sprintf("%s %q", p.ID, ruleset.Targets(permissions))
	if slices.ContainsFunc(c.findings, func(f rules.Finding) bool { return f.Rule == rule && f.Key == key }) {
		key += fmt.Sprintf(" %q", ruleset.Sorted(permissions)[0])
	}
	return key
}

// hull returns the lines from the first span to the last one that is in the same file.
func hull(spans []object.Span) object.Span {
	all := spans[0]
	for _, span := range spans {
		if span.File == all.File {
			all.Line, all.EndLine = min(all.Line, span.Line), max(all.EndLine, span.EndLine)
		}
	}
	return all
}

// extraPermissions reports each rule of the template that grants what is not declared.
func (c *checker) extraPermissions(p *compare.Pair) {
	extra := c.Granted(p).Difference(c.Permissions(&p.Declared.Object))
	extra = extra.Difference(c.exceptedPermissions(p, declaration.Grants, extra))
	for _, written := range groupBy(c.Locate(p, extra), compare.Written.RuleSpan) {
		w, own := written[0], ruleset.Set{}
		var lines []object.Span
		for _, variant := range written {
			own, lines = own.Union(ruleset.Of(variant.Rules[variant.Rule]).Intersection(extra)), append(lines, variant.Lines...)
		}
		if extra = extra.Difference(own); len(own) == 0 {
			continue
		}
		if len(lines) == 1 && lines[0] == w.RuleSpan() && !w.Exact {
			lines[0] = c.addedItem(p, w, ruleset.Sorted(own)[0])
		}
		near := c.nearestDeclared(p, ruleset.Of(w.Rules[w.Rule]), own)
		silent := line(near[0]) + " does not declare"
		if from := p.Declared.Source; from.Lineage != "" && len(near) == 1 {
			silent = "no entry of `rbac.yaml` declares under " + object.Quote(string(from.Lineage)+"."+from.Key)
		}
		c.report(p.File, rules.Finding{
			Rule: ExtraPermission, Key: c.permissionKey(ExtraPermission, p, own), Faults: permissionFacts(p, own, ""),
			At: hull(lines), Related: slices.Concat(near, []object.Span{w.RuleSpan()}, c.surroundings(w.Object, w.Lines[0].Start())), Witness: w.Render.Variant,
			Message: fmt.Sprintf("%s grants %s%s, which %s. Declare it, or remove it from the template.",
				p.Describe(), ruleset.Describe(own), unlessDefault(w.Render), silent),
			Options: ownRole(p, source.Joined(c.InnerGuards(w.Object, w.Lines[0].Start())), own),
		},
			func() object.Repair { return c.templates.Revoke(p, w.Rendered, own) },
			func() object.Repair { return c.orExcept(c.entries.Declare(p, w.Rendered, own), withPermission(own), p) })
	}
}

// addedItem returns the line of a permission's verb, or that of its resource if the base's rule had the verb.
func (c *checker) addedItem(p *compare.Pair, w compare.Written, q object.Permission) object.Span {
	places, rule := compare.PlacesOf(w.Object, w.Rule, q), w.Rules[w.Rule]
	if c.side.Before != nil && c.before().Pair(p.ID) != nil {
		for _, s := range c.before().Pair(p.ID).Sightings {
			if w.Rule < len(s.Rules) && slices.Equal(s.Rules[w.Rule].Verbs, rule.Verbs) {
				return places[1].Span()
			}
		}
	}
	return places[0].Span()
}

// ownRole offers the entry that can state a rule with a condition, which one of an account's or an access entry's rules cannot have.
func ownRole(p *compare.Pair, when string, permissions ruleset.Set) []report.Option {
	if when == "" || p.Declared.Source.Rules == nil {
		return nil
	}
	key := "clusterRules"
	if p.Kind == object.Role {
		key = "namespaceRules"
	}
	lines := []string{"- name: <its name>\n  when: " + declaration.Scalar(when) + "\n  subjects: [<who gets it>]\n  " + key + ":\n"}
	for _, rule := range ruleset.Regroup(permissions) {
		for l := range strings.Lines(declaration.CanonicalRule(rule)) {
			lines = append(lines, "  "+l)
		}
	}
	return []report.Option{{Title: "Move the rule to a role of its own, and declare that under `access`", Text: strings.Join(lines, "")}}
}

// nearestDeclared returns the lines of rbac.yaml that would declare extra permissions of a rule, the likeliest first.
func (c *checker) nearestDeclared(p *compare.Pair, rule, extra ruleset.Set) []object.Span {
	var onTarget, onRule []object.Span
	targets := ruleset.Targets(extra)
	for _, grant := range p.Declared.Grants {
		switch declared := ruleset.Of(grant.Rule); {
		case slices.ContainsFunc(ruleset.Targets(declared), func(target string) bool { return slices.Contains(targets, target) }):
			onTarget = append(onTarget, grant.At)
		case len(declared.Intersection(rule)) > 0:
			onRule = append(onRule, grant.At)
		}
	}
	from := p.Declared.Source
	switch {
	case from.Lineage != "":
		about, all := c.entries.UserEntries(extra)
		return append(slices.Concat(onTarget, about), all)
	case from.Rules != nil:
		onRule = append(onRule, c.Declaration.Span(from.Rules))
	}
	return slices.Concat(onTarget, onRule, []object.Span{p.Declared.At})
}

// lack is the part of a declared rule that does not render.
type lack struct {
	declaration.Grant
	missing ruleset.Set
	view    compare.View
}

// decision is equal for the lacks that one edit causes: a template's rule often stands for several entries of `resources`.
func (l lack) decision() string {
	if l.Entry == nil {
		return fmt.Sprint(l.Path)
	}
	return fmt.Sprint(l.Rule.APIGroups, ruleset.Regroup(l.missing)[0].Verbs, l.When)
}

func (c *checker) missingPermissions(p *compare.Pair) {
	var lacks []lack
	accounted := c.Granted(p).Union(c.exceptedPermissions(p, declaration.Lacks, c.Permissions(&p.Declared.Object)))
	for _, grant := range p.Declared.Grants {
		if missing, view := c.Missing(p, grant, accounted); len(missing) > 0 && !c.side.IsRetired(grant.At.Start()) {
			lacks, accounted = append(lacks, lack{grant, missing, view}), accounted.Union(missing)
		}
	}
	for _, group := range groupBy(lacks, lack.decision) {
		first, missing := group[0], ruleset.Set{}
		var declared []object.Span
		for _, l := range group {
			missing, declared = missing.Union(l.missing), append(declared, l.At)
		}
		o := first.view.Object
		at, rule := c.placeFor(p, o, missing, first.When)
		says, alternative := line(first.At)+" declares", ", or remove it from `rbac.yaml`"
		if first.Path == nil {
			says, alternative = "`rbac.yaml` implies for every module with a subsystem", ""
		}
		c.report(p.File, rules.Finding{
			Rule: MissingPermission, Key: c.permissionKey(MissingPermission, p, missing), Faults: permissionFacts(p, missing, ""),
			At: at, Related: slices.Concat(declared, []object.Span{rule}, c.surroundings(o, at.Start())), Witness: first.view.Render.Variant,
			Message: fmt.Sprintf("%s does not grant %s%s, which %s. Add it to the template%s.",
				p.Describe(), ruleset.Describe(missing), unlessDefault(first.view.Render), says, alternative),
		},
			func() object.Repair { return c.templates.Grant(p, first.view.Rendered, missing, first.When) },
			func() object.Repair {
				return c.orExcept(c.entries.Undeclare(p, first.view.Rendered, missing), withPermission(missing), p)
			})
	}
}

// placeFor returns where missing permissions belong: the list that lacks them and its rule, or else the line that a new rule would follow.
func (c *checker) placeFor(p *compare.Pair, o *object.Object, missing ruleset.Set, when string) (at, rule object.Span) {
	addition, list := c.templates.Addition(p, o, missing, when), o.Field("rules")
	wanted, _ := addition.Plan()
	for i, has := range o.Rules {
		if added := wanted[i].Difference(ruleset.Of(has)); len(added) > 0 {
			key, _ := ruleset.Items(ruleset.Regroup(wanted[i])[0], added)
			return list.Item(i).Field(key).Span(), list.Item(i).Span()
		}
	}
	if position := addition.Position(missing); position > 0 {
		at = list.Item(position - 1).Span()
		at.Line = at.EndLine
		return at, list.Span()
	}
	return list.Origin().Span(), list.Span()
}
