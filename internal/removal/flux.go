package removal

import (
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
)

// kustomization is a Flux Kustomization.
type kustomization struct {
	name string
	Spec struct {
		Prune, Suspend bool
		DeletionPolicy string
	}
}

func newKustomization(root *object.Object) kustomization {
	k := settingsOf[kustomization](root)
	k.name = "Kustomization " + object.Quote(root.Name)
	return k
}

func (k kustomization) dropped(o *object.Object) Verdict {
	switch marker := fluxOptOut(o); {
	case !k.Spec.Prune:
		return kept(k.name+" does not have `prune: true`", "set `prune: true`")
	case marker != "":
		return keptByMarker(marker)
	case k.Spec.Suspend:
		return Verdict{Fate: Pending, Why: k.name + " is suspended"}
	}
	return Verdict{Fate: Deleted}
}

func (k kustomization) removed(o *object.Object) Verdict {
	if k.Spec.Suspend {
		return kept(k.name+" is suspended", "resume it")
	}
	switch k.Spec.DeletionPolicy {
	case "Orphan":
		return kept(k.name+" has `deletionPolicy: Orphan`", "set `deletionPolicy: Delete`")
	case "Delete", "WaitForTermination":
		k.Spec.Prune = true
	}
	return k.dropped(o)
}

// fluxOptOut returns the label or annotation that keeps Flux from deleting an object, or "".
func fluxOptOut(o *object.Object) string {
	for _, marker := range [][2]string{{"prune", "disabled"}, {"reconcile", "disabled"}, {"ssa", "Ignore"}} {
		key := "kustomize.toolkit.fluxcd.io/" + marker[0]
		if strings.EqualFold(o.Annotations[key], marker[1]) || strings.EqualFold(o.Labels[key], marker[1]) {
			return key + ": " + marker[1]
		}
	}
	return ""
}
