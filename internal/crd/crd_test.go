package crd

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
)

const template = `{{- /* A comment
over two lines */}}
{{- if .Values.crds }}
kind: CustomResourceDefinition
metadata:
  labels: {{- include "labels" . | nindent 4 }}
    app: kiln
spec:
  conversion:
    webhook: {{ toYaml .Values.webhook }}
      more: true
  group: kiln.io
  names:
    kind: Battery
    plural: batteries
    shortNames: [bat]
  scope: {{ .Values.scope }}
  versions:
  - additionalPrinterColumns:
    - name: age
    schema:
      openAPIV3Schema:
        description: an open {{
{{- if .Values.more }}
        type: object
{{- end }}
    subresources:
      status: {}
{{- end }}
---
kind: CustomResourceDefinition
spec: {group: "{{ .Values.group }}", names: {plural: computed}}
---
kind: CustomResourceDefinition
spec: [broken
`

func TestRead(t *testing.T) {
	const battery = "[{kiln.io Battery batteries battery [bat]  [{status f:28}] f:15}]"
	for name, c := range map[string]struct{ text, want string }{
		"a template":     {template, battery},
		"CRLF and a BOM": {"\ufeff" + strings.ReplaceAll(template, "\n", "\r\n"), battery},
		"a JSON list": {
			`{"items": [{"kind": "CustomResourceDefinition", "spec": {"group": "a.io", "scope": "Cluster", "names": {"plural": "as", "kind": "A"}, "subresources": {"scale": {}}}}]}`,
			"[{a.io A as a [] Cluster [{scale f:1}] f:1}]",
		},
		"a mention": {"kind: Other\nspec: {group: a.io, names: {plural: as}, of: CustomResourceDefinition}", "[]"},
	} {
		if got := fmt.Sprint(Read("f", []byte(c.text))); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestFind(t *testing.T) {
	files := fstest.MapFS{"charts/a/Chart.yaml": {}, "charts/a-crds/Chart.yaml": {}, "charts/b/Chart.yaml": {}}
	for name, plural := range map[string]string{
		"charts/a/templates/x.yaml": "own", "charts/a-crds/templates/x.yaml": "sibling", "charts/b/crds/x.yaml": "other",
		"config/crd/bases/x.yaml": "generated", "config/crd/copy.yaml": "own", "deploy/all.yaml": "bundled", "vendor/crds/x.yaml": "vendored",
	} {
		files[name] = &fstest.MapFile{Data: []byte("kind: CustomResourceDefinition\nspec: {group: a.io, names: {plural: " + plural + "}}")}
	}
	for dir, want := range map[string][]string{
		"charts/a": {"own", "sibling", "generated"},
		"deploy":   {"sibling", "generated", "own", "bundled"},
		Everywhere: {"own", "sibling", "other", "generated"},
	} {
		var got []string
		for _, d := range Find(files, dir) {
			got = append(got, d.Plural)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("for %q:\n%s", dir, diff)
		}
	}
}
