package compare

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
)

// Departure is a fact about an object that the entries of the declaration do not state. An exception may.
type Departure struct {
	declaration.Fact
	Rendered                     // the first that shows it; empty for an object that does not render
	Permission object.Permission // if the fact is one
	OldSide    bool              // only clusters before the version gate have it
	Gated      bool              // it is a permission that the object lacks, and that the old side of its file grants

	// The variants that have it, and those that could and do not. Neither holds forced ones.
	with, without []*object.Render
	places        func() []object.Node
}

// Always reports whether no values take the fact away while its object renders.
func (d Departure) Always() bool {
	return len(d.without) == 0 && (d.Key != declaration.File || d.places == nil || len(d.with) > 0)
}

// At returns the line that writes the fact, or else the one that names its object.
func (d Departure) At() object.Span {
	if d.places == nil {
		return d.Field("metadata", "name").Span()
	}
	return d.places()[0].Origin().Span()
}

// facts is what one rendered or declared object says about access.
type facts struct {
	list []Departure
	has  map[declaration.Fact]bool
}

func (m *Comparison) factsOf(o *object.Object) facts {
	if known, found := m.facts[o]; found {
		return known
	}
	all := facts{has: map[declaration.Fact]bool{}}
	add := func(fact declaration.Fact, p object.Permission, places func() []object.Node) {
		if fact.Value = m.withoutMadeUp(fact.Value, o); !all.has[fact] {
			all.has[fact], all.list = true, append(all.list, Departure{Fact: fact, Permission: p, places: places})
		}
	}
	field := func(key, value string, path ...string) {
		add(declaration.Fact{Key: key, Value: value}, object.Permission{}, func() []object.Node { return []object.Node{o.Field(path...)} })
	}
	if o.Template != "" {
		add(m.FileFact(o), object.Permission{}, func() []object.Node { return []object.Node{o.Field("metadata", "name"), o.Field("kind")} })
	}
	for _, key := range object.SortedKeys(o.Labels) {
		if o.Kind == object.ClusterRole && m.Collects(key) {
			field(declaration.Label, declaration.Word(key+"="+o.Labels[key]), "metadata", Labels, key)
		}
	}
	if level, has := o.Annotations[deckhouse.AccessLevelAnnotation]; has && o.Kind == object.ClusterRole {
		field(declaration.Annotation, declaration.Word(deckhouse.AccessLevelAnnotation+"="+level), "metadata", Annotations, deckhouse.AccessLevelAnnotation)
	}
	if o.Kind == object.ServiceAccount {
		field(declaration.Token, strconv.FormatBool(Mounts(o)), AutomountKey)
	}
	if o.AggregationRule != nil {
		for _, selector := range o.AggregationRule.ClusterRoleSelectors {
			field(declaration.Collects, declaration.Word(metav1.FormatLabelSelector(&selector)), "aggregationRule")
		}
	}
	for i, subject := range Subjects(o) {
		fact := declaration.Fact{Key: declaration.Binds, Value: declaration.Word(rbac.RoleOf(o).String()) + " to " + declaration.Word(subject.String())}
		add(fact, object.Permission{}, func() []object.Node { return []object.Node{o.Field("subjects").Item(i)} })
	}
	for i, rule := range o.Rules {
		for _, p := range object.Permissions(rule) {
			add(declaration.PermissionFact(declaration.Grants, p), p, func() []object.Node { return PlacesOf(o, i, p) })
		}
	}
	m.facts[o] = all
	return all
}

// PlacesOf returns the items of a rule that yield a permission, its verb first, and then the rule.
func PlacesOf(o *object.Object, i int, p object.Permission) []object.Node {
	rule, place := o.Rules[i], o.Field("rules").Item(i)
	return []object.Node{
		place.Field("verbs").Item(slices.Index(rule.Verbs, p.Verb)),
		place.Field("resources").Item(slices.Index(rule.Resources, p.Resource)),
		place.Field("apiGroups").Item(slices.Index(rule.APIGroups, p.APIGroup)),
		place.Field("resourceNames").Item(slices.Index(rule.ResourceNames, p.ResourceName)),
		place.Field("nonResourceURLs").Item(slices.Index(rule.NonResourceURLs, p.NonResourceURL)),
		place,
	}
}

// FileFact says which template renders an object.
func (m *Comparison) FileFact(o *object.Object) declaration.Fact {
	_, file := m.Unit.Split(o.Template)
	return declaration.Fact{Key: declaration.File, Value: declaration.Word(cmp.Or(file, o.Template))}
}

// Collects reports whether roles may collect a ClusterRole by that label: the platform's, Kubernetes' or the unit's own.
func (m *Comparison) Collects(label string) bool {
	return strings.Contains(label, "aggregate-to-") || label == deckhouse.NamespaceLabel || label == deckhouse.KindLabel || m.selected[label]
}

func (m *Comparison) noteSelectors(o *object.Object) {
	if o.AggregationRule == nil {
		return
	}
	for _, selector := range o.AggregationRule.ClusterRoleSelectors {
		for key := range selector.MatchLabels {
			m.selected[key] = true
		}
		for _, requirement := range selector.MatchExpressions {
			m.selected[requirement.Key] = true
		}
	}
}

// Departures lists all in which an object departs from the entries. For an undeclared one, that is all that it says about access.
func (m *Comparison) Departures(id object.ID) []Departure {
	all, known := m.departures[id]
	if known {
		return all
	}
	switch p := m.pairs[id]; {
	case p == nil:
	case p.Declared == nil:
		all = m.rendered(p)
	case m.IsMissing(p):
		all = []Departure{{Fact: declaration.Fact{Key: declaration.File, Value: declaration.Nowhere}}}
	case len(p.Sightings) > 0:
		all = m.beyondEntry(p)
	}
	all = append(all, m.beyondNewSide(id)...)
	m.departures[id] = all
	return all
}

