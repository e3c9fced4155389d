package module

import (
	"strings"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/compare"
	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// MetadataPath leads to the key of rbac.yaml that decides a label or an annotation. It is nil if none does.
func (editor) MetadataPath(o *declaration.Object, d compare.Difference) yamlfile.Path {
	switch from := o.Source; {
	case d.Topic == compare.Label && (o.Class == declaration.NamedObject || deckhouse.IsFreeLabel(d.Key)):
		return from.Labels.To(d.Key)
	case d.Topic == compare.Annotation:
		return from.Annotations.To(d.Key)
	case d.Topic == compare.Text && from.Texts != nil:
		language, rest, _ := strings.Cut(d.Key, ".")
		_, field, _ := strings.Cut(rest, "/")
		return from.Texts.To(field, language)
	case d.Topic == compare.Edge && d.Declared != nil && d.Actual != nil:
		return from.Level
	}
	return nil
}

// DecidedAt returns the lines of rbac.yaml that decide a label or an annotation.
func (e editor) DecidedAt(o *declaration.Object, d compare.Difference) object.Span {
	if d.Topic == compare.Edge && len(e.Declaration.File.Subsystems) > 0 {
		return e.Declaration.Span(yamlfile.Path{"subsystems"})
	}
	return e.Declaration.SpanOf(o, e.MetadataPath(o, d))
}

// Collectors returns the lines of module.yaml from which the edges of a system capability follow.
func (e editor) Collectors() []object.Span {
	file := e.Sources.File(e.Unit.Locate(e.Files, "module.yaml"))
	document, fault := yamlfile.Parse([]byte(file.Text))
	if fault != nil || !file.Exists {
		return nil
	}
	return []object.Span{file.Span(document.Lines(yamlfile.Path{"subsystems"}))}
}

// UserEntries returns the entries of `resources` that are about the resources of the permissions, and the whole list.
func (e editor) UserEntries(permissions ruleset.Set) (spans []object.Span, list object.Span) {
	for i, r := range e.Declaration.File.Resources {
		if len(ruleset.Filter(permissions, func(q object.Permission) bool { return q.APIGroup == r.Group && q.Resource == r.Resource })) > 0 {
			spans = append(spans, e.Declaration.Span(yamlfile.Path{"resources", i}))
		}
	}
	return spans, e.Declaration.Span(yamlfile.Path{"resources"})
}
