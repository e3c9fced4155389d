package review_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// input is something that whoever installs a generated chart chooses.
type input struct {
	name    string
	choices []any    // one of each kind that the templates tell apart; the first is the default
	atoms   []string // the conditions on it
}

const (
	upgradeInput   = "upgrade"
	namespaceInput = "namespace"
)

var otherInputs = []input{
	{"mode", []any{"plain", "x", "z"}, []string{`(eq $.Values.mode "x")`, `(eq $.Values.mode "z")`, `(ne $.Values.mode "x")`, `(and (eq $.Values.mode "x") (eq $.Values.mode "z"))`}},
	{"features", []any{[]any{}, []any{"x"}}, []string{`(has "x" $.Values.features)`}},
	{"replicas", []any{1.0, 2.0, 4.0}, []string{"(gt (int $.Values.replicas) 1)", "(lt (int $.Values.replicas) 4)", "(and (gt (int $.Values.replicas) 3) (lt (int $.Values.replicas) 2))"}},
	{"watch", []any{"", "example"}, nil},
	{"spaces", []any{[]any{}, []any{"example"}}, nil},
	{"account", []any{"", "example"}, nil},
	{upgradeInput, []any{false, true}, []string{"$.Release.IsUpgrade", "$.Release.IsInstall"}},
	{namespaceInput, []any{"default", "example"}, nil},
}

// generated is a chart as text with slots. Its change fills some slots anew.
type generated struct {
	*rand.Rand
	inputs []input
	files  map[string][]*slot
	slots  []*slot
	file   string
}

type slot struct {
	text [2]string // in the base and in head
	fill func() string
}

func generate(seed int) *generated {
	g := &generated{Rand: rand.New(rand.NewPCG(uint64(seed), 13)), files: map[string][]*slot{}}
	for _, name := range []string{"a", "b", "c", "d"} {
		g.inputs = append(g.inputs, input{name, []any{false, true}, []string{"$.Values." + name}})
	}
	for _, i := range g.Perm(len(otherInputs))[:2] {
		g.inputs = append(g.inputs, otherInputs[i])
	}
	g.file = "Chart.yaml"
	g.write("{apiVersion: v2, name: c, version: 1.0.0}\n")
	g.values()
	g.helpers()
	for _, name := range []string{"one", "two"} {
		g.file = "templates/role-" + name + ".yaml"
		g.maybeIf(func() {
			g.write("apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata:\n  name: ", name, "\nrules:\n")
			g.rules(2)
		})
		g.file = "templates/binding-" + name + ".yaml"
		g.maybeIf(func() {
			g.binding("Cluster", "  name: "+name, func() string { return g.oneOf(name, name, name, "one", "two") })
		})
	}
	g.namespacedRoles()
	for range 1 + g.IntN(2) {
		s := g.slots[g.IntN(len(g.slots))]
		for try := 0; try < 9 && s.text[1] == s.text[0]; try++ {
			s.text[1] = s.fill()
		}
	}
	return g
}

// side returns the files of the base, 0, or of head, 1.
func (g *generated) side(i int) map[string]string {
	files := map[string]string{}
	for name, parts := range g.files {
		for _, part := range parts {
			files[name] += part.text[i]
		}
	}
	return files
}

func (g *generated) String() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(g.files)) {
		fmt.Fprintf(&text, "-- %s --\n", name)
		for _, part := range g.files[name] {
			if part.text[0] == part.text[1] {
				text.WriteString(part.text[0])
			} else {
				fmt.Fprintf(&text, "«%s → %s»", part.text[0], part.text[1])
			}
		}
	}
	return text.String()
}

// write adds strings as they are, and a slot for each function.
func (g *generated) write(parts ...any) {
	for _, part := range parts {
		s := &slot{}
		if fill, isSlot := part.(func() string); isSlot {
			part, s.fill, g.slots = fill(), fill, append(g.slots, s)
		}
		s.text = [2]string{fmt.Sprint(part), fmt.Sprint(part)}
		g.files[g.file] = append(g.files[g.file], s)
	}
}

func (g *generated) oneOf(options ...string) string { return options[g.IntN(len(options))] }

func (g *generated) has(name string) bool {
	return slices.ContainsFunc(g.inputs, func(in input) bool { return in.name == name })
}

func (g *generated) values() {
	g.file = "values.yaml"
	for _, in := range g.inputs[:4] {
		g.write(in.name, ": ", func() string { return g.oneOf("false", "false", "true") }, "\n")
	}
	g.write("mode: plain\nfeatures: []\nreplicas: 1\nwatch: ''\nspaces: []\naccount: ''\n")
}

func (g *generated) helpers() {
	g.file = "templates/_helpers.tpl"
	g.write(`{{- define "on" }}{{ if `, g.plainCondition, " }}true{{ end }}{{ end }}\n")
	g.write(`{{- define "store" -}}`, "\n{{- if ", g.plainCondition, " -}}\ncluster\n{{- else if ", g.plainCondition, " -}}\nfile\n{{- else -}}\nnone\n{{- end -}}\n{{- end }}\n")
	g.write(`{{- define "watched" }}{{ default "home" $.Values.watch }}{{ end }}`, "\n")
	g.write(`{{- define "account" }}{{ if `, g.plainCondition, ` }}{{ default "app" $.Values.account }}{{ else }}shared{{ end }}{{ end }}`, "\n")
	g.write(`{{- define "rules" }}`, "\n", g.rule, "{{- if ", g.plainCondition, " }}\n", g.rule, "{{- end }}\n{{- end }}\n")
}

