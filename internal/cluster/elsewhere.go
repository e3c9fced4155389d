package cluster

import (
	"bytes"
	"math"
	"path"
	"regexp"
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// Elsewhere returns a test for whether another folder may hold an account or a role: a file of head
// there spells its kind and its name. That is a sign and no render, good only for keeping quiet.
func (r *Repository) Elsewhere(own unit.Unit, renders []*object.Render) func(object.ID) bool {
	known := map[object.ID]bool{}
	return func(id object.ID) bool {
		id.Namespace = ""
		if _, asked := known[id]; !asked {
			files, searched := r.Grep([]string{id.Name})
			if !searched {
				files = r.SearchableFiles("", math.MaxInt)
			}
			// In a binding an account's kind is that of a subject, and stands in a list.
			kind := `(?m)^(- )?\s{0,2}"?kind"?:\s*["']?` + id.Kind + `\b`
			if id.Kind == object.ServiceAccount {
				kind = `(?m)^(\{.*)?"?kind"?:\s*["']?ServiceAccount\b|^\s*"kind":\s*"ServiceAccount"`
			}
			hasKind, hasName := regexp.MustCompile(kind), regexp.MustCompile(`(?m)name"?:\s*["']?`+regexp.QuoteMeta(id.Name)+`(["',}\s]|$)`)
			known[id] = slices.ContainsFunc(r.WithChanged(files), func(name string) bool {
				if isOwn(own, renders, name) {
					return false
				}
				data, _ := r.Head.ReadFile(name) // a file that is gone holds nothing
				return bytes.Contains(data, []byte(id.Name)) && hasKind.Match(data) && hasName.Match(data)
			})
		}
		return known[id]
	}
}

// isOwn reports whether a file belongs to a unit, or is an example or a rendered copy that applies nothing beside it.
func isOwn(own unit.Unit, renders []*object.Render, name string) bool {
	if own.TakesValues() {
		return unit.Within(name, own.Path) || unit.PurposeOf(name) == unit.Illustration
	}
	return path.Dir(name) == own.Path || unit.PurposeOf(name) == unit.Illustration || slices.ContainsFunc(renders, func(r *object.Render) bool {
		return slices.ContainsFunc(r.Objects, func(o *object.Object) bool { return o.Template == name })
	})
}
