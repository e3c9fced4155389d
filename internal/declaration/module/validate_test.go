package module

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/unit"
)

const header = "apiVersion: " + APIVersion + "\n"

var testModule = unit.Unit{Path: "m", Kind: unit.Module, Name: "w", Namespace: "d8-w", Subsystems: []string{"storage"}}

func crdText(plural string, scope declaration.Scope) string {
	return fmt.Sprintf("kind: CustomResourceDefinition\nspec:\n  group: w.io\n  scope: %s\n  names:\n    plural: %s\n", scope, plural)
}

func load(text string, module unit.Unit) *Declaration {
	return Load(fstest.MapFS{
		"m/rbac.yaml":   {Data: []byte(text)},
		"m/crds/w.yaml": {Data: []byte(crdText("widgets", declaration.Namespaced) + "---\n" + crdText("classes", declaration.Cluster))},
	}, module)
}

// A case is a declaration without its first line. A line that ends in "#! text"
// must have an error with that text, "#? text" a warning, and no other line anything.
func checkCase(t *testing.T, body string, module unit.Unit) {
	t.Helper()
	var text strings.Builder
	var want []string
	for i, line := range strings.Split(header+body, "\n") {
		parts := strings.Split(line, " #")
		text.WriteString(parts[0] + "\n")
		for _, mark := range parts[1:] {
			want = append(want, fmt.Sprintf("%d%s", i+1, mark))
		}
	}
	d := load(text.String(), module)
	keys := map[string]bool{}
	for _, p := range d.Problems {
		prefix := fmt.Sprintf("%d%s ", p.At.Line, map[declaration.ProblemKind]string{declaration.Invalid: "!", declaration.Open: "!", declaration.Warning: "?"}[p.Kind])
		i := slices.IndexFunc(want, func(w string) bool {
			rest, found := strings.CutPrefix(w, prefix)
			return found && strings.Contains(p.Message, rest)
		})
		if i < 0 || keys[p.Key] || strings.Contains(p.Message, "%!") {
			t.Errorf("unexpected: %s%s (key %q)", prefix, p.Message, p.Key)
			continue
		}
		t.Log(p.Message)
		keys[p.Key], want = true, slices.Delete(want, i, i+1)
	}
	for _, w := range want {
		t.Errorf("not reported: %s", w)
	}
	if !d.Usable() && len(d.Templates) > 0 {
		t.Error("an invalid declaration has templates")
	}
}

const (
	texts     = "title: {en: a, ru: b}, description: {en: c, ru: d}"
	someRules = "[{nonResourceURLs: [/a], verbs: [get]}]"
	someone   = "subjects: [{kind: Group, name: g}]"
)

