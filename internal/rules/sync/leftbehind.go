package sync

import (
	"fmt"
	"slices"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/compare"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// leftBehind finds the objects that only the base declares and that head still renders. They are undeclared
// from then on, but only here is it known that the author meant their rights to go.
func leftBehind(pass *rules.Pass) []rules.Finding {
	usable := func(side *rules.Side) bool {
		return side != nil && side.Declaration != nil && side.Declaration.Content != nil && side.Declaration.Usable()
	}
	if !usable(pass.Base) || !usable(pass.Head) || pass.Base.Declaration.Text == pass.Head.Declaration.Text {
		return nil
	}
	c := newChecker(pass.Head)
	copies := c.Copies()
	dropped := filter(compare.New(&pass.Base.Outcome, pass.Base.Declaration, nil).Declared, func(was *compare.Pair) bool {
		p := c.Pair(was.ID)
		if p == nil || !slices.Contains(c.Undeclared, p) {
			return false
		}
		// The other rules have the roles of users, old names and copies.
		_, owned := c.Owned(p)
		return was.Declared.Class == declaration.NamedObject && !owned && p.Successor == nil && c.Exception(p.ID) == nil &&
			!slices.ContainsFunc(copies, func(stale compare.Copy) bool { return stale.ID == p.ID })
	})
	for _, together := range groupBy(dropped, (*compare.Pair).Entry) {
		c.leftBehind(pass.Base.Declaration, together)
	}
	return rules.Enforced(pass.Head, c.findings)
}

// leftBehind reports the objects of one entry of the base.
func (c *checker) leftBehind(base *declaration.Declaration, dropped []*compare.Pair) {
	var left []*compare.Pair
	var gone []yamlfile.Path
	var places []object.Span
	for _, was := range dropped {
		p := c.Pair(was.ID)
		left, places = append(left, p), append(places, p.Sightings[0].Field("metadata", "name").Span())
		if path := c.entries.Dropped(base, was.Declared); path != nil && !slices.ContainsFunc(gone, func(known yamlfile.Path) bool { return slices.Equal(known, path) }) {
			gone = append(gone, path)
		}
	}
	at := dropped[0].Declared.At
	if len(gone) > 0 {
		at = base.Span(gone[0])
	}
	at.EndLine = at.Line
	first, n := left[0].Sightings[0], len(left)
	c.findings = append(c.findings, rules.Finding{
		Rule: LeftBehind, Key: left[0].String(), Faults: facts(left, ""), At: at, InBase: true, Related: places, Witness: first.Render.Variant,
		Message: fmt.Sprintf("%s %s no longer declared in `rbac.yaml`, but %s still renders %s%s. The rights stay. Remove %[4]s from the template, or keep the entry.",
			compare.Names(left), agree(n, "is", "are"), c.templates.Name(first.Template), agree(n, "it", "them"), unlessDefault(first.Render)),
		Repairs: func() []object.Repair {
			repairs := []object.Repair{c.templates.Remove(left...), c.entries.Restore(base, gone)}
			if len(repairs[0].Candidates) == 0 { // a helper renders them, so they may be meant to stay
				repairs = append(repairs, c.orExcept(object.Repair{Proposal: true}, anything, left...))
			}
			return repairs
		},
	})
}

// notCompared says so where a change alters access, and an older fault in rbac.yaml keeps it from being held to that file.
func notCompared(pass *rules.Pass) []rules.Finding {
	broken := func(side *rules.Side) bool {
		return side != nil && side.Declaration != nil && side.Declaration.Exists && !side.Declaration.Usable()
	}
	if !broken(pass.Base) || !broken(pass.Head) || pass.Diff == nil {
		return nil
	}
	d := pass.Head.Declaration
	problem := d.Problems[slices.IndexFunc(d.Problems, declaration.Problem.Stops)]
	if problem.Kind == declaration.OldShape || problem.Kind == declaration.InOverlay || len(pass.Diff.Witnesses()) == 0 {
		return nil
	}
	return []rules.Finding{{
		Rule: NotCompared, Key: declaration.FileName, At: problem.At, NoFix: "only the author knows what was meant",
		Message: "This change alters access, and none of it was compared with the declaration, because of an older fault there: " + problem.Message + ".",
	}}
}
