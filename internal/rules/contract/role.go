package contract

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rules/inspect"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
	yamledit "github.com/rbacbot/rbacbot/internal/yamlfile/edit"
)

var roleName = regexp.MustCompile(`^d8:(system|namespace|project|subsystem)(?::([a-z0-9-]+))?:([a-z]+)$`)

func (r clusterRole) role() {
	match := roleName.FindStringSubmatch(r.Name)
	if match == nil || match[1] != r.scope || (match[2] != "") != (r.scope == "subsystem") {
		form := "d8:" + r.scope + ":<level>"
		if r.scope == "subsystem" {
			form = "d8:subsystem:<name>:<level>"
		}
		r.report(r.nameFault(RoleName, "is not named as a role of scope "+object.Quote(r.scope), "Name it "+object.Quote(form)))
		return
	}
	if levels := levelsOf(r.scope); !slices.Contains(levels, match[3]) {
		r.report(r.nameFault(RoleLevel, "ends in "+object.Quote(match[3])+", which is no level of its scope", "Use one of "+object.QuoteAll(levels)))
	}
	if r.scope == "subsystem" {
		r.subsystem(match[2])
	}
	if levels := levelsOf("namespace"); !isLocal(r.scope) && !slices.Contains(levels, r.Labels[useRoleLabel]) {
		r.report(r.labelFault(UseRole, useRoleLabel, "", "Set it to the level that whoever is bound to it gets in the modules' namespaces: one of "+object.QuoteAll(levels)))
	}
	if len(r.Rules) > 0 {
		r.report(inspect.Fault{Rule: RoleRules, At: r.Field("rules").Span(), Value: "rules:", Problem: "is a role and has rules of its own", Remedy: "Move them to a capability"})
	}
	r.aggregation(deckhouse.EdgeLabel(cmp.Or(match[2], r.scope)) + ": " + match[3])
}

func (r clusterRole) subsystem(name string) {
	r.retired(name, r.NameAt())
	if !r.c.isKnown(name) || slices.Contains(baseLineages, name) {
		r.report(inspect.Fault{
			Rule: RoleSubsystem, At: r.NameAt(), Value: r.Name, Related: []object.Span{r.c.subsystemsAt()},
			Problem: "is a role of the unknown subsystem " + object.Quote(name), Remedy: r.c.unknownRemedy(name, r.c.subsystems()),
		})
	}
	if r.Labels[subsystemLabel] != name {
		f := r.labelFault(RoleSubsystem, subsystemLabel, name, "")
		f.Detail = "label"
		r.report(f)
	}
}

// aggregation judges the selectors. usual is the label that a role of this name selects.
func (r clusterRole) aggregation(usual string) {
	selectors := r.Field("aggregationRule", "clusterRoleSelectors")
	if r.AggregationRule == nil || len(r.AggregationRule.ClusterRoleSelectors) == 0 {
		at := r.NameAt()
		if r.AggregationRule != nil {
			at = selectors.Span()
		}
		r.report(inspect.Fault{
			Rule: RoleAggregation, At: at, Problem: "is a role and collects no capability",
			Remedy: "Add a selector for " + object.Quote(usual) + " under `aggregationRule.clusterRoleSelectors`",
		})
		return
	}
	for i, selector := range r.AggregationRule.ClusterRoleSelectors {
		for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
			r.selects(key, selector.MatchLabels[key], selectors.Item(i).Field("matchLabels", key).Span())
		}
		if !isLocal(r.scope) && !slices.ContainsFunc(selector.MatchExpressions, leavesOutUse) {
			r.report(inspect.Fault{
				Rule: SelectorUse, Detail: fmt.Sprint(selector.MatchLabels), At: selectors.Item(i).Span(), Repair: func() object.Repair { return r.leaveOutUse(i) },
				Problem: "has a selector that also collects namespace rights from before Deckhouse 1.78, for the whole cluster",
				Remedy:  "Add the expression " + object.Quote(deckhouse.KindLabel) + " `NotIn` `[use]` to its `matchExpressions`",
			})
		}
	}
}

func (r clusterRole) selects(key, level string, at object.Span) {
	f := inspect.Fault{Rule: Selector, Detail: key + "=" + level, At: at, Value: key}
	switch lineage, isEdge := deckhouse.EdgeLineage(key); {
	case !isEdge:
		f.Problem, f.Remedy = "selects by the label "+object.Quote(key), "Select only by "+object.Quote(deckhouse.EdgeLabel("<lineage>"))
	case !r.c.isKnown(lineage):
		f.Problem, f.Remedy = "selects the unknown lineage "+object.Quote(lineage), r.c.unknownRemedy(lineage, r.c.lineages)
	default:
		if r.retired(lineage, at); slices.Contains(levelsOf(lineage), level) {
			return
		}
		f.Problem, f.Remedy = "selects the level "+object.Quote(level)+", which the lineage "+object.Quote(lineage)+" lacks", "Use one of "+object.QuoteAll(levelsOf(lineage))
		f.Value = level
	}
	r.report(f)
}

func leavesOutUse(e metav1.LabelSelectorRequirement) bool {
	return e.Key == deckhouse.KindLabel && e.Operator == metav1.LabelSelectorOpNotIn && slices.Contains(e.Values, "use")
}

func (r clusterRole) leaveOutUse(selector int) object.Repair {
	expression := struct {
		Key      string   `yaml:"key"`
		Operator string   `yaml:"operator"`
		Values   []string `yaml:"values,flow"`
	}{deckhouse.KindLabel, string(metav1.LabelSelectorOpNotIn), []string{"use"}}
	edits := r.c.Sources.Edit(r.Object.Object, func(e *yamledit.Editor) {
		e.Append(yamlfile.Path{"aggregationRule", "clusterRoleSelectors", selector, "matchExpressions"}, expression)
	})
	return inspect.Repair("Leave roles of kind `use` out of the selector", edits, object.Scope{ID: r.ID, Fields: []string{"aggregationRule"}})
}
