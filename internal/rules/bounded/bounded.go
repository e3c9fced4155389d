// Package bounded holds a chart or a kustomization to its rbac-bounds.yaml. Its findings are those of `sync` and `coverage`.
package bounded

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/bounds"
	"github.com/rbacbot/rbacbot/internal/declaration/held"
	"github.com/rbacbot/rbacbot/internal/declaration/source"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/rules/sync"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// Checks have no rules of their own. Accounts are named by their workloads, so those are always rendered.
var Checks = []rules.Check{{Side: check, Needs: render.Needs{Workloads: isDeclared}}, {Change: retired}}

func isDeclared(c *render.Change, u unit.Unit) bool {
	return c.Head.Exists(u.File(declaration.BoundsFileName))
}

type checker struct {
	*bounds.Comparison
	roles    held.Roles
	findings []rules.Finding
}

func compare(side *rules.Side) *bounds.Comparison {
	if side == nil {
		return nil
	}
	if d := bounds.Of(side.Declaration); d != nil && d.Usable() {
		return bounds.Compare(d, bounds.Rendering{Outcome: &side.Outcome, Cache: side.Cache, IsForeign: side.IsForeign})
	}
	return nil
}

func check(side *rules.Side) []rules.Finding {
	c := &checker{Comparison: compare(side)}
	if c.Comparison == nil {
		return nil
	}
	c.roles = held.Roles{Sources: source.NewSet(side.Files), Renders: side.Renders}
	c.renamed()
	c.extra()
	c.missing()
	c.conditions()
	c.unknownValues()
	c.coverage()
	return rules.Enforced(side, c.findings)
}

func (c *checker) renamed() {
	// A workload that does not render cannot name its account.
	if len(c.Defaults().Failures) > 0 {
		return
	}
	for _, r := range c.Renames {
		_, from := bounds.Split(r.Who)
		at := r.Seen.Spans()
		if r.Seen.Object != nil {
			at = append([]object.Span{r.Seen.Object.Field("metadata", "name").Span()}, at...)
		}
		c.findings = append(c.findings, rules.Finding{
			Rule: sync.Renamed, Key: r.Who, At: at[0], Related: append(at[1:], c.Declaration.Span(bounds.PathOf(r.Who)).Start().Span()), Witness: c.Variant(r.Seen.Variant),
			Message: fmt.Sprintf("%s is gone, and %s takes its place. Rename it in %s.", sentence(bounds.DescribeWho(r.Who)), object.Quote(r.To), bounds.Name),
			Repairs: func() []object.Repair {
				title := fmt.Sprintf("Rename %s to %s in %s", object.Quote(from), object.Quote(r.To), bounds.Name)
				return []object.Repair{{Follows: object.FollowTemplates, Candidates: []object.Candidate{{Title: title, Edits: c.Declaration.Rename(r)}}}}
			},
		})
	}
}

// cause is equal for the undeclared rights that are one decision.
type cause struct {
	rule *rules.Rule
	who  string
	at   object.Origin // of the role, or else of the binding
}

func (c *checker) causeOf(r held.Right) cause {
	section, _ := bounds.Split(r.Who)
	switch seen := c.sighting(c.Extra, r); {
	case section != bounds.Users && !c.Declares(r.Who):
		return cause{rule: sync.Undeclared, who: r.Who}
	case seen.Hold == nil:
		return cause{rule: sync.Subject, who: r.Who}
	case roleOf(seen) != nil:
		return cause{rule: sync.ExtraPermission, at: roleOf(seen).Field("kind").Origin()}
	default:
		return cause{rule: sync.ExtraPermission, at: seen.Spans()[0].Start()}
	}
}

