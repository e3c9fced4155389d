package compare

import (
	"slices"

	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/object"
)

// Mismatch holds the first variant of each direction in which something does not render as its `when` says.
type Mismatch struct {
	Wider    *object.Render // it renders although its `when` is false
	Narrower *object.Render // it does not render although its `when` is true or absent
}

// Found reports whether there is any such variant.
func (c Mismatch) Found() bool { return c.Wider != nil || c.Narrower != nil }

// SameWay reports whether both go in the same directions.
func (c Mismatch) SameWay(other Mismatch) bool {
	return (c.Wider == nil) == (other.Wider == nil) && (c.Narrower == nil) == (other.Narrower == nil)
}

func (c *Mismatch) note(r *object.Render, expected, rendered bool) {
	switch {
	case len(r.Variant.Forced) > 0: // no values bring that variant about
	case rendered && !expected && c.Wider == nil:
		c.Wider = r
	case expected && !rendered && c.Narrower == nil:
		c.Narrower = r
	}
}

// Mismatch compares the variants in which a declared object renders with those in which it should.
func (p *Pair) Mismatch() (c Mismatch) {
	if len(p.Sightings) > 0 {
		for _, v := range p.Views {
			c.note(v.Render, v.Expected, v.Object != nil)
		}
	}
	return c
}

// Mismatches does the same for each permission that both sides have, in the variants where both have the role.
func (m *Comparison) Mismatches(p *Pair) map[object.Permission]Mismatch {
	conditions := map[object.Permission][]string{}
	granted := m.Granted(p)
	for _, grant := range p.Declared.Grants {
		for _, q := range object.Permissions(grant.Rule) {
			if ruleset.Serves(granted, q) {
				conditions[q] = append(conditions[q], grant.When)
			}
		}
	}
	found := map[object.Permission]Mismatch{}
	for q, whens := range conditions {
		var c Mismatch
		for _, v := range p.Views {
			unknown := slices.ContainsFunc(whens, func(when string) bool { return !m.tells(v.Render, when) })
			if v.Object == nil || !v.Expected || unknown {
				continue
			}
			expected := slices.ContainsFunc(whens, func(when string) bool { holds, _ := Holds(v.Render, when); return holds })
			has := m.Permissions(v.Object)
			c.note(v.Render, expected, has.Has(q) || (expected && ruleset.Serves(has, q)))
		}
		if c.Found() {
			found[q] = c
		}
	}
	return found
}

// Written is where a template grants some permissions.
type Written struct {
	Rendered
	Rule  int
	Lines []object.Span // the items that yield just these permissions, or else the whole rule
	Exact bool          // the lines grant nothing else, and hold nothing else
}

// RuleSpan returns the lines of the whole rule.
func (w Written) RuleSpan() object.Span { return w.Field("rules").Item(w.Rule).Span() }

// Locate finds the rules that grant the permissions, each once.
func (m *Comparison) Locate(p *Pair, permissions ruleset.Set) []Written {
	var all []Written
	for _, s := range p.Sightings {
		if !m.Permissions(s.Object).HasAny(permissions.UnsortedList()...) {
			continue
		}
		for i, rule := range s.Rules {
			whole := ruleset.Of(rule)
			part := whole.Intersection(permissions)
			if len(part) == 0 {
				continue
			}
			w := Written{Rendered: s, Rule: i, Exact: len(part) == len(whole)}
			w.Lines = []object.Span{w.RuleSpan()}
			if key, positions := ruleset.Items(rule, part); key != "" {
				list := s.Field("rules").Item(i).Field(key)
				w.Lines, w.Exact = nil, list.Node != nil && list.Node.Style == 0
				for _, position := range positions {
					w.Lines = append(w.Lines, list.Item(position).Span())
				}
			}
			if !slices.ContainsFunc(all, func(seen Written) bool { return seen.Lines[0] == w.Lines[0] }) {
				all = append(all, w)
			}
		}
	}
	return all
}
