package contract

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/source"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rules/inspect"
)

func (r clusterRole) capability() {
	if prefix := "d8:" + r.scope + "-capability:"; !strings.HasPrefix(r.Name, prefix) {
		r.report(r.nameFault(CapabilityName, "is not named as a capability of scope "+object.Quote(r.scope), "Start its name with "+object.Quote(prefix)))
	}
	if len(r.Rules) == 0 {
		r.report(inspect.Fault{Rule: CapabilityRules, At: r.NameAt(), Problem: "is a capability and has no rules", Remedy: "Add some, or do not render it"})
	}
	if r.AggregationRule != nil {
		r.report(inspect.Fault{
			Rule: CapabilityAggregation, At: r.Field("aggregationRule").Span(), Value: "aggregationRule:",
			Problem: "is a capability and has an `aggregationRule`, whose result would replace its rules", Remedy: "Remove that: only roles collect",
		})
	}
	r.wildcards()
	r.collectors()
	r.marker()
	if r.scope == "namespace" {
		r.clusterScoped()
	}
}

func (r clusterRole) wildcards() {
	for i, rule := range r.Rules {
		for _, list := range []struct {
			key   string
			items []string
		}{{"verbs", rule.Verbs}, {"apiGroups", rule.APIGroups}} {
			if j := slices.Index(list.items, "*"); j >= 0 {
				on := slices.Sorted(slices.Values(slices.Concat(rule.Resources, rule.NonResourceURLs)))
				r.report(inspect.Fault{
					Rule: Wildcard, Detail: list.key + " " + strings.Join(on, ","), At: r.Field("rules").Item(i).Field(list.key).Item(j).Span(), Value: "*",
					Problem: "has `*` in the " + object.Quote(list.key) + " of its rule on " + object.QuoteAll(on), Remedy: "List those that users need",
					NoFix: "only the author knows which are needed",
				})
			}
		}
	}
}

func (r clusterRole) collectors() {
	edges := r.edges()
	if len(edges) == 0 {
		r.noEdge()
	}
	local := slices.DeleteFunc(edges, func(e edge) bool { return !isLocal(e.lineage) })
	if r.scope == "system" && len(local) > 0 {
		r.report(inspect.Fault{
			Rule: SystemEdge, At: r.labelAt(local[0].key), Value: local[0].key,
			Problem: "is a system capability, but " + object.Quote(local[0].lineage) + " roles collect it",
			Remedy:  "Remove " + object.Quote(local[0].key) + ", and put what those users need in a namespace capability",
		})
	}
}

func (r clusterRole) noEdge() {
	f := inspect.Fault{
		Rule: NoEdge, At: r.labelAt(deckhouse.EdgeLabel(r.scope)), Problem: "is collected by no role",
		Remedy: "Add the label " + object.Quote(deckhouse.EdgeLabel("<lineage>")) + " with the level that gets it",
	}
	lineages := r.c.Unit.Subsystems
	if isLocal(r.scope) {
		lineages = []string{r.scope}
	}
	if level := deckhouse.KeyOf(r.action()); len(lineages) > 0 && slices.Contains(levelsOf(r.scope), level) {
		var labels []source.Metadatum
		for _, lineage := range lineages {
			labels = append(labels, label(deckhouse.EdgeLabel(lineage), level))
		}
		f.Repair = inspect.Propose(r.c.SetMetadata(r.Object, "Give it to the level "+object.Quote(level)+" of "+object.QuoteAll(lineages), labels...))
	}
	r.report(f)
}

func (r clusterRole) marker() {
	marker, implied := r.Labels[deckhouse.MarkerLabel], strings.ReplaceAll(strings.TrimPrefix(r.Name, "d8:"), ":", ".")
	if kind, _ := r.named(); kind != "capability" || implied == marker || len(validation.IsValidLabelValue(implied)) > 0 {
		implied = ""
	}
	if marker == "" || len(validation.IsValidLabelValue(marker)) > 0 {
		r.report(r.labelFault(Marker, deckhouse.MarkerLabel, implied, "Give it a value of its own, of at most 63 letters, digits and inner `-`, `_` or `.`"))
	}
	for _, other := range r.c.roles {
		if other.Name < r.Name && !other.excluded && marker != "" && other.Labels[deckhouse.MarkerLabel] == marker && r.c.renderTogether(r, other) {
			f := r.labelFault(DuplicateMarker, deckhouse.MarkerLabel, implied, "Give one of them another")
			f.Problem, f.Related = f.Problem+", and so has "+other.Describe(), []object.Span{other.labelAt(deckhouse.MarkerLabel)}
			r.report(f)
		}
	}
}

func (c *checker) renderTogether(a, b clusterRole) bool {
	return slices.ContainsFunc(c.Renders, func(r *object.Render) bool {
		return len(r.Variant.Forced) == 0 && slices.Contains(r.Objects, a.Object.Object) && slices.Contains(r.Objects, b.Object.Object)
	})
}

func (r clusterRole) clusterScoped() {
	for i, rule := range r.Rules {
		for _, group := range rule.APIGroups {
			for j, written := range rule.Resources {
				resource, _, _ := strings.Cut(written, "/")
				if scope, decidedAt := r.c.scopeOf(group, resource); scope == declaration.Cluster {
					r.report(inspect.Fault{
						Rule: ClusterScoped, Detail: group + "/" + resource, At: r.Field("rules").Item(i).Field("resources").Item(j).Span(), Value: resource, Related: decidedAt,
						Problem: "is a namespace capability and names the cluster-scoped " + object.Quote(strings.TrimSuffix(resource+"."+group, ".")) + ", which a RoleBinding cannot grant",
						Remedy:  "Move the rule to a system capability",
					})
				}
			}
		}
	}
}

// scopeOf returns a resource's scope, if that is known, and the lines that give it.
func (c *checker) scopeOf(group, resource string) (declaration.Scope, []object.Span) {
	if crd, shipped := c.crds().Find(group, resource); shipped {
		return crd.Scope, []object.Span{crd.Document}
	}
	if c.file != nil {
		for _, entry := range c.file.Resources {
			if entry.Key() == group+"/"+resource && entry.IsWhole() && entry.Scope.IsValid() {
				return entry.Scope, nil
			}
		}
	}
	return declaration.BuiltInScope(group, resource), nil
}

// action returns the last part of the name.
func (r clusterRole) action() string { return r.Name[strings.LastIndexByte(r.Name, ':')+1:] }
