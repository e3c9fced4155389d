package gitops

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"

	"github.com/rbacbot/rbacbot/internal/gitops"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
	yamledit "github.com/rbacbot/rbacbot/internal/yamlfile/edit"
)

// unreached judges the subjects of one file.
func (s *Side) unreached(subjects []*object.Object) []rules.Finding {
	file := subjects[0].Template
	reach := s.Graph.Reach(file)
	if reach.Reached {
		return nil
	}
	f := rules.Finding{Rule: Unreached, Key: file, Faults: accessFacts(subjects), At: s.firstNew(subjects).Field("metadata", "name").Origin().Span()}
	if !slices.ContainsFunc(subjects, func(o *object.Object) bool { return o.IsRBAC() }) {
		f.Level = report.Note
	}
	if reach.Cause != gitops.UnderNoRoot {
		f.Related = []object.Span{reach.At.Span()}
	}
	var why, advice string
	var candidates []object.Candidate
	switch reach.Cause {
	case gitops.NotListed:
		entry := relative(path.Dir(reach.At.File), file)
		why = fmt.Sprintf("%s builds %s, whose `resources` do not list this file", reach.By.Describe(), object.Quote(reach.At.File))
		advice = "Add " + object.Quote(entry) + " to them"
		candidates = editDocument(s.Files, reach.At, "List "+object.Quote(entry)+" under `resources`", func(e *yamledit.Editor, _ yamlfile.Path) {
			e.AddStrings(yamlfile.Path{"resources"}, entry)
		})
	case gitops.NotRecursed:
		why = reach.By.Describe() + " takes only the files at the top of its path"
		advice = "Set `directory.recurse: true` at " + object.Quote(reach.At.String())
		candidates = editDocument(s.Files, reach.At, "Set `directory.recurse: true`", func(e *yamledit.Editor, source yamlfile.Path) {
			e.SetAfter(source.To("directory", "recurse"), true, "path")
		})
	case gitops.Excluded:
		why, advice = "The line "+object.Quote(reach.At.String())+" excludes this file", "Change that"
	case gitops.UnderNoRoot:
		why, advice = "No Application or Flux Kustomization reaches this file", "Point one at its folder"
	}
	f.Message = fmt.Sprintf("GitOps will not apply %s. %s. %s. If the file is applied by other means, list it under `gitops.manual`", describe(subjects), why, advice)
	if s.Base != nil && s.Base.Files.Exists(file) && s.Base.Graph.Reach(file).Reached {
		f.Message = fmt.Sprintf("GitOps no longer applies %s. %s. %s, or delete the file if it is meant to go", describe(subjects), why, advice)
	}
	f.Repairs = func() []object.Repair { return []object.Repair{{Widens: true, Proposal: true, Candidates: candidates}} }
	if len(candidates) == 0 {
		f.NoFix = "what should deploy it is a decision"
	}
	return []rules.Finding{f}
}

// firstNew returns the first subject that the base lacks or has with other access, or else the first.
func (s *Side) firstNew(subjects []*object.Object) *object.Object {
	if s.Base == nil {
		return subjects[0]
	}
	old := accessFacts(slices.DeleteFunc(slices.Clone(s.Base.Manifests), func(o *object.Object) bool { return o.Template != subjects[0].Template }))
	return subjects[max(0, slices.IndexFunc(accessFacts(subjects), func(fact string) bool { return !slices.Contains(old, fact) }))]
}

// relative returns the way from a folder of the repository to a path in it.
func relative(dir, name string) string {
	way, _ := filepath.Rel(dir, name) // both start at the root
	return filepath.ToSlash(way)
}

// helmOnly judges a chart that no root uses.
func helmOnly(side *rules.Side) []rules.Finding {
	var subjects []*object.Object
	var witness *object.Render
	for _, r := range side.Renders {
		for _, o := range r.Objects {
			if side.Undeployed && !slices.Contains(subjects, o) && len(subjectsAmong([]*object.Object{o})) > 0 {
				if subjects = append(subjects, o); witness == nil {
					witness = r
				}
			}
		}
	}
	if len(subjects) == 0 {
		return nil
	}
	return []rules.Finding{{
		Rule: HelmOnly, Key: "chart", Faults: accessFacts(subjects), At: object.Origin{File: side.Unit.File("Chart.yaml"), Line: 1}.Span(), Witness: witness.Variant,
		NoFix: "where it should be deployed is a decision",
		Message: fmt.Sprintf("no Application or HelmRelease uses the chart %s, so its RBAC changes only when someone runs `helm`. "+
			"Add one, or list the chart under `gitops.manual`", object.Quote(side.Unit.Path)),
	}}
}
