package yamledit_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
	yamledit "github.com/rbacbot/rbacbot/internal/yamlfile/edit"
)

type (
	path   = yamlfile.Path
	editor = yamledit.Editor
)

func add(values ...string) func(*editor) {
	return func(e *editor) { e.AddStrings(path{"v"}, values...) }
}

func drop(values ...string) func(*editor) {
	return func(e *editor) { e.RemoveStrings(path{"v"}, values...) }
}

func set(value any, at ...any) func(*editor) { return func(e *editor) { e.Set(at, value) } }
func remove(at ...any) func(*editor)         { return func(e *editor) { e.Remove(at) } }

func TestChanges(t *testing.T) {
	rule := func(e *editor) { e.Append(path{"r"}, map[string][]string{"g": {""}, "v": {"get"}}) }
	for _, c := range []struct {
		name, text string
		change     func(*editor)
		want       string
	}{
		{"add to a block", "v:\n  - b # why\n# next\nw: 1\n", add("a"), "v:\n  - b # why\n  - a\n# next\nw: 1\n"},
		{"add in order", "v:\n- b\n- d\n", add("a", "c"), "v:\n- a\n- b\n- c\n- d\n"},
		{"add quoted", "v: [\"ü\", \"a\"] # ]\n", add("b"), "v: [\"ü\", \"a\", \"b\"] # ]\n"},
		{"add what needs quotes", "v: [z]\n", add("*", "a:b", "true", "on"), "v: [z, '*', \"a:b\", \"true\", \"on\"]\n"},
		{"add to lines of flow", "v: [\n  b # why\n]\n", add("c", "a"), "v: [\n  a,\n  b, # why\n  c\n]\n"},
		{"add after a trailing comma", "v: [\n  b,\n]\n", add("c"), "v: [\n  b,\n  c,\n]\n"},
		{"add to null", "v: # none\nw:\n- a\n", add("a"), "v: # none\n- a\nw:\n- a\n"},
		{"add to an empty list", "v: []\n", add("a"), "v:\n  - a\n"},
		{"add through an alias", "w: &r [a]\nv: *r\n", add("b"), "w: &r [a]\nv: [a, b]\n"},
		{"add to an anchor", "v: &r [a]\n", add("b"), "v: &r [a, b]\n"},
		{"add to an anchor alone", "v: &r [a]\nw: *r\n", func(e *editor) { e.Alone = true; add("b")(e) }, "v: &r [a, b]\nw: [a]\n"},
		{"remove an anchor", "v:\n- &r [a]\n- b\nw: *r\n", remove("v", 0), "v:\n- b\nw: [a]\n"},
		{"rule like a flow rule", "r:\n- {g: [a], v: [b]}\n", rule, "r:\n- {g: [a], v: [b]}\n- {g: [\"\"], v: [get]}\n"},
		{"rule like a block rule", "r:\n- g:\n  - a\n  v: [\"b\"]\n", rule, "r:\n- g:\n  - a\n  v: [\"b\"]\n- g:\n  - \"\"\n  v: [\"get\"]\n"},
		{"remove from flow", "v: [a, b, c, d]\n", drop("a", "d"), "v: [b, c]\n"},
		{"remove from lines of flow", "v: [\n  a, # one\n  b,\n  c]\n", drop("b"), "v: [\n  a, # one\n  c]\n"},
		{"remove the only item", "v: # why\n- a\nw: 1\n", drop("a"), "v: [] # why\nw: 1\n"},
		{"remove the key on a dash", "r:\n- a: 1\n  b: 2\n", remove("r", 0, "a"), "r:\n- b: 2\n"},
		{"remove an item below its dash", "r:\n-\n  a: 1\n- b\n", remove("r", 0), "r:\n- b\n"},
		{"remove long text", "a: |\n  one\n\n  # two\nb: 1\n", remove("a"), "b: 1\n"},
		{"remove a flow key", "m: {a: 'it''s', b: {c: []}}\n", remove("m", "b"), "m: {a: 'it''s'}\n"},
		{"set keeps quotes", "a: 'x' # why\n", set("it's", "a"), "a: 'it''s' # why\n"},
		{"set folded text", "a: one\n  two\nb: 1\n", set("x", "a"), "a: x\nb: 1\n"},
		{"set new keys", "a:\n  b: 1\n", set(true, "a", "c", "d"), "a:\n  b: 1\n  c:\n    d: true\n"},
		{"set in flow", "a: {b: 1}\n", set("x, y", "a", "c"), "a: {b: 1, c: \"x, y\"}\n"},
		{"set lines of text", "a: 1\n", set("x\ny", "a"), "a: \"x\\ny\"\n"},
	} {
		for name, saved := range map[string]func(string) string{
			"plain":   func(s string) string { return s },
			"windows": func(s string) string { return "\ufeff" + strings.ReplaceAll("---\n"+s+"# end", "\n", "\r\n") },
		} {
			t.Run(c.name+"/"+name, func(t *testing.T) {
				e := yamledit.New(saved(c.text))
				c.change(e)
				edits, err := e.Edits("f")
				if err != nil {
					t.Fatal(err)
				}
				got, err := tree.Apply([]byte(saved(c.text)), edits)
				if diff := cmp.Diff(saved(c.want), string(got)); err != nil || diff != "" {
					t.Error(err, diff)
				}
			})
		}
	}
}

func TestJSONStaysJSON(t *testing.T) {
	const text = "{\n  \"m\": {},\n  \"v\": [\n    \"a\",\n    \"b\"\n  ]\n}\n"
	e := yamledit.New(text)
	e.RemoveStrings(path{"v"}, "b")
	e.Set(path{"m", "k"}, "x")
	e.Set(path{"n"}, true)
	edits, _ := e.Edits("f")
	got, err := tree.Apply([]byte(text), edits)
	if want := "{\n  \"m\": {\"k\": \"x\"},\n  \"v\": [\n    \"a\"\n  ],\n  \"n\": true\n}\n"; err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestEditsNameTheVeryLinesAmongEqualOnes(t *testing.T) {
	e := yamledit.New("r:\n- g:\n  - a\n- g:\n  - b\n")
	e.Remove(path{"r", 0})
	got, err := e.Edits("f")
	if diff := cmp.Diff([]object.Edit{{File: "f", Line: 2, EndLine: 3}}, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestImpossibleChangesAreErrors(t *testing.T) {
	for _, text := range []string{"", "v: [", "v: text\n", "- a\n", "w: \"a\u2028b\"\nv: [a]\n"} {
		e := yamledit.New(text)
		e.Append(path{"v"}, "x")
		if edits, err := e.Edits("f"); err == nil {
			t.Errorf("%q: got %v, want an error", text, edits)
		}
	}
}
