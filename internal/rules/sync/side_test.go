package sync_test

import (
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	moduleformat "github.com/rbacbot/rbacbot/internal/declaration/module"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/rules/sync"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// These tests build a side by hand, for what the matrix decides or a proven fix would hide.

const (
	forUs       = "templates/rbac-for-us.yaml"
	declaredApp = `apiVersion: rbac.deckhouse.io/v1alpha1
resources:
- {resource: pods, legacy: {User: [get]}}
serviceAccounts:
- name: app
  automountServiceAccountToken: true
  clusterRules: [{apiGroups: [""], resources: [pods], verbs: [get, list]}]
`
	account = "---\napiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: app\n"
	role    = "---\nkind: ClusterRole\nmetadata:\n  name: d8:m:app\nrules:\n- apiGroups: [\"\"]\n  resources: [pods]\n  verbs:\n  - get\n"
	binding = "---\nkind: ClusterRoleBinding\nmetadata:\n  name: d8:m:app\nroleRef: {kind: ClusterRole, name: \"d8:m:app\"}\nsubjects: [{kind: ServiceAccount, name: app, namespace: d8-m}]\n"
	legacy  = "---\nkind: ClusterRole\nmetadata:\n  name: d8:user-authz:m:user\n  annotations: {user-authz.deckhouse.io/access-level: User}\nrules: [{apiGroups: [\"\"], resources: [pods], verbs: [get]}]\n"
)

// findingsOf renders templates in one variant in which only `if true` is entered. Other branches are unreached.
func findingsOf(t *testing.T, templates map[string]string) []rules.Finding {
	files := fstest.MapFS{"rbac.yaml": {Data: []byte(declaredApp)}}
	side := &rules.Side{Outcome: render.Outcome{Files: files, Unit: unit.Unit{Path: ".", Kind: unit.Module, Name: "m", Namespace: "d8-m"}, Renders: []*object.Render{{}}}}
	for _, name := range []string{forUs, "templates/user-authz-cluster-roles.yaml", "templates/other.yaml"} {
		files[name] = &fstest.MapFile{Data: []byte(templates[name])}
		var printed []object.Line
		entered := true
		for _, line := range object.PlainLines(name, templates[name]) {
			switch {
			case strings.HasPrefix(line.Text, "{{"):
				entered = !strings.HasPrefix(line.Text, "{{ if .")
			case entered:
				printed = append(printed, line)
			default:
				side.Unreached = append(side.Unreached, line.Span())
			}
		}
		for _, document := range object.Documents(printed) {
			objects, err := object.Decode(name, document, "d8-m")
			if err != nil {
				t.Fatal(err)
			}
			side.Renders[0].Objects = append(side.Renders[0].Objects, objects...)
		}
	}
	side.Declaration = moduleformat.Format.Load(files, side.Unit)
	if !side.Declaration.Usable() {
		t.Fatal(side.Declaration.Problems)
	}
	return sync.Checks[0].Side(side)
}

func TestWhatNoVariantReachedIsNotMissing(t *testing.T) {
	for text, want := range map[string]int{
		account + role + "{{ if .X }}\n  - list\n{{ end }}\n" + binding:                                                 0,
		account + role + "{{ if .X }}\n  - watch\n{{ end }}\n" + binding:                                                1,
		account + role + "  - list\n{{ if .X }}\n" + binding + "{{ end }}\n":                                            0,
		role + "  - list\n{{ if .X }}\n" + binding + "{{ end }}\n":                                                      1,
		account + role + "{{ if .X }}\n- {apiGroups: [\"\"], resources: [nodes], verbs: [list]}\n{{ end }}\n" + binding: 1,
	} {
		if got := findingsOf(t, map[string]string{forUs: text, "templates/user-authz-cluster-roles.yaml": legacy}); len(got) != want {
			t.Errorf("want %d findings, got %v for\n%s", want, got, text)
		}
	}
}

func TestALinkOrAnUnreadableFileIsNotRewritten(t *testing.T) {
	for want, file := range map[string]*fstest.MapFile{
		"through a symbolic link": {Mode: fs.ModeSymlink, Data: []byte("other.yaml")},
		"cannot be read":          {Mode: fs.ModeDir},
	} {
		files := fstest.MapFS{"rbac.yaml": {Data: []byte(declaredApp)}, forUs: file, "templates/other.yaml": {}}
		side := &rules.Side{Outcome: render.Outcome{Files: files, Unit: unit.Unit{Path: ".", Kind: unit.Module, Name: "m", Namespace: "d8-m"}, Renders: []*object.Render{{}}}}
		side.Declaration = moduleformat.Format.Load(files, side.Unit)
		if !slices.ContainsFunc(sync.Checks[0].Side(side), func(f rules.Finding) bool { return strings.Contains(f.NoFix, want) }) {
			t.Errorf("no finding names %s", want)
		}
	}
}

func TestWhyAFileIsNotRewritten(t *testing.T) {
	const legacyFile, other = "templates/user-authz-cluster-roles.yaml", "templates/other.yaml"
	drifted := account + role + binding
	for _, c := range []struct {
		want      string
		templates map[string]string
	}{
		{"", map[string]string{forUs: drifted, legacyFile: legacy}},
		{"puts nothing in it", map[string]string{forUs: account + role + "  - list\n" + binding, legacyFile: legacy, other: strings.Replace(legacy, ":user\n", ":twin\n", 1)}},
		{"it also holds Secret", map[string]string{forUs: drifted + "{{ if .X }}\n---\nkind: Secret\nmetadata:\n  name: s\n{{ end }}\n", legacyFile: legacy}},
		{"a fix moves no object", map[string]string{forUs: drifted + legacy}},
		{"would render twice", map[string]string{forUs: account + role, legacyFile: legacy, other: "{{ if .X }}\n" + binding + "{{ end }}\n"}},
		{"would be lost; edit the file by hand", map[string]string{forUs: drifted + "{{/* why */}}\n", legacyFile: legacy}},
		{"has no literal kind or name", map[string]string{forUs: drifted + "---\nnote: no object\n", legacyFile: legacy}},
		{"is not declared", map[string]string{forUs: "{{ if true }}\n" + drifted + "{{ end }}\n", legacyFile: legacy}},
		{"remove that first", map[string]string{forUs: account + role + "  - list\n" + binding, legacyFile: strings.Replace(legacy, "User}", "User, a: b}", 1)}},
		{"`imagePullSecrets`", map[string]string{forUs: account + "imagePullSecrets: [{name: r}]\n" + role + binding, legacyFile: legacy}},
	} {
		findings := findingsOf(t, c.templates)
		if len(findings) == 0 {
			t.Fatalf("%s: no finding", c.want)
		}
		if noFix := findings[0].NoFix; !strings.Contains(noFix, c.want) || (c.want == "" && strings.Contains(noFix, "not rewritten")) {
			t.Errorf("want %q, got %q", c.want, noFix)
		}
	}
}
