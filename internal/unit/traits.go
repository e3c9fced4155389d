package unit

import (
	"cmp"
	"path"
	"slices"
)

// TakesValues reports whether it is a chart or a module, which is installed as a release.
func (u Unit) TakesValues() bool { return !u.IsStatic() }

// Lists reports whether a file is one of a folder's plain manifests.
func (u Unit) Lists(file string) bool { return u.Kind == Manifests && slices.Contains(u.Sources, file) }

// IsOverlaid reports whether units of the kind may build one another's files.
func (k Kind) IsOverlaid() bool { return k == Kustomization }

// Loose returns a unit that only gives a place to what is said of a file or a folder.
func Loose(path string) Unit { return Unit{Path: path, Kind: Manifests} }

// OwnerOf returns the folder that a finding's fingerprint names. Units that share a file, as the editions
// of a module do, agree on it, so that a finding there is the same for all of them.
func (u Unit) OwnerOf(file string) string {
	if path.Base(file) == LinterFile {
		return file
	}
	folder, _ := u.Split(file)
	return cmp.Or(folder, u.Folders()[0])
}

// LinterFile is the name of the platform's linter's settings.
const LinterFile = ".dmtlint.yaml"

// IsModule reports whether the Deckhouse platform deploys the unit, and so makes its defaults from its schemas.
func (u Unit) IsModule() bool { return u.Kind == Module }

// HasReleaseNamespace reports whether whoever installs the unit chooses its namespace, which templates then read from the release.
func (u Unit) HasReleaseNamespace() bool { return u.Kind == Chart }

// BoundsFile is the name of the declaration of a chart or a kustomization.
const BoundsFile = "rbac-bounds.yaml"

// TakesBounds reports whether the unit may have a BoundsFile.
func (u Unit) TakesBounds() bool { return u.Kind == Chart || u.Kind == Kustomization }
