package sync

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/config"
	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/compare"
	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/rules/sync/draft"
)

// about picks the departures that a finding is about.
type about func(compare.Departure) bool

func withKey(keys ...string) about {
	return func(d compare.Departure) bool { return slices.Contains(keys, d.Key) }
}

func withPermission(permissions ruleset.Set) about {
	return func(d compare.Departure) bool { return d.Verb != "" && permissions.Has(d.Permission) }
}

func anything(compare.Departure) bool { return true }

// orExcept ends a repair of the entries with an exception, for where no entry can say what renders.
func (c *checker) orExcept(r object.Repair, picked about, pairs ...*compare.Pair) object.Repair {
	r.Follows = object.FollowTemplates
	for _, evaluable := range []bool{true, false} {
		var exceptions []*declaration.Exception
		var reason string
		for _, p := range pairs {
			departures := filter(c.Unstated(p.ID), picked)
			e := &declaration.Exception{Object: c.ExceptionName(p.ID), Reason: draft.WhyExcepted(c.Pair(p.ID), departures)}
			if old := c.Exception(p.ID); old != nil {
				e.Facts = slices.Clone(old.Facts)
			}
			for _, d := range departures {
				e.Facts = append(e.Facts, c.State(d, evaluable))
			}
			exceptions, reason = append(exceptions, e), cmp.Or(reason, e.Reason)
		}
		r = withCandidate(r, "State it as an exception in `rbac.yaml`, since "+reason, c.Declaration.Except(exceptions...))
	}
	return r
}

func withCandidate(r object.Repair, title string, edits []object.Edit) object.Repair {
	if len(edits) > 0 && !slices.ContainsFunc(r.Candidates, func(known object.Candidate) bool { return slices.Equal(known.Edits, edits) }) {
		r.Candidates = append(r.Candidates, object.Candidate{Title: title, Edits: edits})
	}
	return r
}

// exceptedPermissions returns those of a set that an exception states under a key.
func (c *checker) exceptedPermissions(p *compare.Pair, key string, permissions ruleset.Set) ruleset.Set {
	if c.Exception(p.ID) == nil {
		return nil
	}
	return ruleset.Filter(permissions, func(q object.Permission) bool {
		return slices.ContainsFunc(c.Departures(p.ID), func(d compare.Departure) bool { return d.Key == key && d.Permission == q && c.Excepts(p.ID, d.Fact) })
	})
}

// isExcepted reports whether exceptions state all that departs under those keys.
func (c *checker) isExcepted(p *compare.Pair, keys ...string) bool {
	return c.Exception(p.ID) != nil && len(c.Unstated(p.ID, keys...)) == 0
}

// exceptions holds each exception to what renders. What a declared object has beyond its exception is for the other rules.
func (c *checker) exceptions() {
	if len(c.Declaration.Exceptions) == 0 {
		return
	}
	named := map[string][]object.ID{}
	for _, id := range c.Objects() {
		named[c.ExceptionName(id)] = append(named[c.ExceptionName(id)], id)
	}
	for _, e := range c.Declaration.Exceptions {
		if ids := named[e.Object]; !slices.ContainsFunc(ids, func(id object.ID) bool { return c.reported[id] }) {
			c.exception(e, ids)
		}
	}
}

// outdating is how an exception differs from what renders.
type outdating struct {
	current []compare.Departure // what it is to state
	added   []compare.Departure
	moved   []compare.Departure // stated under another condition
	gone    []declaration.Stated
	witness *object.Render
}

