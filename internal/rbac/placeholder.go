package rbac

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

const placeholder = object.Placeholder

// HasPlaceholder reports whether the text may come from a value that was made up.
func HasPlaceholder(text string) bool { return strings.Contains(strings.ToLower(text), placeholder) }

// MadeUp reports whether the text owes something to a value that was made up for the variant.
func MadeUp(v object.Variant, text string) bool {
	return v.Name == "" && HasPlaceholder(text) &&
		(v.Namespace == placeholder || slices.ContainsFunc(v.Settings, func(s object.Setting) bool { return HasPlaceholder(s.Key()) }))
}

// RefusedForMadeUp reports whether the API server would refuse a role or a binding, or drop a part of it,
// where a made-up value stands. What is left of it then says nothing about access. Only the fields that grant count.
func (c *Cache) RefusedForMadeUp(o *object.Object) bool {
	refused, known := c.madeUp[o]
	if !known && (o.IsRole() || o.IsBinding()) && bytes.Contains(o.JSON, []byte(`"`+placeholder+`"`)) {
		faults := c.Faults(o)
		refused = slices.ContainsFunc(faults.Dropped, func(f DroppedField) bool { return f.Key == placeholder && len(f.Path) > 1 && f.Path[0] != "metadata" }) ||
			slices.ContainsFunc(faults.Refusals, func(r Refusal) bool {
				return (len(r.Path) == 0 || (r.Path[0] != "metadata" && r.Path[0] != "apiVersion")) && holdsPlaceholder(nearestNode(o, r.Path))
			})
	}
	c.madeUp[o] = refused
	return refused
}

// ReboundToMadeUp reports whether head binds a role that only a made-up value names, in place of one that the base names.
// Nothing is known of such a role, not even that it is another.
func ReboundToMadeUp(base, head *object.Render, o *object.Object) bool {
	if !o.IsBinding() || !MadeUp(head.Variant, o.RoleRef.Name) {
		return false
	}
	defines := func(role *object.Object) bool { return role.IsRole() && role.Name == o.RoleRef.Name }
	return !slices.ContainsFunc(base.Objects, defines) && !slices.ContainsFunc(head.Objects, defines) &&
		slices.ContainsFunc(base.Objects, func(old *object.Object) bool { return old.ID == o.ID && !HasPlaceholder(old.RoleRef.Name) })
}

// nearestNode returns the field at a path or, if that is absent, the part that lacks it.
func nearestNode(o *object.Object, path yamlfile.Path) *yaml.Node {
	at := o.Root()
	for _, step := range path {
		next := at.Field(fmt.Sprint(step))
		if i, isIndex := step.(int); isIndex {
			next = at.Item(i)
		}
		if next.Node == nil {
			break
		}
		at = next
	}
	return at.Node
}

func holdsPlaceholder(n *yaml.Node) bool {
	return n != nil && (n.Value == placeholder || slices.ContainsFunc(n.Content, holdsPlaceholder))
}

// overridesName reports whether we derived the variant with a name override that shows in the name, as in `nameOverride=release`.
func overridesName(v object.Variant, name string) bool {
	return v.Name == "" && slices.ContainsFunc(v.Settings, func(s object.Setting) bool {
		text, _ := s.Value.(string)
		return text != "" && strings.Contains(name, text) && strings.Contains(strings.ToLower(s.Path[len(s.Path)-1]), "name")
	})
}

// shape is equal for changes that the same lines bring about, whatever names those lines print.
type shape struct {
	direction             report.Direction
	kind                  string
	role, name            object.Origin
	group, resource, verb string
}

func (e *Effect) shape() shape {
	s := shape{direction: e.comparison.direction, kind: e.Role.Kind, group: e.APIGroup, resource: e.Resource, verb: e.Verb}
	if !e.role.local {
		s.role = e.HolderLine()
		return s
	}
	s.role = e.role.object().Field("metadata", "name").Origin()
	if e.ResourceName != "" || e.NonResourceURL != "" {
		s.name = e.target().Origin()
	}
	return s
}

// mergePlaceholders drops each entry that differs from an earlier one only by a made-up name,
// and those of a made-up rule: a chart that takes rules from its values grants nothing by that.
func (d *Diff) mergePlaceholders() {
	d.order = slices.DeleteFunc(d.order, func(n *entry) bool {
		e := n.witness
		return e.APIGroup == placeholder && e.Resource == placeholder && MadeUp(d.Variant(e.Variant), e.Resource)
	})
	madeUp := func(n *entry) bool {
		e := n.witness
		v := d.Variant(e.Variant)
		return MadeUp(v, e.Role.Name+" "+e.Role.Namespace+" "+e.ResourceName+" "+e.NonResourceURL) || overridesName(v, e.Role.Name) ||
			(v.Namespace != "" && v.Namespace == e.Role.Namespace)
	}
	if !slices.ContainsFunc(d.order, madeUp) {
		return
	}
	earlier := map[shape][]*entry{}
	d.order = slices.DeleteFunc(d.order, func(n *entry) bool {
		s := n.witness.shape()
		if madeUp(n) && slices.ContainsFunc(earlier[s], func(original *entry) bool { return d.repeats(n, original) }) {
			return true
		}
		earlier[s] = append(earlier[s], n)
		return false
	})
}

func (d *Diff) repeats(n, original *entry) bool {
	// A role whose name was made up is easily left unbound, which says nothing new.
	if n.reach > original.reach && (n.reach == effective || original.reach == hidden) {
		return false
	}
	e, o := n.witness, original.witness
	same := func(ours, theirs string) bool {
		v := d.Variant(e.Variant)
		return ours == theirs || MadeUp(v, ours) || (ours != "" && ours == v.Namespace)
	}
	// A Role in a further namespace is a change of its own; one that merely moved there is not.
	_, beside := e.comparison.with.objects[o.Role]
	renamed := !beside && overridesName(d.Variant(e.Variant), e.Role.Name)
	return (renamed || (same(e.Role.Name, o.Role.Name) && same(e.ResourceName, o.ResourceName))) && same(e.NonResourceURL, o.NonResourceURL) &&
		(e.Role.Namespace == o.Role.Namespace || (same(e.Role.Namespace, o.Role.Namespace) && !beside))
}
