package deckhouse

import (
	"cmp"
	"regexp"
	"strconv"

	"github.com/rbacbot/rbacbot/internal/object"
)

// A module that also serves Deckhouse before 1.78 keeps both role schemes in one template,
// behind a version guard: a call of this helper, or a test of this global value.
const (
	VersionGuardHelper = "rbacv2_new_scheme"
	VersionKey         = "deckhouseVersion"
)

// IsOldKind reports whether a value of KindLabel is from the scheme before 1.78.
func IsOldKind(kind string) bool { return kind == "use" || kind == "manage" }

var versionPattern = regexp.MustCompile(`^v?(\d+)\.(\d+)`)

// IsBeforeNewScheme reports whether the version guard answers false in a variant.
func IsBeforeNewScheme(r *object.Render) bool {
	value, _ := object.Lookup(r.Values, "global", VersionKey)
	version, _ := value.(string)
	m := versionPattern.FindStringSubmatch(version)
	if m == nil {
		return false
	}
	major, _ := strconv.Atoi(m[1])
	minor, _ := strconv.Atoi(m[2])
	return cmp.Or(major-1, minor-78) < 0
}
