package compare

import (
	"slices"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
)

// findRenames links each declared role or binding that does not render with an object of its file that is it under another name.
func (m *Comparison) findRenames() {
	for _, p := range m.Declared {
		if len(p.Sightings) > 0 || m.Exception(p.ID) != nil {
			continue
		}
		for _, old := range m.Undeclared {
			if p.Former == nil && old.Successor == nil && m.Exception(old.ID) == nil && old.File == p.File && old.Kind == p.Kind && old.Namespace == p.Namespace && m.isOldName(old, p) {
				p.Former, old.Successor = old, p
			}
		}
	}
}

func (m *Comparison) isOldName(old, p *Pair) bool {
	declared := &p.Declared.Object
	for _, s := range old.Sightings {
		if s.AggregationRule != nil || !keepsMetadata(declared, s.Object) {
			return false
		}
		if p.IsBinding() && (!sameSubjects(s.Object, declared) || !m.bindsAlike(s.Object, p)) {
			return false
		}
	}
	return p.IsBinding() || (p.IsRole() && m.Granted(old).Equal(m.Permissions(declared)))
}

// bindsAlike reports whether a binding refers to the declared role, or to one of the same file with its permissions.
func (m *Comparison) bindsAlike(old *object.Object, p *Pair) bool {
	was, is := rbac.RoleOf(old), rbac.RoleOf(&p.Declared.Object)
	if was == is {
		return true
	}
	oldRole, role := m.pairs[was], m.pairs[is]
	return was.Kind == is.Kind && oldRole != nil && oldRole.RendersFrom(p.File) &&
		role != nil && role.Declared != nil && role.File == p.File && m.Granted(oldRole).Equal(m.Permissions(&role.Declared.Object))
}

// keepsMetadata reports whether the declared object has every label and annotation of the old one that a person put there.
func keepsMetadata(declared, old *object.Object) bool {
	for key, value := range old.Labels {
		if kept, has := declared.Labels[key]; deckhouse.IsFreeLabel(key) && (!has || kept != value) {
			return false
		}
	}
	for key, value := range old.Annotations {
		if kept, has := declared.Annotations[key]; !deckhouse.IsHelmKey(key) && !deckhouse.IsModelKey(key) && !deckhouse.IsText(key) && (!has || kept != value) {
			return false
		}
	}
	return !deckhouse.IsOldKind(old.Labels[deckhouse.KindLabel])
}

// Copy is a foreign role or binding that renders beside a declared one and grants the same.
type Copy struct {
	Rendered
	Of   *Pair
	Role object.ID // the copied role that it is or binds; zero for a binding to any other
}

// Copies lists the stale copies.
func (m *Comparison) Copies() []Copy {
	foreign := slices.DeleteFunc(slices.Clone(m.Undeclared), func(p *Pair) bool { _, owned := m.Owned(p); return owned || m.Exception(p.ID) != nil })
	var copies []Copy
	listed := map[*Pair]bool{}
	add := func(p *Pair, c Copy) {
		if !listed[p] {
			listed[p], copies = true, append(copies, c)
		}
	}
	for _, old := range foreign {
		for _, p := range m.Declared {
			if old.IsRBAC() && old.Kind == p.Kind && old.Namespace == p.Namespace && len(p.Sightings) > 0 {
				if s, found := m.copyBeside(old, p); found && old.IsBinding() {
					add(old, Copy{Rendered: s, Of: p})
				} else if found {
					add(old, Copy{s, p, old.ID})
					for _, binding := range bindingsOf(old.ID, foreign) {
						add(binding, Copy{binding.Sightings[0], p, old.ID})
					}
				}
			}
		}
	}
	return copies
}

// copyBeside returns the first variant in which both render and the one duplicates the other.
func (m *Comparison) copyBeside(old, p *Pair) (Rendered, bool) {
	for _, s := range old.Sightings {
		if !m.duplicates(s.Object, p) {
			continue
		}
		for _, v := range p.Views {
			if v.Object != nil && slices.Contains(v.Render.Objects, s.Object) {
				return Rendered{s.Object, v.Render}, true
			}
		}
	}
	return Rendered{}, false
}

func (m *Comparison) duplicates(o *object.Object, p *Pair) bool {
	declared := &p.Declared.Object
	if p.IsBinding() {
		return rbac.RoleOf(o) == rbac.RoleOf(declared) && sameSubjects(o, declared)
	}
	if o.AggregationRule != nil || len(m.Permissions(o)) == 0 || !m.Permissions(o).Equal(m.Permissions(declared)) {
		return false
	}
	for _, binding := range bindingsOf(o.ID, m.Undeclared) {
		for _, other := range m.Declared {
			if rbac.RoleOf(&other.Declared.Object) == p.ID && sameSubjects(binding.Sightings[0].Object, &other.Declared.Object) {
				return true
			}
		}
	}
	return false
}

func bindingsOf(role object.ID, undeclared []*Pair) []*Pair {
	return slices.DeleteFunc(slices.Clone(undeclared), func(p *Pair) bool { return !p.IsBinding() || rbac.RoleOf(p.Sightings[0].Object) != role })
}