func (c *checker) extra() {
	keys := map[string]int{}
	for _, rights := range object.GroupBy(c.Extra.Rights(), c.causeOf) {
		first, shown := c.nearest(c.Extra, rights)
		f := c.finding(c.causeOf(first).rule, c.Extra, rights)
		who, when := c.holders(shown), c.when(f.Witness)
		switch name, _ := bounds.SharedWith(first); f.Rule {
		case sync.Undeclared:
			gets := "It is granted nothing here."
			if text := c.grantsOf(shown); text != "" {
				gets = "It gets " + text + when + "."
			}
			f.Key, f.Message = first.Who, fmt.Sprintf("%s is not in %s. %s%s Declare it, or remove it.", who, bounds.Name, gets, c.withheld(rights))
			if seen := c.sighting(c.Extra, first); seen.Hold != nil && seen.Hold.Binding != nil && strings.HasPrefix(first.Who, bounds.Others) {
				f.At, f.Related = seen.Subject(), append([]object.Span{f.At}, f.Related...) // the role is seldom what is new
			}
		case sync.Subject:
			f.Key = first.Who
			f.Message = fmt.Sprintf("Workload %s runs as %s%s, and so has all its permissions, which %s does not allow. List it under `alsoUsedBy`, or give it an account of its own.",
				object.Quote(name), bounds.DescribeWho(first.Who), when, bounds.Name)
		default:
			f.Key = first.Who + " " + first.Where + " " + c.sighting(c.Extra, first).Hold.Role.Kind
			f.Message = fmt.Sprintf("%s would have %s%s, which %s does not allow.%s Declare it, or take it away.", who, c.grantsOf(shown), when, bounds.Name, c.withheld(rights))
		}
		if keys[f.Key]++; keys[f.Key] > 1 {
			f.Key += fmt.Sprint(" ", keys[f.Key])
		}
		title := "Declare " + cmp.Or(c.grantsOf(rights), "it")
		if f.Rule != sync.ExtraPermission {
			title = map[*rules.Rule]string{sync.Undeclared: "Declare ", sync.Subject: "Declare who else uses "}[f.Rule] + bounds.DescribeWho(first.Who)
		}
		c.report(f, rights, title, func() object.Repair { return c.revoke(rights) })
	}
}

// withheld recalls a decision that the rights go against.
func (c *checker) withheld(rights []held.Right) string {
	for _, r := range rights {
		if resources := c.Declaration.Contradicted(r); len(resources) > 0 {
			return fmt.Sprintf(" The file has %s under `%s`.", object.Quote(resources[0]), bounds.Withheld)
		}
	}
	return ""
}

func (c *checker) missing() {
	for _, rights := range object.GroupBy(c.Missing.Rights(), func(r held.Right) string { return r.Who }) {
		first, who := rights[0], bounds.DescribeWho(rights[0].Who)
		entries, _ := c.Entries(rights)
		f := rules.Finding{Rule: sync.MissingPermission, Key: first.Who, Faults: faults(rights, ""), At: entries[0], Related: append(entries[1:], c.rolesOf(rights)...)}
		f.Message = fmt.Sprintf("%s does not get %s under any values, though %s declares it. Remove it there, or grant it.", sentence(who), c.grantsOf(rights), bounds.Name)
		title := "Remove " + c.grantsOf(rights) + " from " + bounds.Name
		if section, _ := bounds.Split(first.Who); section != bounds.Users && !c.Has(first.Who) {
			f.Rule, f.At, title = sync.MissingObject, c.Declaration.Span(bounds.PathOf(first.Who)).Start().Span(), "Remove "+who+" from "+bounds.Name
			f.Message = fmt.Sprintf("%s declares %s, which is not rendered under any values. Remove it there, or render it.", bounds.Name, who)
		}
		if !c.Unit.TakesValues() {
			f.Message = strings.Replace(f.Message, " under any values", "", 1)
		}
		c.report(f, rights, title, func() object.Repair { return c.grant(rights) })
	}
}

func (c *checker) conditions() {
	both := held.Table{}
	maps.Copy(both, c.Narrower)
	maps.Copy(both, c.Wider)
	for _, rights := range object.GroupBy(both.Rights(), func(r held.Right) string { return r.Who }) {
		wider := slices.DeleteFunc(slices.Clone(rights), func(r held.Right) bool { return c.Wider[r] == nil })
		narrower := slices.DeleteFunc(slices.Clone(rights), func(r held.Right) bool { return c.Narrower[r] == nil })
		table, told, has := c.Wider, wider, "has"
		if len(wider) == 0 {
			table, told, has = c.Narrower, narrower, "lacks"
		}
		first, shown := c.nearest(table, told)
		f := c.finding(sync.Condition, table, told)
		f.Key, f.Faults = first.Who, append(faults(wider, "wider "), faults(narrower, "narrower ")...)
		declared := "always"
		if stated := c.Stated(first); !slices.Contains(stated, "") {
			declared = "when " + strings.Join(object.Quoted(stated), " or ")
		}
		if len(wider) > 0 {
			declared = "only " + declared
		}
		f.Message = fmt.Sprintf("%s %s %s%s, and %s grants that %s. Declare the template's condition, or give the template the declared one.",
			c.holders(shown), has, c.grantsOf(shown), f.Witness.After(" "), bounds.Name, declared)
		_, conditions := c.Entries(rights)
		f.Related = append(f.Related, conditions...)
		c.report(f, rights, "Declare the template's condition", func() object.Repair { return c.guard(rights, len(narrower) > 0) })
	}
}

