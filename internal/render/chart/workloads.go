package chart

import (
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render/helm/symbolic"
)

// Workloads are the slowest templates, and the most demanding. A review renders them only if a check
// asks for them, or if the change can alter the chain that leads from a pod to its roles.

// needsWorkloads tells what is known before any version is loaded.
func (l *Loaded) needsWorkloads() bool {
	return l.job.Head != nil && !l.options.OnlyRBAC && (l.job.Base == nil || (l.Needs.Workloads != nil && l.Needs.Workloads(l.Change, *l.job.Head)))
}

// chainDiffers compares all that two versions print of pods, accounts, bindings and roles, but for rules and labels.
func (l *Loaded) chainDiffers() bool {
	base, head := l.Versions.Base, l.Versions.Head
	if !base.Loads() || !head.Loads() {
		return head.Loads()
	}
	sameValues := reflect.DeepEqual(base.valuesAt(nil), head.valuesAt(nil))
	differs := func(before, after chain) bool {
		changes := func(path []string) bool { return !reflect.DeepEqual(base.valuesAt(path), head.valuesAt(path)) }
		return before.print != after.print || after.truncated || (!sameValues &&
			(slices.ContainsFunc(after.deciding, func(path []string) bool { return changes(path) || holds(head.valuesAt(path), action) }) || // `tpl` may read any other
				slices.ContainsFunc(after.read, func(path []string) bool {
					return changes(path) && holds([]any{base.valuesAt(path), head.valuesAt(path)}, hookAnnotation)
				})))
	}
	if differs(chainOf(base.walked()), chainOf(head.walked())) {
		return true
	}
	if sameValues && base.Chart.SharesWorkloads(head.Chart) && head.Chart.SharesWorkloads(base.Chart) {
		return false
	}
	return differs(chainOf(base.Chart.WalkWorkloads()), chainOf(head.Chart.WalkWorkloads()))
}

var (
	action         = regexp.MustCompile(`\{\{`)
	hookAnnotation = regexp.MustCompile(`helm\.sh/hook|argocd\.argoproj\.io/(hook|sync-wave)`)
)

func holds(value any, pattern *regexp.Regexp) bool {
	text, _ := json.Marshal(value) // what does not encode holds nothing
	return pattern.Match(text)
}

func (v *Version) walked() (analyses []*symbolic.Analysis) {
	for _, t := range v.Chart.Templates {
		if t.Condition == "" {
			analyses = append(analyses, t.Analysis)
		}
	}
	return analyses
}

// valuesAt returns the default at a path, and what each named variant sets there.
func (v *Version) valuesAt(path []string) []any {
	path = symbolic.Concrete(path)
	value, _ := object.Lookup(v.Chart.Defaults, path...)
	values := []any{value}
	for _, named := range v.Named {
		for _, s := range named.Settings {
			if symbolic.Overlaps([][]string{path}, s.Path) {
				values = append(values, named.Name, s.Path, s.Value)
			}
		}
	}
	return values
}

// chain is what some templates say of who runs as which account, and who is given which role.
type chain struct {
	print     uint64     // of the text and its conditions
	deciding  [][]string // the values in those
	read      [][]string // all values, such as those printed as annotations
	truncated bool
}

func isAggregationLabel(p symbolic.Piece) bool {
	text, _ := p.Value.Value.(string)
	return p.Section == "metadata" && strings.Contains(text, "aggregate-to")
}

func chainOf(analyses []*symbolic.Analysis) (c chain) {
	var parts []*symbolic.Expr
	for _, a := range analyses {
		c.read, c.truncated = append(c.read, a.Reads...), c.truncated || a.Truncated
		for _, p := range a.Pieces {
			if p.Section != "rules" && !isAggregationLabel(p) {
				parts = append(parts, p.When, p.Value)
			}
		}
	}
	c.print = symbolic.Fingerprints{}.Of(parts...)
	(&symbolic.Expr{Op: symbolic.List, Args: parts}).Visit(func(e *symbolic.Expr) bool {
		if e.Op == symbolic.Ref {
			c.deciding = append(c.deciding, e.Path)
		}
		return true
	})
	slices.SortFunc(c.read, slices.Compare)
	c.read = slices.CompactFunc(c.read, slices.Equal)
	return c
}
