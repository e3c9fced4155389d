package argopolicy

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"

	"github.com/Masterminds/semver/v3"

	"github.com/rbacbot/rbacbot/internal/object"
)

// Version is a release of Argo CD, and how we know of it. The zero Version is unknown, and behaves as the latest.
type Version struct {
	Major, Minor int
	Name         string // "2.14", or "2.12 or 2.13" where a chart leaves that open
	Source       string // completes "from ..."
	At           object.Origin
}

// The releases that stand in for an unknown one, and the newest whose vocabulary we have.
var (
	LastOfV2 = Version{Major: 2, Minor: 14, Name: "2.14"}
	latest   = Version{Major: 3, Minor: 5}
	horizon  = Version{Major: 3, Minor: 6}
)

// Known reports whether the repository tells the version.
func (v Version) Known() bool { return v.Name != "" }

// AtLeast reports whether it is that release or a later one.
func (v Version) AtLeast(major, minor int) bool {
	if !v.Known() {
		v = latest
	}
	return cmp.Or(cmp.Compare(v.Major, major), cmp.Compare(v.Minor, minor)) >= 0
}

// IsBeyondCatalogue reports whether the release may have resources and actions that we have not heard of.
func (v Version) IsBeyondCatalogue() bool { return v.AtLeast(horizon.Major, horizon.Minor+1) }

// String names the release in a message.
func (v Version) String() string { return "Argo CD " + cmp.Or(v.Name, "3.x") }

var release = regexp.MustCompile(`^v?([1-9])\.(\d{1,3})(?:$|[-.+@_])`)

// ParseVersion reads a tag such as "v2.14.3". For `latest` or a digest, the result is unknown.
func ParseVersion(tag, source string, at object.Origin) Version {
	match := release.FindStringSubmatch(tag)
	if match == nil {
		return Version{}
	}
	v := Version{Name: match[1] + "." + match[2], Source: source, At: at}
	v.Major, _ = strconv.Atoi(match[1])
	v.Minor, _ = strconv.Atoi(match[2])
	return v
}

// chartReleases gives, newest first, the first argo-cd chart of each run of releases that behave alike.
var chartReleases = []struct {
	major, minor uint64
	ships        Version
}{
	{9, 1, Version{Major: 3, Minor: 2, Name: "3.x"}},
	{8, 0, Version{Major: 3, Minor: 0, Name: "3.x"}},
	{7, 8, LastOfV2},
	{7, 4, Version{Major: 2, Minor: 13, Name: "2.12 or 2.13"}},
	{0, 0, Version{Major: 2, Minor: 11, Name: "2.11 or older"}},
}

// chartsIn returns the oldest and the newest chart that a version or a range admits, or nil.
func chartsIn(constraint string) (oldest, newest *semver.Version) {
	if exact, err := semver.StrictNewVersion(constraint); err == nil {
		return exact, exact
	}
	admits, err := semver.NewConstraint(constraint)
	if err != nil {
		return nil, nil
	}
	const majors, minors, lastPatch = 20, 60, 999
	for i := range uint64(majors * minors * 2) {
		if v := semver.New(i/2/minors, i/2%minors, i%2*lastPatch, "", ""); admits.Check(v) {
			oldest, newest = cmp.Or(oldest, v), v
		}
	}
	if exact, err := semver.NewVersion(constraint); err == nil && oldest == nil {
		return exact, exact
	}
	return oldest, newest
}

func shippedBy(chart *semver.Version) Version {
	for _, r := range chartReleases {
		if chart != nil && cmp.Or(cmp.Compare(chart.Major(), r.major), cmp.Compare(chart.Minor(), r.minor)) >= 0 {
			return r.ships
		}
	}
	return Version{}
}

// versionOfChart is unknown for a range that spans releases which behave differently.
func versionOfChart(chart Setting) Version {
	oldest, newest := chartsIn(chart.Value)
	v := shippedBy(newest)
	if !v.Known() || v.Name != shippedBy(oldest).Name {
		return Version{}
	}
	v.Source, v.At = fmt.Sprintf("the chart version %s", object.Quote(chart.Value)), chart.At
	return v
}
