package compare

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/source"
	"github.com/rbacbot/rbacbot/internal/object"
)

// AnyValue stands in an exception for a word that values decide.
const AnyValue = "<value>"

var placeholderWord = regexp.MustCompile(`[\w.:-]*` + object.Placeholder + `[\w.-]*`)

// IsMadeUp reports whether a text of an object holds our placeholder in a word that none of its files spells out.
func (m *Comparison) IsMadeUp(text string, o *object.Object) bool {
	return m.withoutMadeUp(text, o) != text
}

func (m *Comparison) withoutMadeUp(text string, o *object.Object) string {
	if o.Template == "" || !strings.Contains(text, object.Placeholder) {
		return text
	}
	written, known := m.spelled[o]
	if !known {
		files := []string{o.Template}
		for _, line := range o.Lines {
			files = object.AppendNew(files, line.File)
		}
		written = []string{m.Unit.Name, m.Unit.Namespace}
		for _, file := range files {
			written = append(written, placeholderWord.FindAllString(source.WithChartName(m.Sources.File(file).Text, m.Unit.Name), -1)...)
		}
		m.spelled[o] = written
	}
	return placeholderWord.ReplaceAllStringFunc(text, func(word string) string {
		if slices.Contains(written, word) {
			return word
		}
		return strings.ReplaceAll(word, object.Placeholder, AnyValue)
	})
}

// Shown returns an identity without the values that we made up.
func (m *Comparison) Shown(id object.ID) object.ID {
	seen := m.oldSide[id]
	if p := m.pairs[id]; p != nil && len(p.Sightings) > 0 {
		seen = p.Sightings
	}
	if len(seen) > 0 {
		id.Namespace, id.Name = m.withoutMadeUp(id.Namespace, seen[0].Object), m.withoutMadeUp(id.Name, seen[0].Object)
	}
	return id
}

// ExceptionName returns what an exception calls an object.
func (m *Comparison) ExceptionName(id object.ID) string {
	return declaration.Word(m.Shown(id).String())
}

// Exception returns the one for an object, or nil.
func (m *Comparison) Exception(id object.ID) *declaration.Exception {
	if len(m.Declaration.Exceptions) == 0 {
		return nil
	}
	return m.Declaration.Exception(m.ExceptionName(id))
}

// Excepts reports whether an exception states a fact, under whatever condition.
func (m *Comparison) Excepts(id object.ID, fact declaration.Fact) bool {
	_, found := m.Exception(id).Find(fact)
	return found
}

// Unstated returns the departures of an object that no exception states; if keys are given, only those with one of them.
func (m *Comparison) Unstated(id object.ID, keys ...string) []Departure {
	e := m.Exception(id)
	return slices.DeleteFunc(slices.Clone(m.Departures(id)), func(d Departure) bool {
		_, found := e.Find(d.Fact)
		return found || (len(keys) > 0 && !slices.Contains(keys, d.Key))
	})
}

// Objects lists every RBAC object that is declared or renders, and is not excluded.
func (m *Comparison) Objects() []object.ID {
	ids := m.Gated()
	for _, p := range slices.Concat(m.Declared, m.Undeclared) {
		ids = append(ids, p.ID)
	}
	slices.SortFunc(ids, object.ID.Compare)
	return slices.DeleteFunc(slices.Compact(ids), func(id object.ID) bool { return !id.IsRBAC() })
}

// Written returns the condition that the text puts around a fact, inside those of its object.
func (m *Comparison) Written(d Departure) string {
	if d.Key == declaration.File {
		return m.ConditionOf(d.Object)
	}
	var arms []*source.Arm
	for _, place := range d.places() {
		if place.Node != nil {
			arms = object.AppendNew(arms, m.InnerGuards(d.Object, place.Origin())...)
		}
	}
	elsewhere := func(s Rendered) bool { return s.Field("kind").Origin() != d.Field("kind").Origin() }
	if len(arms) == 0 && slices.ContainsFunc(m.pairs[d.ID].Sightings, elsewhere) { // only one of the object's texts has it
		return m.ConditionOf(d.Object)
	}
	return source.Joined(arms)
}

// ConditionOf returns the condition that the text puts around an object. For one in a helper, that
// includes the condition around the call, if its template has the same around all calls that print documents.
func (m *Comparison) ConditionOf(o *object.Object) string {
	kind, f := o.Field("kind").Origin(), m.Sources.File(o.Template)
	var calls [][]*source.Arm
	for _, a := range f.Actions {
		if kind.File != o.Template && printsDocuments(f, a) {
			calls = append(calls, m.Guards(a.Start()))
		}
	}
	if calls = slices.CompactFunc(calls, slices.Equal); len(calls) != 1 {
		return source.Joined(m.Guards(kind))
	}
	return source.Joined(append(calls[0], m.Guards(kind)...))
}

const (
	oldClusters = "Deckhouse before 1.78"
	someValues  = "some values"
)

// State words a departure for an exception. With evaluable, it tries the template's condition as a `when`.
func (m *Comparison) State(d Departure, evaluable bool) declaration.Stated {
	s := declaration.Stated{Fact: d.Fact}
	switch {
	case d.OldSide:
		s.Under = oldClusters
	case !d.Always():
		written := m.Written(d)
		if s.When = written; !evaluable || written == "" || len(d.with) == 0 || declaration.CheckCondition(written) != nil || m.Contradiction(d, s) != nil {
			s.When, s.Under = "", cmp.Or(object.Printable(written), someValues)
		}
	}
	return s
}

// Contradiction returns a variant that shows a fact to hold under another condition than stated, or nil.
func (m *Comparison) Contradiction(d Departure, s declaration.Stated) *object.Render {
	switch {
	case d.OldSide || d.places == nil:
	case s.Under != "":
		if text, _, _ := strings.Cut(s.Under, Since); d.Always() || !source.Alike(text, m.State(d, false).Under) {
			return d.Render
		}
	default:
		for _, r := range slices.Concat(d.with, d.without) {
			holds, known := Holds(r, s.When)
			if (known && holds != slices.Contains(d.with, r)) || (!known && r.Failed(m.Declaration.Path)) {
				return r
			}
		}
	}
	return nil
}

// Since separates, in an `under`, the template's text from a note on how its meaning last changed.
const Since = "; now "

// Shift returns the first variant that has a fact which the base's lacks, and the first of which the reverse is true.
// It sees through conditions that no `when` can state.
func (m *Comparison) Shift(d Departure, before *Comparison) (c Mismatch) {
	old := before.Departures(d.ID)
	if i := slices.IndexFunc(old, func(o Departure) bool { return o.Fact == d.Fact }); i >= 0 && len(before.Renders) == len(m.Renders) {
		for v, r := range m.Renders {
			was := before.Renders[v]
			if had, has := slices.Contains(old[i].with, was), slices.Contains(d.with, r); (had || slices.Contains(old[i].without, was)) && (has || slices.Contains(d.without, r)) {
				c.note(r, had, has)
			}
		}
	}
	return c
}
