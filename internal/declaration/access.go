package declaration

import (
	"path"

	"github.com/rbacbot/rbacbot/internal/unit"
)

// BoundsFileName is the declaration of a chart or a kustomization. Many of those have a manifest called rbac.yaml.
const BoundsFileName = unit.BoundsFile

// IsFile reports whether a path names a declaration of either format.
func IsFile(file string) bool {
	return path.Base(file) == FileName || path.Base(file) == BoundsFileName
}

// Access is the content of a declaration that says who may do what, and names no objects.
type Access interface {
	Conditions() []Condition
}