func (c *checker) outdating(e *declaration.Exception, ids []object.ID) (o outdating) {
	for _, id := range ids {
		for _, d := range c.Departures(id) {
			stated, found := e.Find(d.Fact)
			switch p := c.Pair(id); {
			case found:
				shifted, _ := c.shifted(d, stated)
				if r := cmp.Or(c.Contradiction(d, stated), shifted); r != nil && !strings.Contains(e.Object, compare.AnyValue) {
					o.moved, o.witness = append(o.moved, d), cmp.Or(o.witness, r)
				}
			case d.OldSide || p.Declared == nil:
				o.added, o.witness = append(o.added, d), cmp.Or(o.witness, d.Render)
			default:
				continue
			}
			o.current = append(o.current, d)
		}
	}
	if c.isSeenInFull(e, ids) {
		o.gone = filter(e.Facts, func(s declaration.Stated) bool {
			return !strings.Contains(s.Value, compare.AnyValue) && !slices.ContainsFunc(o.current, func(d compare.Departure) bool { return d.Fact == s.Fact })
		})
	}
	return o
}

// shifted returns a variant in which the change alters the meaning of a condition that an exception
// only quotes, and a note that would say so. A changed quote counts as having said it.
func (c *checker) shifted(d compare.Departure, s declaration.Stated) (r *object.Render, note string) {
	if s.Under == "" || c.side.Before == nil || d.Object == nil {
		return nil, ""
	}
	if was, _ := c.before().Exception(d.ID).Find(d.Fact); was.Under != s.Under {
		return nil, ""
	}
	switch shift := c.Shift(d, c.before()); {
	case shift.Wider != nil:
		return shift.Wider, compare.Since + "also " + shift.Wider.Variant.Describe()
	case shift.Narrower != nil:
		return shift.Narrower, compare.Since + "not " + shift.Narrower.Variant.Describe()
	}
	return nil, ""
}

// isSeenInFull reports whether what an exception states and no variant renders is known to be gone.
func (c *checker) isSeenInFull(e *declaration.Exception, ids []object.ID) bool {
	var files []string
	for _, s := range e.Facts {
		if s.Key == declaration.File && s.Value != declaration.Nowhere {
			files = append(files, c.Unit.Locate(c.Files, s.Value))
		}
	}
	for _, id := range ids {
		if p := c.Pair(id); p != nil && p.Declared != nil {
			if files = append(files, p.File); len(p.Sightings) == 0 && !c.IsMissing(p) {
				return false
			}
		}
	}
	excluded := slices.ContainsFunc(c.side.Exclusions["sync"], func(x config.Exclusion) bool { return strings.HasSuffix("/"+e.Object, "/"+x.Kind+"/"+x.Name) })
	return !excluded && !slices.ContainsFunc(files, func(file string) bool {
		unreached := slices.ContainsFunc(c.Unreached, func(s object.Span) bool { return s.File == file })
		return unreached || c.Renders[0].Failed(file) || !c.Unit.HasLastWord(c.Files, file)
	})
}

func (c *checker) exception(e *declaration.Exception, ids []object.ID) {
	o := c.outdating(e, ids)
	if len(o.added)+len(o.moved)+len(o.gone) == 0 {
		return
	}
	f := rules.Finding{Rule: Exception, Key: e.Object, At: e.At, Witness: cmp.Or(o.witness, c.Renders[0]).Variant}
	var clauses []string
	var added, gone []declaration.Stated
	for _, d := range o.added {
		added, f.Faults = append(added, c.State(d, true)), append(f.Faults, e.Object+" "+d.String())
	}
	for _, s := range o.gone {
		gone, f.Faults, f.Related = append(gone, s), append(f.Faults, e.Object+" no "+s.String()), append(f.Related, s.At)
	}
	if len(added) > 0 {
		clauses = append(clauses, "does not state "+quoteFacts(added))
	}
	if len(gone) > 0 {
		clauses = append(clauses, "states "+quoteFacts(gone)+", which no longer applies")
	}
	for i, d := range o.moved {
		stated, _ := e.Find(d.Fact)
		_, note := c.shifted(d, stated)
		f.Faults, f.Related = append(f.Faults, e.Object+" "+d.String()+c.State(d, false).Clause()+note), append(f.Related, stated.At)
		if i == 0 {
			clauses = append(clauses, fmt.Sprintf("gives %s another condition than the template: they differ %s", object.Quote(d.String()), f.Witness.Describe()))
		}
	}
	shown := slices.Concat(o.added, o.moved)
	if len(shown) > 0 {
		f.At = shown[0].At()
	}
	for _, d := range slices.Concat(shown, o.current[:min(len(o.current), 1)]) {
		if d.Object != nil {
			f.Related = slices.Concat(f.Related, []object.Span{d.At()}, c.surroundings(d.Object, d.At().Start()))
		}
	}
	f.Related = append(f.Related, e.At)
	var denied []int
	var denial string
	var role object.ID
	if len(o.added) > 0 && c.isForUsers(o.added[0].ID) {
		role = o.added[0].ID
		denied, denial = c.denied(role, permissionsOf(o.added))
	}
	f.Message = fmt.Sprintf("The exception for %s on %s %s.%s Make the two agree.", object.Quote(e.Object), line(e.At), strings.Join(clauses, ", and "), denial)
	if len(o.current) == 0 {
		f.Message = fmt.Sprintf("The exception for %s on %s no longer applies. Remove it.", object.Quote(e.Object), line(e.At))
	}
	c.report("", f,
		func() object.Repair { return c.amendDenials(c.updateException(e, o), denied, role) },
		func() object.Repair { return c.followException(o) })
}

