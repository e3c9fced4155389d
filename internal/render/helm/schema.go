package helm

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/rbacbot/rbacbot/internal/render/helm/gotmpl"
	"github.com/rbacbot/rbacbot/internal/render/helm/symbolic"
)

// Schema is what a module's OpenAPI schema or a chart's JSON Schema says about a value.
type Schema struct {
	Ref         string             `json:"$ref"`
	Type        any                `json:"type"` // a name, or a list of them
	Default     any                `json:"default"`
	Enum        []any              `json:"enum"`
	Examples    []any              `json:"x-examples"`
	Properties  map[string]*Schema `json:"properties"`
	Items       *Schema            `json:"items"`
	AllOf       []*Schema          `json:"allOf"`
	Definitions map[string]*Schema `json:"definitions"`
	Defs        map[string]*Schema `json:"$defs"`
	FromHooks   []string           `json:"x-required-for-helm"`
	Extend      *struct{}          `json:"x-extend"`
}

// maxSchemaDepth ends a schema that refers to itself.
const maxSchemaDepth = 32

// converted keeps schemas as JSON, by their YAML. A module's are read for each side, edition and fix, and the platform's for every module.
var converted shared[string, []byte]

func parseSchema(file string, data []byte) (*Schema, error) {
	text := data
	if !strings.HasSuffix(file, ".json") {
		var err error
		if text, err = converted.get(string(data), func() ([]byte, error) { return yaml.YAMLToJSON(data) }); err != nil {
			return nil, yamlError(file, err)
		}
	}
	schema := &Schema{}
	// A form that we have no use for, such as `items: true`, is passed over and the rest is kept.
	err := json.Unmarshal(text, schema)
	if _, passedOver := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !passedOver {
		return nil, yamlError(file, err)
	}
	return schema, nil
}

// inherit takes over the properties and definitions of parent that s lacks.
func (s *Schema) inherit(parent *Schema) {
	union := func(inherited, own map[string]*Schema) map[string]*Schema {
		all := map[string]*Schema{}
		maps.Copy(all, inherited)
		maps.Copy(all, own)
		return all
	}
	s.Properties, s.Definitions = union(parent.Properties, s.Properties), union(parent.Definitions, s.Definitions)
}

// link replaces local references by what they name, and folds allOf in. No other reference is followed.
func (s *Schema) link() {
	root, seen := s, map[*Schema]bool{}
	var visit func(*Schema)
	visit = func(s *Schema) {
		if s == nil || seen[s] {
			return
		}
		seen[s] = true
		for _, part := range append(slices.Clip(s.AllOf), root.pointer(s.Ref)) {
			if visit(part); part != nil {
				s.absorb(part)
			}
		}
		for _, key := range slices.Sorted(maps.Keys(s.Properties)) {
			visit(s.Properties[key])
		}
		visit(s.Items)
	}
	visit(root)
}

func (s *Schema) absorb(part *Schema) {
	s.inherit(part)
	if s.Type == nil {
		s.Type = part.Type
	}
	if s.Default == nil {
		s.Default = part.Default
	}
	if s.Enum == nil {
		s.Enum = part.Enum
	}
	if s.Items == nil {
		s.Items = part.Items
	}
}

func (s *Schema) pointer(ref string) *Schema {
	rest, local := strings.CutPrefix(ref, "#/")
	if !local {
		return nil
	}
	for parts := strings.Split(rest, "/"); s != nil && len(parts) > 0; parts = parts[2:] {
		if len(parts) == 1 {
			return nil
		}
		s = map[string]map[string]*Schema{"definitions": s.Definitions, "$defs": s.Defs, "properties": s.Properties}[parts[0]][parts[1]]
	}
	return s
}

// At returns the schema of the value at a path, or nil.
func (s *Schema) At(path ...string) *Schema {
	for _, key := range path {
		switch {
		case s == nil:
		case key == symbolic.Element:
			s = s.Items
		default:
			s = s.Properties[key]
		}
	}
	return s
}

// TypeName returns the schema's type; of several, the first that is not null.
func (s *Schema) TypeName() string {
	if s == nil {
		return ""
	}
	names, _ := s.Type.([]any)
	for _, name := range append(names, s.Type) {
		if text, _ := name.(string); text != "" && text != "null" {
			return text
		}
	}
	return ""
}

// WithDefaults returns a copy of value in which every absent property that has a default has it, at any depth.
// A string that a module's hooks always supply gets an example.
func (s *Schema) WithDefaults(value map[string]any) map[string]any {
	return s.withDefaults(value, maxSchemaDepth)
}

func (s *Schema) withDefaults(value map[string]any, depth int) map[string]any {
	filled := map[string]any{}
	maps.Copy(filled, value)
	if s == nil || depth == 0 {
		return filled
	}
	for key, property := range s.Properties {
		if _, set := filled[key]; !set && property != nil && property.Default != nil {
			filled[key] = property.Default
		}
		if _, set := filled[key]; !set && property.TypeName() == "string" && slices.Contains(s.FromHooks, key) {
			filled[key] = slices.Concat(property.Examples, property.Enum, []any{gotmpl.Placeholder})[0]
		}
		if child, isMap := filled[key].(map[string]any); isMap {
			filled[key] = property.withDefaults(child, depth-1)
		}
	}
	return filled
}
