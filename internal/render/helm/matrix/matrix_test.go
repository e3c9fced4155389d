package matrix_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rbacbot/rbacbot/internal/corpus/sampled"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render/helm"
	"github.com/rbacbot/rbacbot/internal/render/helm/matrix"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
)

var atoms = []string{".Values.a", ".Values.b", `(eq .Values.mode "x")`, `(has "x" .Values.list)`, "(gt (int .Values.n) 1)"}

func condition(t *rapid.T, depth int) string {
	switch form := rapid.SampledFrom([]string{"", "", "not", "and", "or"}).Draw(t, "form"); {
	case depth == 0 || form == "":
		return rapid.SampledFrom(atoms).Draw(t, "atom")
	case form == "not":
		return "(not " + condition(t, depth-1) + ")"
	default:
		return "(" + form + " " + condition(t, depth-1) + " " + condition(t, depth-1) + ")"
	}
}

// body writes nested branches in which each arm has a rule of its own.
func body(t *rapid.T, out *strings.Builder, depth int) {
	fmt.Fprintf(out, "- {apiGroups: [g], resources: [r%d], verbs: [get]}\n", out.Len())
	for range rapid.IntRange(0, depth).Draw(t, "branches") {
		fmt.Fprintf(out, "{{- if %s }}\n", condition(t, 2))
		body(t, out, depth-1)
		if rapid.Bool().Draw(t, "else") {
			out.WriteString("{{- else }}\n")
			body(t, out, depth-1)
		}
		out.WriteString("{{- end }}\n")
	}
}

func resources(renders ...*object.Render) []string {
	var all []string
	for _, r := range renders {
		for _, rule := range r.Objects[0].Rules {
			all = append(all, rule.Resources...)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// The search must see every rule that any of the 32 combinations renders, with no condition forced and no gap.
func TestSearchSeesWhatEveryCombinationDoes(t *testing.T) {
	empty := tree.Dir(t.TempDir())
	template := rapid.Custom(func(t *rapid.T) string {
		var out strings.Builder
		body(t, &out, 3)
		return fmt.Sprintf("kind: ClusterRole\nrules:\n%s# %v", out.String(), rapid.Bool().Draw(t, "padding"))
	})
	for seed := range sampled.Count(150) {
		text := template.Example(seed)
		chart, err := helm.NewSession().Load(empty.With(map[string][]byte{
			"Chart.yaml": []byte("{name: c, version: 1.0.0}"), "templates/role.yaml": []byte(text),
			"values.yaml": fmt.Appendf(nil, "{a: %v, b: false, mode: plain, list: [other], 'n': 1}", seed%2 == 0),
		}), unit.Unit{Path: ".", Kind: unit.Chart}, helm.Options{})
		if err != nil {
			t.Fatal(err)
		}
		var everything []*object.Render
		for bits := range 32 {
			pick := func(bit int, options ...any) any { return options[bits>>bit&1] }
			everything = append(everything, chart.Render(object.Variant{Settings: object.Flatten(map[string]any{
				"a": pick(0, false, true), "b": pick(1, false, true), "mode": pick(2, "", "x"), "list": pick(3, []any{}, []any{"x"}), "n": pick(4, 1.0, 2.0),
			})}).Render)
		}
		m := matrix.Search(matrix.Side{Chart: chart})
		if got, want := resources(m.Renders(0)...), resources(everything...); !slices.Equal(got, want) {
			t.Errorf("seed %d: saw %v, want %v, in\n%s", seed, got, want, text)
		}
		if gaps := m.Coverage(0).Gaps; len(gaps) > 0 || slices.ContainsFunc(m.Renders(0), func(r *object.Render) bool { return len(r.Variant.Forced) > 0 }) {
			t.Errorf("seed %d: gaps %v or a forced condition in\n%s", seed, gaps, text)
		}
		chart.Close()
	}
}
