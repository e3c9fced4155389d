package matrix

import (
	"cmp"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/rbacbot/rbacbot/internal/render/helm"
	"github.com/rbacbot/rbacbot/internal/render/helm/gotmpl"
	"github.com/rbacbot/rbacbot/internal/render/helm/symbolic"
)

const placeholder = gotmpl.Placeholder

// sampler makes up values that are not empty, in the shape that the schema, the default or the templates call for.
type sampler struct {
	chart    *helm.Chart
	env      symbolic.Env
	shapes   map[string]symbolic.Shape
	children map[string][]string // the keys that templates read below a path
	other    *sampler            // the other side's, if there are two
}

func newSampler(chart *helm.Chart, env symbolic.Env) sampler {
	s := sampler{chart: chart, env: env, shapes: map[string]symbolic.Shape{}, children: map[string][]string{}}
	for _, t := range chart.Templates {
		s.learn(t)
	}
	return s
}

func (s sampler) learn(t *helm.Template) {
	for key, shape := range t.Shapes {
		old := s.shapes[key]
		s.shapes[key] = symbolic.Shape{
			Ranged: old.Ranged || shape.Ranged, Keyed: old.Keyed || shape.Keyed, Scalar: old.Scalar || shape.Scalar,
			Block: old.Block || shape.Block, YAMLKey: cmp.Or(old.YAMLKey, shape.YAMLKey),
		}
	}
	for _, path := range t.Reads {
		for i, key := range path {
			if parent := symbolic.PathKey(path[:i]); !slices.Contains(s.children[parent], key) {
				s.children[parent] = append(s.children[parent], key)
			}
		}
	}
}

// listKeys are the keys of an RBAC object that hold a list of strings.
var listKeys = []string{"apiGroups", "resources", "resourceNames", "verbs", "nonResourceURLs"}

func (s sampler) reads(path []string) bool {
	return len(path) > 0 && slices.Contains(s.children[symbolic.PathKey(path[:len(path)-1])], path[len(path)-1])
}

func (s sampler) sample(path []string) any {
	if s.other != nil && !s.reads(path) && s.other.reads(path) {
		return s.other.sample(path) // only that side knows its type
	}
	if schema := s.chart.Schema(path); schema != nil {
		if i := slices.IndexFunc(slices.Concat(schema.Enum, schema.Examples), func(v any) bool { return isScalar(v) && symbolic.IsTrue(v) }); i >= 0 {
			return slices.Concat(schema.Enum, schema.Examples)[i]
		}
	}
	return s.ofType(path, s.typeOf(path))
}

func (s sampler) ofEachType(path []string) []any {
	return []any{s.ofType(path, "string"), s.ofType(path, "array"), s.ofType(path, "object"), true, float64(1)}
}

func (s sampler) typeOf(path []string) string {
	switch value, _ := s.env.Get(path); value.(type) {
	case bool:
		return "boolean"
	case string:
		return "string"
	case float64, int64:
		return "number"
	case []any:
		return "array"
	case map[string]any:
		return "object"
	}
	shape, role := s.shapes[symbolic.PathKey(path)], s.role(path)
	switch name := s.chart.Schema(path).TypeName(); {
	case name != "":
		return name
	case role == "automountServiceAccountToken item":
		return "boolean"
	case shape.Ranged && !shape.Keyed, role == "rules", role == "subjects", role == "clusterRoleSelectors", slices.Contains(listKeys, role):
		return "array"
	case slices.Contains(listKeys, unItem(role)) && !shape.Block:
		return "string"
	case shape.Ranged, shape.Block, role == "rules item", role == "subjects item", role == "clusterRoleSelectors item", len(s.children[symbolic.PathKey(path)]) > 0:
		return "object"
	case shape.Scalar, path[len(path)-1] == symbolic.Element:
		return "string"
	}
	return "boolean"
}

func unItem(role string) string { return role[:max(0, len(role)-len(" item"))] }

// role names the part of an RBAC object that a value is printed as: "rules", "rules item", "verbs item".
func (s sampler) role(path []string) string {
	last, shape := path[len(path)-1], s.shapes[symbolic.PathKey(path)]
	switch {
	case last == symbolic.Element && shape.Block && slices.Contains([]string{"rules", "subjects", "clusterRoleSelectors"}, shape.YAMLKey):
		return shape.YAMLKey + " item"
	case last == symbolic.Element && shape.YAMLKey == "" && len(path) > 1:
		return s.role(path[:len(path)-1]) + " item"
	case slices.Contains(listKeys, last) && slices.Contains(path, symbolic.Element):
		return last
	}
	return shape.YAMLKey
}

func (s sampler) ofType(path []string, name string) any {
	switch name {
	case "boolean":
		return true
	case "number", "integer":
		return float64(1)
	case "array":
		return []any{s.sample(append(slices.Clip(path), symbolic.Element))}
	case "object":
		return s.object(path)
	}
	switch {
	case s.role(path) == "verbs item":
		return "get"
	case s.role(path) == "nonResourceURLs item":
		return "/" + placeholder
	case s.role(path) == "kind item" && slices.Contains(path, symbolic.Element):
		return "Group"
	case s.role(path) == "apiGroup item":
		return rbacv1.GroupName
	}
	return placeholder
}

func (s sampler) object(path []string) map[string]any {
	selector := map[string]any{"matchLabels": map[string]any{placeholder: placeholder}}
	switch s.role(path) {
	case "rules item":
		return map[string]any{"apiGroups": []any{placeholder}, "resources": []any{placeholder}, "verbs": []any{"get"}}
	case "subjects item":
		return map[string]any{"apiGroup": rbacv1.GroupName, "kind": "Group", "name": placeholder}
	case "clusterRoleSelectors item":
		return selector
	case "aggregationRule":
		return map[string]any{"clusterRoleSelectors": []any{selector}}
	case "roleRef":
		return map[string]any{"apiGroup": rbacv1.GroupName, "kind": "ClusterRole", "name": placeholder}
	}
	fields, children := map[string]any{}, s.children[symbolic.PathKey(path)]
	for _, key := range children {
		// Flags are left to the search, which tries each both ways.
		if child := append(slices.Clip(path), key); key == symbolic.Element {
			fields[placeholder] = s.sample(child)
		} else if s.typeOf(child) != "boolean" && key != "resourceNames" && key != "nonResourceURLs" {
			fields[key] = s.sample(child)
		}
	}
	if len(fields) == 0 && len(children) > 0 {
		fields[children[0]] = s.sample(append(slices.Clip(path), children[0]))
	} else if len(fields) == 0 {
		fields[placeholder] = placeholder
	}
	return fields
}
