package object

import (
	"bytes"
	"slices"
)

// SameAccess reports whether two renders of one version fail in the same templates, and agree on all that bears on access.
func (r *Render) SameAccess(other *Render) bool {
	sameObject := func(a, b *Object) bool {
		return a == b || (a.ID == b.ID && a.RunsAs == b.RunsAs && (!a.IsRBAC() || bytes.Equal(a.JSON, b.JSON)))
	}
	return slices.EqualFunc(r.Objects, other.Objects, sameObject) &&
		slices.EqualFunc(r.Failures, other.Failures, func(a, b Failure) bool { return a.Template == b.Template })
}
