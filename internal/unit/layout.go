package unit

import (
	"cmp"
	"path"
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/tree"
)

// Layout tells which files of one tree are plain manifests, and which belong to kustomizations.
type Layout struct {
	*Index
	Tree  *tree.Tree
	other *Layout // the other side's; in a lint, an empty tree's
}

// Layouts returns those of base and head.
func (c *Change) Layouts() (base, head *Layout) {
	if c.layout == nil {
		before := cmp.Or(c.Base, tree.Empty())
		c.layout = &Layout{Index: NewIndex(c.Head), Tree: c.Head}
		c.layout.other = &Layout{Index: NewIndex(before), Tree: before, other: c.layout}
	}
	return c.layout.other, c.layout
}

// Layout returns that of one side.
func (c *Change) Layout(side object.Side) *Layout {
	base, head := c.Layouts()
	return *(&object.Sides[*Layout]{Base: base, Head: head}).Of(side)
}

// IsPlain reports whether a file is a plain manifest. One that a kustomization
// starts or ceases to list is not: unlisted, it is not deployed.
func (l *Layout) IsPlain(name string) bool {
	info, err := l.Tree.Lstat(name)
	if err != nil || info.IsDir() || !l.IsManifest(name) {
		return false
	}
	return len(l.Users(name)) == 0 && !slices.ContainsFunc(l.other.Users(name), func(dir string) bool { return l.Kustomization(dir) != nil })
}

// PlainFiles lists the plain manifests of a folder.
func (l *Layout) PlainFiles(dir string) []string {
	entries, _ := l.Tree.ReadDir(dir) // a folder that one side lacks is empty there
	var names []string
	for _, e := range entries {
		if name := path.Join(dir, e.Name()); l.IsPlain(name) {
			names = append(names, name)
		}
	}
	return names
}

// KustomizationAt returns the kustomization in a folder as a unit, or nil.
func (l *Layout) KustomizationAt(dir string) *Unit {
	if k := l.Kustomization(dir); k == nil || k.IsComponent() {
		return nil
	}
	return Static(dir, Kustomization, []string{dir})
}

// Static returns the unit that has those sources, or nil for none.
func Static(dir string, kind Kind, sources []string) *Unit {
	if len(sources) == 0 {
		return nil
	}
	return &Unit{Path: dir, Kind: kind, Sources: slices.Compact(slices.Sorted(slices.Values(sources)))}
}

// UnitsOf returns the units that render a file.
func (l *Layout) UnitsOf(file string, counts func(dir string) bool) []*Unit {
	var units []*Unit
	if _, owned := l.Owner(file); owned || l.IsChartFile(file) {
		for _, dir := range Candidates(l.Tree, file) {
			if u := Find(l.Tree, dir); u != nil && counts(dir) {
				units = append(units, u)
			}
		}
		return units
	}
	if l.IsPlain(file) {
		return []*Unit{{Path: path.Dir(file), Kind: Manifests}}
	}
	for _, dir := range l.Tops(file, counts) {
		units = append(units, l.KustomizationAt(dir))
	}
	return units
}

// IsPatch reports whether a kustomization uses a file as something other than a resource.
func (l *Layout) IsPatch(name string) bool {
	return slices.ContainsFunc(l.Users(name), func(dir string) bool {
		k := l.Kustomization(dir)
		return k.Path == name || slices.ContainsFunc(k.References, func(ref Reference) bool { return ref.Path == name && ref.Field != "resources" })
	})
}

// Counterpart returns the unit of that kind and folder as this side has it, or nil.
func (l *Layout) Counterpart(u Unit, excludes func(name string) bool) *Unit {
	switch u.Kind {
	case Manifests:
		return Static(u.Path, Manifests, slices.DeleteFunc(l.PlainFiles(u.Path), excludes))
	case Kustomization:
		return l.KustomizationAt(u.Path)
	}
	return Find(l.Tree, u.Path)
}
