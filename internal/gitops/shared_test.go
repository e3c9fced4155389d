package gitops

import (
	"strings"
	"testing"

	"github.com/rbacbot/rbacbot/internal/render/helm"
	"github.com/rbacbot/rbacbot/internal/tree"
)

func TestHeadRendersOnlyWhatReadsAChange(t *testing.T) {
	const role = "chart/templates/role.yaml"
	files := func(values, verb string) *tree.Tree {
		return tree.Empty().With(map[string][]byte{
			"chart/Chart.yaml": []byte("apiVersion: v2\nname: shop\nversion: 1.0.0\n"),
			role: []byte("apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\nmetadata: {name: shop}\n" +
				"rules: [{apiGroups: [''], resources: [pods], verbs: [{{ if eq .Values.verb `get` }}get{{ else }}list{{ end }}]}]\n"),
			"flux.yaml": []byte("apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: apps}\n" +
				"spec: {path: apps, targetNamespace: apps, sourceRef: {kind: GitRepository, name: flux-system}}\n"),
			"apps/shop.yaml": []byte("apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: shop}\nspec:\n" +
				"  chart: {spec: {chart: chart, sourceRef: {kind: GitRepository, name: flux-system}}}\n  values: {verb: " + verb + ", " + values + "}\n"),
		})
	}
	options, steps := Options{Session: helm.NewSession(), Shared: NewShared()}, map[string]int{}
	options.Session.Step = func(_ *tree.Tree, name string) { steps[name]++ }
	for _, c := range []struct {
		values, verb  string
		builds, roles int
	}{{"tag: v1", "get", 1, 1}, {"tag: v1", "get", 0, 0}, {"tag: v2", "get", 1, 0}, {"tag: v2", "list", 1, 1}} {
		clear(steps)
		var verbs []string
		for _, d := range Discover(files(c.values, c.verb), options).Deployments {
			for _, o := range d.Render().Objects {
				for _, rule := range o.Rules {
					verbs = append(verbs, rule.Verbs...)
				}
			}
		}
		if steps["apps"] != c.builds || steps[role] != c.roles || strings.Join(verbs, " ") != c.verb {
			t.Errorf("%+v: the steps were %v, and the verbs %v", c, steps, verbs)
		}
	}
}