// nearest returns the right that differs nearest to the defaults, and all that differ there.
func (c *checker) nearest(table held.Table, rights []held.Right) (first held.Right, shown []held.Right) {
	first = slices.MinFunc(rights, func(a, b held.Right) int {
		// An account's permissions say more than that it exists.
		return cmp.Or(-cmp.Compare(min(len(a.Where), 1), min(len(b.Where), 1)), cmp.Compare(held.First(table[a]), held.First(table[b])))
	})
	return first, slices.DeleteFunc(slices.Clone(rights), func(r held.Right) bool { return !table[r].Has(held.First(table[first])) })
}

// sighting returns how a right renders where it first differs, or else anywhere.
func (c *checker) sighting(table held.Table, r held.Right) bounds.Sighting {
	first := held.First(table[r])
	return c.Sightings[r][max(slices.IndexFunc(c.Sightings[r], func(s bounds.Sighting) bool { return s.Variant == first }), 0)]
}

// finding starts one about rights that render.
func (c *checker) finding(rule *rules.Rule, table held.Table, rights []held.Right) rules.Finding {
	const mostRights = 40 // whose lines may be the changed ones
	first, _ := c.nearest(table, rights)
	spans := c.sighting(table, first).Spans()
	for _, r := range rights[:min(len(rights), mostRights)] {
		spans = object.AppendNew(spans, c.sighting(table, r).Spans()...)
	}
	for _, span := range spans {
		spans = object.AppendNew(spans, source.Actions(c.roles.Sources.File(span.File).Around(span.Line))...)
	}
	entries, _ := c.Entries(rights)
	related := slices.Concat(spans[1:], entries)
	if c.Declares(first.Who) {
		related = append(related, c.Declaration.Span(bounds.PathOf(first.Who)))
	}
	return rules.Finding{Rule: rule, Faults: faults(rights, ""), At: spans[0], Related: related, Witness: c.Variant(held.First(table[first]))}
}

// report adds a finding with a repair for each side.
func (c *checker) report(f rules.Finding, rights []held.Right, title string, templates func() object.Repair) {
	f.Repairs = func() []object.Repair {
		declare := object.Repair{Follows: object.FollowTemplates}
		for _, precision := range []bounds.Precision{bounds.Exact, bounds.Optional, bounds.Unconditional} {
			edits := c.Settle(rights, precision)
			if !slices.ContainsFunc(declare.Candidates, func(known object.Candidate) bool { return slices.Equal(known.Edits, edits) }) {
				suffix := []string{"", ", as optional", ", as optional under any values"}[precision]
				declare.Candidates = append(declare.Candidates, object.Candidate{Title: title + suffix, Edits: edits, Leaves: c.leaves(rights)})
			}
		}
		return []object.Repair{declare, templates()}
	}
	c.findings = append(c.findings, f)
}

func faults(rights []held.Right, prefix string) []string {
	names := make([]string, len(rights))
	for i, r := range rights {
		names[i] = fmt.Sprintf("%s%q", prefix, r)
	}
	return names
}

// holders starts a sentence with those who have the first of the rights.
func (c *checker) holders(rights []held.Right) string {
	var names []string
	for _, r := range rights {
		if r.Permission == rights[0].Permission && r.Other == rights[0].Other {
			names = append(names, bounds.DescribeWho(r.Who))
		}
	}
	return sentence(object.List(names))
}

// grantsOf words the rights of the first holder, place by place.
func (c *checker) grantsOf(rights []held.Right) string {
	own := slices.DeleteFunc(slices.Clone(rights), func(r held.Right) bool { return r.Who != rights[0].Who })
	var parts []string
	for _, same := range object.GroupBy(own, func(r held.Right) string { return r.Where }) {
		if text := bounds.Describe(same); text != "" {
			parts = append(parts, text+bounds.DescribeWhere(same[0]))
		}
	}
	return strings.Join(parts, ", and ")
}

func (c *checker) when(v object.Variant) string {
	if v.Size() == 0 {
		return ""
	}
	return " " + v.Describe()
}

func sentence(text string) string { return strings.ToUpper(text[:1]) + text[1:] }
