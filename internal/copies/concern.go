package copies

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/crd"
	"github.com/rbacbot/rbacbot/internal/gitops/deployed"
	"github.com/rbacbot/rbacbot/internal/markers"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// IsConcerned tells, from names and from the text of the changed files, whether there may be anything to compare or to cover.
func (s *Survey) IsConcerned() bool {
	if s.Diff == nil {
		return s.mayHaveCopies()
	}
	changed := s.ChangedFiles(func(name string) bool {
		return IsRead(name) && !s.Excludes(name) && s.isCurrent(strings.TrimSuffix(name, "_test.go"))
	})
	s.Base.Prefetch(changed)
	s.Head.Prefetch(changed)
	hasRules := false
	for _, name := range changed {
		if path.Ext(name) == ".go" {
			same := func(a, b markers.Marker) bool { return a.Text == b.Text && a.Flaw == b.Flaw }
			if !slices.EqualFunc(s.sides.Base.markersIn(name), s.sides.Head.markersIn(name), same) {
				return true
			}
			continue
		}
		hasRules = hasRules || s.sides.Either(func(d *side) bool { return bytes.Contains(d.text(name), []byte(rulesWord)) })
	}
	return (hasRules && s.mayHaveCopies()) || (len(s.changedCRDs()) > 0 && !s.onlyDeploys())
}

// onlyDeploys reports whether the repository deploys programs that others make. Its folders are then environments, which may differ.
func (s *Survey) onlyDeploys() bool {
	return len(s.Config.Copies) == 0 && !slices.ContainsFunc(s.outsideCharts(), isModuleFile) && deployed.HasRoots(s.Change)
}

func isModuleFile(name string) bool { return path.Base(name) == "go.mod" }

func (s *Survey) outsideCharts() []string {
	if s.outside == nil {
		s.outside = slices.DeleteFunc(s.Layout(object.Head).Files("."), func(name string) bool { return !IsRead(name) || !s.isCurrent(name) || s.Excludes(name) })
	}
	return s.outside
}

// mayHaveCopies reports whether rules may be written in two forms.
func (s *Survey) mayHaveCopies() bool {
	files := s.outsideCharts()
	if len(s.Config.Copies) > 0 || slices.ContainsFunc(files, isProgram) || slices.ContainsFunc(files, isModuleFile) {
		return true
	}
	manifests := slices.DeleteFunc(slices.Clone(files), func(name string) bool { return !unit.IsManifestName(name) })
	isSpecial := func(name string) bool {
		return releaseName.MatchString(name) || strings.Contains(name, "clusterserviceversion") || strings.Contains(name, "config/rbac/")
	}
	if len(manifests) == 0 || (!slices.ContainsFunc(manifests, isSpecial) && len(unit.Candidates(s.Head, ".")) == 0) || s.onlyDeploys() {
		return false
	}
	return len(s.sides.Head.holding(rulesWord, manifests)) > 0
}

// Addition is a resource that the change defines: a CRD, or a subresource of one.
type Addition struct {
	crd.Definition
	IsNew        bool // the CRD itself is
	Subresources []crd.Subresource
}

// changedCRDs returns what the changed files define in head and not in the base.
func (s *Survey) changedCRDs() (added []Addition) {
	var was crd.Index
	var now []crd.Definition
	for _, name := range s.ChangedFiles(func(name string) bool {
		return unit.IsManifestName(name) && IsRead(name) && s.isCurrent(name) && !s.Excludes(name) && s.Selects(name)
	}) {
		if dir, owned := s.Layout(object.Head).Owner(name); owned {
			if u := unit.Find(s.Head, dir); u != nil && (u.IsModule() || s.Head.Exists(u.File(unit.BoundsFile))) {
				continue // `coverage` holds it to its declaration
			}
		}
		was, now = append(was, crd.Read(name, s.sides.Base.text(name))...), append(now, crd.Read(name, s.sides.Head.text(name))...)
	}
	for _, d := range now {
		if a := additionTo(was, d); a != nil && !slices.ContainsFunc(added, func(known Addition) bool { return known.Group == d.Group && known.Plural == d.Plural }) {
			added = append(added, *a)
		}
	}
	return added
}

func additionTo(was crd.Index, d crd.Definition) *Addition {
	old, found := was.Resource(d.Group, d.Plural)
	a := &Addition{Definition: d, IsNew: !found}
	if a.Subresources = slices.DeleteFunc(slices.Clone(d.Subresources), func(s crd.Subresource) bool { return old.Has(s.Name) }); found && len(a.Subresources) == 0 {
		return nil
	}
	return a
}

// Additions returns the resources that the change defines and no file of the base does, and the CRDs that the base has.
func (s *Survey) Additions() (added []Addition, settled crd.Index) {
	if s.Diff == nil {
		return nil, nil
	}
	if s.additions == nil {
		s.additions = []Addition{}
		for _, a := range s.changedCRDs() {
			if still := additionTo(s.baseCRDs(), a.Definition); still != nil && !s.onlyDeploys() {
				s.additions = append(s.additions, *still)
			}
		}
	}
	if len(s.additions) == 0 {
		return nil, nil
	}
	return s.additions, s.baseCRDs()
}

// Ships reports whether a file lies in the copy's chart, or in the Go module of its markers.
func (c *Copy) Ships(file string) bool {
	return (c.Form == Chart && unit.Within(file, c.Path)) || (c.Form == Markers && c.place.side.moduleOf(file) == c.place.side.moduleOf(c.Path))
}
