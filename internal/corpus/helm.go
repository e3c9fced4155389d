package corpus

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"helm.sh/helm/v3/pkg/chartutil"
	"sigs.k8s.io/yaml"

	"github.com/rbacbot/rbacbot/internal/report"
)

// Export writes one branch's chart to a folder in which Helm renders it: without the dependencies that the repository lacks.
func (p Pair) Export(t testing.TB, repository, branch string) string {
	t.Helper()
	dir := t.TempDir()
	Run(t, repository, "git", "--work-tree", dir, "restore", "--source", branch, "--worktree", "--overlay", ".")
	chart := filepath.Join(dir, p.ChartPath)
	if len(p.UnvendoredDependencies) == 0 {
		return chart
	}
	manifest := filepath.Join(chart, "Chart.yaml")
	metadata, err := chartutil.LoadChartfile(manifest)
	if err != nil {
		t.Fatal(err)
	}
	for i, dependency := range slices.Backward(metadata.Dependencies) {
		if slices.Contains(p.UnvendoredDependencies, dependency.Name) {
			metadata.Dependencies = slices.Delete(metadata.Dependencies, i, i+1)
		}
	}
	if err := chartutil.SaveChartfile(manifest, metadata); err != nil {
		t.Fatal(err)
	}
	return chart
}

// ValuesFile writes values to a file.
func ValuesFile(t testing.TB, values map[string]any) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "values.yaml")
	data, err := yaml.Marshal(values)
	if err == nil {
		err = os.WriteFile(file, data, 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// HelmFlags returns the flags that give `helm template` a witness.
func HelmFlags(t testing.TB, witness report.Witness) []string {
	t.Helper()
	flags := []string{"--values", ValuesFile(t, witness.Values)}
	for _, version := range witness.APIVersions {
		flags = append(flags, "--api-versions", version)
	}
	if witness.KubeVersion != "" {
		flags = append(flags, "--kube-version", witness.KubeVersion)
	}
	if witness.Namespace != "" {
		flags = append(flags, "--namespace", witness.Namespace)
	}
	if witness.Upgrade {
		flags = append(flags, "--is-upgrade")
	}
	return flags
}
