// Package located holds YAML data in which every part knows the line that wrote it,
// so that values and resources can be merged, filled in and printed without losing their origins.
package located

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/rbacbot/rbacbot/internal/object"
)

// Value is a mapping, a list or a scalar. It is never changed once built, and nil stands for what is absent.
type Value struct {
	At   object.Origin // for a field, the line of its key
	From object.Origin // the line of the parameter that filled it in, if one did

	Fields map[string]*Value // not nil for a mapping
	Items  []*Value          // not nil for a list
	Scalar any

	Lines []object.Origin // of the lines of a text, if they were written apart
}

// New gives all of some data one origin.
func New(data any, at object.Origin) *Value {
	v := &Value{At: at}
	switch data := data.(type) {
	case *Value:
		return data
	case map[string]any:
		v.Fields = make(map[string]*Value, len(data))
		for key, item := range data {
			if field := New(item, at); field != nil {
				v.Fields[key] = field
			}
		}
	case []any:
		v.Items = make([]*Value, len(data))
		for i, item := range data {
			v.Items[i] = New(item, at)
		}
	default:
		v.Scalar = data
	}
	return v
}

// List makes a list of the items.
func List(at object.Origin, items ...*Value) *Value {
	return &Value{At: at, Items: append([]*Value{}, items...)}
}

// Get descends through the keys of nested mappings.
func (v *Value) Get(keys ...string) *Value {
	for _, key := range keys {
		if v == nil {
			return nil
		}
		v = v.Fields[key]
	}
	return v
}

// Keys returns those of a mapping, sorted.
func (v *Value) Keys() []string {
	if v == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(v.Fields))
}

// List returns the items of a list.
func (v *Value) List() []*Value {
	if v == nil {
		return nil
	}
	return v.Items
}

// IsMap reports whether the value is a mapping.
func (v *Value) IsMap() bool { return v != nil && v.Fields != nil }

// IsSet reports whether the value is there and not null.
func (v *Value) IsSet() bool {
	return v != nil && (v.Fields != nil || v.Items != nil || v.Scalar != nil)
}

// IsTrue reports whether the value is true.
func (v *Value) IsTrue() bool { return v.Text() == "true" }

// Text returns a scalar as text, and "" for anything else.
func (v *Value) Text() string {
	if v == nil || v.Scalar == nil {
		return ""
	}
	if number, isNumber := v.Scalar.(float64); isNumber {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return fmt.Sprint(v.Scalar)
}

// Texts returns the items of a list as text.
func (v *Value) Texts() []string {
	var texts []string
	for _, item := range v.List() {
		texts = append(texts, item.Text())
	}
	return texts
}

// Origin returns the line that decides the value.
func (v *Value) Origin() object.Origin {
	switch {
	case v == nil:
		return object.Origin{}
	case v.From.File != "":
		return v.From
	}
	return v.At
}

// Data returns a copy without origins.
func (v *Value) Data() any {
	switch {
	case v == nil:
		return nil
	case v.Fields != nil:
		return v.Map()
	case v.Items != nil:
		items := make([]any, len(v.Items))
		for i, item := range v.Items {
			items[i] = item.Data()
		}
		return items
	}
	return v.Scalar
}

// Map is Data for a mapping. Anything else gives an empty one.
func (v *Value) Map() map[string]any {
	fields := map[string]any{}
	if v != nil {
		for key, field := range v.Fields {
			fields[key] = field.Data()
		}
	}
	return fields
}

// JSON returns the data with sorted keys.
func (v *Value) JSON() string {
	text, _ := json.Marshal(v.Data()) // it was read from JSON or from text
	return string(text)
}

// With returns a mapping that has the value at a path. A nil value removes the key.
func (v *Value) With(value *Value, keys ...string) *Value {
	if len(keys) == 0 {
		return value
	}
	changed := &Value{At: value.Origin(), Fields: map[string]*Value{}}
	if v.IsMap() {
		changed.At, changed.Fields = v.At, maps.Clone(v.Fields)
	}
	if changed.Fields[keys[0]] = v.Get(keys[0]).With(value, keys[1:]...); changed.Fields[keys[0]] == nil {
		delete(changed.Fields, keys[0])
	}
	return changed
}

// Merge lays one value over another as Helm does with values files: mappings merge, and all else replaces.
func Merge(under, over *Value) *Value {
	if over == nil {
		return under
	}
	if !under.IsMap() || !over.IsMap() {
		return over
	}
	merged := &Value{At: over.At, Fields: maps.Clone(under.Fields)}
	for key, field := range over.Fields {
		merged.Fields[key] = Merge(under.Fields[key], field)
	}
	return merged
}

// Patch is a JSON merge patch: unlike in Helm's merge, null removes a key.
func Patch(under, patch *Value) *Value {
	if !patch.IsSet() {
		return nil
	}
	if !patch.IsMap() || !under.IsMap() {
		return patch
	}
	for _, key := range patch.Keys() {
		under = under.With(Patch(under.Get(key), patch.Get(key)), key)
	}
	return under
}

// Rewrite returns the value with each text, keys included, replaced by what a function gives for it.
func (v *Value) Rewrite(change func(text *Value) *Value) *Value {
	if v == nil {
		return nil
	}
	changed := *v
	switch _, isText := v.Scalar.(string); {
	case isText:
		return change(v)
	case v.Fields != nil:
		changed.Fields = make(map[string]*Value, len(v.Fields))
		for _, key := range v.Keys() {
			changed.Fields[change(New(key, v.Fields[key].At)).Text()] = v.Fields[key].Rewrite(change)
		}
	case v.Items != nil:
		changed.Items = make([]*Value, len(v.Items))
		for i, item := range v.Items {
			changed.Items[i] = item.Rewrite(change)
		}
	}
	return &changed
}

// WithText returns a text of the same origin.
func (v *Value) WithText(text string) *Value {
	return &Value{At: v.At, From: v.From, Lines: v.Lines, Scalar: text}
}
