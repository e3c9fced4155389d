package inspect

import (
	"slices"

	"github.com/rbacbot/rbacbot/internal/declaration/source"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
	yamledit "github.com/rbacbot/rbacbot/internal/yamlfile/edit"
)

// Repair returns a repair of one candidate, or of none if there are no edits.
func Repair(title string, edits []object.Edit, changes ...object.Scope) object.Repair {
	if len(edits) == 0 {
		return object.Repair{}
	}
	return object.Repair{Candidates: []object.Candidate{{Title: title, Edits: edits, Changes: changes}}}
}

// Propose marks a repair as one that hands out rights, which only a person may decide.
func Propose(repair func() object.Repair) func() object.Repair {
	return func() object.Repair {
		r := repair()
		r.Widens, r.Proposal = true, true
		return r
	}
}

// SetMetadata repairs an object's labels or annotations.
func (m *Module) SetMetadata(o Object, title string, changes ...source.Metadatum) func() object.Repair {
	return func() object.Repair {
		return Repair(title, m.Sources.SetMetadata(o.Object, changes...), object.Scope{ID: o.ID, Fields: []string{"metadata." + changes[0].Map}})
	}
}

// Rename repairs the name of a ClusterRole. There is no repair if a binding would lose its role, or the name is taken.
func (m *Module) Rename(o Object, name string) func() object.Repair {
	renamed := object.ID{Kind: o.Kind, Name: name}
	return func() object.Repair {
		if slices.ContainsFunc(m.Objects, func(other Object) bool {
			return other.ID == renamed || (other.RoleRef.Kind == o.Kind && other.RoleRef.Name == o.Name)
		}) {
			return object.Repair{}
		}
		edits := m.Sources.Edit(o.Object, func(e *yamledit.Editor) { e.Set(yamlfile.Path{"metadata", "name"}, name) })
		return Repair("Rename it to "+object.Quote(name), edits, object.Scope{ID: o.ID}, object.Scope{ID: renamed})
	}
}