func (g *generated) atom() string {
	for {
		if in := g.inputs[g.IntN(len(g.inputs))]; len(in.atoms) > 0 {
			return g.oneOf(in.atoms...)
		}
	}
}

func (g *generated) formula(depth int, atom func() string) string {
	switch form := g.oneOf("", "", "", "not", "and", "and", "or"); {
	case depth == 0 || form == "":
		return atom()
	case form == "not":
		return "(not " + g.formula(depth-1, atom) + ")"
	default:
		return "(" + form + " " + g.formula(depth-1, atom) + " " + g.formula(depth-1, atom) + ")"
	}
}

func (g *generated) plainCondition() string { return g.formula(2, g.atom) }

func (g *generated) condition() string {
	return g.formula(2, func() string {
		if g.IntN(3) > 0 {
			return g.atom()
		}
		return g.oneOf(`(include "on" $)`, `(eq (include "on" $) "true")`, `(eq (include "store" $) "cluster")`, `(ne (include "store" $) "file")`, `(eq (include "store" $) "never")`)
	})
}

// flag is a condition whose value is a boolean, as `ternary` needs.
func (g *generated) flag() string { return "(not " + g.condition() + ")" }

func (g *generated) resource() string { return g.oneOf("pods", "secrets", "services") }

func (g *generated) verb() string { return g.oneOf("get", "get", "get", "list", "list", "'*'") }

func (g *generated) rule() string {
	return fmt.Sprintf("- {apiGroups: [''], resources: [%s], verbs: [%s]}\n", g.resource(), g.verb())
}

func (g *generated) maybeIf(body func()) {
	if g.IntN(2) == 0 {
		body()
		return
	}
	g.write("{{- if ", g.condition, " }}\n")
	body()
	g.write("{{- end }}\n")
}

func (g *generated) rules(depth int) {
	for range 1 + g.IntN(2) {
		switch form := g.IntN(10); {
		case form < 4 && depth > 0:
			g.write("{{- if ", g.condition, " }}\n")
			if g.rules(depth - 1); g.IntN(3) == 0 {
				g.write("{{- else }}\n")
				g.rules(depth - 1)
			}
			g.write("{{- end }}\n")
		case form == 4:
			g.write(g.oneOf(`{{- include "rules" $ }}`, `{{ include "rules" $ | trim }}`), "\n")
		case form == 5:
			g.write("- apiGroups: ['']\n  resources:\n  - ", g.resource, "\n{{- if ", g.condition, " }}\n  - ", g.resource, "\n{{- end }}\n")
			g.write("  verbs: [get{{ if ", g.condition, " }}, list{{ end }}]\n")
		case form == 6:
			g.write(`{{- $kinds := list "`, g.resource, `" }}{{ if `, g.condition, ` }}{{ $kinds = append $kinds "`, g.resource, `" }}{{ end }}`, "\n")
			g.write("{{- range $kinds }}\n{{- if or (ne . \"secrets\") ", g.condition, " }}\n- {apiGroups: [''], resources: [{{ . }}], verbs: [", g.verb, "]}\n{{- end }}\n{{- end }}\n")
		case form == 7:
			g.write(`- {apiGroups: [''], resources: [`, g.resource, `], verbs: [{{ ternary "get" "list" `, g.flag, " }}]}\n")
		default:
			g.write(g.rule)
		}
	}
}

func (g *generated) binding(prefix, metadata string, role func() string) {
	g.write("apiVersion: rbac.authorization.k8s.io/v1\nkind: ", prefix, "RoleBinding\nmetadata:\n", metadata, "\n")
	g.write("roleRef:\n  apiGroup: rbac.authorization.k8s.io\n  kind: ", prefix, "Role\n  name: ", role, "\nsubjects:\n")
	g.maybeIf(func() {
		g.write("- kind: ServiceAccount\n  name: ", g.accountName, "\n  namespace: ", g.accountNamespace, "\n")
	})
	g.maybeIf(func() { g.write("- {kind: Group, name: ", func() string { return g.oneOf("ops", "dev") }, "}\n") })
}

func (g *generated) accountName() string {
	if g.has("account") {
		return g.oneOf("app", `{{ include "account" $ }}`, `{{ $.Values.account | default "app" }}`)
	}
	return g.oneOf("app", "app", "shared")
}

func (g *generated) accountNamespace() string {
	if g.has(namespaceInput) {
		return g.oneOf("default", "{{ $.Release.Namespace }}")
	}
	return "home"
}

func (g *generated) namespacedRoles() {
	further := func() string {
		options := []string{"(list)", `(list "team")`}
		if g.has("watch") {
			options = append(options, `(splitList "," (include "watched" $))`, `(splitList "," (include "watched" $))`)
		}
		if g.has("spaces") {
			options = append(options, "$.Values.spaces", "$.Values.spaces")
		}
		return g.oneOf(options...)
	}
	g.file = "templates/namespaced.yaml"
	g.write(`{{- range uniq (concat (list "home") (ternary `, further, " (list) ", g.flag, ")) }}\n---\n")
	g.write("apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\nmetadata:\n  name: local\n  namespace: {{ . }}\nrules:\n")
	g.rules(1)
	g.write("---\n")
	g.binding("", "  name: local\n  namespace: {{ . }}", func() string { return "local" })
	g.write("{{- end }}\n")
}
