package helm

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// printing returns a template whose one object holds what a pipeline gives.
func printing(pipeline string) string {
	return "apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: app\n  annotations:\n    printed: {{ " + pipeline + " | quote }}\n"
}

func writeChart(t *testing.T, files map[string]string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	for name, text := range files {
		file := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// printedBy returns what the chart's template printed in a variant.
func printedBy(t *testing.T, dir string, v object.Variant) string {
	t.Helper()
	c, err := NewSession().Load(tree.Dir(dir), unit.Unit{Path: ".", Kind: unit.Chart}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	c.Render(object.Variant{}) // what it remembers must not leak into another reading
	result := c.Render(v)
	if len(result.Objects) != 1 {
		t.Fatalf("it did not render: %v", result.Failures)
	}
	return result.Objects[0].Annotations["printed"]
}

func asJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

// randomChart writes a chart that prints its values, with nested subcharts, and returns values to give it.
func randomChart(t *testing.T, seed uint64) (dir string, given map[string]any) {
	t.Helper()
	random := rand.New(rand.NewPCG(seed, 0))
	some := func(values map[string]any) map[string]any {
		for _, key := range []string{"flag", "table", "global", "cache", "db", "disk", "enabled", "size", "inner"} {
			if random.IntN(3) == 0 {
				delete(values, key)
			}
		}
		return values
	}
	scalar := func() any { return []any{nil, "a", "b", false, []any{1}}[random.IntN(5)] }
	table := func() map[string]any {
		return some(map[string]any{"size": scalar(), "inner": some(map[string]any{"flag": scalar()})})
	}
	leaf := func() map[string]any {
		return some(map[string]any{"flag": scalar(), "table": table(), "enabled": random.IntN(3) > 0})
	}
	with := func(values map[string]any, key string, value any) map[string]any {
		if random.IntN(4) > 0 {
			values[key] = value
		}
		return values
	}
	middle := func() map[string]any { return with(leaf(), "disk", leaf()) }
	top := func() map[string]any {
		return with(with(with(leaf(), "db", middle()), "cache", leaf()), "global", some(map[string]any{"size": random.IntN(3)}))
	}
	values := asJSON(top())
	if random.IntN(2) == 0 {
		values += "\n---\n" + asJSON(top())
	}
	return writeChart(t, map[string]string{
		"Chart.yaml": `{apiVersion: v2, name: app, version: 1.0.0, dependencies: [
  {name: db, version: 1.0.0, condition: db.enabled},
  {name: redis, alias: cache, version: 1.0.0, condition: cache.enabled, import-values: [{child: offers, parent: offered}]}]}`,
		"values.yaml":                       values,
		"templates/values.yaml":             printing("toJson .Values"),
		"charts/redis/Chart.yaml":           "{apiVersion: v2, name: redis, version: 1.0.0}",
		"charts/redis/values.yaml":          asJSON(MergeValues(leaf(), map[string]any{"offers": map[string]any{"port": 1}})),
		"charts/db/Chart.yaml":              "{apiVersion: v2, name: db, version: 1.0.0, dependencies: [{name: disk, version: 1.0.0, condition: disk.enabled}]}",
		"charts/db/values.yaml":             asJSON(middle()),
		"charts/db/charts/disk/Chart.yaml":  "{apiVersion: v2, name: disk, version: 1.0.0}",
		"charts/db/charts/disk/values.yaml": asJSON(leaf()),
	}), top()
}

func TestValuesMergeAsInHelm(t *testing.T) {
	for seed := range uint64(200) {
		dir, given := randomChart(t, seed)
		ch, err := loader.Load(dir)
		if err == nil {
			err = chartutil.ProcessDependenciesWithMerge(ch, given)
		}
		if err != nil {
			t.Fatal(err)
		}
		want, err := chartutil.CoalesceValues(ch, given)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(asJSON(want), printedBy(t, dir, object.Variant{Name: "given", Settings: object.Flatten(given)})); diff != "" {
			t.Fatalf("seed %d, given %s:\n%s", seed, asJSON(given), diff)
		}
	}
}

// helm4Calls holds what Helm 4 prints for calls of the functions that it added.
var helm4Calls = map[string]string{
	`mustToYaml (dict "a" (list 1))`:               "a:\n- 1",
	`dict "a" 1 | mustToToml`:                      "a = 1\n",
	`tpl "{{ mustToYaml .Release.Name }}" .`:       "release",
	`durationSeconds "1m30s"`:                      "90",
	`" 2.5 " | durationMilliseconds | add 1`:       "2501",
	`durationMicroseconds 2`:                       "2000000",
	`durationNanoseconds "1us"`:                    "1000",
	`durationMinutes 1e6 | int`:                    "16666",
	`durationHours (mustToDuration "90m")`:         "1.5",
	`durationDays "36h"`:                           "1.5",
	`durationWeeks "84h"`:                          "0.5",
	`durationSeconds "soon"`:                       "0",
	`durationSeconds .Values.absent`:               "0",
	`durationRoundTo "1h40m" "1h"`:                 "2h0m0s",
	`"1h" | durationTruncateTo "1h40m" | toString`: "1h0m0s",
	`durationRoundTo "1h40m" "soon"`:               "1h40m0s",
	`gt (durationSeconds "2m") 60.0 | ternary 1 0`: "1",
}

func chartCalling(t *testing.T, call string) (dir string) {
	t.Helper()
	return writeChart(t, map[string]string{"Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}", "templates/call.yaml": printing(call)})
}

func TestHelm4Functions(t *testing.T) {
	for call, want := range helm4Calls {
		if got := printedBy(t, chartCalling(t, call), object.Variant{}); got != want {
			t.Errorf("%s gives %q, want %q", call, got, want)
		}
	}
}

func TestNearestKube(t *testing.T) {
	for want, constraints := range map[string][]string{
		"v1.34.0":  {">=1.20.0-0", ""},
		"v1.36.0":  {"", ">=1.36.0-0"},
		"v1.29.0":  {">=1.20.0 <1.30.0"},
		"v1.34.99": {">=1.34.2"},
		"v1.31.4":  {"1.31.4"},
		"v1.24.0":  {"<1.25.0", ">=1.30.0"},
	} {
		if got := nearestKube(constraints...); got != want {
			t.Errorf("%q gives %s, want %s", constraints, got, want)
		}
	}
}
