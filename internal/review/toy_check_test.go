package review_test

import (
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/rbacbot/rbacbot/internal/config"
	"github.com/rbacbot/rbacbot/internal/render"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/review"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/rules/all"
)

var unnamed = &rules.Rule{ID: "toy/unnamed", Level: report.Warning}

// namedInCode finds the Deployments whose name main.go lacks.
var namedInCode = rules.Check{
	Rules: []*rules.Rule{unnamed},
	Needs: render.Needs{Kinds: []string{"Deployment"}, Files: []string{"*.go"}},
	Side: func(side *rules.Side) (findings []rules.Finding) {
		code, _ := fs.ReadFile(side.Files, side.Unit.File("main.go"))
		for _, o := range side.Defaults().Objects {
			if o.Kind == "Deployment" && !strings.Contains(string(code), o.Name) {
				findings = append(findings, rules.Finding{Rule: unnamed, Key: o.Name, At: o.Root().Span(), Message: "main.go does not name it"})
			}
		}
		return findings
	},
}

func TestACheckTakesOneFileAndOneLine(t *testing.T) {
	usual := all.Families
	all.Families = append(slices.Clip(usual), rules.Family{Family: config.Family{Name: "toy"}, Checks: []rules.Check{namedInCode}})
	t.Cleanup(func() { all.Families = usual })

	dir := t.TempDir()
	writeFiles(t, dir, files{
		"web/Chart.yaml":         "{apiVersion: v2, name: web, version: 1.0.0}",
		"web/templates/api.yaml": "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: api}\n",
		"web/main.go":            "package main // api\n",
	}, strings.NewReplacer())
	commitAll(t, dir)
	writeFiles(t, dir, files{"web/main.go": "package main\n"}, strings.NewReplacer())
	r, err := review.Review(t.Context(), review.Options{Dir: dir, Base: "main"})
	succeed(t, err)
	if f := r.NewFindings(); len(f) != 1 || f[0].Rule != unnamed.ID || f[0].File != "web/templates/api.yaml" {
		t.Errorf("got %+v, want a new finding on the Deployment", f)
	}
}
