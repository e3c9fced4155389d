package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
)

// version is set by the linker in the Makefile, the archives and the image.
var version string

// describeVersion also names Helm's version, on which a render depends.
func describeVersion() string {
	var module, helm string
	if build, known := debug.ReadBuildInfo(); known {
		module = build.Main.Version // for `go install` and `go build`: the tag, or a version made from the commit
		for _, dependency := range build.Deps {
			if dependency.Path == "helm.sh/helm/v3" {
				helm = dependency.Version
			}
		}
	}
	return fmt.Sprintf("%s, with Helm %s and %s for %s/%s", cmp.Or(version, module, "(devel)"), helm, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
