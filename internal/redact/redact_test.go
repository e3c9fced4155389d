package redact

import (
	"strings"
	"testing"
)

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		"https://ci:t0k@git.example.com/a//b?ref=v1":       "https://git.example.com/a//b?ref=v1",
		"oci://t0k@example.com/charts":                     "oci://example.com/charts",
		"https://ci:a/b@c@example.com/a":                   "https://example.com/a",
		"ci:t0k@example.com/a":                             "example.com/a",
		"example.com/a?sig=t0k&ref=v1 is remote":           "example.com/a?ref=v1 is remote",
		"https://example.com/values.yaml?t0kent0ken":       "https://example.com/values.yaml",
		"unknown anchor 't0k' referenced":                  "unknown anchor … referenced",
		"invalid map key: map[string]interface {}{\"a\"}":  "invalid map key: …",
		"ssh://git@example.com/a":                          "",
		"git@example.com:a/b.git":                          "",
		"oci://example.com:5000/chart@sha256:12":           "",
		"oidc:ann@example.com":                             "",
		"https://issuer.example.com#ann":                   "",
		"https://issuer.example.com#ann@example.com":       "",
		"https://issuer.example.com/realm#ann@example.com": "",
		"p, role:dev, applications, get, team-?/*, allow":  "",
	} {
		if want == "" {
			want = text
		}
		if got := Text(text); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
}

func TestFailure(t *testing.T) {
	values := map[string]any{"word": "open sesame", "level": "error", "mode": "cluster"}
	sources := []string{`{{ fail (printf "mode must be cluster, not %s\nSee the README." .Values.word) }}{{ include "app.name" . }}`}
	for _, c := range []struct {
		message string
		refused bool
		want    string
	}{
		{"mode must be cluster, not open sesame\nSee the README.", true, "mode must be cluster, not …\nSee the README."},
		{"mode must be cluster, not b3BlbiBzZXNhbWU=", true, "mode must be cluster, not …="},
		{"range can't iterate over open sesame", false, "range can't iterate over …"},
		{`error calling atoi: parsing "OPEN"`, false, `error calling atoi: parsing "…"`},
		{`no template defines the helper "app.name"`, false, `no template defines the helper "app.name"`},
	} {
		if got := Failure(c.message, c.refused, values, sources); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestShownLines(t *testing.T) {
	// All after `»` is withheld.
	const file = `kind: ClusterRole
metadata:
  name: {{ include "app.name" . }} # why
  annotations:
    helm.sh/hook: pre-install
    name: »text
{{- if eq .Values.mode "cluster" }}
»{{- $word := "text" }}
rules:
- verb:
  - get
---
kind: Secret
metadata: {name: app, labels: {app: web}}
data:
  version: »text
  word: »{{ printf "%s:text" .Values.user | b64enc }}
  file: |
    »text
    »# text
---
rbac: {create: true, rules: [{verbs: [get]}], name: »text, other: 1}
name: »1234
word: »{{ te.xt }}
scope: pods
policy.csv: |
  p, role:dev, applications, get, */*, allow`
	for _, end := range []string{"", "\r\n"} {
		var lines Lines
		for line := range strings.SplitSeq(file, "\n") {
			lines = append(lines, strings.Replace(line, "»", "", 1)+end)
		}
		for i, line := range strings.Split(file, "\n") {
			want := lines[i]
			if shown, _, cut := strings.Cut(line, "»"); cut {
				want = shown + Mark
			}
			if got := lines.Shown(i, "it gains `pods`"); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}
}
