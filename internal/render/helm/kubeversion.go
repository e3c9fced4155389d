package helm

import (
	"fmt"
	"regexp"
	"slices"

	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/rbacbot/rbacbot/internal/tree"
)

// KubeVersion is the Kubernetes that charts are rendered for, unless they or a variant ask for another.
const (
	KubeVersion = "v1.34.0"
	kubeMinor   = 34
)

var fullVersion = regexp.MustCompile(`\d+\.\d+\.\d+`)

// KubeConstraint returns the `kubeVersion` of the chart in dir, if it has one.
func KubeConstraint(files *tree.Tree, dir string) string {
	if metadata := metadataAt(files, dir); metadata != nil {
		return metadata.KubeVersion
	}
	return ""
}

func allowsKube(constraint, version string) bool {
	return constraint == "" || chartutil.IsCompatibleRange(constraint, version)
}

// nearestKube returns the version nearest to the usual one that meets the constraints, or else the first of them alone.
func nearestKube(constraints ...string) string {
	meets := func(version string) bool {
		return !slices.ContainsFunc(constraints, func(constraint string) bool { return !allowsKube(constraint, version) })
	}
	for distance := range kubeMinor {
		for _, minor := range []int{kubeMinor + distance, kubeMinor - distance} {
			for _, patch := range []int{0, 99} {
				if version := fmt.Sprintf("v1.%d.%d", minor, patch); meets(version) {
					return version
				}
			}
		}
	}
	for _, named := range fullVersion.FindAllString(constraints[0], -1) {
		if meets("v" + named) {
			return "v" + named
		}
	}
	if len(constraints) > 1 {
		return nearestKube(constraints[0])
	}
	return KubeVersion
}