// isForUsers reports whether other roles collect a role that has no entry.
func (c *checker) isForUsers(id object.ID) bool {
	return slices.ContainsFunc(c.Departures(id), withKey(declaration.Label, declaration.Annotation))
}

func quoteFacts(facts []declaration.Stated) string {
	lines := (&declaration.Exception{Facts: facts}).Lines()[2:]
	for i, text := range lines {
		lines[i] = object.Quote(strings.TrimLeft(text, "# "))
	}
	return object.List(lines)
}

func (c *checker) updateException(e *declaration.Exception, o outdating) object.Repair {
	r := object.Repair{Follows: object.FollowTemplates, Widens: len(o.added)+len(o.moved) > 0}
	for _, evaluable := range []bool{true, false} {
		now := &declaration.Exception{Object: e.Object, Facts: filter(e.Facts, func(s declaration.Stated) bool { return !slices.Contains(o.gone, s) })}
		for _, d := range slices.Concat(o.moved, o.added) {
			if i := slices.IndexFunc(now.Facts, func(s declaration.Stated) bool { return s.Fact == d.Fact }); i >= 0 {
				old := now.Facts[i]
				if now.Facts[i] = c.State(d, evaluable); now.Facts[i].Under != "" && c.Contradiction(d, old) == nil {
					_, note := c.shifted(d, old)
					now.Facts[i].Under += note
				}
			} else {
				now.Facts = append(now.Facts, c.State(d, evaluable))
			}
		}
		title := "Update the exception in `rbac.yaml`"
		if len(now.Facts) == 0 {
			title = "Remove the exception from `rbac.yaml`"
		}
		r = withCandidate(r, title, c.Declaration.Except(now))
	}
	return r
}

// followException takes from a role what its exception does not state. For all else the prover may try the base's lines.
func (c *checker) followException(o outdating) object.Repair {
	r := object.Repair{Follows: object.FollowDeclaration, Widens: len(o.gone)+len(o.moved) > 0}
	if len(o.current) == 0 || o.current[0].Object == nil {
		return r
	}
	first := cmp.Or(slices.Concat(o.added, o.current)[0].Object, o.current[0].Object)
	candidate := object.Candidate{Changes: []object.Scope{{ID: first.ID}}}
	if extra := permissionsOf(o.added); len(extra) > 0 {
		candidate.Title = "Remove " + ruleset.Describe(extra) + " from the template"
		candidate.Edits = c.templates.Revise(first, ruleset.Revision{Remove: extra})
	}
	r.Candidates = []object.Candidate{candidate}
	return r
}

func permissionsOf(departures []compare.Departure) ruleset.Set {
	set := ruleset.Set{}
	for _, d := range filter(departures, withKey(declaration.Grants)) {
		set.Insert(d.Permission)
	}
	return set
}
