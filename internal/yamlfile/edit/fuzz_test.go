package yamledit_test

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.yaml.in/yaml/v3"

	"github.com/rbacbot/rbacbot/internal/tree"
	yamledit "github.com/rbacbot/rbacbot/internal/yamlfile/edit"
)

// places lists the paths to all values of a decoded document.
func places(value any, at path) []path {
	var all []path
	switch v := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			all = slices.Concat(all, []path{at.To(key)}, places(v[key], at.To(key)))
		}
	case []any:
		for i, item := range v {
			all = slices.Concat(all, []path{at.To(i)}, places(item, at.To(i)))
		}
	}
	return all
}

// changed returns a copy of a decoded document in which change has made zero or more values of the one at a path.
func changed(value any, at path, change func(any) []any) []any {
	if len(at) == 0 {
		return change(value)
	}
	if list, isList := value.([]any); isList {
		i := at[0].(int)
		return []any{slices.Concat(list[:i], changed(list[i], at[1:], change), list[i+1:])}
	}
	mapping, key := maps.Clone(value.(map[string]any)), at[0].(string)
	if result := changed(mapping[key], at[1:], change); len(result) == 0 {
		delete(mapping, key)
	} else {
		mapping[key] = result[0]
	}
	return []any{mapping}
}

// A change is refused, or the edited text decodes to the old value with just that change. JSON stays JSON.
func FuzzChange(f *testing.F) {
	for i, text := range []string{
		"a:\n  - b # why\n  - {c: [d, 'e'], f: \"g\"}\nh: |\n  one\n  two\ni: one\n  two\n",
		"\ufeffa: &x [b]\r\nc: *x\r\nd: &y\r\n  e: *x\r\nf: *y",
		"{\n  \"a\": [\n    \"b\",\n    {\"c\": null}\n  ],\n  \"d\": {}\n}\n",
		"a:\n- - b\n  - c\n-\n  d: # none\n- é: [ü, ö]\n",
	} {
		for n := range uint8(24) {
			f.Add(text, n/4+uint8(i), n, "new: value")
		}
	}
	f.Fuzz(func(t *testing.T, text string, place, operation uint8, word string) {
		var before any
		if yaml.Unmarshal([]byte(text), &before) != nil || len(places(before, nil)) == 0 || word != strings.ToValidUTF8(word, "") {
			return
		}
		if strings.ContainsAny(text, "|>") && !strings.HasSuffix(text, "\n") {
			return // the file keeps its missing last line end, which a block scalar then gains or loses
		}
		var encoded yaml.Node
		if encoded.Encode([]string{word}) != nil || encoded.Content[0].Value != word {
			return // the YAML library itself loses some strings that start with a line break
		}
		all := places(before, nil)
		at, e := all[int(place)%len(all)], yamledit.New(text)
		e.Alone = true
		want := changed(before, at, func(old any) []any {
			list, isList := old.([]any)
			mapping, isMapping := old.(map[string]any)
			switch operation %= 4; {
			case operation == 0:
				e.Remove(at)
				return nil
			case operation == 1 && isList:
				e.Append(at, word)
				return []any{append(slices.Clone(list), word)}
			case operation == 1 && isMapping:
				e.Set(at.To("added"), word)
				mapping = maps.Clone(mapping)
				mapping["added"] = word
				return []any{mapping}
			case operation == 2:
				e.Set(at, map[string][]string{"key": {word}})
				return []any{map[string]any{"key": []any{word}}}
			}
			e.Set(at, word)
			return []any{word}
		})[0]
		edits, err := e.Edits("f")
		if err != nil {
			return
		}
		edited, err := tree.Apply([]byte(text), edits)
		wasJSON := json.Valid([]byte(text)) && strconv.Quote(word) == `"`+word+`"`
		var got any
		if err == nil {
			err = yaml.Unmarshal(edited, &got)
		}
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.EquateNaNs()); err != nil || diff != "" || (wasJSON && !json.Valid(edited)) {
			t.Fatalf("operation %d at %s turns %q into %q: %v\n%s", operation, at, text, edited, err, diff)
		}
	})
}
