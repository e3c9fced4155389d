package gitops

import (
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/yamlfile/located"
)

// WithHelm4 returns the sides of a deployment as Helm 4 renders them, if that gives something else on one. A side may be nil.
func WithHelm4(sides Both) (twins Both, differs bool) {
	if !sides.Either(func(d *Deployment) bool { return d != nil && d.Render().helm4MayDiffer }) {
		return twins, false
	}
	for side, d := range sides.All() {
		if d != nil {
			twin := new(*d)
			*twins.Of(side) = twin
			twin.helm4, twin.result = true, nil
			differs = !twin.Render().SameAccess(&d.Render().Render) || differs
		}
	}
	return twins, differs
}

func (s *Source) withHelm4() *Source {
	twin := *s
	if twin.Variant.Helm4 = true; s.allDocuments != nil {
		twin.values, twin.Variant.Settings = s.allDocuments, object.Flatten(s.allDocuments.Map())
	}
	return &twin
}

// mergeDocuments returns values as Helm 4 reads them, given the first document, which is all that Helm 3 reads.
func mergeDocuments(first *located.Value, lines []object.Line) *located.Value {
	documents := object.Documents(lines)
	if len(documents) < 2 {
		return first
	}
	var merged *located.Value
	for _, document := range documents {
		values, err := located.Parse(document)
		if err != nil || (values != nil && !values.IsMap()) {
			return first // Helm 4 installs nothing
		}
		merged = located.Merge(merged, values)
	}
	return merged
}
