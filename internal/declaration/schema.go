package declaration

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/yamlnode"
)

// Schema is the keys that values may have. Only `additionalProperties: false` forbids one.
type Schema struct {
	keys         map[string]*Schema
	closed, open bool
}

// At returns the schema of a key, which is allowed from then on.
func (s *Schema) At(key string) *Schema {
	if s.keys == nil {
		s.keys = map[string]*Schema{}
	}
	if s.keys[key] == nil {
		s.keys[key] = &Schema{}
	}
	return s.keys[key]
}

// Add allows what a JSON or OpenAPI schema allows. One that does not parse may allow anything.
func (s *Schema) Add(text []byte) { s.add(yamlnode.Parse(text), 0) }

// maxSchemaDepth ends the walk of a schema that holds itself by an alias.
const maxSchemaDepth = 12

func (s *Schema) add(n *yaml.Node, depth int) {
	if n == nil || n.Kind != yaml.MappingNode || depth > maxSchemaDepth {
		s.open = true
		return
	}
	for entry := range slices.Chunk(n.Content, 2) {
		switch key, value := entry[0].Value, yamlnode.Resolve(entry[1]); key {
		case "additionalProperties":
			s.closed, s.open = s.closed || value.Value == "false", s.open || value.Value != "false"
		case "patternProperties", "x-kubernetes-preserve-unknown-fields", "$ref", "allOf", "anyOf", "oneOf", "<<":
			s.open = true
		case "properties":
			for property := range slices.Chunk(value.Content, 2) {
				// What an alias stands for is not walked, since aliases can multiply it without bound.
				s.open = s.open || value.Kind != yaml.MappingNode || property[0].Value == "<<"
				s.At(property[0].Value).add(property[len(property)-1], depth+1)
			}
		}
	}
}

// Forbidden is a value that a condition reads and that no schema allows.
type Forbidden struct {
	Value string   // as far as its first unknown key, such as ".Values.app.enabeld"
	Key   string   // that key
	Known []string // those that its parent has
}

var valueChain = regexp.MustCompile(`"(?:\\.|[^"\\])*"|(?:^|[\s($|])(\.Values(?:\.\w+)+)`)

// Forbids lists the values that a condition reads and that cannot exist.
func (s *Schema) Forbids(condition string) []Forbidden {
	var all []Forbidden
	for _, m := range valueChain.FindAllStringSubmatch(condition, -1) {
		at, value := s, ".Values"
		for _, key := range strings.FieldsFunc(strings.TrimPrefix(m[1], value), func(r rune) bool { return r == '.' }) {
			if value += "." + key; at.keys[key] == nil && at.closed && !at.open {
				all = append(all, Forbidden{value, key, object.SortedKeys(at.keys)})
			}
			if at = at.keys[key]; at == nil {
				break
			}
		}
	}
	return all
}
