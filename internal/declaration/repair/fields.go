package repair

import (
	"slices"
	"strconv"

	"github.com/rbacbot/rbacbot/internal/declaration/compare"
	"github.com/rbacbot/rbacbot/internal/declaration/source"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
	yamledit "github.com/rbacbot/rbacbot/internal/yamlfile/edit"
)

// field repairs one top-level key of an object.
func (e Templates) field(p *compare.Pair, s compare.Rendered, key, title string, widens bool, change func(*yamledit.Editor, yamlfile.Path)) object.Repair {
	plan := newPlan(widens)
	edits := e.Sources.Edit(s.Object, func(editor *yamledit.Editor) { change(editor, yamlfile.Path{key}) })
	plan.add(title, edits, object.Scope{ID: p.ID, Fields: []string{key}})
	return e.withRewrites(plan, p)
}

// DropAggregation removes a role's aggregationRule.
func (e Templates) DropAggregation(p *compare.Pair, s compare.Rendered) object.Repair {
	return e.field(p, s, "aggregationRule", "Remove `aggregationRule`", false, (*yamledit.Editor).Remove)
}

// Automount gives an account the declared automountServiceAccountToken.
func (e Templates) Automount(p *compare.Pair, s compare.Rendered) object.Repair {
	mounts := *p.Declared.Automount
	title := "Set " + object.Quote(compare.AutomountKey+": "+strconv.FormatBool(mounts)) + " in the template"
	return e.field(p, s, compare.AutomountKey, title, mounts, func(editor *yamledit.Editor, at yamlfile.Path) { editor.Set(at, mounts) })
}

// RoleRef makes a binding refer to the declared role.
func (e Templates) RoleRef(p *compare.Pair, s compare.Rendered) object.Repair {
	ref := p.Declared.RoleRef
	return e.field(p, s, "roleRef", "Bind "+rbac.RoleOf(&p.Declared.Object).Describe(), true, func(editor *yamledit.Editor, at yamlfile.Path) {
		if s.RoleRef.Kind != ref.Kind {
			editor.Set(at.To("kind"), ref.Kind)
		}
		if s.RoleRef.Name != ref.Name {
			editor.Set(at.To("name"), ref.Name)
		}
	})
}

// Subjects gives a binding the declared subjects.
func (e Templates) Subjects(p *compare.Pair, s compare.Rendered, extra, missing []object.ID) object.Repair {
	return e.field(p, s, "subjects", "Bind the declared subjects", len(missing) > 0, func(editor *yamledit.Editor, at yamlfile.Path) {
		compare.ReviseSubjects(editor, at, s.Object, extra, missing, true)
	})
}

// Metadata gives objects their declared labels and annotations.
func (e Templates) Metadata(pairs []*compare.Pair, differences []compare.Difference, what string) object.Repair {
	plan := newPlan(slices.ContainsFunc(differences, compare.Difference.DeclaresMore))
	var edits []object.Edit
	var fields []string
	var done []*object.Object
	for _, d := range differences {
		if field := "metadata." + d.Map; !slices.Contains(fields, field) {
			fields = append(fields, field)
		}
		if !slices.Contains(done, d.Object) {
			own := slices.DeleteFunc(slices.Clone(differences), func(other compare.Difference) bool { return other.Object != d.Object })
			done, edits = append(done, d.Object), append(edits, e.metadata(d.Object, own)...)
		}
	}
	plan.add("Write the "+what+" as declared", edits, scopes(pairs, fields...)...)
	return e.withRewrites(plan, pairs...)
}

func (e Templates) metadata(o *object.Object, differences []compare.Difference) []object.Edit {
	changes := make([]source.Metadatum, len(differences))
	for i, d := range differences {
		changes[i] = source.Metadatum{Map: d.Map, Key: d.Key, Value: d.Declared}
	}
	return e.Sources.SetMetadata(o, changes...)
}
