package risk

import (
	"encoding/json"
	"iter"
	"maps"
	"reflect"
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
)

// versions is an object of head, and the base's in the same variant, if it has one.
type versions struct {
	object.Sides[*object.Object]
	variant object.Variant
}

// versionsOf yields those of the objects that pass a test, by variant.
func versionsOf(pass *rules.Pass, test func(*object.Object) bool) iter.Seq[versions] {
	return func(yield func(versions) bool) {
		if pass.Diff == nil || pass.Head == nil {
			return
		}
		for i, head := range pass.Head.Renders {
			base := &object.Render{}
			if pass.Base != nil && i < len(pass.Base.Renders) {
				base = pass.Base.Renders[i]
			}
			for _, o := range head.Objects {
				if !test(o) || base.Failed(o.Template) {
					continue
				}
				v := versions{variant: head.Variant}
				for _, old := range base.Objects {
					if old.ID == o.ID && (v.Base == nil || old.Slot() == o.Slot()) {
						v.Base = old
					}
				}
				if v.Head = o; !yield(v) {
					return
				}
			}
		}
	}
}

// addOpaqueGaps accounts for the changed resources whose grants we cannot work out.
func addOpaqueGaps(pass *rules.Pass, part *report.Report) {
	u := &part.Units[0]
	add := func(o *object.Object, at object.Origin, reason string) {
		if !slices.ContainsFunc(u.Gaps, func(known object.Gap) bool { return known.Origin == at }) {
			u.Gaps = append(u.Gaps, object.Gap{Origin: at, Changed: true, Subject: o.String(), Reason: o.Describe() + " " + reason})
		}
		if u.Status == report.Reviewed {
			u.Status = report.Partial
		}
	}
	isOpaque := func(o *object.Object) bool { return o.Opaque() != nil }
	for gone := range versionsOf(&rules.Pass{Base: pass.Head, Head: pass.Base, Diff: pass.Diff}, isOpaque) {
		if gone.Base == nil {
			add(gone.Head, object.Origin{File: gone.Head.Template, Line: 1}, "is removed. It "+gone.Head.Opaque().Does+", so who loses what is not listed")
		}
	}
	for v := range versionsOf(pass, isOpaque) {
		if at, changed := v.changedGrant(); changed {
			add(v.Head, at.Origin(), v.Head.Opaque().Does+", so who gains what is not listed")
		}
	}
	for v := range versionsOf(pass, func(o *object.Object) bool { return o.Kind == object.SubjectPermission }) {
		if at, changed := v.changedDenial(); changed {
			add(v.Head, at.Origin(), "denies other namespaces now, and the cluster's are not known, so where its subject gains is not listed")
		}
	}
}

// changedGrant returns the first field that decides what an opaque resource grants, and that is new or differs.
func (v versions) changedGrant() (at object.Node, changed bool) {
	if v.Base == nil {
		return v.Head.Field("metadata", "name"), true
	}
	before, after, place := settingsOf(v.Base), settingsOf(v.Head), v.Head.Root()
	if spec := v.Head.Field("spec"); spec.Node != nil {
		place = spec
	}
	keys := v.Head.Opaque().Fields
	if keys == nil {
		keys = slices.Concat(slices.Sorted(maps.Keys(after)), slices.Sorted(maps.Keys(before)))
	}
	for _, key := range keys {
		if !reflect.DeepEqual(before[key], after[key]) {
			return place.Field(key), true
		}
	}
	return at, false
}

// settingsOf returns the fields of an object's spec or, if it has none, its own.
func settingsOf(o *object.Object) (fields map[string]json.RawMessage) {
	_ = json.Unmarshal(o.JSON, &fields) // it is an object
	if spec := fields["spec"]; spec != nil {
		clear(fields)
		_ = json.Unmarshal(spec, &fields) // one of another shape sets nothing
	}
	delete(fields, "metadata")
	return fields
}

// changedDenial returns a `namespacesDeniedRegex` that is all that changes in its entry.
func (v versions) changedDenial() (at object.Node, changed bool) {
	type entry struct{ ClusterRoleName, NamespacesAllowedRegex, NamespacesDeniedRegex string }
	var entries object.Sides[[]entry]
	for side, o := range v.All() {
		if o != nil {
			_ = json.Unmarshal(settingsOf(o)["permissions"], entries.Of(side)) // what has the wrong shape binds nothing
		}
	}
	for i, now := range entries.Head {
		if !slices.Contains(entries.Base, now) && slices.ContainsFunc(entries.Base, func(old entry) bool {
			return old.ClusterRoleName == now.ClusterRoleName && old.NamespacesAllowedRegex == now.NamespacesAllowedRegex
		}) {
			return v.Head.Field("spec", "permissions").Item(i).Field("namespacesDeniedRegex"), true
		}
	}
	return at, false
}
