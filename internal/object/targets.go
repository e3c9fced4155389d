package object

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Targets are the clusters of a Hive set, by name or by label. Nil stands for wherever an object outside a set goes.
type Targets struct {
	Key      string   // equal for those that are written alike
	Clusters []string // sorted

	labels map[string]demand // nil if they go by name
}

// demand is what a selector asks of one label.
type demand struct {
	present, absent bool
	limited         bool // its value is one of in
	in, notIn       []string
}

func listing(names []string) *Targets {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	return &Targets{Key: fmt.Sprintf("%q", names), Clusters: names}
}

func selecting(selector metav1.LabelSelector) *Targets {
	labels := map[string]demand{}
	for key, value := range selector.MatchLabels {
		labels[key] = demand{present: true, limited: true, in: []string{value}}
	}
	for _, e := range selector.MatchExpressions {
		labels[e.Key] = labels[e.Key].and(demandOf(e))
	}
	return &Targets{Key: fmt.Sprint(labels), labels: labels}
}

func demandOf(e metav1.LabelSelectorRequirement) demand {
	values := slices.Sorted(slices.Values(e.Values))
	switch e.Operator {
	case metav1.LabelSelectorOpIn:
		return demand{present: true, limited: true, in: values}
	case metav1.LabelSelectorOpNotIn:
		return demand{notIn: values}
	}
	return demand{present: e.Operator == metav1.LabelSelectorOpExists, absent: e.Operator == metav1.LabelSelectorOpDoesNotExist}
}

func (d demand) allows(value string) bool {
	return !d.absent && (!d.limited || slices.Contains(d.in, value)) && !slices.Contains(d.notIn, value)
}

func (d demand) and(other demand) demand {
	both := demand{present: d.present || other.present, absent: d.absent || other.absent, limited: d.limited || other.limited}
	both.in = slices.DeleteFunc(slices.Concat(d.in, other.in), func(value string) bool { return !d.allows(value) || !other.allows(value) })
	slices.Sort(both.in)
	if both.in = slices.Compact(both.in); !both.limited {
		both.notIn = slices.Concat(d.notIn, other.notIn)
	}
	return both
}

func (d demand) excludes(other demand) bool {
	if (d.present && other.absent) || (d.absent && other.present) {
		return true
	}
	return (d.limited || other.limited) && !slices.ContainsFunc(d.in, other.allows) && !slices.ContainsFunc(other.in, d.allows) &&
		!slices.ContainsFunc(d.in, isParameter) && !slices.ContainsFunc(other.in, isParameter)
}

func (d demand) follows(from demand) bool {
	switch {
	case from.absent:
		return !d.present
	case from.limited:
		return !slices.ContainsFunc(from.in, func(value string) bool { return from.allows(value) && !d.allows(value) })
	}
	return !d.absent && !d.limited && (!d.present || from.present) && !slices.ContainsFunc(d.notIn, from.allows)
}

// isParameter reports whether a text awaits a Template's parameter, and so may turn out to be any other.
func isParameter(text string) bool { return strings.Contains(text, "${") }

func (t *Targets) byName() bool { return t != nil && t.labels == nil }

// Overlaps reports whether some cluster may be among both.
func (t *Targets) Overlaps(other *Targets) bool {
	switch {
	case t == nil || other == nil:
		return true
	case t.byName() && other.byName():
		return slices.ContainsFunc(t.Clusters, func(name string) bool { return slices.Contains(other.Clusters, name) }) ||
			slices.ContainsFunc(t.Clusters, isParameter) || slices.ContainsFunc(other.Clusters, isParameter)
	}
	for key, d := range t.labels {
		if d.excludes(other.labels[key]) {
			return false
		}
	}
	return true
}

// Covers reports whether each of the other's clusters is surely among these.
func (t *Targets) Covers(other *Targets) bool {
	switch {
	case t == nil || other == nil:
		return t == other
	case t.byName():
		return other.byName() && len(other.Without(t).Clusters) == 0
	}
	for key, d := range t.labels {
		if !d.follows(other.labels[key]) {
			return false
		}
	}
	return true
}

// Without leaves out the clusters that the other names. Targets that go by label stay as they are.
func (t *Targets) Without(other *Targets) *Targets {
	if !t.byName() {
		return t
	}
	return listing(slices.DeleteFunc(slices.Clone(t.Clusters), func(name string) bool { return slices.Contains(other.Clusters, name) }))
}

// Each returns the smallest targets that are known to make these up: each named cluster, or else the whole.
func (t *Targets) Each() []*Targets {
	if !t.byName() || len(t.Clusters) == 0 {
		return []*Targets{t}
	}
	var each []*Targets
	for _, name := range t.Clusters {
		each = append(each, listing([]string{name}))
	}
	return each
}

// Labels returns the labels that select the clusters, sorted.
func (t *Targets) Labels() []string { return slices.Sorted(maps.Keys(t.labels)) }
