// Package compare pairs the objects that a unit's declaration stands for with those that its
// templates render, variant by variant. The checks and the repairs of `sync` both start from it.
package compare

import (
	"maps"
	"slices"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/declaration/source"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/render"
)

// Comparison is a unit's render beside its declaration.
type Comparison struct {
	*render.Outcome
	Declaration *declaration.Declaration
	Sources     *source.Set

	Declared   []*Pair // in the order of the declared files; none is excluded
	Undeclared []*Pair // by identity; of any kind, and none is excluded

	pairs       map[object.ID]*Pair
	guarded     map[string]bool
	permissions map[*object.Object]ruleset.Set
	facts       map[*object.Object]facts
	spelled     map[*object.Object][]string // the words of its files that look made up
	departures  map[object.ID][]Departure
	byRender    []map[object.ID]*object.Object
	oldSide     map[object.ID][]Rendered // what only clusters before the version gate get
	selected    map[string]bool          // the label keys by which the unit's own roles aggregate
	excluded    func(object.ID) bool
}

// Pair is all that is known about one identity.
type Pair struct {
	object.ID
	Declared *declaration.Object // nil if rbac.yaml does not declare it
	File     string              // the declared file; else the first that renders it
	Excluded bool

	Sightings []Rendered // each different way in which it renders
	Views     []View     // for a declared object, the variants that tell something about it

	// Former is the undeclared object that is this one under an old name, and Successor the reverse.
	Former, Successor *Pair
}

// Rendered is a rendered object, and the first render that has it.
type Rendered struct {
	*object.Object
	Render *object.Render
}

// View is a declared object in one variant.
type View struct {
	Rendered      // with a nil Object if it does not render
	Expected bool // its `when` holds
}

// New pairs the objects of a render. Those that are excluded, if any, are not compared, not missed and never written.
func New(outcome *render.Outcome, d *declaration.Declaration, excluded func(object.ID) bool) *Comparison {
	m := &Comparison{
		Outcome: outcome, Declaration: d, Sources: source.NewSet(outcome.Files),
		pairs: map[object.ID]*Pair{}, guarded: map[string]bool{}, permissions: map[*object.Object]ruleset.Set{},
		facts: map[*object.Object]facts{}, spelled: map[*object.Object][]string{}, departures: map[object.ID][]Departure{},
		oldSide: map[object.ID][]Rendered{}, selected: map[string]bool{}, excluded: func(id object.ID) bool { return excluded != nil && excluded(id) },
	}
	m.byRender = m.sight()
	for _, template := range d.Templates {
		for _, declared := range m.underRenderedNames(template.Objects) {
			p := m.pair(declared.ID)
			p.Declared, p.File, p.Excluded = declared, m.Sources.Follow(template.Path), m.excluded(p.ID)
			if !p.Excluded {
				m.view(p)
				m.Declared = append(m.Declared, p)
			}
		}
	}
	for _, id := range slices.SortedFunc(maps.Keys(m.pairs), object.ID.Compare) {
		if p := m.pairs[id]; p.Declared == nil {
			if p.File, p.Excluded = p.Sightings[0].Template, m.excluded(id); !p.Excluded {
				m.Undeclared = append(m.Undeclared, p)
			}
		}
	}
	m.findRenames()
	return m
}

// With compares the same render with another declaration.
func (m *Comparison) With(d *declaration.Declaration) *Comparison {
	return New(m.Outcome, d, m.excluded)
}

// In returns an object as the variant at a position renders it, or nil.
func (m *Comparison) In(variant int, id object.ID) *object.Object { return m.byRender[variant][id] }

func (m *Comparison) pair(id object.ID) *Pair {
	if m.pairs[id] == nil {
		m.pairs[id] = &Pair{ID: id}
	}
	return m.pairs[id]
}

// Pair returns what is known about an identity, or nil.
func (m *Comparison) Pair(id object.ID) *Pair { return m.pairs[id] }

// InFile returns the pairs that are declared in a file or render from it, excluded ones too, by identity.
func (m *Comparison) InFile(path string) []*Pair {
	pairs := slices.DeleteFunc(slices.Collect(maps.Values(m.pairs)), func(p *Pair) bool { return p.File != path && !p.RendersFrom(path) })
	slices.SortFunc(pairs, func(a, b *Pair) int { return a.Compare(b.ID) })
	return pairs
}

// RendersFrom reports whether a template renders the object in some variant.
func (p *Pair) RendersFrom(path string) bool {
	return slices.ContainsFunc(p.Sightings, func(s Rendered) bool { return s.Template == path })
}

