package compare

import (
	"maps"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/declaration"
)

// Topic is what a label or an annotation says about an object of some class.
type Topic int

// The topics.
const (
	Ignored Topic = iota
	Edge
	Label
	Annotation
	Text
	AccessLevel
	Undeclarable
)

// The maps under `metadata`.
const (
	Labels      = "labels"
	Annotations = "annotations"
)

// Difference is a label or an annotation that is not as declared.
type Difference struct {
	Rendered         // the first that shows it
	Topic            Topic
	Map, Key         string
	Declared, Actual *string // nil where that side lacks the key
}

// Differences compares the labels and annotations of a declared object with those it renders.
func (p *Pair) Differences() []Difference {
	var all []Difference
	compare := func(s Rendered, name string, declared, rendered map[string]string, topicOf func(declaration.Class, string) Topic) {
		keys := slices.AppendSeq(slices.Collect(maps.Keys(declared)), maps.Keys(rendered))
		slices.Sort(keys)
		for _, key := range keys {
			d := Difference{s, topicOf(p.Declared.Class, key), name, key, valueOf(declared, key), valueOf(rendered, key)}
			differs := d.Declared == nil || d.Actual == nil || *d.Declared != *d.Actual
			if differs && d.Topic != Ignored && !slices.ContainsFunc(all, func(seen Difference) bool { return seen.Map == name && seen.Key == key }) {
				all = append(all, d)
			}
		}
	}
	for _, s := range p.Sightings {
		compare(s, Labels, p.Declared.Labels, s.Labels, labelTopic)
		compare(s, Annotations, p.Declared.Annotations, s.Annotations, annotationTopic)
	}
	return all
}

func valueOf(values map[string]string, key string) *string {
	if value, has := values[key]; has {
		return &value
	}
	return nil
}

func labelTopic(class declaration.Class, key string) Topic {
	switch {
	case key == deckhouse.HeritageLabel || (key == deckhouse.ModuleLabel && class != declaration.Capability):
		return Ignored
	case class == declaration.LegacyRole:
		return Undeclarable
	case class == declaration.NamedObject || !deckhouse.IsModelKey(key) || slices.Contains(modelLabels, key):
		return Label
	case deckhouse.IsEdge(key):
		return Edge
	}
	return Undeclarable
}

func annotationTopic(class declaration.Class, key string) Topic {
	switch {
	case deckhouse.IsHelmKey(key) || (class == declaration.NamedObject && deckhouse.IsModelKey(key)):
		return Ignored
	case class == declaration.NamedObject:
		return Annotation
	case class == declaration.Capability && deckhouse.IsText(key):
		return Text
	case class == declaration.LegacyRole && key == deckhouse.AccessLevelAnnotation:
		return AccessLevel
	}
	return Undeclarable
}

// DeclaresMore reports whether roles may collect the object by the declared value, and do not by the rendered one.
func (d Difference) DeclaresMore() bool { return d.reaches(d.Declared, d.Actual) }

// RendersMore is the reverse of DeclaresMore.
func (d Difference) RendersMore() bool { return d.reaches(d.Actual, d.Declared) }

// reaches reports whether a value gives the object's rules to someone whom the other does not.
// Every level above the one named collects them too.
func (d Difference) reaches(value, other *string) bool {
	collects := d.Topic == AccessLevel || (d.Map == Labels && (strings.Contains(d.Key, "aggregate-to-") || d.Key == deckhouse.NamespaceLabel))
	if !collects || value == nil || other == nil {
		return collects && value != nil
	}
	levels := append(deckhouse.NamespaceLineage.Levels(), deckhouse.LegacyLineage.Levels()...)
	return !slices.Contains(levels, *other) || slices.Index(levels, *value) < slices.Index(levels, *other)
}

var modelLabels = []string{deckhouse.KindLabel, deckhouse.MarkerLabel, deckhouse.ScopeLabel, deckhouse.NamespaceLabel}
