package declarationrules

import (
	"slices"
	"testing"
	"testing/fstest"

	"github.com/rbacbot/rbacbot/internal/declaration/module"
	"github.com/rbacbot/rbacbot/internal/render"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/unit"
)

const (
	valid  = "apiVersion: " + module.APIVersion + "\n"
	absent = "no file"
)

func sideOf(text string, u unit.Unit) *rules.Side {
	u.Path, u.Kind, u.Name, u.Namespace = "m", unit.Module, "m", "d8-m"
	files := fstest.MapFS{}
	if text != absent {
		files["m/rbac.yaml"] = &fstest.MapFile{Data: []byte(text)}
	}
	return &rules.Side{Outcome: render.Outcome{Files: files, Unit: u}, Declaration: module.Format.Load(files, u)}
}

func places(findings []rules.Finding) (all []string) {
	for _, f := range findings {
		all = append(all, f.Rule.ID+" "+f.At.Start().String())
	}
	return all
}

func TestProblems(t *testing.T) {
	for _, test := range []struct {
		text string
		unit unit.Unit
		want []string
	}{
		{text: valid},
		{text: absent, unit: unit.Unit{OverlayOf: "base", Problem: "bad"}},
		{text: "[", unit: unit.Unit{OverlayOf: "base"}, want: []string{"declaration/overlay m/rbac.yaml:1"}},
		{text: "", want: []string{"declaration/old-shape m/rbac.yaml:1"}},
		{text: "crds:\n- crds/*.yaml\n", want: []string{"declaration/old-shape m/rbac.yaml:1"}},
		{text: "apiversion: " + module.APIVersion, want: []string{"declaration/parse m/rbac.yaml:1"}},
		{text: valid + "resource: []", unit: unit.Unit{Problem: "bad"}, want: []string{"declaration/parse m/rbac.yaml:2"}},
		{text: valid, unit: unit.Unit{Problem: "bad", ProblemLine: 3}, want: []string{"declaration/module-yaml m/module.yaml:3"}},
		{
			text: valid + "subsystems: [iam]\nserviceAccounts: [{name: A}]",
			want: []string{"declaration/warning m/rbac.yaml:2", "declaration/invalid m/rbac.yaml:3"},
		},
	} {
		if got := places(problems(sideOf(test.text, test.unit))); !slices.Equal(got, test.want) {
			t.Errorf("%q: got %v, want %v", test.text, got, test.want)
		}
	}
	if got := problems(&rules.Side{}); got != nil {
		t.Errorf("a chart has the findings %v", got)
	}
}

func TestDeleted(t *testing.T) {
	side := func(text string) *rules.Side { return sideOf(text, unit.Unit{}) }
	for name, test := range map[string]struct {
		pass     rules.Pass
		reported bool
	}{
		"deleted":            {rules.Pass{Base: side(valid), Head: side(absent)}, true},
		"no longer a module": {rules.Pass{Base: side(valid), Head: &rules.Side{}}, true},
		"kept":               {rules.Pass{Base: side(valid), Head: side(valid)}, false},
		"broken":             {rules.Pass{Base: side(valid), Head: side("[")}, false},
		"was broken":         {rules.Pass{Base: side("crds: []"), Head: side(absent)}, false},
		"never there":        {rules.Pass{Base: side(absent), Head: side(absent)}, false},
		"module removed":     {rules.Pass{Base: side(valid)}, false},
		"lint":               {rules.Pass{Head: side(absent)}, false},
		"chart":              {rules.Pass{Base: &rules.Side{}, Head: &rules.Side{}}, false},
	} {
		if got := deleted(&test.pass); (len(got) == 1 && got[0].InBase) != test.reported {
			t.Errorf("%s: got %v", name, places(got))
		}
	}
}
