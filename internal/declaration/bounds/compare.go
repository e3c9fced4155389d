package bounds

import (
	"maps"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/declaration/held"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/render"
)

// Comparison is a declaration beside what renders. Each table has the variants in which its rights differ.
type Comparison struct {
	*Survey
	Declaration *Declaration

	Extra    held.Table // granted, and not declared
	Wider    held.Table // granted where its condition is false
	Narrower held.Table // not granted where its condition holds
	Missing  held.Table // declared, and never granted; an optional one has no variants

	Renames []Rename

	stated map[held.Right][]*node
	ways   map[held.Right][]way
}

// Rename is a declared account that renders under another name. The tables keep the declared one.
type Rename struct {
	Who, To string
	Seen    Sighting
}

// Compare returns nil if nothing was rendered that the declaration speaks of.
func Compare(d *Declaration, from Rendering) *Comparison {
	c := &Comparison{Survey: newSurvey(from, d.File.Accounts), Declaration: d, stated: map[held.Right][]*node{}, ways: map[held.Right][]way{}}
	if len(c.variants) == 0 {
		return nil
	}
	for _, n := range d.leaves() {
		for _, r := range n.own {
			c.stated[r] = append(c.stated[r], n)
		}
	}
	for key, h := range d.File.Accounts {
		always := &node{path: PathOf(who(Accounts, key))}
		c.stated[held.Right{Who: who(Accounts, key), Other: exists}] = []*node{always}
		for _, name := range h.AlsoUsedBy {
			c.stated[held.Right{Who: who(Accounts, key), Other: usedBy + name}] = []*node{{path: always.path.To("alsoUsedBy")}}
		}
	}
	if c.findRenames(); len(c.Renames) > 0 {
		c.tabulate()
	}
	c.classify()
	return c
}

// findRenames pairs an account that is only declared with one that only renders, if most of their rights are the same.
func (c *Comparison) findRenames() {
	count := func(rights []held.Right, who string, test func(held.Right) bool) (passed, all int) {
		for _, r := range rights {
			if r.Who == who {
				if all++; test(r) {
					passed++
				}
			}
		}
		return passed, all
	}
	stated, rendered := slices.Collect(maps.Keys(c.stated)), c.Rendered.Rights()
	for _, key := range object.SortedKeys(c.Declaration.File.Accounts) {
		gone := who(Accounts, key)
		if slices.ContainsFunc(c.roster.accounts, func(a *account) bool { return a.who == gone }) {
			continue
		}
		var best *account
		most := 0
		for _, a := range c.roster.accounts {
			_, had := count(stated, gone, func(held.Right) bool { return true })
			kept, has := count(rendered, a.who, func(r held.Right) bool { r.Who = gone; return c.stated[r] != nil })
			if a.own && !c.Declares(a.who) && kept > most && 2*kept >= min(had, has) && (kept > 1 || had+has <= 4) {
				best, most = a, kept
			}
		}
		if best != nil {
			_, to := Split(best.who)
			seen := c.Sightings[rendered[slices.IndexFunc(rendered, func(r held.Right) bool { return r.Who == best.who })]][0]
			if len(best.workloads) > 0 {
				seen = best.workloads[0].uses[0]
			}
			c.Renames, best.who = append(c.Renames, Rename{gone, to, seen}), gone
		}
	}
}

// Declares reports whether the file has a holder.
func (c *Comparison) Declares(who string) bool {
	section, key := Split(who)
	return slices.Contains(c.Declaration.YAML.Keys(PathOf(section)[:1]), key)
}

// Has reports whether a holder has anything in some variant.
func (c *Comparison) Has(who string) bool {
	for r := range c.Rendered {
		if r.Who == who {
			return true
		}
	}
	return false
}

func (c *Comparison) classify() {
	allowed, required := held.Table{}, held.Table{}
	for r, nodes := range c.stated {
		for _, n := range nodes {
			may, must := c.outcomes(n.term.String())
			if allowed.Add(r, may...); !n.term.optional && !isCeiling(r) {
				required.Add(r, must...)
			}
		}
	}
	c.Extra, c.Wider, c.Narrower, c.Missing = held.Table{}, held.Table{}, held.Table{}, held.Table{}
	for r, variants := range held.Exceeding(c.Rendered, withLadder(allowed)) {
		if c.stated[r] == nil {
			c.Extra[r] = variants
		} else {
			c.Wider[r] = variants
		}
	}
	for r, variants := range c.lacking(required) {
		if c.Rendered[r] == nil {
			c.Missing[r] = variants
		} else {
			c.Narrower[r] = variants
		}
	}
	// What no variant requires may lie in a part that was not seen.
	if defaults := c.variants[0]; len(c.Unreached) > 0 || len(defaults.Failures) > 0 {
		return
	}
	rendered, places := withLadder(c.Rendered).Rights(), map[string]bool{}
	for _, r := range rendered {
		places[r.Where] = true
	}
	for r := range c.stated {
		if c.Rendered[r] == nil && c.Missing[r] == nil && (r.Other != exists || !c.Has(r.Who)) &&
			!slices.ContainsFunc(rendered, func(other held.Right) bool { return other.Who == r.Who && mayBe(other, r, places) }) {
			c.Missing[r] = held.Variants{}
		}
	}
}

