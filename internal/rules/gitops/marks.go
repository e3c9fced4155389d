package gitops

import (
	"fmt"
	"slices"

	"github.com/rbacbot/rbacbot/internal/gitops/marks"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
	yamledit "github.com/rbacbot/rbacbot/internal/yamlfile/edit"
)

// unknownApplications judges the tracking marks on the subjects of one file.
func (s *Side) unknownApplications(subjects []*object.Object) []rules.Finding {
	var findings []rules.Finding
	for _, o := range subjects {
		mark, marked := marks.Application(o)
		if !marked || s.Graph.KnowsApplication(mark.Owner) || slices.Contains(s.Elsewhere, mark.Owner) {
			continue
		}
		at := o.Field(mark.Field...).Origin()
		findings = append(findings, rules.Finding{
			Rule: UnknownApplication, Key: o.String() + " " + mark.Owner, At: at.Span(), Decision: "marks " + o.Template,
			Message: fmt.Sprintf("%s is marked as belonging to the Application %s, which the repository does not define. Argo CD sets %s itself, "+
				"so remove it, or list the name under `gitops.applications`", describe([]*object.Object{o}), object.Quote(mark.Owner), object.Quote(mark.Key())),
			Repairs: func() []object.Repair {
				return []object.Repair{{Candidates: editDocument(s.Files, at, "Remove the mark", func(e *yamledit.Editor, _ yamlfile.Path) {
					var field yamlfile.Path
					for _, key := range mark.Field {
						field = field.To(key)
					}
					e.Remove(field)
					e.RemoveIfEmpty(field[:len(field)-1])
				})}}
			},
		})
	}
	return findings
}
