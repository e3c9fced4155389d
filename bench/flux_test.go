//go:build real

package bench

import (
	"fmt"
	"path/filepath"
	"testing"
)

// fluxApps returns Kustomizations that each patch and deploy a HelmRelease of a remote chart. Its last commit changes a value of the first.
func fluxApps(b *testing.B, n int) string {
	const kustomization = `apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: %[1]s, namespace: flux-system}
spec:
  path: ./apps/%[1]s
  targetNamespace: %[1]s
  sourceRef: {kind: GitRepository, name: flux-system}
  patches:
  - target: {kind: HelmRelease}
    patch: '{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: _}, spec: {install: {crds: Create}}}'
`
	const release = `apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: app}
spec: {url: "oci://registry.example.com/app", ref: {tag: 1.0.0}}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: app}
spec:
  chartRef: {kind: OCIRepository, name: app}
  values: {image: {tag: v%d}}
`
	dir := b.TempDir()
	for i := range n {
		name := fmt.Sprint("app", i)
		write(b, filepath.Join(dir, "cluster", name+".yaml"), fmt.Sprintf(kustomization, name))
		write(b, filepath.Join(dir, "apps", name, "release.yaml"), fmt.Sprintf(release, 1))
	}
	commit(b, dir)
	write(b, filepath.Join(dir, "apps", "app0", "release.yaml"), fmt.Sprintf(release, 2))
	commit(b, dir)
	return dir
}

// BenchmarkFluxApps reviews a new image in one of 100 HelmReleases, against one of 10.
func BenchmarkFluxApps(b *testing.B) {
	offline := func(dir string) work {
		return command(dir, binary(b), "review", "--offline", "--base", "HEAD~1", "--head", "HEAD")
	}
	large, small := compare(b, offline(fluxApps(b, 100)), offline(fluxApps(b, 10)))
	metrics(b, map[string]float64{"ms": 1000 * large.seconds, "x-time": large.seconds / small.seconds, "MB": large.peakMB})
}
