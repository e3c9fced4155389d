// Package inspect serves the families that hold a module's objects to the platform's
// conventions: it shows each object once, and keeps one finding for each fault.
package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/declaration/source"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/rules"
)

// Module is a module under inspection.
type Module struct {
	*rules.Side
	Sources  *source.Set
	Findings []rules.Finding

	// Objects holds each different way in which an object renders, by name and then by distance from the defaults.
	Objects []Object

	reported map[rules.Fault]bool
}

// Object is a rendered object, and its witness.
type Object struct {
	*object.Object
	Variant object.Variant
	File    string // its template's name in the module; empty for one that a link leads to elsewhere
}

// New starts to inspect a module.
func New(side *rules.Side) *Module {
	m := &Module{Side: side, Sources: source.NewSet(side.Files), reported: map[rules.Fault]bool{}}
	seen := map[*object.Object]bool{}
	for _, forced := range []bool{false, true} {
		for _, r := range side.Renders {
			for _, o := range r.Objects {
				if !seen[o] && forced == (len(r.Variant.Forced) > 0) {
					seen[o], m.Objects = true, append(m.Objects, m.In(r, o))
				}
			}
		}
	}
	slices.SortStableFunc(m.Objects, func(a, b Object) int { return cmp.Compare(a.Name, b.Name) })
	return m
}

// In returns an object with one render as its witness.
func (m *Module) In(r *object.Render, o *object.Object) Object {
	_, file := m.Unit.Split(o.Template)
	if !strings.HasPrefix(file, "templates/") && !strings.HasPrefix(file, "charts/") {
		file = ""
	}
	return Object{o, r.Variant, file}
}

// Fault is something that is wrong with one object.
type Fault struct {
	Rule   *rules.Rule
	Detail string // tells the faults of one rule and object apart
	At     object.Span
	Value  string // the text that is wrong, if there is any

	// Problem continues a sentence that starts with the object. Remedy is a sentence of its own.
	Problem, Remedy string

	Repair   func() object.Repair
	NoFix    string
	Related  []object.Span
	Decision string
}

// Report adds a finding, unless it is known already or only our own choice of values causes it.
func (m *Module) Report(o Object, f Fault) {
	key := strings.TrimSpace(o.String() + " " + f.Detail)
	fact := rules.Fault{Rule: f.Rule.ID, Name: key}
	if m.reported[fact] || m.isOurDoing(o, f) {
		return
	}
	m.reported[fact] = true
	message := o.Describe() + " " + f.Problem
	if o.Variant.Size() > 0 {
		message += ", " + o.Variant.Describe()
	}
	finding := rules.Finding{
		Rule: f.Rule, Key: key, At: f.At, Witness: o.Variant, Message: message + ". " + f.Remedy + ".",
		Related: append(f.Related, source.Actions(m.Sources.File(f.At.File).Around(f.At.Line))...), NoFix: f.NoFix, Decision: f.Decision,
	}
	if f.Repair != nil {
		finding.Repairs = func() []object.Repair { return []object.Repair{f.Repair()} }
	}
	m.Findings = append(m.Findings, finding)
}

// isOurDoing reports whether a fault may come from a forced condition or a value that was made up.
// What the template spells out is wrong under any values.
func (m *Module) isOurDoing(o Object, f Fault) bool {
	written := strings.Join(m.Sources.File(f.At.File).Slice(f.At), "\n")
	switch {
	case f.Value != "" && strings.Contains(written, f.Value):
		return false
	case len(o.Variant.Forced) > 0 || m.IsMadeUp(o, f.Value) || (m.IsMadeUp(o, o.Name) && f.At.Start() == o.NameAt().Start()):
		return true
	}
	return o.Variant.Name == "" && slices.ContainsFunc(o.Variant.Settings, func(s object.Setting) bool {
		tried := fmt.Sprint(s.Value)
		return strings.Contains(written, ".Values") || (tried != "" && strings.Contains(f.Value, tried) && !strings.Contains(written, tried))
	})
}

// IsMadeUp reports whether some text of an object comes from a placeholder.
func (m *Module) IsMadeUp(o Object, text string) bool {
	if !rbac.MadeUp(o.Variant, text) && !rbac.HasPlaceholder(strings.NewReplacer(m.Unit.Namespace, "", m.Unit.Name, "").Replace(text)) {
		return false
	}
	// The module itself may use the word, as in a component called `example`.
	return !slices.ContainsFunc(o.Lines, func(line object.Line) bool {
		return strings.Contains(line.Text, text) && rbac.HasPlaceholder(m.Sources.File(line.File).Line(line.Line))
	})
}

// NameAt returns the line of the object's name.
func (o Object) NameAt() object.Span { return o.Field("metadata", "name").Origin().Span() }
