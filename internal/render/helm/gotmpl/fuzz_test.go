package gotmpl_test

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"text/template"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render/helm/gotmpl"
)

// execute runs a template with a few of Helm's functions.
func execute(text, name string) (string, error) {
	root, calls := template.New("t").Option("missingkey=zero"), 0
	run := func(name string, data any) (string, error) {
		if calls++; calls > 50 {
			return "", errors.New("too many calls")
		}
		var out strings.Builder
		err := root.ExecuteTemplate(&out, name, data)
		return out.String(), err
	}
	indent := func(n int, text string) string {
		margin := strings.Repeat(" ", n&7)
		return margin + strings.ReplaceAll(text, "\n", "\n"+margin)
	}
	root.Funcs(template.FuncMap{"include": run, "trim": strings.TrimSpace, "toString": fmt.Sprint, "regexMatch": regexp.MatchString, "float64": fmt.Sprint,
		"upper": strings.ToUpper, "indent": indent, "nindent": func(n int, text string) string { return "\n" + indent(n, text) }})
	if _, err := root.Parse(text); err != nil {
		return "", err
	}
	return run(name, map[string]any{"on": true, "off": false, "list": []any{"a", "b"}, "text": "one\ntwo"})
}

// With its marks stripped, a program prints what its source does, and each line comes from a line of that source.
func FuzzMarks(f *testing.F) {
	for _, text := range []string{
		"a: 1\r\n{{- if .on }}\r\nb: {{ .text | upper }}\r\n{{- else if .off }}c{{ else }}d{{ end }}",
		"{{ range $i, $v := .list }}- {{ $v }}{{ if $i }}{{ break }}{{ end }}\n{{ else }}none{{ end }}{ {{- .missing }}",
		"{{- define \"h\" -}}\nx: {{ .on }}\n\ny: 2\n{{- end }}\nm:{{ include \"h\" . | nindent 2 }}\n{{ include \"h\" . | upper }}{{ template \"h\" . }}",
		"{{ $x := `a\n}}` }}{{ with $y := .text }}{{ $x = (len $y) }}{{ else with .on }}{{ end }}{{/* why */}}{{ printf \"%v\" $x }}{{ block \"b\" . }}\uE000{{ end }}",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		file := gotmpl.NewFile(gotmpl.Source{Name: "t", Path: "t", Text: text})
		// A range over a number, and a template that calls itself, may not end.
		if file.Parse() != nil || (strings.Contains(text, "range") && strings.ContainsAny(text, "0123456789'")) || strings.Count(text, "template") > 1 {
			return
		}
		plain, err := execute(text, "t")
		if err != nil {
			return
		}
		marks := &gotmpl.Marks{}
		program := gotmpl.NewProgram(gotmpl.NewSet([]*gotmpl.File{file}), marks)
		program.Link("t", true)
		marked, err := execute(program.Text(), gotmpl.MarkedName("t"))
		if err != nil {
			t.Fatalf("%v in\n%s", err, program.Text())
		}
		var got, want strings.Builder
		for _, line := range marks.Strip(marked, object.Origin{File: "t", Line: 1}).Lines {
			if got.WriteString(line.Text + "\n"); line.Line < 1 || line.Line > strings.Count(text, "\n")+1 {
				t.Errorf("%q comes from line %d", line.Text, line.Line)
			}
		}
		for line := range strings.Lines(strings.ReplaceAll(plain, "<no value>", "")) {
			want.WriteString(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r") + "\n")
		}
		if got.String() != want.String() {
			t.Errorf("got %q, want %q", got.String(), want.String())
		}
	})
}
