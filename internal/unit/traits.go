package unit

// IsModule reports whether the Deckhouse platform deploys the unit, and so makes its defaults from its schemas.
func (u Unit) IsModule() bool { return u.Kind == Module }

// HasReleaseNamespace reports whether whoever installs the unit chooses its namespace, which templates then read from the release.
func (u Unit) HasReleaseNamespace() bool { return u.Kind == Chart }
