package fix

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
)

var errRemains = errors.New("the finding would remain")

// unchanged checks that in every variant nothing renders differently but what the scopes allow.
func unchanged(trial *Trial, scopes []object.Scope) error {
	for i, before := range trial.Before {
		after := trial.After[i]
		for _, failure := range after.Failures {
			if !before.Failed(failure.Template) {
				return fmt.Errorf("%s would not render", object.Quote(failure.Template))
			}
		}
		if slices.Equal(before.Objects, after.Objects) {
			continue
		}
		old, now := byIdentity(before), byIdentity(after)
		ids := slices.Concat(slices.Collect(maps.Keys(old)), slices.Collect(maps.Keys(now)))
		slices.SortFunc(ids, object.ID.Compare)
		for _, id := range slices.Compact(ids) {
			if !allowed(old[id], now[id], id, scopes) {
				return fmt.Errorf("it would also change %s %s", id.Describe(), before.Variant.Describe())
			}
		}
	}
	return nil
}

func byIdentity(r *object.Render) map[object.ID][]*object.Object {
	objects := make(map[object.ID][]*object.Object, len(r.Objects))
	for _, o := range r.Objects {
		objects[o.ID] = append(objects[o.ID], o)
	}
	return objects
}

// allowed judges the objects of one identity. Helm refuses a release that has two.
func allowed(old, now []*object.Object, id object.ID, scopes []object.Scope) bool {
	if len(now) > max(len(old), 1) {
		return false
	}
	var free []string
	for _, scope := range scopes {
		if scope.ID == id && len(scope.Fields) == 0 {
			return true
		}
		if scope.ID == id {
			free = append(free, scope.Fields...)
		}
	}
	if len(old) != len(now) {
		return slices.Contains(free, object.Presence)
	}
	return slices.EqualFunc(old, now, func(a, b *object.Object) bool {
		return bytes.Equal(a.JSON, b.JSON) || maps.Equal(fields(a, free), fields(b, free))
	})
}

// fields returns an object's top-level fields and those of its metadata as JSON, but for the free ones.
func fields(o *object.Object, free []string) map[string]string {
	var top map[string]json.RawMessage
	_ = json.Unmarshal(o.JSON, &top) // the JSON is our own
	spread(top, "metadata")
	if o.Defines != nil {
		spread(top, "spec")
		delete(top, "spec.resources") // what a Hive set holds is compared object by object
	}
	kept := map[string]string{}
	for key, value := range top {
		if !slices.Contains(free, key) {
			kept[key] = string(value)
		}
	}
	return kept
}

// spread puts the fields of a mapping in its place. What is no mapping stays whole.
func spread(top map[string]json.RawMessage, key string) {
	var inner map[string]json.RawMessage
	if json.Unmarshal(top[key], &inner) == nil {
		delete(top, key)
	}
	for name, value := range inner {
		top[key+"."+name] = value
	}
}
