package removalrules

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac/builtin"
	"github.com/rbacbot/rbacbot/internal/removal"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/tree"
	yamledit "github.com/rbacbot/rbacbot/internal/yamlfile/edit"
)

func checkBindings(pass *rules.Pass) []rules.Finding {
	var findings []rules.Finding
	for _, g := range Groups(pass.Removals.List(), func(r *removal.Removal) bool { return len(dangling(r)) > 0 }) {
		r := g[0]
		bindings, renamed := dangling(r), r.RenamedTo()
		names, advice := "names it. That", "Remove it too, or restore the role."
		if len(bindings) > 1 {
			names, advice = "name it. Each", "Remove them too, or restore the role."
		}
		switch {
		case renamed != nil && bindings[0].IsBinding():
			advice = fmt.Sprintf("Set `roleRef.name` to %s and, since `roleRef` is immutable, give the binding a new name such as %s.",
				object.Quote(renamed.Name), object.Quote(newName(bindings[0], renamed)))
		case renamed != nil:
			advice = "Name " + object.Quote(renamed.Name) + " there."
		}
		f := g.Finding(pass, DanglingBinding, fmt.Sprintf(
			"%s, but %s still %s grants nothing once the role is deleted, and will grant whatever is next created under that name. %s",
			Event(r), Names(bindings), names, advice))
		for _, b := range bindings {
			f.Related = append(f.Related, b.Field("roleRef", "name").Origin().Span())
		}
		if f.NoFix = "whether the binding or the role is still wanted is a decision"; renamed != nil && pass.Head != nil {
			f.NoFix, f.Repairs = "", func() []object.Repair { return rebind(pass.Head, bindings, renamed) }
		}
		findings = append(findings, f)
	}
	return findings
}

// dangling returns what names a removed role in head, for clusters in which nothing else provides it.
func dangling(r *removal.Removal) []*object.Object {
	if !r.Object.IsRole() || r.Fate == removal.Kept || slices.ContainsFunc(builtin.Roles(), func(o *object.Object) bool { return o.ID == r.Object.ID }) {
		return nil
	}
	holders := r.Holders()
	return slices.DeleteFunc(r.Users(), func(user *object.Object) bool {
		return slices.ContainsFunc(holders, func(role *object.Object) bool { return role.Targets().Overlaps(user.Targets()) })
	})
}

// newName proposes one for a binding whose role is renamed.
func newName(binding, role *object.Object) string {
	if strings.Contains(binding.Name, binding.RoleRef.Name) {
		return strings.Replace(binding.Name, binding.RoleRef.Name, role.Name, 1)
	}
	return binding.Name + "-v2"
}

func rebind(head *rules.Side, bindings []*object.Object, role *object.Object) []object.Repair {
	candidate := object.Candidate{Title: "Bind " + object.Quote(role.Name) + " under a new name"}
	for _, b := range bindings {
		if !b.IsBinding() {
			return nil
		}
		renamed := b.ID
		renamed.Name = newName(b, role)
		edits := slices.Concat(
			retype(head.Files, b.Field("metadata", "name").Origin(), b.Name, renamed.Name),
			retype(head.Files, b.Field("roleRef", "name").Origin(), b.RoleRef.Name, role.Name))
		for _, edit := range edits {
			if !slices.Contains(candidate.Edits, edit) { // a loop prints several bindings from one line
				candidate.Edits = append(candidate.Edits, edit)
			}
		}
		candidate.Changes = append(candidate.Changes, object.Scope{ID: b.ID}, object.Scope{ID: renamed})
	}
	if len(candidate.Edits) == 0 {
		return nil
	}
	return []object.Repair{{Candidates: []object.Candidate{candidate}}}
}

// retype replaces a name in its line. Where a template computes how the name starts, it replaces the rest.
func retype(files fs.FS, at object.Origin, old, name string) []object.Edit {
	text, _ := fs.ReadFile(files, at.File) // an unreadable line gets no edit
	lines := tree.Lines(text)
	if at.Line < 1 || at.Line > len(lines) {
		return nil
	}
	line := lines[at.Line-1]
	_, value, _ := strings.Cut(line, "name")
	for ; old != ""; old, name = old[1:], name[1:] {
		if i := strings.LastIndex(value, old); i >= 0 {
			i += len(line) - len(value)
			return yamledit.Replace(at.File, at.Line, []string{line}, []string{line[:i] + name + line[i+len(old):]})
		}
		if name == "" || old[0] != name[0] {
			break
		}
	}
	return nil
}
