package compare

import (
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/declaration/source"
	"github.com/rbacbot/rbacbot/internal/object"
)

// IsMissing reports whether a declared object renders in no variant, and no gap explains it:
// what a template holds where no variant looked is not known to be missing.
func (m *Comparison) IsMissing(p *Pair) bool {
	if len(p.Sightings) > 0 || len(p.Views) == 0 || !m.Unit.HasLastWord(m.Files, p.File) {
		return false
	}
	unseen := m.Unreached
	if !slices.ContainsFunc(p.Views, func(v View) bool { return v.Expected }) {
		unseen = append(slices.Clone(unseen), m.Sources.File(p.File).Whole())
	}
	for _, span := range unseen {
		f := m.Sources.File(span.File)
		for _, d := range f.Documents {
			if source.Covers(object.Origin{File: f.Path, Line: d.KindLine}, span) && d.MayBe(p.ID, m.Unit.Name) {
				return false
			}
		}
		// A helper that the unseen part of its file calls may print it.
		if span.File == p.File && slices.ContainsFunc(f.ActionsIn(span), func(a source.Action) bool { return printsDocuments(f, a) }) {
			return false
		}
	}
	return true
}

func printsDocuments(f *source.File, a source.Action) bool {
	calls := strings.HasPrefix(a.Text, "include") || strings.HasPrefix(a.Text, "template")
	return calls && !slices.ContainsFunc(f.Documents, func(d source.Document) bool { return source.Covers(a.Start(), d.Span) })
}

// Missing returns the permissions of a declared rule that its role renders in no variant, where no gap explains it.
// The view is the first that should have them.
func (m *Comparison) Missing(p *Pair, grant declaration.Grant, granted ruleset.Set) (ruleset.Set, View) {
	missing := ruleset.Filter(ruleset.Of(grant.Rule), func(q object.Permission) bool { return !ruleset.Serves(granted, q) })
	views := slices.DeleteFunc(slices.Clone(p.Views), func(v View) bool { return v.Object == nil })
	if len(missing) == 0 || len(views) == 0 || !m.Unit.HasLastWord(m.Files, p.File) {
		return nil, View{}
	}
	due := slices.IndexFunc(views, func(v View) bool { holds, _ := Holds(v.Render, grant.When); return holds && v.Expected })
	view := views[max(due, 0)]
	d, _ := m.Sources.DocumentOf(view.Object)
	f := m.Sources.File(view.Template)
	var unseen []string
	for line := d.Line; line <= d.EndLine; line++ {
		at := object.Origin{File: f.Path, Line: line}
		if source.Covers(at, m.Unreached...) || (due < 0 && len(m.InnerGuards(view.Object, at)) > 0) {
			unseen = append(unseen, f.Line(line))
		}
	}
	all, hidden := words(f.Slice(d.Span)), words(unseen)
	return ruleset.Filter(missing, func(q object.Permission) bool {
		target := q.Resource + q.NonResourceURL
		written := slices.Contains(all, q.Verb) && slices.Contains(all, target)
		return !written || !slices.ContainsFunc(hidden, func(w string) bool { return w == target || w == q.ResourceName || (w == q.Verb && !hasRule(unseen)) })
	}), view
}

func words(lines []string) []string {
	return strings.FieldsFunc(strings.Join(lines, " "), func(r rune) bool { return strings.ContainsRune(" \t,[]{}\"'", r) })
}

// hasRule reports whether lines hold a rule of their own, so that their verbs are not another rule's.
func hasRule(lines []string) bool { return slices.Contains(words(lines), "verbs:") }
