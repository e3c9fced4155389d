package yamlfile

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/yamlnode"
)

// Shorthand is a type with a second, shorter spelling.
type Shorthand interface {
	// LongForm returns the long spelling of a short one, and any other node as it is.
	LongForm(*yaml.Node) *yaml.Node
}

// Decode fills the value that out points to, and refuses unknown keys, repeated
// keys and values of the wrong shape. It supports structs with `yaml` tags, maps
// with string keys, slices, pointers, strings and booleans. Null is the zero
// value, and a number or boolean in place of a string is its text.
func (f *File) Decode(out any) *Error {
	if f.Root == nil {
		return nil
	}
	return decode(f.Root, nil, reflect.ValueOf(out).Elem())
}

func decode(written *yaml.Node, path Path, out reflect.Value) *Error {
	n := yamlnode.Resolve(written)
	if isNull(n) {
		return nil
	}
	if out.Kind() == reflect.Pointer {
		out.Set(reflect.New(out.Type().Elem()))
		out = out.Elem()
	}
	if short, has := out.Interface().(Shorthand); has {
		n = short.LongForm(n)
	}
	mismatch := func(shape, remedy string) *Error {
		return &Error{written.Line, fmt.Sprintf("%s must be %s, not %s; %s", path.Describe(), shape, describe(n), remedy)}
	}
	switch out.Kind() {
	case reflect.String:
		if n.Kind != yaml.ScalarNode {
			return mismatch("a single value", "give one, in quotes if it has brackets, braces or a colon")
		}
		// YAML would drop the "!word" of `when: !word rest` as a tag.
		if n.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(n.Tag, "!!") {
			return &Error{n.Line, fmt.Sprintf("%s starts with %s, which YAML reads as a tag; put the value in quotes", path.Describe(), object.Quote(n.Tag))}
		}
		out.SetString(n.Value)
	case reflect.Bool:
		if n.Kind != yaml.ScalarNode || n.Decode(out.Addr().Interface()) != nil {
			return mismatch("a boolean", "write `true` or `false`, without quotes")
		}
	case reflect.Int:
		if n.Kind != yaml.ScalarNode || n.Decode(out.Addr().Interface()) != nil {
			return mismatch("a whole number", "write digits alone, without a unit or quotes")
		}
	case reflect.Slice:
		if n.Kind != yaml.SequenceNode {
			return mismatch("a list", "put the items in brackets, or start each with `- `")
		}
		return decodeList(n, path, out)
	default:
		if n.Kind != yaml.MappingNode {
			return mismatch("a mapping", "write `key: value` pairs")
		}
		return decodeMapping(n, path, out)
	}
	return nil
}

func describe(n *yaml.Node) string {
	switch n.Kind {
	case yaml.MappingNode:
		return "a mapping"
	case yaml.SequenceNode:
		return "a list"
	}
	return fmt.Sprintf("the text %s", object.Quote(fmt.Sprintf("%.60s", n.Value)))
}

func decodeList(n *yaml.Node, path Path, out reflect.Value) *Error {
	out.Set(reflect.MakeSlice(out.Type(), len(n.Content), len(n.Content)))
	for i, item := range n.Content {
		if err := decode(item, path.To(i), out.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

func decodeMapping(n *yaml.Node, path Path, out reflect.Value) *Error {
	seen := map[string]int{}
	for _, e := range entries(n) {
		if yamlnode.Resolve(e.key).Kind != yaml.ScalarNode {
			return &Error{e.key.Line, fmt.Sprintf("%s has %s as a key; use a name, and quote text with braces", path.Describe(), describe(yamlnode.Resolve(e.key)))}
		}
		if line, repeated := seen[e.name()]; repeated {
			return &Error{e.key.Line, fmt.Sprintf("%s has the key %s twice, first on line %d; merge the two", path.Describe(), object.Quote(e.name()), line)}
		}
		seen[e.name()] = e.key.Line
		if err := decodeEntry(e, path, out); err != nil {
			return err
		}
	}
	return nil
}

func decodeEntry(e entry, path Path, out reflect.Value) *Error {
	if out.Kind() == reflect.Map {
		if out.IsNil() {
			out.Set(reflect.MakeMap(out.Type()))
		}
		value := reflect.New(out.Type().Elem()).Elem()
		err := decode(e.value, path.To(e.name()), value)
		out.SetMapIndex(reflect.ValueOf(e.name()).Convert(out.Type().Key()), value)
		return err
	}
	var keys []string
	for i := range out.NumField() {
		key, _, _ := strings.Cut(out.Type().Field(i).Tag.Get("yaml"), ",")
		if key != "" && key == e.name() {
			return decode(e.value, path.To(key), out.Field(i))
		}
		keys = append(keys, key)
	}
	keys = slices.DeleteFunc(keys, func(key string) bool { return key == "" })
	return &Error{e.key.Line, fmt.Sprintf("%s has the unknown key %s; %s", path.Describe(), object.Quote(e.name()), Suggest(e.name(), keys))}
}