// mayBe reports whether a rendered right covers a declared one, or might if a value that no variant sets were to name its namespace.
func mayBe(rendered, declared held.Right, places map[string]bool) bool {
	if isNamedByValue(declared.Where) && rendered.Where != rbac.All && !places[declared.Where] {
		rendered.Where = declared.Where
	}
	return rendered.Covers(declared)
}

// outcomes returns the variants in which a condition lets something be granted, and those in which it has to be.
func (c *Comparison) outcomes(when string) (may, must []int) {
	for _, v := range c.variants {
		outcome, known := v.Conditions[when] // one that fails is reported as such
		if when == "" || outcome.Holds || !known {
			may = append(may, v.index)
		}
		if (when == "" || outcome.Holds) && v.isWhole() {
			must = append(must, v.index)
		}
	}
	return may, must
}

// isCeiling reports whether a right is only ever an upper bound, since the chart's user decides whether anyone has it.
func isCeiling(r held.Right) bool {
	_, key := Split(r.Who)
	return isNamedByValue(key) || isNamedByValue(r.Where) || (r.Other != "" && !strings.HasPrefix(r.Other, boundTo))
}

// isWhole reports whether what the variant lacks is known to be absent.
func (v *variant) isWhole() bool {
	return len(v.Variant.Forced) == 0 && !slices.ContainsFunc(v.Failures, func(f object.Failure) bool { return !f.Doubtful || f.Helper != "" })
}

// withLadder adds to each built-in role of users what those below it have.
func withLadder(t held.Table) held.Table {
	wider := maps.Clone(t)
	for r, variants := range t {
		for _, r.Who = range above(r.Who) {
			wider[r] = variants.Union(wider[r])
		}
	}
	return wider
}

func above(holder string) (holders []string) {
	if section, key := Split(holder); section == Users && slices.Contains(ladder, key) {
		for _, key := range ladder[slices.Index(ladder, key)+1:] {
			holders = append(holders, who(Users, key))
		}
	}
	return holders
}

// lacking returns where required rights do not render, but for the variants that replace a value which they are printed from.
func (c *Comparison) lacking(required held.Table) held.Table {
	lacking := held.Exceeding(required, withLadder(c.Rendered))
	for r, variants := range lacking {
		var paths [][]string
		for _, seen := range c.Sightings[r][:min(1, len(c.Sightings[r]))] {
			for _, w := range seen.words()[0] {
				if w.Counts != render.WholeLine && (c.variants[seen.Variant].accounts[seen.Hold] == nil || w.Node.Node != subjectWord(seen.Hold, "name").Node.Node) {
					paths = append(paths, c.inputsOf(c.variants[seen.Variant], w).paths...)
				}
			}
		}
		for i := range variants {
			if slices.ContainsFunc(c.Variant(i).Settings, func(s object.Setting) bool {
				return slices.ContainsFunc(paths, func(path []string) bool { return overlap(s.Path, path) })
			}) {
				variants.Delete(i)
			}
		}
		if len(variants) == 0 {
			delete(lacking, r)
		}
	}
	return lacking
}

// Entries returns the lines of the entries that state some rights, and of their conditions.
func (c *Comparison) Entries(rights []held.Right) (entries, conditions []object.Span) {
	for _, r := range rights {
		for _, n := range c.stated[r] {
			entries, conditions = object.AppendNew(entries, c.Declaration.Span(n.path)), object.AppendNew(conditions, c.Declaration.whenAt(n))
		}
	}
	return entries, conditions
}

// Stated lists the conditions under which the file grants a right. An empty one is always.
func (c *Comparison) Stated(r held.Right) (conditions []string) {
	for _, n := range c.stated[r] {
		conditions = object.AppendNew(conditions, n.term.String())
	}
	return conditions
}

// Within returns what is left of a right's declared condition inside the role and the binding of a sighting.
func (c *Comparison) Within(r held.Right, seen Sighting) (when string, ok bool) {
	if len(c.Stated(r)) != 1 {
		return "", false
	}
	left := c.stated[r][0].term
	if seen.Permission = (object.Permission{}); c.Logic != nil {
		left = left.without(way(c.Logic.When(c.Variant(seen.Variant), seen.words()[0])[0]).term())
	}
	return left.String(), true
}

// Grants reports whether users get a resource, as declared or as rendered.
func (c *Comparison) Grants(group, resource string) bool {
	gives := func(r held.Right) bool { return isForUsers(r) && isOn(r, group, resource) }
	return slices.ContainsFunc(slices.AppendSeq(slices.Collect(maps.Keys(c.Rendered)), maps.Keys(c.stated)), gives)
}

// IsAbstract reports whether a right is no permission that a rule could spell out.
func IsAbstract(r held.Right) bool { return r.Other != "" || r.ResourceName == computedName }

// SharedWith returns the workload that a right lets use an account, if it is of that kind.
func SharedWith(r held.Right) (workload string, ok bool) { return strings.CutPrefix(r.Other, usedBy) }
