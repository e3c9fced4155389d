package repair

import (
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/compare"
	"github.com/rbacbot/rbacbot/internal/declaration/source"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
	yamledit "github.com/rbacbot/rbacbot/internal/yamlfile/edit"
)

// Add writes missing objects of one file among their declared neighbours.
func (e Templates) Add(pairs []*compare.Pair) object.Repair {
	plan, f := newPlan(true), e.Sources.File(pairs[0].File)
	if _, oldScheme := e.OldScheme(f.Path); oldScheme || f.Link || slices.ContainsFunc(pairs, func(p *compare.Pair) bool { return e.heldElsewhere(p) != "" }) {
		return plan.Repair
	}
	plan.add("Add "+compare.Names(pairs)+" to the template", e.insertions(f, pairs), scopes(pairs)...)
	e.rewriteFile(plan, f.Path)
	return plan.Repair
}

// Place returns the line of its declared file after which a missing object belongs.
func (e Templates) Place(p *compare.Pair) int {
	f, after := e.Sources.File(p.File), 0
	for _, neighbour := range e.declaredIn(p.File) {
		if neighbour == p {
			break
		}
		if spans := e.Documents(neighbour); len(spans) > 0 && spans[0].File == p.File {
			after = spans[0].EndLine
		}
	}
	if guard := slices.IndexFunc(f.Arms, e.IsVersionGuard); guard >= 0 && after == 0 {
		return f.Arms[guard].Open.EndLine
	}
	if len(f.Documents) == 0 {
		return len(f.Lines)
	}
	return f.Leave(after, func(arm *source.Arm) bool { return e.IsVersionGuard(arm) || arm.Is(p.Declared.When) })
}

// insertions makes one edit of the documents for each place, under their condition unless that place has it.
func (e Templates) insertions(f *source.File, pairs []*compare.Pair) []object.Edit {
	var edits []object.Edit
	text := ""
	for i, p := range pairs {
		edit, when := f.Insert(e.Place(p), ""), p.Declared.When
		if text += e.Declaration.CanonicalObject(p.Declared); i+1 < len(pairs) && e.Place(pairs[i+1]) == edit.EndLine && pairs[i+1].Declared.When == when {
			continue
		}
		if slices.ContainsFunc(f.Arms, func(arm *source.Arm) bool {
			return (arm.Holds(edit.Line) || arm.Close.Line == edit.Line) && arm.Is(when)
		}) {
			when = ""
		}
		edit.Text, text = declaration.Guard(when, text), ""
		next := slices.IndexFunc(f.Documents, func(d source.Document) bool { return d.Line >= edit.Line })
		if next >= 0 && !slices.ContainsFunc(f.Slice(f.Span(edit.Line, f.Documents[next].Line)), isSeparator) {
			edit.Text += "---\n"
		}
		edits = append(edits, edit)
	}
	return edits
}

func isSeparator(line string) bool { return strings.HasPrefix(line, "---") }

// Remove deletes the documents of undeclared objects.
func (e Templates) Remove(pairs ...*compare.Pair) object.Repair {
	plan := newPlan(false)
	if len(pairs) == 0 {
		return plan.Repair
	}
	var edits []object.Edit
	for _, p := range pairs {
		for _, span := range e.Documents(p) {
			edits = append(edits, source.Replace(span, ""))
		}
	}
	plan.add("Remove "+compare.Names(pairs)+" from the template", e.Sources.DropEmptied(edits), scopes(pairs)...)
	if _, owned := e.Owned(pairs[0]); owned {
		e.rewriteFile(plan, pairs[0].File)
	}
	return plan.Repair
}

// Rename gives objects of one file their declared names, and makes the bindings there follow.
func (e Templates) Rename(pairs []*compare.Pair) object.Repair {
	names, changes := map[object.ID]string{}, scopes(pairs)
	var olds []*compare.Pair
	for _, p := range pairs {
		if role := e.Pair(rbac.RoleOf(&p.Declared.Object)); role != nil && len(role.Sightings) == 0 && role.Former == nil {
			return object.Repair{} // the binding would leave a role that renders for one that does not
		}
		names[p.Former.ID], olds = p.Name, append(olds, p.Former)
	}
	var edits []object.Edit
	for _, p := range e.InFile(pairs[0].File) {
		if len(p.Sightings) == 0 || p.Excluded {
			continue
		}
		o := p.Sightings[0].Object
		name, role := names[o.ID], names[rbac.RoleOf(o)]
		if name == "" && role == "" {
			continue
		}
		changes = append(changes, object.Scope{ID: p.ID})
		edits = append(edits, e.Sources.Edit(o, func(editor *yamledit.Editor) {
			if name != "" {
				editor.Set(yamlfile.Path{"metadata", "name"}, name)
			}
			if role != "" {
				editor.Set(yamlfile.Path{"roleRef", "name"}, role)
			}
		})...)
	}
	plan := newPlan(false)
	plan.add("Rename "+compare.Names(olds)+" as declared", edits, changes...)
	return e.withRewrites(plan, pairs...)
}
