package matrix

import (
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
)

// probeCollisions looks for a value that adds a namespace in which the chart has the same object anyway.
// A made-up namespace never shows that, so the value is given the real one, and kept if the object then renders twice.
func (m *Matrix) probeCollisions() {
	last := len(m.sides) - 1
	tried := map[[2]string]bool{}
	for _, e := range m.usable() {
		if e.variant.Name != "" || e.variant.Namespace != "" || len(e.variant.Forced) > 0 {
			continue
		}
		objects := e.results[last].Objects
		for _, added := range objects {
			site := [2]string{added.Template, added.Kind}
			if added.Namespace != placeholder || !added.IsRBAC() || tried[site] {
				continue
			}
			i := slices.IndexFunc(objects, func(o *object.Object) bool {
				return o.Kind == added.Kind && o.Name == added.Name && o.Namespace != placeholder
			})
			if i < 0 {
				continue
			}
			tried[site] = true
			v := withNamespace(e.variant, objects[i].Namespace)
			if m.byKey[v.Key()] == nil && repeats(m.sides[last].Chart.Render(v).Render) > repeats(e.results[last].Render) {
				m.add(v, e.goal).collides = true
			}
		}
	}
	// A repeat is only a fault if the whole chart takes its values.
	if repeating := slices.DeleteFunc(m.Renders(last), func(r *object.Render) bool { return repeats(r) == 0 }); len(repeating) > 0 {
		m.Confirm(repeating)
	}
}

// repeats counts the roles, bindings and accounts that have the identity of an earlier one.
func repeats(r *object.Render) (count int) {
	seen := map[object.ID]bool{}
	for _, o := range r.Objects {
		if o.IsRBAC() && seen[o.ID] {
			count++
		}
		seen[o.ID] = true
	}
	return count
}

// withNamespace puts a namespace in the place of each made-up text.
func withNamespace(v object.Variant, namespace string) object.Variant {
	v.Settings = slices.Clone(v.Settings)
	for i, s := range v.Settings {
		v.Settings[i].Note = ""
		if list, isList := s.Value.([]any); isList && len(list) > 0 && list[len(list)-1] == placeholder {
			v.Settings[i].Value = append(slices.Clone(list[:len(list)-1]), namespace)
		} else if s.Value == placeholder {
			v.Settings[i].Value = namespace
		}
	}
	return v
}
