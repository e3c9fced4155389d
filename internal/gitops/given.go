package gitops

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
)

// Given returns, as values, all that the root hands to one of its sources: a chart's
// values, and under `spec` its patches and what it says to a source that we do not render.
func (d *Deployment) Given(s *Source) map[string]any {
	var root struct{ Spec map[string]any }
	_ = json.Unmarshal(d.Root.JSON, &root) // a spec of another shape hands over nothing
	handed := []string{"patches", "postRenderers"}
	if s.Kind == Opaque {
		handed = append(handed, "source", "sources", "values")
	}
	maps.DeleteFunc(root.Spec, func(key string, _ any) bool { return !slices.Contains(handed, key) })
	return object.Overlay(object.Overlay(s.Chart.Values, s.Variant.Settings), object.Flatten(map[string]any{"spec": root.Spec}))
}
