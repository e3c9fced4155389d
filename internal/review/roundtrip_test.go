package review_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/rbacbot/rbacbot/internal/corpus/rapidtest"
	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/module"
	"github.com/rbacbot/rbacbot/internal/review"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
)

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func loadDeclaration(dir string) *declaration.Declaration {
	files := tree.Dir(dir)
	u, _ := unit.At(files, ".")
	return module.Format.Load(files, u)
}

// declaredIn returns the file and the canonical text, conditions included, of each object that a module declares.
func declaredIn(t rapid.TB, dir string) map[string]string {
	d := loadDeclaration(dir)
	if !d.Usable() {
		t.Fatalf("%+v in\n%s", d.Problems, d.Text)
	}
	objects := map[string]string{}
	for _, template := range d.Templates {
		for _, o := range template.Objects {
			objects[o.String()] = template.Path + "\n" + declaration.Guard(o.When, d.CanonicalObject(o))
		}
	}
	return objects
}

func TestRandomDeclarationSurvivesTemplatesAndInit(t *testing.T) {
	rapidtest.Check(t, 25, func(rt *rapid.T) {
		dir := t.TempDir()
		write := func(name, text string) {
			succeed(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
			succeed(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
		}
		for _, name := range []string{"Chart.yaml", "module.yaml", "crds/widgets.yaml", "openapi/values.yaml", "openapi/config-values.yaml", "templates/_helpers.tpl"} {
			text, err := os.ReadFile("../../testdata/modules/widgets/" + name)
			succeed(t, err)
			write(name, string(text))
		}
		write("rbac.yaml", generator{rt}.file().Format())
		want, d := declaredIn(rt, dir), loadDeclaration(dir)
		for _, template := range d.Templates {
			write(template.Path, d.Canonical(template))
		}
		succeed(t, os.Remove(filepath.Join(dir, "rbac.yaml")))

		first, err := review.Init(t.Context(), review.Options{Dir: dir, Paths: []string{"."}})
		if err != nil {
			rt.Fatal(err)
		}
		write("rbac.yaml", decide(first.Text()))
		if diff := cmp.Diff(want, declaredIn(rt, dir)); diff != "" || len(first.Cautions) > 0 {
			rt.Fatalf("from\n%s\ninit wrote\n%s\n%s", d.Text, first.Text(), diff)
		}
	})
}

// generator draws valid declarations for the module widgets.
type generator struct{ *rapid.T }

func oneOf[T any](g generator, values ...T) T { return rapid.SampledFrom(values).Draw(g.T, "one") }

func someOf[T any](g generator, least int, values ...T) []T {
	return rapid.Permutation(values).Draw(g.T, "order")[:rapid.IntRange(least, len(values)).Draw(g.T, "count")]
}

func (g generator) when() string {
	return oneOf(g, "", "", ".Values.widgets.drafts", "not .Values.widgets.inventory",
		`.Values.global.enabledModules | has "prometheus"`, `and .Values.widgets.painter.enabled (ne .Values.global.deckhouseEdition "CE")`)
}

func (g generator) metadata() map[string]string {
	return oneOf(g, nil, map[string]string{"app": "one"}, map[string]string{"example.io/tier": "1", "on": "yes"})
}

// override returns a name of the entry's own, or none.
func (g generator) override(parts ...string) string { return oneOf(g, "", strings.Join(parts, "-")) }

func (g generator) rules(least int) []declaration.Rule {
	return someOf(g, least,
		declaration.Rule{APIGroups: []string{""}, Resources: []string{"pods", "nodes"}, Verbs: []string{"watch", "get"}},
		declaration.Rule{APIGroups: []string{"apps"}, Resources: []string{"deployments"}, ResourceNames: []string{"1"}, Verbs: []string{"*"}},
		declaration.Rule{NonResourceURLs: []string{"/metrics"}, Verbs: []string{"get"}})
}

func (g generator) file() module.File {
	f := module.File{APIVersion: module.APIVersion, Capabilities: map[string]module.CapabilityEntry{}}
	for _, r := range someOf(g, 0,
		module.Resource{Group: "widgets.example.io", Resource: "widgets"},
		module.Resource{Group: "widgets.example.io", Resource: "widgets/status"},
		module.Resource{Group: "widgets.example.io", Resource: "widgetclasses", Scope: declaration.Cluster},
		module.Resource{Resource: "events"},
		module.Resource{Group: "other.io", Resource: "*", Scope: declaration.Namespaced},
		module.Resource{Group: "other.io", Resource: "things", Scope: declaration.Namespaced}) {
		f.Resources = append(f.Resources, g.resource(r, f.Capabilities))
	}
	for _, a := range someOf(g, 0, module.Account{Name: "one"}, module.Account{Name: "two"}, module.Account{Name: "api-v2", Path: "api/v2"}) {
		f.ServiceAccounts = append(f.ServiceAccounts, g.account(a))
	}
	for _, m := range someOf(g, 0, module.Metrics{}, module.Metrics{Name: "metrics", Path: "api/v2"}) {
		m.When, m.Labels, m.Annotations, m.BindingName = g.when(), g.metadata(), g.metadata(), g.override("scrape", m.Name, "it")
		m.Deployments, m.DaemonSets = someOf(g, 1, "a", "b"), someOf(g, 0, "c")
		f.PrometheusAccess = append(f.PrometheusAccess, m)
	}
	for _, name := range someOf(g, 0, "audit", "support") {
		f.Access = append(f.Access, g.access(name))
	}
	return f
}

func (g generator) resource(r module.Resource, capabilities map[string]module.CapabilityEntry) module.Resource {
	r.When, r.Reason = g.when(), "drawn"
	keys := []string{"legacy.User", "legacy.ClusterEditor", "system.viewer", "system.superadmin"}
	if r.Scope != declaration.Cluster {
		keys = append(keys, "namespace.manager", "namespace.admin", "namespace.rotate")
	}
	for _, name := range someOf(g, 1, keys...) {
		lineage, key, _ := strings.Cut(name, ".")
		verbs := map[string][]string{key: someOf(g, 1, "get", "list", "delete")}
		maps.Copy(verbs, r.Verbs(deckhouse.Lineage(lineage)))
		r.SetVerbs(deckhouse.Lineage(lineage), verbs)
		if lineage != "legacy" && deckhouse.ActionOf(key) == key {
			text := module.Text{EN: "It's \"" + key + "\": 1", RU: "две\nстроки"}
			capabilities[name] = module.CapabilityEntry{Level: map[string]string{"rotate": "user"}[key], Labels: g.metadata(), Title: text, Description: text}
		}
	}
	return r
}

func (g generator) account(a module.Account) module.Account {
	a.When, a.Labels, a.Annotations, a.RBACAnnotations, a.Automount = g.when(), g.metadata(), g.metadata(), g.metadata(), oneOf(g, true, false)
	if a.ClusterRules = g.rules(0); len(a.ClusterRules) > 0 {
		a.ClusterRoleBindingName = g.override(a.Name, "cluster")
	}
	if a.NamespaceRules = g.rules(0); len(a.NamespaceRules) > 0 {
		a.RoleName, a.RoleBindingName = g.override(a.Name, "role"), g.override(a.Name, "binding")
	}
	a.ExtraClusterRoles = someOf(g, 0,
		module.ExtraClusterRole{Name: "extra", BindingName: g.override(a.Name, "extra"), Rules: g.rules(1)},
		module.ExtraClusterRole{Name: "client", Bind: new(false), Rules: g.rules(1)},
		module.ExtraClusterRole{Name: "d8:other:" + a.Name, Rules: g.rules(1)})
	a.BindClusterRoles = someOf(g, 0, module.BoundClusterRole{Name: "d8:rbac-proxy"}, module.BoundClusterRole{Name: "view", BindingName: g.override(a.Name, "view")})
	a.BindRoles = someOf(g, 0, module.BoundRole{Namespace: "d8-system", Name: "reader"}, module.BoundRole{Namespace: "kube-system", Name: "reader", BindingName: g.override(a.Name, "reader")})
	return a
}

func (g generator) access(name string) module.Access {
	a := module.Access{
		Name: name, Path: oneOf(g, "", "api/v2", "other"), When: g.when(), Labels: g.metadata(), Annotations: g.metadata(),
		RoleName: g.override(name, "role"), BindingName: g.override(name, "binding"),
		Subjects: someOf(g, 1, module.Subject{Kind: "Group", Name: "example:" + name}, module.Subject{Kind: "ServiceAccount", Name: "guest", Namespace: "d8-other"}),
	}
	if oneOf(g, true, false) {
		a.ClusterRules = g.rules(1)
	} else {
		a.NamespaceRules = g.rules(1)
	}
	return a
}