var validationCases = map[string]string{
	"nothing but the version": "",
	"empty values":            "subsystems: []\nresources:\ncapabilities: {}\nprometheusAccess:\naccess: []",
	"subsystems": `subsystems: #? add ` + "`iam`, `network`" + ` there
- networking
- iam
- storage
- securty #! did you mean ` + "`security`",
	"subsystems that module.yaml has": "subsystems: [storage] #? `module.yaml`; remove the key",
	"resource names": `resources:
- {group: "*", resource: a, noAccess: x} #! name one API group
- {group: apps/v1, resource: a, noAccess: x} #! without a version
- {noAccess: x} #! resource` + "`" + ` is missing
- {resource: a.b, noAccess: x} #! lowercase plural
- {resource: pods/*, noAccess: x} #! lowercase plural
- {resource: pods, noAccess: TODO, reason: TODO}
- {group: "", resource: pods, when: .a, noAccess: y} #! repeats`,
	"one decision": `resources:
- resource: pods
  legacy: {User: [get]}
  noAccess: x #! contradicts
- resource: nodes #! decides nothing
  system: {}`,
	"verbs": `resources:
- resource: pods
  namespace:
    manager: [] #! no verbs
    viewer:
    - get
    - "*" #! future verbs
    - wacth #! watch` + "`?" + `
    - get #! repeats`,
	"keys of a lineage": `resources:
- resource: pods
  namespace:
    view: [get] #! viewer
    viewr: [get] #! did you mean
    admin: [get] #! has no texts
    bare: [get] #! no level
  legacy:
    user: [get] #! User` + "`?" + `
    SuperAdmin: [get] #? never collects
- resource: nodes
  system:
    admin: [get] #! neither a level
capabilities:
  namespace.bare: {` + texts + `} #! level` + "`" + ` is missing`,
	"scopes": `resources:
- {resource: a, scope: TODO, noAccess: x} #! open decision
- {resource: b, scope: cluster, noAccess: x} #! did you mean
- {group: w.io, resource: widgets/keys, scope: Cluster, noAccess: x} #! has the scope
- {resource: nodes, scope: Namespaced, noAccess: x} #! has the scope
- {resource: namespaces, scope: Namespaced, namespace: {viewer: [get]}}
- {resource: c, scope: Cluster, system: {viewer: [get]}}
- {resource: d, legacy: {User: [get]}} #! neither built in
- group: w.io
  resource: classes
  namespace: {viewer: [get]} #! grants nothing
- group: w.io
  resource: widgets
  system: {viewer: [get]} #! every namespace`,
	"wildcards": `resources:
- {group: w.io, resource: "*", reason: x, noAccess: x} #! classes
- {group: a.io, resource: "*/scale", noAccess: x} #! wildcard with no
- {group: b.io, resource: "*", reason: x, legacy: {User: [get]}} #! neither built in
- {group: c.io, resource: "*", reason: x, scope: Cluster, system: {viewer: [get]}}`,
	"acting as the module": `resources:
- resource: secrets
  reason: x
  system:
    viewer: [get]
    manager: [list, patch] #? grants ` + "`patch`" + ` on
- {resource: pods/exec, reason: x, system: {viewer: [get]}} #? could act as
- {group: apps, resource: deployments/scale, reason: x, system: {manager: [patch]}}`,
	"capabilities": `resources:
- {resource: pods, namespace: {viewer: [get], user: [get], admin: [get], mine: [get]}}
capabilities:
  project.view: {} #! names no capability
  namespace.viewer: {} #! namespace.view` + "`" + `
  namespace.Bad: {} #! names no action
  namespace.edit: {} #! no resource grants
  system.edit: {}
  namespace.view:
    level: admin #! is for custom actions
    title: {en: a} #! cannot be set
    labels: {rbac.deckhouse.io/kind: x} #! reserved
  namespace.user: {level: user, ` + texts + `} #! is for custom actions
  namespace.admin: #! description
    title: {en: a} #! title.ru
  namespace.mine: {level: root, ` + texts + `} #! no level of
  system.admin: {level: admin, ` + texts + `} #! no level of #! no resource grants`,
	"braces": `serviceAccounts:
- name: "{{ .Chart.Name }}" #! Helm would execute
  when: "{{ .a }}" #! write only what goes between
  annotations:
    when: "{{ .a }}" #! Helm would execute
    "a}}": b #! Helm would execute
resources:
- {resource: pods, noAccess: "see {{"} #! Helm would execute`,
	"metadata": `serviceAccounts:
- name: a
  labels:
    tier: 1
    app: has space #! no label value
    heritage: x #! gets anyway
    a b: c #! not a key
  annotations:
    meta.helm.sh/a: b #! reserved
  rbacAnnotations:
    rbac.deckhouse.io/a: b #! reserved
    /a: b #! not a key
prometheusAccess:
  deployments: [a]
  labels: {module: x} #! gets anyway
access:
- {name: a, ` + someone + `, clusterRules: ` + someRules + `, labels: {a: b c}} #! no label value`,
	"policy rules": `serviceAccounts:
- name: a
  clusterRules:
  - {apiGroups: [""], resources: ["*"], verbs: [approve]}
  - {apiGroups: [""], resources: [pods]} #! verbs
  - {resources: [pods], verbs: [get]} #! core group
  - {apiGroups: [""], verbs: [get]} #! resources
  - {nonResourceURLs: [/a], resourceNames: [a], verbs: [get]} #! split the rule
  namespaceRules:
  - {apiGroups: [""], resources: [pods], verbs: [get], resourceNames: [""]} #! is empty`,
	"accounts": `serviceAccounts:
- path: a #! name
- name: A #! lowercase
- {name: b, path: a/../b} #! folder
- {name: b, path: /a} #! repeats #! folder
- name: c
  clusterRoleBindingName: x #! clusterRules
  roleName: x #! namespaceRules
  roleBindingName: x #! namespaceRules
  extraClusterRoles:
  - {name: x} #! rules
  - {name: x, rules: ` + someRules + `} #! repeats
  - {name: .., bind: false, bindingName: x, rules: ` + someRules + `} #! role or binding name #! bind: true
  bindClusterRoles:
  - a/b #! role or binding name
  - {bindingName: a b} #! is missing #! role or binding name
  bindRoles:
  - {namespace: Bad NS, name: a} #! lowercase
  - {bindingName: "%"} #! namespace #! .name #! role or binding name`,
	"one empty metrics entry": "prometheusAccess: {} #! `prometheusAccess` names no workload",
	"metrics": `prometheusAccess:
- deployments: [""] #! is empty
- daemonsets: [A] #! lowercase #! same
- {path: a, statefulsets: [a]} #! needs a
- {name: a/b, bindingName: ., when: TODO, deployments: [a]} #! .name #! .bindingName #! open decision`,
	"access": `access:
- {name: a, path: a} #! subjects #! grants nothing
- name: a #! repeats
  roleName: a b #! role or binding name
  clusterRules: ` + someRules + `
  namespaceRules: ` + someRules + ` #! split the entry
  subjects:
  - {kind: User, name: A B}
  - {kind: User, name: A B} #! repeats
  - {kind: Group, name: a, namespace: a} #! has none
  - {kind: ServiceAccount, name: A} #! namespace #! lowercase
  - {kind: group, name: b} #! did you mean
  - {name: c} #! kind
  - {kind: User} #! name`,
	"an account's name and path": `serviceAccounts:
- {name: a-b, path: a/b}
- {name: w-c, path: c} #! name it ` + "`c`",
	"one identity twice": `serviceAccounts:
- name: a
  clusterRules: ` + someRules + `
  bindClusterRoles:
  - d8:a:b
  - d8:a-b #! yields ClusterRoleBinding
access:
- {name: a, path: b, ` + someone + `, clusterRules: ` + someRules + `} #! yields ClusterRole ` + "`" + ` #! yields ClusterRoleBinding`,
}

