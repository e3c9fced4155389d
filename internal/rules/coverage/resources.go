package coverage

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/module"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
)

// userLevel is a step of one of the platform's ladders of roles.
type userLevel struct{ lineage, name string }

var lineageOrder = []string{"namespace", "project", "system", "legacy"}

func (l userLevel) compare(other userLevel) int {
	ladder := slices.Concat(deckhouse.NamespaceLineage.Levels(), deckhouse.LegacyLineage.Levels())
	return cmp.Or(slices.Index(lineageOrder, l.lineage)-slices.Index(lineageOrder, other.lineage),
		slices.Index(ladder, l.name)-slices.Index(ladder, other.name), cmp.Compare(l.name, other.name))
}

// levelsOf returns the levels to which a ClusterRole is addressed.
func levelsOf(o *object.Object) []userLevel {
	var levels []userLevel
	if name := o.Annotations[deckhouse.AccessLevelAnnotation]; name != "" {
		levels = append(levels, userLevel{"legacy", name})
	}
	for key, name := range o.Labels {
		switch lineage, isEdge := deckhouse.EdgeLineage(key); {
		case !isEdge:
		case o.Labels[deckhouse.KindLabel] == "use": // before Deckhouse 1.78
			levels = append(levels, userLevel{"namespace", name})
		case lineage == "namespace" || lineage == "project":
			levels = append(levels, userLevel{lineage, name})
		default:
			levels = append(levels, userLevel{"system", name})
		}
	}
	return levels
}

// Resources says who may do what with each CRD of a module. An overlay lists only the CRDs that it brings.
func Resources(side *rules.Side) []report.Resource {
	if side == nil || module.Of(side.Declaration) == nil || len(side.Renders) == 0 {
		return nil
	}
	renders := slices.DeleteFunc(slices.Clone(side.Renders), func(r *object.Render) bool {
		return r != side.Renders[0] && (len(r.Variant.Forced) > 0 || deckhouse.IsBeforeNewScheme(r))
	})
	levels := map[*object.Object][]userLevel{}
	for _, r := range renders {
		for _, o := range r.Objects {
			if _, known := levels[o]; !known && o.Kind == object.ClusterRole {
				levels[o] = levelsOf(o)
			}
		}
	}
	var resources []report.Resource
	for _, crd := range module.Of(side.Declaration).ModuleCRDs(side.Files).List {
		if folder, _ := side.Unit.Split(crd.At.File); folder == side.Unit.Path {
			resource := report.Resource{Group: crd.Group, Resource: crd.Plural, Scope: string(crd.Scope), Grants: grantsOn(crd, renders, levels)}
			decide(&resource, side)
			resources = append(resources, resource)
		}
	}
	return resources
}

func decide(r *report.Resource, side *rules.Side) {
	key := r.Group + "/" + r.Resource
	if r.Decision = report.Undecided; side.Exclusions.HasName("coverage", key) {
		r.Decision = report.Excluded
	}
	file := module.Of(side.Declaration).File
	if file == nil {
		return
	}
	for _, entry := range file.Resources {
		switch {
		case entry.Key() != key || declaration.IsTODO(entry.NoAccess):
		case entry.NoAccess != "":
			r.Decision, r.Reason = report.NoAccess, entry.NoAccess
		case entry.Grants():
			r.Decision, r.When = report.Granted, entry.When
		}
	}
}

// grantsOn lists the verbs that each level has on every object of a CRD.
func grantsOn(crd declaration.CRD, renders []*object.Render, levels map[*object.Object][]userLevel) []report.Grant {
	in := map[userLevel]map[string]map[*object.Render]bool{} // the renders in which a level has a verb
	for _, r := range renders {
		for _, o := range r.Objects {
			for _, level := range levels[o] {
				for _, verb := range verbsOn(crd, o) {
					if in[level] == nil {
						in[level] = map[string]map[*object.Render]bool{}
					}
					if in[level][verb] == nil {
						in[level][verb] = map[*object.Render]bool{}
					}
					in[level][verb][r] = true
				}
			}
		}
	}
	grants := []report.Grant{}
	for _, level := range slices.SortedFunc(maps.Keys(in), userLevel.compare) {
		verbs := object.SortedKeys(in[level])
		slices.SortStableFunc(verbs, deckhouse.CompareVerbs)
		for _, conditional := range []bool{false, true} {
			some := slices.DeleteFunc(slices.Clone(verbs), func(verb string) bool { return (len(in[level][verb]) < len(renders)) != conditional })
			if len(some) > 0 {
				grants = append(grants, report.Grant{Lineage: level.lineage, Level: level.name, Verbs: some, Conditional: conditional})
			}
		}
	}
	return grants
}

func verbsOn(crd declaration.CRD, role *object.Object) []string {
	names := func(list []string, name string) bool {
		return slices.Contains(list, name) || slices.Contains(list, "*")
	}
	var verbs []string
	for _, rule := range role.Rules {
		if names(rule.APIGroups, crd.Group) && names(rule.Resources, crd.Plural) && len(rule.ResourceNames) == 0 {
			verbs = append(verbs, rule.Verbs...)
		}
	}
	return verbs
}
