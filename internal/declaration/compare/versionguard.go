package compare

import (
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/source"
	"github.com/rbacbot/rbacbot/internal/object"
)

// HasVersionGuard reports whether a template holds the version guard. A declaration stands for the new scheme alone.
func (m *Comparison) HasVersionGuard(path string) bool {
	guarded, known := m.guarded[path]
	if !known {
		f := m.Sources.File(path)
		guarded = strings.Contains(f.Text, deckhouse.VersionGuardHelper) || slices.ContainsFunc(f.Arms, m.IsVersionGuard)
		m.guarded[path] = guarded
	}
	return guarded
}

// IsVersionGuard reports whether an arm is one side of the version guard. A declared `when` that tests the version is none.
func (m *Comparison) IsVersionGuard(arm *source.Arm) bool {
	if strings.Contains(arm.Head.Text, deckhouse.VersionGuardHelper) {
		return true
	}
	hasElse := arm.Open != arm.Head || arm.Close != arm.End
	return hasElse && strings.Contains(arm.Head.Text, deckhouse.VersionKey) &&
		!slices.ContainsFunc(m.Declaration.Conditions(), func(c declaration.Condition) bool {
			return source.Alike(c.Text, strings.TrimPrefix(arm.Head.Text, "if"))
		})
}

// Guards returns the conditions around a line, but for the version guard; the outermost first.
func (m *Comparison) Guards(line object.Origin) []*source.Arm {
	return slices.DeleteFunc(m.Sources.File(line.File).Around(line.Line), func(arm *source.Arm) bool {
		return arm.Head.Keyword == "define" || arm.Head.Keyword == "block" || m.IsVersionGuard(arm)
	})
}

// InnerGuards returns the arms around a line of an object that do not guard the whole object.
func (m *Comparison) InnerGuards(o *object.Object, line object.Origin) []*source.Arm {
	outer := m.Guards(o.Field("kind").Origin())
	return slices.DeleteFunc(m.Guards(line), func(arm *source.Arm) bool { return slices.Contains(outer, arm) })
}

// OldScheme returns an object of the old scheme that a template renders: one of kind `manage`, if there is any.
func (m *Comparison) OldScheme(path string) (Rendered, bool) {
	for _, kind := range []string{"manage", "use"} {
		for _, p := range m.Undeclared {
			for _, s := range p.Sightings {
				if s.Template == path && s.Kind == object.ClusterRole && s.Labels[deckhouse.KindLabel] == kind {
					return s, true
				}
			}
		}
	}
	return Rendered{}, false
}