// sight records every rendered object, and returns those of each render by identity.
func (m *Comparison) sight() []map[object.ID]*object.Object {
	rendered := make([]map[object.ID]*object.Object, len(m.Renders))
	seen := map[*object.Object]bool{}
	for i, r := range m.Renders {
		rendered[i] = make(map[object.ID]*object.Object, len(r.Objects))
		closed := deckhouse.IsBeforeNewScheme(r)
		for _, o := range r.Objects {
			if closed && m.HasVersionGuard(o.Template) {
				if o.IsRBAC() && !slices.ContainsFunc(m.oldSide[o.ID], func(s Rendered) bool { return s.Object == o }) {
					m.oldSide[o.ID] = append(m.oldSide[o.ID], Rendered{o, r})
				}
				continue
			}
			if rendered[i][o.ID] = o; !seen[o] {
				m.noteSelectors(o)
				p := m.pair(o.ID)
				seen[o], p.Sightings = true, append(p.Sightings, Rendered{o, r})
			}
		}
	}
	return rendered
}

// underRenderedNames gives objects the name that the format's base form derives, where only that name renders.
func (m *Comparison) underRenderedNames(objects []*declaration.Object) []*declaration.Object {
	named := make([]*declaration.Object, len(objects))
	baseNames := map[object.ID]string{}
	for i, declared := range objects {
		o, base := *declared, declared.ID
		if base.Name = o.BaseName; base.Name != "" && m.pairs[o.ID] == nil && m.pairs[base] != nil && m.pairs[base].Declared == nil {
			baseNames[o.ID], o.ID = base.Name, base
		}
		if name := baseNames[rbac.RoleOf(&o.Object)]; name != "" {
			o.RoleRef.Name = name
		}
		named[i] = &o
	}
	return named
}

func (m *Comparison) view(p *Pair) {
	files := []string{p.File}
	for _, s := range p.Sightings {
		if !slices.Contains(files, s.Template) {
			files = append(files, s.Template)
		}
	}
	for i, r := range m.Renders {
		silent := slices.ContainsFunc(files, func(file string) bool { return m.IsSilent(r, file) })
		o := m.byRender[i][p.ID]
		switch expected, _ := Holds(r, p.Declared.When); {
		case silent:
		case declaration.IsTODO(p.Declared.When): // it is right wherever it renders
			p.Views = append(p.Views, View{Rendered{o, r}, o != nil})
		case m.tells(r, p.Declared.When):
			p.Views = append(p.Views, View{Rendered{o, r}, expected})
		}
	}
}

// IsSilent reports whether a variant tells nothing about a template: it fails there, or its version guard answers false.
func (m *Comparison) IsSilent(r *object.Render, file string) bool {
	return r.Failed(file) || (m.HasVersionGuard(file) && deckhouse.IsBeforeNewScheme(r))
}

// Holds returns the outcome of a `when`. It is not known where the condition failed.
func Holds(r *object.Render, when string) (holds, known bool) {
	outcome, known := r.Conditions[when]
	return outcome.Holds || when == "", known || when == ""
}

// tells reports whether a variant decides a `when`. None does if it fails with default values: that error comes first.
func (m *Comparison) tells(r *object.Render, when string) bool {
	_, known := Holds(r, when)
	_, works := Holds(m.Renders[0], when)
	return known && works
}

// Permissions returns the permissions of a role. The set must not be changed.
func (m *Comparison) Permissions(o *object.Object) ruleset.Set {
	if m.permissions[o] == nil {
		m.permissions[o] = ruleset.Of(o.Rules...)
	}
	return m.permissions[o]
}

// Granted returns the permissions that a role renders in any variant.
func (m *Comparison) Granted(p *Pair) ruleset.Set {
	all := ruleset.Set{}
	for _, s := range p.Sightings {
		maps.Copy(all, m.Permissions(s.Object))
	}
	return all
}

// Documents returns the text of an object in the templates, or nothing if some of it cannot be found.
func (m *Comparison) Documents(p *Pair) []object.Span {
	var spans []object.Span
	for _, s := range p.Sightings {
		d, found := m.Sources.DocumentOf(s.Object)
		if !found {
			return nil
		}
		if !slices.Contains(spans, d.Span) {
			spans = append(spans, d.Span)
		}
	}
	return spans
}

// Names names objects in a message: the first two, or the first and a count.
func Names(pairs []*Pair) string {
	switch len(pairs) {
	case 1:
		return pairs[0].Describe()
	case 2:
		return pairs[0].Describe() + " and " + pairs[1].Describe()
	}
	return pairs[0].Describe() + " and " + object.Count(len(pairs)-1, "more object")
}

// Owned returns the first sighting of an object as a legacy role or as one of the module's capabilities.
func (m *Comparison) Owned(p *Pair) (Rendered, bool) {
	for _, s := range p.Sightings {
		if lineage, _ := m.Declaration.Content.Grantee(s.Object); lineage != "" {
			return s, true
		}
	}
	return Rendered{}, false
}

// Entry names the account, metrics or access entry of rbac.yaml that an object comes from.
// A capability or a legacy role stands for itself.
func (p *Pair) Entry() string {
	entry := p.Declared.Source.Entry
	if p.Declared.Class != declaration.NamedObject {
		return p.String()
	}
	return entry[:min(len(entry), 2)].String()
}
