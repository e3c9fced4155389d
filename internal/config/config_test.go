package config

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rbacbot/rbacbot/internal/report"
)

func parse(t *testing.T, text string) *Config {
	t.Helper()
	c, err := Parse(FileName, []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestLevel(t *testing.T) {
	const off, note, warning, failure = report.Off, report.Note, report.Warning, report.Error
	for _, test := range []struct {
		levels, rule string
		own, want    report.Level
	}{
		{"", "sync/condition", failure, warning},
		{"", "coverage/todo", failure, warning},
		{"", "contract/marker", note, note},
		{"", "declaration/parse", failure, warning},
		{"", "declaration/deleted", failure, failure},
		{"", "render/failed", failure, failure},
		{"", "risk/wildcard", warning, warning},
		{"sync: error", "sync/condition", failure, failure},
		{"sync: error", "declaration/parse", failure, failure},
		{"sync: error", "declaration/warning", warning, warning},
		{"sync: error", "coverage/todo", failure, warning},
		{"sync: off", "declaration/deleted", failure, off},
		{"sync: off, declaration: error", "declaration/parse", failure, failure},
		{"coverage: error", "coverage/misspelled", warning, warning},
		{"coverage/misspelled: error", "coverage/misspelled", warning, failure},
		{"sync: off, sync/edge: error", "sync/edge", failure, failure},
		{"risk: error", "risk/wildcard", warning, failure},
		{"rbac: error", "rbac/unbound", note, note},
		{"risk: warning", "risk/wildcard", failure, warning},
		{"risk: error, risk/wildcard: off", "risk/wildcard", warning, off},
	} {
		if got := parse(t, "levels: {"+test.levels+"}").levelOf(test.rule, test.own); got != test.want {
			t.Errorf("with {%s}, %s at %s is %s, want %s", test.levels, test.rule, test.own, got, test.want)
		}
	}
}

const full = `levels: {sync: error, hive: off}
ignore:
  - {rule: risk/secrets-read, path: "charts/vault/**", reason: it syncs Secrets}
  - {rule: rbac, reason: checked elsewhere}
exclude: ["examples/**", ./old/, "**/testdata", ".*"]
units:
  - path: charts/web/
    release: web
    namespace: shop
    variants: {prod: [./envs/prod.yaml]}
approvers: ["@some-login"]
`

func TestEveryKey(t *testing.T) {
	for _, text := range []string{full, "\ufeff" + strings.ReplaceAll(full, "\n", "\r\n"), "---\n" + full + "---"} {
		c := parse(t, text)
		if err := c.CheckRules(Catalogue{families, []string{"risk/secrets-read"}}); err != nil {
			t.Error(err)
		}
		got := []any{c.Unit("charts/web"), c.Unit("other"), c.Approvers}
		want := []any{
			Unit{Path: "charts/web", Release: "web", Namespace: "shop", Variants: map[string][]string{"prod": {"envs/prod.yaml"}}},
			Unit{Path: "other"}, []string{"some-login"},
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}
}

func TestPaths(t *testing.T) {
	c := parse(t, full)
	for path, want := range map[string]bool{
		"examples": true, "examples/a/b.yaml": true, "old/chart": true, "a/testdata/b": true, ".github/x.yaml": true,
		"examples2": false, "charts/examples": false, ".": false,
	} {
		if c.Excludes(path) != want {
			t.Errorf("Excludes(%q) is %t", path, !want)
		}
	}
	for finding, want := range map[[2]string]bool{
		{"risk/secrets-read", "charts/vault/templates/role.yaml"}: true,
		{"risk/secrets-read", "charts/web/templates/role.yaml"}:   false,
		{"risk/wildcard", "charts/vault/templates/role.yaml"}:     false,
		{"rbac/unbound", "anywhere.yaml"}:                         true,
	} {
		if c.Ignores(finding[0], finding[1]) != want {
			t.Errorf("Ignores(%q) is %t", finding, !want)
		}
	}
}

func TestEmptyIsTheDefault(t *testing.T) {
	for _, text := range []string{"", "# nothing yet\n", "---\n", "levels:\nignore:\n"} {
		c := parse(t, text)
		if c.CheckRules(Catalogue{families, nil}) != nil || c.Excludes("a") || c.levelOf("sync/edge", report.Error) != report.Warning {
			t.Errorf("%q is not the default", text)
		}
	}
}

func TestErrors(t *testing.T) {
	for text, want := range map[string]string{
		"\nlevel: {}":                                             "2: the file has the unknown key `level`; did you mean `levels`?",
		"levels:\n  sync: warn":                                   "2: `levels.sync` is `warn`, which is no level; did you mean `warning`?",
		"levels:\n  sync:":                                        "2: `levels.sync` is `\"\"`, which is no level; use one of `off`, `note`, `warning`, `error`",
		"levels: {coverge: error}":                                "1: `levels.coverge` names `coverge`, which is no rule or family; did you mean `coverage`?",
		"levels: {sync/*: error}":                                 "did you mean `sync`?",
		"levels: {condition: error}":                              "did you mean `sync/condition`?",
		"levels: {nonsense: error}":                               "`rbacbot explain` lists them",
		"ignore:\n- rule: sync":                                   "2: `ignore[0]` has no `reason`",
		"ignore:\n- reason: x":                                    "2: `ignore[0]` has no `rule`",
		"ignore:\n- reason: x\n  rule: sync/conditions":           "3: `ignore[0].rule` names `sync/conditions`, which is no rule or family; did you mean `sync/condition`?",
		"ignore:\n- {reason: x, rule: sync, path: }":              "2: `ignore[0].path` is missing or empty",
		"exclude: examples":                                       "1: `exclude` must be a list, not the text `examples`",
		"exclude:\n- a\n- 'b/['":                                  "3: `exclude[1]` is `b/[`, which is no valid glob",
		"exclude: ['!a']":                                         "cannot be negated",
		"exclude:\n- a\n- **/b":                                   "3: not valid YAML: did not find expected alphabetic or numeric character; quote a value that starts with `*`",
		"exclude: [a/../../b]":                                    "lies outside the repository",
		"units: [{path: /etc}]":                                   "lies outside the repository",
		"units: [{path: charts/*}]":                               "takes no glob",
		"units: [{release: a}]":                                   "`units[0].path` is missing",
		"units:\n- path: a\n- path: a/":                           "3: `units[1].path` repeats `a` from `units[0]`",
		"units: [{path: a, release: Web}]":                        "which Helm refuses",
		"units: [{path: a, namespace: a.b}]":                      "which is no namespace",
		"units: [{path: a, variants: {p: []}}]":                   "needs a name and values files",
		"units: [{path: a, variants: {p: [../v.yaml]}}]":          "`units[0].variants.p[0]` is `../v.yaml`, which lies outside",
		"gitops: {coverage: of}":                                  "`gitops.coverage` is `of`; did you mean `off`?",
		"gitops: {manual: [../a]}":                                "`gitops.manual[0]` is `../a`, which lies outside",
		"gitops: {repoURLs: [deploy]}":                            "no repository's address",
		"gitops: {chartRepositories: [registry.example.com/org]}": "start it with `https://`",
		"gitops: {chartRepositories: ['oci://u:p@h/a']}":          "`gitops.chartRepositories[0]` holds credentials",
		"gitops: {chartRepositories: ['oci://h/*']}":              "is a prefix and takes no `*`",
		"gitops: {instanceLabelKey: a b}":                         "no label key",
		"gitops: {exportIgnoreNamespaces: ['a[']}":                "no valid glob",
		"gitops: {maxVariants: -1}":                               "give a positive number",
		"protectedRoles: {profile: kubernets}":                    "did you mean `kubernetes`?",
		"protectedRoles: {prefixes: [ops-*]}":                     "takes no `*`",
		"protectedRoles: {prefixes: ['']}":                        "`protectedRoles.prefixes[0]` is empty",
		"appliers: [{user: a}]":                                   "has no `paths`",
		"appliers: [{paths: [a]}]":                                "has neither `user` nor `prune`",
		"appliers: [{paths: [a], groups: [g]}]":                   "has `groups` and no `user`",
		"templateParameters: {'${A}': b}":                         "is no parameter's name",
		"approvers: [a b]\nlevels: {sync: x}":                     "1: `approvers[0]` is `a b`, which is no GitHub login",
	} {
		c, err := Parse("c.yaml", []byte(text))
		if err == nil {
			err = c.CheckRules(Catalogue{families, []string{"sync/condition"}})
		}
		if err == nil || !strings.HasPrefix(err.Error(), "c.yaml:") || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

// An empty list replaces the default one, so it must not be taken for a missing key.
func TestEmptyListsAreGiven(t *testing.T) {
	c := parse(t, "gitops: {ignore: []}\nprotectedRoles: {guard: {allowedUsers: []}}")
	if guard := c.ProtectedRoles.Guard; c.GitOps.Ignores("docs/a.yaml") || guard.AllowedUsers == nil || guard.AllowedGroups != nil {
		t.Errorf("got %#v and %#v", c.GitOps.Ignore, guard)
	}
}

func TestAnExceptedRoleIsAnException(t *testing.T) {
	base, head := parse(t, "protectedRoles: {names: [a, b], except: [a]}"), parse(t, "protectedRoles:\n  except:\n  - a\n  - b")
	added := Added(head.Exceptions(), base.Exceptions())
	if len(added) != 1 || added[0].At.Line != 4 {
		t.Fatalf("added %+v", added)
	}
	want := ProtectedRoles{Names: []string{"a", "b"}, Except: []string{"a", "b"}}
	for _, merged := range []*Config{base.With(added), head.WithProtectionOf(base)} {
		if diff := cmp.Diff(want, merged.ProtectedRoles); diff != "" {
			t.Error(diff)
		}
	}
}

var families = []Family{
	{Name: "declaration", Capped: true, Uncapped: []string{"declaration/deleted"}, Follows: "sync"},
	{Name: "contract", Capped: true}, {Name: "coverage", Capped: true}, {Name: "sync", Capped: true},
	{Name: "risk", Raisable: true}, {Name: "rbac", Raisable: true}, {Name: "module"}, {Name: "render"}, {Name: "protected"}, {Name: "gitops"}, {Name: "hive"},
}

func (c *Config) levelOf(rule string, own report.Level) report.Level {
	return c.Level(rule, own, families[slices.IndexFunc(families, func(f Family) bool { return f.Name == familyOf(rule) })])
}
