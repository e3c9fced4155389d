package unit

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/yamlnode"
)

// ChartEntry is an item of `helmCharts` that can be inflated: from a folder, or once it is fetched.
type ChartEntry struct {
	types.HelmChart
	Dir    string
	Remote *object.RemoteChart
	At     object.Origin // the line of its version, or else its first

	Index int // among the kustomization's charts
	Gap   int // in the kustomization's Gaps: what stands for it until it is inflated
}

func (k *KustomizationFile) readCharts() {
	home := cmp.Or(k.Spec.HelmGlobals, &types.HelmGlobals{}).ChartHome
	for i, chart := range k.Spec.HelmCharts {
		k.chart("helmCharts", i, chart, home)
	}
	older, globals := types.SplitHelmParameters(k.Spec.HelmChartInflationGenerator)
	for i, chart := range older {
		k.chart("helmChartInflationGenerator", len(k.Spec.HelmCharts)+i, chart, cmp.Or(home, globals.ChartHome))
	}
}

func (k *KustomizationFile) chart(field string, index int, chart types.HelmChart, home string) {
	entry := ChartEntry{HelmChart: chart, At: k.Locate(field, chart.Name), Index: index, Gap: len(k.Gaps)}
	k.gap(entry.At, chart.Name, "is a Helm chart that is not in the repository and was not fetched, so its RBAC was not rendered")
	input, hasValues := map[string]any{field: chart}, true
	for _, written := range slices.Concat(chart.AdditionalValuesFiles, []string{chart.ValuesFile}) {
		switch file := path.Join(k.Dir, written); {
		case written == "":
		case !fs.ValidPath(file) || path.IsAbs(written) || remote.MatchString(written) || k.files.Unseen(file) != nil:
			hasValues, k.Gaps[entry.Gap].Reason = false, object.Quote(chart.Name)+" is a Helm chart whose values are not all in the repository, so its RBAC was not rendered"
		default:
			k.References = append(k.References, Reference{Field: field, Path: file, At: entry.At})
			values, _ := k.files.ReadFile(file) // inflating reports one that is missing
			input[file] = string(values) + "\n"
		}
	}
	text, _ := json.Marshal(input) // it was read from YAML
	k.Gaps[entry.Gap].Input = string(text)

	if len(k.root.Content) > 0 {
		if _, items := yamlnode.Field(k.root.Content[0], "helmCharts"); items != nil && index < len(items.Content) {
			_, version := yamlnode.Field(items.Content[index], "version")
			entry.At.Line = cmp.Or(version, items.Content[index]).Line
		}
	}
	dir := path.Join(k.Dir, cmp.Or(home, types.HelmDefaultHome))
	if chart.Repo != "" && chart.Version != "" {
		dir = path.Join(dir, chart.Name+"-"+chart.Version)
	}
	switch dir, err := k.files.Resolve(path.Join(dir, chart.Name)); {
	case !hasValues:
		return
	case err == nil && !path.IsAbs(home) && k.files.Exists(path.Join(dir, "Chart.yaml")):
		entry.Dir = dir
	case chart.Repo != "":
		entry.Remote = &object.RemoteChart{Repository: strings.TrimSuffix(chart.Repo, "/"), Name: chart.Name, Version: chart.Version}
	default:
		return
	}
	k.Charts = append(k.Charts, entry)
}
