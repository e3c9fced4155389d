package removal

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
)

// HiveUser is the identity that Hive has on the clusters it manages.
const HiveUser = "system:admin"

// hiveSet is a SyncSet or a SelectorSyncSet. Head is nil if it is gone.
type hiveSet struct {
	base, head *object.HiveSet
}

const turnSyncOn = "set `resourceApplyMode: Sync`"

func (s hiveSet) dropped(o *object.Object) Verdict {
	switch {
	case s.base.Sync && !s.head.Sync:
		return kept("this change also takes the set out of `Sync` mode", "leave `resourceApplyMode: Sync` as it is")
	case !s.base.Sync && s.head.Sync:
		return kept("Hive deletes only what it applied in `Sync` mode, which this same change turns on", turnSyncOn)
	}
	return s.removed(o)
}

func (s hiveSet) removed(*object.Object) Verdict {
	if s.base.Sync {
		return Verdict{Fate: Deleted}
	}
	return kept("the set's `resourceApplyMode` is not `Sync`, so Hive never deletes from it", turnSyncOn)
}

// fromSet returns the removal of an object from its Hive set, or nil if the set still applies it wherever it did.
func (s *VariantRemovals) fromSet(o *object.Object) *Removal {
	set := hiveSet{o.Set, s.successor(o)}
	r := &Removal{Object: o, Carrier: o.Set.Object, Targets: o.Set.Targets, scene: s}
	if set.head == nil {
		r.Cause, r.Verdict = CarrierGone, set.removed(o).within(o.Set.Object, s.outerFate(o.Set))
		return r
	}
	r.Successor = set.head.Object
	slot := object.Slot{ID: o.ID, Set: set.head.ID, File: set.head.Template}
	now := s.slots[slot]
	if now == nil && set.head.Template != o.Set.Template {
		others := r.Holders()
		if i := slices.IndexFunc(others, func(other *object.Object) bool { return other.Slot() == slot }); i >= 0 {
			now = others[i]
		}
	}
	switch {
	case now == nil:
		r.Verdict = set.dropped(o)
	case !set.head.Targets.Covers(set.base.Targets):
		r.Cause, r.Verdict, r.Targets = Retargeted, set.removed(o), set.base.Targets.Without(set.head.Targets)
	case set.head.CreateOnly && !bytes.Equal(now.JSON, o.JSON):
		r.Cause, r.Replacement = NotUpdated, now
		r.Verdict = kept("the set has `applyBehavior: CreateOnly`, so Hive never updates what exists", "")
	default:
		return nil
	}
	return r
}

// successor returns head's version of an object's set: the one in the same file, or else in a file that did not have it.
func (s *VariantRemovals) successor(o *object.Object) *object.HiveSet {
	if same := s.slots[object.Slot{ID: o.Set.ID, File: o.Set.Template}]; same != nil {
		return same.Defines
	}
	if _, known := s.movedSets[o.Set]; !known {
		base, head := (&Removal{Object: o, scene: s}).around()
		i := slices.IndexFunc(head, func(now *object.Object) bool {
			return now.Defines != nil && now.ID == o.Set.ID &&
				!slices.ContainsFunc(base, func(old *object.Object) bool { return old.Slot() == now.Slot() })
		})
		if s.movedSets[o.Set] = nil; i >= 0 {
			s.movedSets[o.Set] = head[i].Defines
		}
	}
	return s.movedSets[o.Set]
}

// outerFate returns what becomes of a removed set on the cluster where Hive runs.
func (s *VariantRemovals) outerFate(set *object.HiveSet) Verdict {
	if set.Set != nil {
		return Verdict{} // a set within a set is another Hive's
	}
	return s.fate(set.Object)
}

// ReappliedBy reports whether Hive, having deleted the object, at once applies it again from another set.
// It applies only the sets that changed: SyncSets first, and within a kind by name, after the deletions of the sets that are gone.
func (r *Removal) ReappliedBy(other *object.HiveSet) bool {
	byName := cmp.Compare(other.Name, r.Carrier.Name)
	if r.Cause != Dropped {
		byName = 1
	}
	// "SelectorSyncSet" sorts before "SyncSet", and runs after it.
	return cmp.Or(cmp.Compare(r.Carrier.Kind, other.Kind), byName) > 0 && r.Changes(other)
}

// Changes reports whether a set of head is new, or has another `spec` than in the base.
func (r *Removal) Changes(set *object.HiveSet) bool {
	type withSpec struct{ Spec json.RawMessage }
	base, _ := r.around()
	return !slices.ContainsFunc(base, func(old *object.Object) bool {
		return old.Defines != nil && old.ID == set.ID && bytes.Equal(settingsOf[withSpec](old).Spec, settingsOf[withSpec](set.Object).Spec)
	})
}
