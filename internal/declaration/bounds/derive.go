package bounds

import (
	"fmt"
	"slices"

	"github.com/rbacbot/rbacbot/internal/declaration/held"
	"github.com/rbacbot/rbacbot/internal/object"
)

// Precision is how closely an entry follows the templates. The later ones serve where Helm refutes the earlier.
type Precision int

// The precisions.
const (
	Exact         Precision = iota // under the templates' conditions; optional only where those cannot be said
	Optional                       // at most under those
	Unconditional                  // at most
)

// waysOf returns the conditions under which the templates grant a right. One holds wherever it is rendered.
func (c *Comparison) waysOf(r held.Right) []way {
	ways, known := c.ways[r]
	if known {
		return ways
	}
	type source struct {
		role, binding site
		subject       int
		lines         string
	}
	asked := map[source]bool{}
	for _, seen := range c.Sightings[r] {
		v := c.variants[seen.Variant]
		if c.Logic == nil || seen.Hold == nil {
			ways = []way{nil}
			break
		}
		key := source{binding: v.sites[seen.Hold.Binding], subject: seen.Hold.SubjectAt}
		if len(seen.Hold.Definitions) > 0 {
			key.role = v.sites[seen.Hold.Definitions[0]]
		}
		for _, l := range seen.Hold.Listings(seen.Permission) {
			key.lines += fmt.Sprint(l.Target.Origin(), l.Verb.Origin(), l.Name.Origin())
		}
		if asked[key] && slices.ContainsFunc(ways, func(w way) bool { return w.holds(v) }) {
			continue
		}
		asked[key] = true
		for _, words := range seen.words() {
			for _, tests := range c.Logic.When(v.Variant, words) {
				ways = simplest(append(ways, tests))
			}
		}
	}
	c.ways[r] = ways
	return ways
}

func (w way) holds(v *variant) bool {
	for _, test := range w {
		if !v.passes(test.Text, test.Holds) {
			return false
		}
	}
	return true
}

// passes tries each test once.
func (v *variant) passes(text string, test func(object.Variant) bool) bool {
	holds, known := v.tried[text]
	if !known {
		holds = test(v.Variant)
		v.tried[text] = holds
	}
	return holds
}

// termsOf returns the conditions to declare a right under. It has none if it does not render.
func (c *Comparison) termsOf(r held.Right, precision Precision) (terms []term) {
	for _, w := range c.waysOf(r) {
		if precision == Unconditional {
			return []term{{optional: !isCeiling(r)}}
		}
		t, required := w.term(), held.Table{}
		for _, v := range c.variants {
			if v.isWhole() && w.holds(v) && !c.Rendered[r].Has(v.index) {
				required.Add(r, v.index)
			}
		}
		t.optional = !isCeiling(r) && (precision == Optional || (len(required) > 0 && len(c.lacking(required)) > 0))
		terms = append(terms, t)
	}
	return terms
}

// wanted returns the terms for each of some rights, less those that a wider right makes idle: one of these, or one that stays declared.
func (c *Comparison) wanted(rights []held.Right, precision func(held.Right) Precision) map[held.Right][]term {
	all := map[held.Right][]term{}
	for r, nodes := range c.stated {
		for _, n := range nodes {
			if c.Missing[r] == nil && c.Narrower[r] == nil {
				all[r] = append(all[r], n.term)
			}
		}
	}
	for _, r := range rights {
		all[r] = c.termsOf(r, precision(r))
	}
	wanted := map[held.Right][]term{}
	for _, r := range rights {
		wanted[r] = slices.Clone(all[r])
		for other, terms := range all {
			if other != r && other.Covers(r) && (other.Who == r.Who || slices.Contains(above(other.Who), r.Who)) && (other.Who != r.Who || !r.Covers(other)) {
				wanted[r] = slices.DeleteFunc(wanted[r], func(t term) bool {
					return slices.ContainsFunc(terms, func(wider term) bool { return wider.within(t) && (t.optional || !wider.optional) })
				})
			}
		}
	}
	return wanted
}

// grant is a right under one term.
type grant struct {
	held.Right
	term term
	why  string
}

// arrange writes grants of one holder in one place as entries, with a group for each condition that several share.
func arrange(grants []grant) (entries []Entry) {
	var plain, guarded []grant
	for _, g := range grants {
		if len(g.term.tests) == 0 {
			plain = append(plain, g)
		} else {
			guarded = append(guarded, g)
		}
	}
	type manner struct {
		optional bool
		why      string
	}
	for _, alike := range object.GroupBy(plain, func(g grant) manner { return manner{g.term.optional, g.why} }) {
		for _, e := range entriesFor(rightsOf(alike), lineWidth) {
			e.Optional, e.Why = alike[0].term.optional, alike[0].why
			entries = append(entries, e)
		}
	}
	for len(guarded) > 0 {
		var shared term
		var inside []grant
		shared, inside, guarded = widestGroup(guarded)
		group := Entry{Grants: arrange(inside)}
		if only := group.Grants[0]; len(group.Grants) == 1 && len(fmt.Sprint(only.Resources, only.Names, only.URLs, only.FromValues, shared)) <= lineWidth {
			group = only
		}
		group.When = shared.String()
		entries = append(entries, group)
	}
	return entries
}

// widestGroup takes out the grants that have the commonest test, and from their terms all that they share.
func widestGroup(grants []grant) (shared term, inside, rest []grant) {
	count, commonest := map[string]int{}, grants[0].term.tests[0]
	for _, same := range object.GroupBy(grants, func(g grant) string { return g.term.String() }) {
		for _, test := range same[0].term.tests {
			if count[test]++; count[test] > count[commonest] {
				commonest = test
			}
		}
	}
	for _, g := range grants {
		if !slices.Contains(g.term.tests, commonest) {
			rest = append(rest, g)
			continue
		}
		if inside = append(inside, g); len(inside) == 1 {
			shared.tests = g.term.tests
		}
		shared = shared.without(shared.without(g.term))
	}
	for i := range inside {
		inside[i].term = inside[i].term.without(shared)
	}
	return shared, inside, rest
}

func rightsOf(grants []grant) []held.Right {
	rights := make([]held.Right, len(grants))
	for i, g := range grants {
		rights[i] = g.Right
	}
	return rights
}
