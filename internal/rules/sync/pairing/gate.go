package pairing

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rules/sync/source"
)

// A module that also serves Deckhouse before 1.78 keeps both role schemes in one
// template, behind a gate. The declaration stands for the new scheme alone.
const (
	gateHelper = "rbacv2_new_scheme"
	versionKey = "deckhouseVersion"
)

var versionPattern = regexp.MustCompile(`^v?(\d+)\.(\d+)`)

// IsBeforeGate reports whether the gate answers false in a variant.
func IsBeforeGate(r *object.Render) bool {
	value, _ := object.Lookup(r.Values, "global", versionKey)
	version, _ := value.(string)
	m := versionPattern.FindStringSubmatch(version)
	if m == nil {
		return false
	}
	major, _ := strconv.Atoi(m[1])
	minor, _ := strconv.Atoi(m[2])
	return cmp.Or(major-1, minor-78) < 0
}

// IsGated reports whether a template holds the gate.
func (m *Module) IsGated(path string) bool {
	gated, known := m.gated[path]
	if !known {
		f := m.Sources.File(path)
		gated = strings.Contains(f.Text, gateHelper) || slices.ContainsFunc(f.Arms, m.IsGate)
		m.gated[path] = gated
	}
	return gated
}

// IsGate reports whether an arm is one side of the gate. A declared `when` that tests the version is none.
func (m *Module) IsGate(arm *source.Arm) bool {
	if strings.Contains(arm.Head.Text, gateHelper) {
		return true
	}
	hasElse := arm.Open != arm.Head || arm.Close != arm.End
	return hasElse && strings.Contains(arm.Head.Text, versionKey) &&
		!slices.ContainsFunc(m.Declaration.Conditions(), func(c declaration.Condition) bool {
			return source.Alike(c.Text, strings.TrimPrefix(arm.Head.Text, "if"))
		})
}

// Guards returns the conditions around a line, but for the gate; the outermost first.
func (m *Module) Guards(line object.Origin) []*source.Arm {
	return slices.DeleteFunc(m.Sources.File(line.File).Around(line.Line), func(arm *source.Arm) bool {
		return arm.Head.Keyword == "define" || arm.Head.Keyword == "block" || m.IsGate(arm)
	})
}

// InnerGuards returns the arms around a line of an object that do not guard the whole object.
func (m *Module) InnerGuards(o *object.Object, line object.Origin) []*source.Arm {
	outer := m.Guards(o.Field("kind").Origin())
	return slices.DeleteFunc(m.Guards(line), func(arm *source.Arm) bool { return slices.Contains(outer, arm) })
}

// OldScheme returns an object of the old scheme that a template renders: one of kind `manage`, if there is any.
func (m *Module) OldScheme(path string) (Rendered, bool) {
	for _, kind := range []string{"manage", "use"} {
		for _, p := range m.Undeclared {
			for _, s := range p.Sightings {
				if s.Template == path && s.Kind == object.ClusterRole && s.Labels[declaration.KindLabel] == kind {
					return s, true
				}
			}
		}
	}
	return Rendered{}, false
}
