package repair

import (
	"maps"
	"slices"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/compare"
	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/declaration/source"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
	yamledit "github.com/rbacbot/rbacbot/internal/yamlfile/edit"
)

var rulesPath = yamlfile.Path{"rules"}

func rulesOf(p *compare.Pair) object.Scope { return object.Scope{ID: p.ID, Fields: []string{"rules"}} }

// Revoke removes permissions from a role. What is declared for some names only stays for those.
func (e Templates) Revoke(p *compare.Pair, s compare.Rendered, extra ruleset.Set) object.Repair {
	declared, rest := e.Permissions(&p.Declared.Object), e.Granted(p).Difference(extra)
	named := ruleset.Filter(declared, func(q object.Permission) bool { return ruleset.Serves(extra, q) && !ruleset.Serves(rest, q) })
	title := "Remove " + ruleset.Describe(extra) + " from the template"
	if len(named) > 0 {
		title = "Grant only " + ruleset.Describe(named)
	}
	plan := newPlan(false)
	if len(rest) == 0 && len(named) == 0 { // a role without rules is not what anyone means
		plan.Widens, named, title = true, declared, "Grant "+ruleset.Describe(declared)+" instead"
	}
	plan.add(title, e.Revise(s.Object, ruleset.Revision{Remove: extra, Add: named, Like: p.Declared.Rules}), rulesOf(p))
	return e.withRewrites(plan, p)
}

// Grant adds permissions to a role, under their own condition if they have one.
func (e Templates) Grant(p *compare.Pair, s compare.Rendered, missing ruleset.Set, when string) object.Repair {
	plan, title := newPlan(true), "Grant "+ruleset.Describe(missing)+" in the template"
	revision := e.Addition(p, s.Object, missing, when)
	if _, left := revision.Plan(); len(left) == 0 || when == "" {
		plan.add(title, e.Revise(s.Object, revision), rulesOf(p))
	}
	plan.add(title, e.newRules(p, s.Object, missing, when), rulesOf(p))
	return e.withRewrites(plan, p)
}

// Addition plans to add permissions to those rules of a role that render under the same condition.
func (e Templates) Addition(p *compare.Pair, o *object.Object, missing ruleset.Set, when string) ruleset.Revision {
	return ruleset.Revision{Rules: o.Rules, Add: missing, Like: p.Declared.Rules, MayExtend: func(i int) bool {
		permissions := object.Permissions(o.Rules[i])
		return slices.ContainsFunc(p.Declared.Grants, func(g declaration.Grant) bool {
			return g.When == when && ruleset.Of(g.Rule).HasAny(permissions...)
		})
	}}
}

// Revise changes the rules of a role where they are written.
func (e Templates) Revise(o *object.Object, revision ruleset.Revision) []object.Edit {
	revision.Rules = o.Rules
	return e.Sources.Edit(o, func(editor *yamledit.Editor) { revision.Apply(editor, rulesPath) })
}

// newRules adds rules of their own for the permissions.
func (e Templates) newRules(p *compare.Pair, o *object.Object, add ruleset.Set, when string) []object.Edit {
	edits := e.Revise(o, ruleset.Revision{Add: add, Like: p.Declared.Rules, MayExtend: func(int) bool { return false }})
	if when != "" && (len(edits) != 1 || edits[0].EndLine >= edits[0].Line) {
		return nil
	}
	for i := range edits {
		edits[i].Text = declaration.Guard(when, edits[i].Text)
	}
	return edits
}

// GuardRules makes permissions render exactly under their declared condition.
func (e Templates) GuardRules(p *compare.Pair, permissions ruleset.Set, when string, c compare.Mismatch) object.Repair {
	plan, written := newPlan(c.Narrower != nil), e.Locate(p, permissions)
	if len(written) == 0 {
		return e.withRewrites(plan, p)
	}
	o := written[0].Object
	plan.Widens = plan.Widens || !source.Related(when, source.Condition(e.InnerGuards(o, written[0].Lines[0].Start())))
	kind := o.Field("kind").Origin()
	guarding := source.Guarding{
		File: e.Sources.File(kind.File), When: when, OnlyWider: c.Narrower == nil,
		Keep: func(arm *source.Arm) bool { return arm.Holds(kind.Line) },
	}
	exact := true
	for _, w := range written {
		guarding.Spans, exact = append(guarding.Spans, w.Lines...), exact && w.Exact && w.Lines[0].File == kind.File
	}
	if exact {
		for _, way := range guarding.Ways() {
			plan.add(way.Title, way.Edits, rulesOf(p))
		}
	}
	if removal, addition := e.Revise(o, ruleset.Revision{Remove: permissions}), e.newRules(p, o, permissions, when); removal != nil && addition != nil {
		title := "Move " + ruleset.Describe(permissions) + " to a rule of its own"
		if when != "" {
			title += ", under " + object.Quote(when)
		}
		plan.add(title, append(removal, addition...), rulesOf(p))
	}
	if c.Narrower != nil {
		return plan.Repair
	}
	return e.withRewrites(plan, p)
}

// GuardObjects makes objects render exactly under their declared condition, which is the same for all.
// Their neighbours with the same fault go along, so that one `if` serves them all.
func (e Templates) GuardObjects(pairs []*compare.Pair, c compare.Mismatch) object.Repair {
	plan, first := newPlan(c.Narrower != nil), pairs[0]
	guarding := source.Guarding{File: e.Sources.File(first.File), When: first.Declared.When, OnlyWider: c.Narrower == nil, Keep: e.IsVersionGuard}
	plan.Widens = plan.Widens || !source.Related(guarding.When, source.Condition(e.Guards(first.Sightings[0].Field("kind").Origin())))
	affected := map[*compare.Pair]bool{}
	for _, p := range e.declaredIn(first.File) {
		spans := e.Documents(p)
		if !p.Mismatch().SameWay(c) || slices.ContainsFunc(spans, func(s object.Span) bool { return s.File != first.File }) {
			continue
		}
		if affected[p] = true; p.Declared.When == first.Declared.When {
			guarding.Spans = append(guarding.Spans, spans...)
		} else {
			guarding.Also = append(guarding.Also, spans...)
		}
	}
	changes := scopes(slices.SortedFunc(maps.Keys(affected), func(a, b *compare.Pair) int { return a.Compare(b.ID) }), object.Presence)
	for _, way := range guarding.Ways() {
		plan.add(way.Title, way.Edits, changes...)
	}
	if c.Narrower != nil {
		e.rewriteDocuments(plan, pairs)
		return plan.Repair
	}
	return e.withRewrites(plan, pairs...)
}
