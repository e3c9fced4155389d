package bounds

import (
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/render"
)

// Sighting is one way in which a variant gives a right.
type Sighting struct {
	Variant    int
	Hold       *rbac.Hold
	Permission object.Permission // as it is rendered
	Object     *object.Object    // the account or the workload, where there is no Hold

	isHome bool // it is in the own namespace, however that is spelled
}

// words lists all that must be printed for a sighting: one list for each rule that has the permission.
func (seen Sighting) words() (lists [][]render.Word) {
	kind := func(o *object.Object) render.Word {
		return render.Word{Object: o, Node: o.Field("kind"), Counts: render.WholeLine}
	}
	h := seen.Hold
	var shared []render.Word
	if len(h.Definitions) > 0 && !h.BuiltIn {
		shared = append(shared, kind(h.Definitions[0]))
	}
	if b := h.Binding; b != nil {
		role := render.Word{Object: b, Node: b.Field("roleRef", "name"), Counts: render.AnyWord}
		if len(shared) == 0 {
			role.Counts = render.ThisWord
		}
		shared = append(shared, kind(b), role, subjectWord(h, "name"))
		if place := (render.Word{Object: b, Node: b.Field("metadata", "namespace")}); h.Scope != rbac.All {
			if seen.isHome {
				place.Counts = render.AnyWord
			}
			shared = append(shared, place)
		}
	}
	for _, part := range h.Parts() {
		if part.Object != h.Binding {
			shared = append(shared, kind(part.Object))
		}
		// A selector and the labels that it reads mostly come from one helper, and change together.
		if lines := part.Object.Lines; part.Node.Node != nil && part.Object.AggregationRule == nil && part.Node.Node.Line <= len(lines) &&
			strings.Contains(lines[part.Node.Node.Line-1].Text, "aggregate-to") {
			shared = append(shared, render.Word{Object: part.Object, Node: part.Node})
		}
	}
	for _, l := range h.Listings(seen.Permission) {
		words := slices.Concat(shared, wordsOf(l))
		if l.Name.Node == nil {
			words = append(words, render.Word{Object: l.Role, Node: l.Role.Field("rules").Item(l.Rule), Counts: render.NoNames})
		}
		lists = append(lists, words)
	}
	if len(lists) == 0 {
		return [][]render.Word{shared}
	}
	return lists
}

// Subject returns the line at which a binding names the holder.
func (seen Sighting) Subject() object.Span { return subjectWord(seen.Hold, "name").Span() }

// Spans returns the lines that bring a sighting about, the most telling first.
func (seen Sighting) Spans() (spans []object.Span) {
	if o := seen.Object; o != nil {
		if i := slices.IndexFunc(o.Lines, func(line object.Line) bool {
			return o.RunsAs != "" && strings.Contains(line.Text, "serviceAccountName:")
		}); i >= 0 {
			spans = append(spans, o.Lines[i].Span())
		}
		return append(spans, o.Field("metadata", "name").Span(), o.Field("kind").Span())
	}
	for _, l := range seen.Hold.Listings(seen.Permission) {
		spans = append(spans, l.Target.Span())
	}
	for _, part := range seen.Hold.Parts() {
		spans = object.AppendNew(spans, part.Span())
	}
	for _, w := range slices.Backward(seen.words()[0]) {
		if w.Node.Node != nil && w.Counts != render.NoNames {
			spans = object.AppendNew(spans, w.Span())
		}
	}
	if seen.Hold.Binding != nil {
		spans = object.AppendNew(spans, subjectWord(seen.Hold, "namespace").Span())
	}
	return spans
}
