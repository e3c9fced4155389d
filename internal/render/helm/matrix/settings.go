package matrix

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render/helm/gotmpl"
	"github.com/rbacbot/rbacbot/internal/render/helm/symbolic"
	"github.com/rbacbot/rbacbot/internal/render/helm/witness"
)

// set returns the variant with a value at a path. It records nothing that the defaults have anyway.
func (s *solver) set(v object.Variant, path []string, value any) object.Variant {
	if concrete := symbolic.Concrete(path); len(concrete) < len(path) {
		collection, _ := s.in(v).Get(concrete)
		return s.set(v, concrete, s.within(collection, concrete, path[len(concrete):], value))
	}
	v.Name, v.Sample, v.Files = "", false, nil
	v.Settings = slices.DeleteFunc(slices.Clone(v.Settings), func(old object.Setting) bool {
		return object.HasPrefix(old.Path, path) || object.HasPrefix(path, old.Path)
	})
	leaves := []object.Setting{{Value: value}}
	if fields, _ := value.(map[string]any); len(fields) > 0 {
		leaves = object.Flatten(fields)
	}
	for _, leaf := range leaves {
		leaf.Path = slices.Concat(path, leaf.Path)
		if byDefault, _ := object.Lookup(s.env.Defaults, leaf.Path...); !reflect.DeepEqual(byDefault, leaf.Value) {
			v = v.With(leaf)
		}
	}
	return v
}

// within returns a copy of the value at `at` in which the rest of a path leads to value.
func (s *solver) within(container any, at, rest []string, value any) any {
	if len(rest) == 0 {
		return value
	}
	next, key := append(slices.Clip(at), rest[0]), rest[0]
	if key == symbolic.Element {
		if !symbolic.IsTrue(container) {
			container = s.sampler.sample(at)
		}
		var first any
		if key, first, _ = symbolic.FirstElement(container); key == "" {
			list, _ := container.([]any)
			return append([]any{s.within(first, next, rest[1:], value)}, list[min(1, len(list)):]...)
		}
	}
	fields := map[string]any{}
	if old, isMap := container.(map[string]any); isMap {
		maps.Copy(fields, old)
	}
	fields[key] = s.within(fields[key], next, rest[1:], value)
	return fields
}

// noted returns the variant with each setting put into words.
func (s *solver) noted(v object.Variant) object.Variant {
	v.Settings = slices.Clone(v.Settings)
	for i, setting := range v.Settings {
		byDefault, _ := object.Lookup(s.env.Defaults, setting.Path...)
		v.Settings[i].Note = note(setting, byDefault)
	}
	return v
}

// note words a setting where its value says less than what it changes.
func note(s object.Setting, byDefault any) string {
	name := object.Quote(s.Name())
	list, isList := s.Value.([]any)
	old, _ := byDefault.([]any)
	switch {
	case s.Value == nil:
		return name + " is unset"
	case !isList && s.Value == gotmpl.Placeholder:
		return name + " is set"
	case !isList:
		return ""
	case len(list) == 0:
		return name + " is empty"
	case len(list) == 1 && len(old) == 0 && strings.Contains(s.JSON(), gotmpl.Placeholder) && isScalar(list[0]):
		return name + " is set"
	case slices.ContainsFunc(slices.Concat(list, old), func(item any) bool { return !isScalar(item) }), len(old) > 0 && !slices.Contains(old, list[0]):
		return witness.Difference(s.Name(), list, old)
	}
	var parts []string
	if added := lacking(list, old); len(added) > 0 {
		parts = append(parts, "has "+object.QuoteAll(added))
	}
	if removed := lacking(old, list); len(removed) > 0 {
		parts = append(parts, "lacks "+object.QuoteAll(removed))
	}
	if len(parts) == 0 {
		return ""
	}
	return name + " " + strings.Join(parts, " and ")
}

// lacking returns the items that others does not have.
func lacking(items, others []any) []string {
	var texts []string
	for _, item := range items {
		if !slices.Contains(others, item) {
			texts = append(texts, fmt.Sprint(item))
		}
	}
	return texts
}
