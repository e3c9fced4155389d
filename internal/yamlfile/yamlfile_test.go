package yamlfile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

type item struct {
	Name string            `yaml:"name"`
	Bind *bool             `yaml:"bind"`
	Tags map[string]string `yaml:"tags"`
}

type document struct {
	Items []item   `yaml:"items"`
	Words []string `yaml:"words"`
}

func read(text string) (d document, err *Error) {
	f, err := Parse([]byte(text))
	if err == nil {
		err = f.Decode(&d)
	}
	return d, err
}

func TestSpellingsDecodeAlike(t *testing.T) {
	const clean = "items:\n- name: a\n  bind: false\n  tags: {tier: '1.10'}\n- name: b\n  tags: {tier: '1.10'}\nwords: ['true', '']\n"
	tags := map[string]string{"tier": "1.10"}
	want := document{Items: []item{{"a", new(false), tags}, {"b", nil, tags}}, Words: []string{"true", ""}}
	for name, text := range map[string]string{
		"clean":            clean,
		"saved on Windows": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"no final newline": strings.TrimSpace(clean),
		"empty documents":  "# a comment\n---\n---\n" + clean + "---\n# another\n",
		"flow":             "{items: [{name: a, bind: no, tags: {tier: 1.10}}, {name: b, tags: {tier: 1.10}}], words: [true, ~]}",
		"aliases":          "items:\n- &a {name: a, bind: false, tags: &t {tier: 1.10}}\n- {name: b, <<: [*a, {tags: *t}], bind: ~}\nwords: [true, '']",
	} {
		got, err := read(text)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestErrors(t *testing.T) {
	bomb := []byte("a0: &a0 [x, x, x, x, x, x, x, x, x]\n")
	for i := 1; i < 30; i++ {
		bomb = fmt.Appendf(bomb, "a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	for text, want := range map[string]string{
		string(bomb):                        "line 6: the aliases up to here expand to too much text",
		"items:\n- &a {<<: *a}":             "line 2: the aliases up to here",
		"words: []\n---\nwords: []":         "line 2: a second YAML document",
		"- a":                               "line 1: the file must be a mapping, not a list",
		"items:\n- name: a\n  Bind: true":   "line 3: `items[0]` has the unknown key `Bind`; did you mean `bind`?",
		"colour: red":                       "line 1: the file has the unknown key `colour`; use one of `items`, `words`",
		"words: []\nitems: []\nwords: []":   "line 3: the file has the key `words` twice, first on line 1",
		"items:\n- tags: {a: b,\n    a: c}": "line 3: `items[0].tags` has the key `a` twice",
		"items:\n- bind: maybe":             "line 2: `items[0].bind` must be a boolean, not the text `maybe`",
		"items:\n- name: {{ .Values.a }}":   "line 2: `items[0].name` must be a single value, not a mapping",
		"items:\n- name: !.Values.a":        "line 2: `items[0].name` starts with `!.Values.a`, which YAML reads as a tag",
		"items:\n- tags: {[a]: b}":          "line 2: `items[0].tags` has a list as a key",
		"words: a":                          "line 1: `words` must be a list",
		"#\nitems:\n- name: a\n- name: b\n bind: true\nwords: []": "line 5: not valid YAML",
		"#\nwords: [a,\n  b]\nitems: [a, b\nx: y\n":               "line 4: not valid YAML",
		"#\nitems:\n- name: a\n\tbind: true\n#\n":                 "line 4: not valid YAML",
		"words:\n- a\n- *b\n- c":                                  "line 3: not valid YAML: unknown anchor 'b' referenced; quote a value",
		"words:\n- a\n- \xff\n- c":                                "line 3: not valid YAML: invalid leading UTF-8 octet; save the file as UTF-8 text",
	} {
		if _, err := read(text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %s", text, err, want)
		}
	}
}

func TestLines(t *testing.T) {
	const text = `items:
  - name: >-
      two
      lines

    # about tags
    tags: {
      a: b
    }
  -
    name: b
    tags:

# about words
words: [a,
  b]
---
`
	for _, text := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
		f, err := Parse([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		for want, path := range map[[2]int]Path{
			{1, 12}: {"items"}, {2, 9}: {"items", 0}, {2, 4}: {"items", 0, "name"}, {7, 9}: {"items", 0, "tags"},
			{12, 12}: {"items", 1, "tags"}, {11, 11}: {"items", 1, "absent"}, {15, 16}: {"words"}, {15, 15}: {"words", 0},
		} {
			if first, last := f.Lines(path); [2]int{first, last} != want {
				t.Errorf("%s is on lines %d to %d, want %v", path, first, last, want)
			}
		}
	}
}
