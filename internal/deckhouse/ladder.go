package deckhouse

import (
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
)

// CollectingRole returns the Deckhouse role that collects a capability by one of its labels.
func CollectingRole(key string, labels map[string]string) (object.ID, bool) {
	if key == LabelPrefix+"aggregate-to-role" { // on a module's own roles, before Deckhouse 1.78
		return object.ID{Kind: object.ClusterRole, Name: "d8:use:role:" + labels[key]}, true
	}
	lineage, isEdge := EdgeLineage(key)
	if !isEdge {
		return object.ID{}, false
	}
	ladder := "d8:subsystem:" + lineage
	switch kind := labels[KindLabel]; {
	case kind == "use": // the scheme before Deckhouse 1.78, as is "manage"
		ladder = "d8:use:role"
	case kind == "manage":
		ladder = "d8:manage:" + lineage
	case lineage == "namespace" || lineage == "project" || lineage == "system":
		ladder = "d8:" + lineage
	}
	return object.ID{Kind: object.ClusterRole, Name: ladder + ":" + labels[key]}, true
}

// LowerLevels returns the levels or roles that a holder collects, since they are below it on its ladder.
func LowerLevels(holder object.ID) []object.ID {
	levels, ladder := LegacyLineage.Levels(), ""
	if holder.Kind == object.ClusterRole {
		if !strings.HasPrefix(holder.Name, "d8:") {
			return nil
		}
		levels, ladder = NamespaceLineage.Levels(), holder.Name[:strings.LastIndex(holder.Name, ":")+1]
	}
	var lower []object.ID
	for _, level := range levels[:max(0, slices.Index(levels, holder.Name[len(ladder):]))] {
		lower = append(lower, object.ID{Kind: holder.Kind, Name: ladder + level})
	}
	return lower
}

// BoundInNamespaces reports whether the holder is a Deckhouse role or level that is meant for single namespaces.
func BoundInNamespaces(holder object.ID) bool {
	if holder.Kind == report.AccessLevel {
		return slices.Index(LegacyLineage.Levels(), holder.Name) < slices.Index(LegacyLineage.Levels(), "ClusterEditor")
	}
	return holder.Kind == object.ClusterRole && slices.ContainsFunc([]string{"d8:namespace:", "d8:project:", "d8:use:role:"},
		func(ladder string) bool { return strings.HasPrefix(holder.Name, ladder) })
}
