package inspect

import (
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/rules/sync/source"
	"github.com/rbacbot/rbacbot/internal/yamledit"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// Repair returns a repair of one candidate, or of none if there are no edits.
func Repair(title string, edits []object.Edit, changes ...rules.Scope) rules.Repair {
	if len(edits) == 0 {
		return rules.Repair{}
	}
	return rules.Repair{Candidates: []rules.Candidate{{Title: title, Edits: edits, Changes: changes}}}
}

// Propose marks a repair as one that hands out rights, which only a person may decide.
func Propose(repair func() rules.Repair) func() rules.Repair {
	return func() rules.Repair {
		r := repair()
		r.Widens, r.Proposal = true, true
		return r
	}
}

// SetMetadata repairs an object's labels or annotations.
func (m *Module) SetMetadata(o Object, title string, changes ...source.Metadatum) func() rules.Repair {
	return func() rules.Repair {
		return Repair(title, m.Sources.SetMetadata(o.Object, changes...), rules.Scope{ID: o.ID, Fields: []string{"metadata." + changes[0].Map}})
	}
}

// Rename repairs the name of a ClusterRole. There is no repair if a binding would lose its role, or the name is taken.
func (m *Module) Rename(o Object, name string) func() rules.Repair {
	renamed := object.ID{Kind: o.Kind, Name: name}
	return func() rules.Repair {
		if slices.ContainsFunc(m.Objects, func(other Object) bool {
			return other.ID == renamed || (other.RoleRef.Kind == o.Kind && other.RoleRef.Name == o.Name)
		}) {
			return rules.Repair{}
		}
		edits := m.Sources.Edit(o.Object, func(e *yamledit.Editor) { e.Set(yamlfile.Path{"metadata", "name"}, name) })
		return Repair("Rename it to "+object.Quote(name), edits, rules.Scope{ID: o.ID}, rules.Scope{ID: renamed})
	}
}
