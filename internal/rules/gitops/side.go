package gitops

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/gitops"
	"github.com/rbacbot/rbacbot/internal/gitops/deployed"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// Side is as much of one tree as a change concerns.
type Side struct {
	Files       *tree.Tree
	Graph       *gitops.Graph
	Deployments []*gitops.Deployment // those that the change can affect
	Manifests   []*object.Object     // of the files to judge, as they are written, by file
	Elsewhere   []string             // the names of Applications that other repositories define

	// These are set for head, in a review.

	Base    *Side
	Changed []string
}

func sideOf(g *deployed.Graphs, side object.Side) *Side {
	s := &Side{Files: g.Layout(side).Tree, Graph: *g.Graph.Of(side), Manifests: g.Manifests(side), Elsewhere: g.Config.GitOps.Applications}
	for _, both := range g.Reached() {
		if d := *both.Of(side); d != nil {
			s.Deployments = append(s.Deployments, d)
		}
	}
	if side == object.Head && g.Diff != nil {
		s.Base, s.Changed = sideOf(g, object.Base), g.Diff.Files
	}
	return s
}

// coverage judges how roots and files fit together.
func coverage(pass *rules.RepositoryPass) []rules.Finding {
	g := pass.Graphs
	if g == nil {
		return nil
	}
	s := sideOf(g, pass.Side)
	findings := s.judge()
	if s.Base != nil {
		findings = append(findings, unbumped(g.Base, g.Head, g.Diff.Files, g.Reached())...)
	}
	for i, f := range findings {
		if findings[i].Unit = path.Dir(f.At.File); f.Rule == Unreached && s.Base != nil && g.Base.Exists(f.At.File) && g.Graph.Base.Reach(f.At.File).Reached {
			joinRemoval(g, &findings[i])
		}
	}
	return findings
}

// joinRemoval gives the finding for a file that was cut off from its root the unit and the decision of its removal, so that they share a comment.
func joinRemoval(g *deployed.Graphs, f *rules.Finding) {
	for _, both := range g.Reached() {
		if both.Base == nil || !both.Base.Reads(f.At.File) {
			continue
		}
		for _, o := range both.Base.Render().Objects {
			if o.Template == f.At.File && (o.IsBinding() || (o.IsRole() && f.Decision == "")) {
				f.Decision = "removal " + o.String()
			}
		}
		if both.Head == nil {
			f.Related = append(f.Related, both.Base.Root.Root().Origin().Span())
		}
		u, _ := g.UnitOf(both)
		f.Unit = u.Path
		return
	}
}

func (s *Side) judge() []rules.Finding {
	findings, moved := s.brokenSources()
	// What moved away from under its root is reached again once that is repaired.
	subjects := slices.DeleteFunc(subjectsAmong(s.Manifests), func(o *object.Object) bool {
		return slices.ContainsFunc(moved, func(dir string) bool { return unit.Within(o.Template, dir) })
	})
	for len(subjects) > 0 {
		n := 1
		for n < len(subjects) && subjects[n].Template == subjects[0].Template {
			n++
		}
		findings = slices.Concat(findings, s.unreached(subjects[:n]), s.unknownApplications(subjects[:n]))
		subjects = subjects[n:]
	}
	return findings
}

// subjectsAmong keeps the objects that GitOps should apply: RBAC and lasting workloads that no controller owns and no Hive set carries.
func subjectsAmong(objects []*object.Object) []*object.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(o *object.Object) bool {
		lasts := slices.Contains([]string{"Deployment", "StatefulSet", "DaemonSet", "CronJob"}, o.Kind)
		return (!o.IsRBAC() && !lasts) || o.Set != nil || o.Field("metadata", "ownerReferences").Item(0).Node != nil
	})
}

// accessFacts names each object with what it grants or runs as, so that a finding is new when one of those changes.
func accessFacts(objects []*object.Object) []string {
	var facts []string
	for _, o := range objects {
		access, _ := json.Marshal([]any{o.Rules, o.AggregationRule, o.RoleRef, o.Subjects, o.RunsAs}) // plain data
		facts = append(facts, fmt.Sprintf("%s %x", o.ID, sha256.Sum256(access)))
	}
	return facts
}

// describe names the first objects, and counts the rest. A namespace is left out: a root may give another.
func describe(objects []*object.Object) string {
	const maxNamed = 3
	var names []string
	for _, o := range objects[:min(len(objects), maxNamed)] {
		names = append(names, o.Kind+" "+object.Quote(o.Name))
	}
	if len(objects) > maxNamed {
		names = append(names, object.Count(len(objects)-maxNamed, "other object"))
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return names[0]
}