func TestValidation(t *testing.T) {
	for name, body := range validationCases {
		t.Run(name, func(t *testing.T) { checkCase(t, body, testModule) })
	}
}

func TestValidationAgainstTheModule(t *testing.T) {
	for _, test := range []struct{ name, namespace, body string }{
		{body: "resources:\n- resource: nodes\n  system: {viewer: [get]} #! no subsystem"},
		{namespace: "kube-system", body: "serviceAccounts:\n- name: a\n  path: a #! cannot be used\n- name: b"},
		{namespace: "d8-system", body: "serviceAccounts:\n- {name: w-a, path: a}\n- {name: c, path: b} #! `b` or `w-b`"},
		{name: strings.Repeat("w", 37), body: "resources:\n- resource: pods\n  namespace:\n    viewer: [get]"},
		{name: strings.Repeat("w", 38), body: "resources:\n- resource: pods\n  namespace:\n    viewer: [get] #! this has 64"},
	} {
		checkCase(t, test.body, unit.Unit{Path: "m", Name: cmp.Or(test.name, "w"), Namespace: cmp.Or(test.namespace, "d8-w")})
	}
}

func TestAPIVersion(t *testing.T) {
	for text, want := range map[string]string{"resources: []": "is missing", "apiVersion: v1": "the only version is"} {
		if p := load(text, testModule).Problems; len(p) != 1 || p[0].Kind != declaration.Invalid || !strings.Contains(p[0].Message, want) {
			t.Errorf("%q: got %v", text, p)
		}
	}
}

func TestProblemKeysOutlastAMove(t *testing.T) {
	const broken = "- {resource: pods, legacy: {User: [fetch]}}\n"
	before := load(header+"resources:\n"+broken, testModule).Problems
	after := load(header+"resources:\n- {resource: nodes, noAccess: x}\n"+broken, testModule).Problems
	if len(before) != 1 || len(after) != 1 || before[0].Key != after[0].Key {
		t.Errorf("before: %v\nafter: %v", before, after)
	}
}

func TestCheckCondition(t *testing.T) {
	for text, want := range map[string]string{
		`.Values.global.enabledModules | has "prometheus"`:  "",
		`and (not $.Values.a) (include "x" . | fromYaml).b`: "",
		`lt now.Year 2030`:                "",
		`default dict .Values.a`:          "",
		".Values.a\n":                     "line break",
		"TODO: decide":                    "open decision",
		" ":                               "missing value",
		"(.Values.a":                      "unclosed left paren",
		"$x.a":                            "undefined variable",
		"Values.a":                        `function "Values" not defined`,
		`env "HOME"`:                      `function "env" not defined`,
		"and not (.Values.a) (.Values.b)": "passes the function `not`",
		"or .a (and .b (empty upper)).c":  "passes the function `upper`",
	} {
		if err := declaration.CheckCondition(text); (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
