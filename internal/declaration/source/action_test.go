package source

import (
	"slices"
	"testing"
	"testing/fstest"
)

func TestActionsEndOutsideQuotesAndComments(t *testing.T) {
	for text, want := range map[string][]string{
		"a {{ .a }} b {{- .b -}}{{.c}}":           {".a", ".b", ".c"},
		"{{-3}} {{ sub 1 -2 }} {{-\n.a\n-}}":      {"-3", "sub 1 -2", ".a"},
		`{{ print "}}" "\"}}" }}{{ end }}`:        {`print "}}" "\"}}"`, "end"},
		"{{ print `}}\n\"` }}{{ end }}":           {"print `}}\n\"`", "end"},
		`{{ eq . '"' }}{{ "a" }}`:                 {`eq . '"'`, `"a"`},
		`{{- /* it's {{ if "a }} */ -}}{{ end }}`: {`/* it's {{ if "a }} */`, "end"},
		"{ {{- .a }}} {{ .b":                      {".a"},
	} {
		var got []string
		for _, a := range NewSet(fstest.MapFS{"t": {Data: []byte(text)}}).File("t").Actions {
			got = append(got, a.Text)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s has the actions %q, want %q", text, got, want)
		}
	}
}
