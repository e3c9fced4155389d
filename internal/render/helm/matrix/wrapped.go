package matrix

import (
	"regexp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render/helm"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// wrappedGaps lists the roles and bindings inside other resources that are not read, and that print otherwise
// though their text is the same. One whose text changed is a gap of its file.
func (m *Matrix) wrappedGaps(side int) (gaps []object.Gap) {
	s := m.sides[side]
	if side == 0 || s.other == nil {
		return nil
	}
	for _, t := range s.Chart.Templates {
		if t.Wrapped == "" || !slices.ContainsFunc(s.other.Chart.Templates, func(old *helm.Template) bool { return old.Path == t.Path && old.Wrapped == t.Wrapped }) {
			continue
		}
		for _, e := range m.usable() {
			before, after := unreadGrants(e.results[0].Render, t.Path), unreadGrants(e.results[side].Render, t.Path)
			i := slices.IndexFunc(after, func(g unreadGrant) bool {
				return !slices.ContainsFunc(before, func(old unreadGrant) bool { return old.text == g.text })
			})
			if i >= 0 && !e.results[0].Failed(t.Path) {
				gaps = append(gaps, object.Gap{
					Origin: after[i].at, Subject: "a role or a binding inside another resource", Changed: true, HidesRBAC: true,
					Reason: "this role or binding changes " + e.variant.Describe() + ", but it is a part of something else, which is not read. Move it to a template of its own",
				})
				break
			}
		}
	}
	return gaps
}

type unreadGrant struct {
	at   object.Origin
	text string
}

// unreadGrants returns the roles and bindings in a template's output that were not decoded as objects.
func unreadGrants(r *object.Render, template string) (found []unreadGrant) {
	for _, o := range r.Objects {
		if o.Template != template || len(o.Lines) == 0 {
			continue
		}
		decoded := slices.ContainsFunc(r.Objects, func(inner *object.Object) bool {
			return (inner.IsRole() || inner.IsBinding()) && len(inner.Lines) > 0 && &inner.Lines[0] == &o.Lines[0]
		})
		for _, g := range unit.Grants([]byte(o.Text())) {
			if (!decoded || g.InString()) && !g.IsDescription() && !g.OnlyInforms() {
				found = append(found, unreadGrant{o.Lines[min(g.At, len(o.Lines))-1].Origin, withoutLabels(g.Text)})
			}
		}
	}
	return found
}

var labelsKey = regexp.MustCompile(`^\s*(labels|annotations):`)

// withoutLabels drops comments, annotations and the labels that aggregate nothing: a chart's version shows in those.
func withoutLabels(text string) string {
	var kept strings.Builder
	column := -1 // of the key whose content is being dropped
	for line := range strings.Lines(text) {
		content := strings.TrimSpace(line)
		if content == "" || content[0] == '#' {
			continue
		}
		if indent := len(line) - len(strings.TrimLeft(line, " ")); column < 0 || indent <= column {
			if column = -1; labelsKey.MatchString(line) {
				column = indent
			}
		}
		if column < 0 || strings.Contains(line, "aggregate") {
			kept.WriteString(content + "\n")
		}
	}
	return kept.String()
}