// rendered lists the facts of an object in all variants.
func (m *Comparison) rendered(p *Pair) []Departure {
	var all []Departure
	seen := map[declaration.Fact]bool{}
	for _, s := range p.Sightings {
		for _, d := range m.factsOf(s.Object).list {
			if !seen[d.Fact] {
				seen[d.Fact], d.Rendered = true, s
				all = append(all, d)
			}
		}
	}
	for v, r := range m.Renders {
		if len(r.Variant.Forced) > 0 || slices.ContainsFunc(p.Sightings, func(s Rendered) bool { return m.IsSilent(r, s.Template) }) {
			continue
		}
		for i := range all {
			switch d, o := &all[i], m.byRender[v][p.ID]; {
			case o != nil && m.factsOf(o).has[d.Fact]:
				d.with = append(d.with, r)
			case o != nil || d.Key == declaration.File:
				d.without = append(d.without, r)
			}
		}
	}
	return all
}

func (m *Comparison) beyondEntry(p *Pair) []Departure {
	rendered, declared, first := m.rendered(p), m.factsOf(&p.Declared.Object), p.Sightings[0]
	mismatches := m.Mismatches(p)
	all := slices.DeleteFunc(slices.Clone(rendered), func(d Departure) bool {
		switch d.Key {
		case declaration.File:
			return d.Template == p.File && !p.Mismatch().Found()
		case declaration.Label, declaration.Annotation:
			return true
		case declaration.Grants:
			return declared.has[d.Fact] && !mismatches[d.Permission].Found()
		}
		return declared.has[d.Fact] && len(d.without) == 0
	})
	for _, d := range p.Differences() {
		all = append(all, Departure{Fact: m.MetadataFact(d), Rendered: d.Rendered})
	}
	for _, d := range declared.list {
		if d.Key == declaration.Binds && !slices.ContainsFunc(rendered, func(r Departure) bool { return r.Fact == d.Fact }) {
			all = append(all, Departure{Fact: declaration.Fact{Key: declaration.Lacks, Value: d.Value}, Rendered: first})
		}
	}
	granted := m.Granted(p)
	for _, grant := range p.Declared.Grants {
		missing, _ := m.Missing(p, grant, granted)
		for _, q := range ruleset.Sorted(missing) {
			all = append(all, Departure{Fact: declaration.PermissionFact(declaration.Lacks, q), Rendered: first, Permission: q, Gated: m.oldSideGrants(p.File, q)})
		}
	}
	return all
}

// MetadataFact words a difference. It gives a value only where that decides access: any other may be long, or secret.
func (m *Comparison) MetadataFact(d Difference) declaration.Fact {
	fact := declaration.Fact{Key: strings.TrimSuffix(d.Map, "s"), Value: declaration.Word(d.Key)}
	switch {
	case d.Actual == nil:
		fact.Value = "no " + fact.Value
	case d.Key == deckhouse.AccessLevelAnnotation || (d.Map == Labels && m.Collects(d.Key)):
		fact.Value = m.withoutMadeUp(declaration.Word(d.Key+"="+*d.Actual), d.Object)
	}
	return fact
}

// Gated lists the objects that render on the old side of a version gate, excluded ones aside.
func (m *Comparison) Gated() []object.ID {
	return slices.DeleteFunc(slices.SortedFunc(maps.Keys(m.oldSide), object.ID.Compare), m.excluded)
}

func (m *Comparison) oldSideGrants(file string, q object.Permission) bool {
	for _, sightings := range m.oldSide {
		if slices.ContainsFunc(sightings, func(s Rendered) bool { return s.Template == file && m.Permissions(s.Object).Has(q) }) {
			return true
		}
	}
	return false
}

// beyondNewSide holds an object on the old side of the version gate to the one of its name on the
// new side. A role of the old scheme has another name, so it is held to the capabilities of its file.
func (m *Comparison) beyondNewSide(id object.ID) []Departure {
	var all []Departure
	for _, s := range m.oldSide[id] {
		bound, levels := map[declaration.Fact]bool{}, []string{}
		allow := func(o *object.Object) {
			_, isCapability := o.Labels[deckhouse.MarkerLabel]
			if o.ID != id && (!isCapability || !deckhouse.IsOldKind(s.Labels[deckhouse.KindLabel])) {
				return
			}
			maps.Copy(bound, m.factsOf(o).has)
			for key, level := range o.Labels {
				if deckhouse.IsEdge(key) {
					levels = append(levels, level)
				}
			}
		}
		for _, p := range m.InFile(s.Template) {
			if p.Declared != nil {
				allow(&p.Declared.Object)
			}
			for _, other := range p.Sightings {
				allow(other.Object)
			}
		}
		for _, d := range m.factsOf(s.Object).list {
			key, value, _ := strings.Cut(d.Value, "=")
			everyName := d.Permission
			everyName.ResourceName = ""
			switch {
			case bound[d.Fact] || (d.Key == declaration.Grants && bound[declaration.PermissionFact(d.Key, everyName)]):
			case len(bound) > 0 && (d.Key == declaration.File || key == deckhouse.KindLabel || (deckhouse.IsEdge(key) && slices.Contains(levels, value))):
			case !slices.ContainsFunc(all, func(seen Departure) bool { return seen.Fact == d.Fact }):
				d.Rendered, d.OldSide = s, true
				all = append(all, d)
			}
		}
	}
	return all
}
