package removal

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/rbacbot/rbacbot/internal/object"
)

// Cause is the way in which a carrier ceases to apply an object.
type Cause int

// The causes.
const (
	Dropped     Cause = iota
	CarrierGone       // deleted or renamed
	Retargeted        // its Hive set holds it still, for other clusters
	NotUpdated        // its carrier holds another version, which it will not apply
)

// Removal is an RBAC object that a carrier holds in the base and not in head.
type Removal struct {
	Object *object.Object // the base's
	Cause  Cause
	Verdict

	// Carrier is the base's Hive set or root, and Successor head's. Both are nil where there is none.
	Carrier, Successor *object.Object

	Targets     *object.Targets // the clusters that it is taken from; nil outside Hive
	Replacement *object.Object  // head's version, for NotUpdated

	scene  *VariantRemovals
	others *[2][]*object.Object
}

// Variant returns the base's variant in which the object is removed.
func (r *Removal) Variant() object.Variant { return r.scene.before.Variant }

// around returns the objects of each side that can meet the removed one: the scene's and other units'.
func (r *Removal) around() (base, head []*object.Object) {
	if r.others == nil {
		base, head := r.scene.all.Around(r.Object, r.Variant().Cluster())
		r.others = &[2][]*object.Object{base, head}
	}
	base, head = slices.Concat(r.scene.Base, r.others[0]), slices.Concat(r.scene.Head, r.others[1])
	if r.Object.Set == nil {
		return base, head
	}
	copies := r.scene.copies
	if len(r.others[0])+len(r.others[1]) > 0 {
		copies = object.CopiesAmong(base, head)
	}
	apart := func(o *object.Object) bool { return copies.Apart(r.Object.Template, o.Template) }
	return slices.DeleteFunc(base, apart), slices.DeleteFunc(head, apart)
}

// Elsewhere returns what other units have in head that bears on the object.
func (r *Removal) Elsewhere() []*object.Object {
	r.around()
	return r.others[1]
}

func (r *Removal) inHead(wanted func(*object.Object) bool) []*object.Object {
	_, head := r.around()
	return slices.DeleteFunc(head, func(o *object.Object) bool { return !wanted(o) || !o.Targets().Overlaps(r.Targets) })
}

// Holders returns head's objects of the same identity that may go to the same clusters.
func (r *Removal) Holders() []*object.Object {
	return r.inHead(func(o *object.Object) bool { return o.ID == r.Object.ID })
}

// Users returns head's bindings and SubjectPermissions that name the removed role, and may go to the same clusters.
func (r *Removal) Users() []*object.Object {
	return r.inHead(func(o *object.Object) bool { return o.Uses(r.Object.ID) })
}

// WasDefined reports whether the base has a role for the clusters of the removed object.
func (r *Removal) WasDefined(role object.ID) bool {
	base, _ := r.around()
	return slices.ContainsFunc(base, func(o *object.Object) bool { return o.ID == role && o.Targets().Overlaps(r.Targets) })
}

// RenamedTo returns the object that the same carrier gains in its place, or nil.
func (r *Removal) RenamedTo() *object.Object {
	old := r.Object
	for _, o := range r.scene.after.Objects {
		alike := o.Kind == old.Kind && o.Namespace == old.Namespace && o.Slot().Set == old.Slot().Set && len(o.Rules)+len(o.Subjects) > 0 &&
			equality.Semantic.DeepEqual(o.Rules, old.Rules) && slices.Equal(o.Subjects, old.Subjects)
		if alike && !slices.ContainsFunc(r.scene.before.Objects, func(known *object.Object) bool { return known.ID == o.ID }) {
			return o
		}
	}
	return nil
}
