package object

import (
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"
)

// The kinds of Hive set.
const (
	SyncSet         = "SyncSet"
	SelectorSyncSet = "SelectorSyncSet"
)

const hiveGroup = "hive.openshift.io"

// HiveSet is a Hive SyncSet or SelectorSyncSet: objects that Hive applies to other clusters.
type HiveSet struct {
	*Object
	Targets    *Targets
	Sync       bool // it deletes what it no longer holds
	CreateOnly bool // it never updates what exists

	Patches []SetPatch // those that are aimed at an RBAC object
}

// SetPatch is an item of a set's `spec.patches`.
type SetPatch struct {
	ID
	Patch    string `json:"patch"`
	Position int    `json:"-"`
}

func newSet(o *Object) (*HiveSet, []json.RawMessage) {
	var fields struct {
		Spec struct {
			Resources []json.RawMessage    `json:"resources"`
			Mode      string               `json:"resourceApplyMode"`
			Behavior  string               `json:"applyBehavior"`
			Clusters  []ID                 `json:"clusterDeploymentRefs"`
			Selector  metav1.LabelSelector `json:"clusterDeploymentSelector"`
			Patches   []SetPatch           `json:"patches"`
		} `json:"spec"`
	}
	_ = kjson.Unmarshal(o.JSON, &fields) // a field of the wrong shape stays empty, and the rest is read
	spec := fields.Spec
	s := &HiveSet{Object: o, Sync: spec.Mode == "Sync", CreateOnly: spec.Behavior == "CreateOnly"}
	if o.Kind == SelectorSyncSet {
		o.Namespace, s.Targets = "", selecting(spec.Selector)
	} else {
		var names []string
		for _, cluster := range spec.Clusters {
			names = append(names, cluster.Name)
		}
		s.Targets = listing(names)
	}
	for i, patch := range spec.Patches {
		if patch.Position = i; patch.IsRBAC() {
			s.Patches = append(s.Patches, patch)
		}
	}
	return s, spec.Resources
}

// Targets returns the clusters that the object's set applies it to, or nil outside a set.
func (o *Object) Targets() *Targets {
	if o.Set == nil {
		return nil
	}
	return o.Set.Targets
}

// Slot is an identity within one set of one file. Several sets may hold the same identity.
type Slot struct {
	ID, Set ID
	File    string // empty but for a set and what it holds
}

// Slot pairs the object with its other version.
func (o *Object) Slot() Slot {
	switch {
	case o.Defines != nil:
		return Slot{ID: o.ID, File: o.Template}
	case o.Set != nil:
		return Slot{ID: o.ID, Set: o.Set.ID, File: o.Template}
	case o.Holder != nil:
		return Slot{ID: o.ID, Set: o.Holder.ID}
	}
	return Slot{ID: o.ID}
}

// Copies tells the files that define a set of the same name. They are for different hubs, so their objects never meet.
type Copies map[[2]string]bool

// CopiesAmong finds the copies within each of the lists.
func CopiesAmong(lists ...[]*Object) Copies {
	copies := Copies{}
	for _, objects := range lists {
		files := map[ID][]string{}
		for _, o := range objects {
			if o.Set == nil || slices.Contains(files[o.Set.ID], o.Template) {
				continue
			}
			for _, other := range files[o.Set.ID] {
				copies[[2]string{o.Template, other}], copies[[2]string{other, o.Template}] = true, true
			}
			files[o.Set.ID] = append(files[o.Set.ID], o.Template)
		}
	}
	return copies
}

// Apart reports whether one file is a copy of the other.
func (c Copies) Apart(a, b string) bool { return c[[2]string{a, b}] }

// OpenShiftKind returns the kind of a role or binding of OpenShift's own authorization API, or "".
func (o *Object) OpenShiftKind() string {
	if kind, group, _ := strings.Cut(o.Kind, "."); group == "authorization.openshift.io" {
		return kind
	}
	return ""
}

// ConcernsAccess reports whether the object grants access, or is something of a Hive set that a rule on RBAC reads.
func (o *Object) ConcernsAccess() bool {
	return o.IsRBAC() || o.GrantsBesidesRBAC() || (o.Set != nil && o.OpenShiftKind() != "") || (o.Defines != nil && len(o.Defines.Patches) > 0)
}
