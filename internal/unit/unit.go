// Package unit finds what gets deployed together in a tree, and which of those units a change can affect.
package unit

import "path"

// Kind is the way a unit is rendered.
type Kind string

// The kinds.
const (
	Chart         Kind = "chart"
	Module        Kind = "module"
	Kustomization Kind = "kustomization"
	Manifests     Kind = "manifests"
)

// Unit is a folder that is deployed as a whole.
type Unit struct {
	Path string // in the repository; "." for its root
	Kind Kind
	Name string // of the chart or the module

	// Sources lists what a kustomization or a manifests unit renders: files of plain
	// manifests, and folders that hold a kustomization. It is empty for other kinds.
	Sources []string

	// The rest is set for modules only.

	Namespace  string
	Subsystems []string // as module.yaml lists them
	OverlayOf  string   // for an edition overlay, the folder of the module that it adds to
	Editions   []string // the folders of a module that has overlays: its base, then each overlay

	// Problem says why module.yaml does not parse, and ProblemLine where.
	Problem     string
	ProblemLine int
}

// File returns the repository path of one of the unit's files.
func (u Unit) File(name string) string { return path.Join(u.Path, name) }

// IsStatic reports whether the unit takes no values, and so has one variant.
func (u Unit) IsStatic() bool { return u.Kind == Kustomization || u.Kind == Manifests }
