// Package rbactest runs the cases in a testdata folder without Helm or git.
//
// A case is a txtar archive. Each line of its comment that starts with "values:" adds a variant to
// the defaults, such as "values: flag=true name=example". Its files are Go templates over those
// values, with both sides in one text: a line that starts with "+|" is only in head, and one that
// starts with "-|" only in base. Files under outside/ belong to another unit. The file "want" is
// the expected output, which `go test -update` writes.
package rbactest

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
	"text/template"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/render"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/unit"
)

var update = flag.Bool("update", false, "rewrite the expected output of each case")

// Run compares what describe says about each case with what the case wants.
func Run(t *testing.T, describe func(*testing.T, *rules.Pass) string) {
	files, _ := filepath.Glob("testdata/*.txtar")
	if len(files) == 0 {
		t.Fatal("no cases")
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar"), func(t *testing.T) {
			archive, err := txtar.ParseFile(file)
			if err != nil {
				t.Fatal(err)
			}
			got, want := describe(t, Pass(t, archive)), &archive.Files[len(archive.Files)-1]
			if *update {
				want.Data = []byte(got)
				if err := os.WriteFile(file, txtar.Format(archive), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			if diff := cmp.Diff(string(want.Data), got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// Pass renders and compares both sides of a case.
func Pass(t testing.TB, archive *txtar.Archive) *rules.Pass {
	variants := variantsOf(string(archive.Comment))
	changed := map[bool]map[object.Origin]bool{true: {}, false: {}}
	var sides [2]*rules.Side
	var others outside
	for i, ours := range []string{"-|", "+|"} {
		files := fstest.MapFS{}
		side := &rules.Side{Outcome: render.Outcome{Files: files, Unit: unit.Unit{Path: ".", Kind: unit.Chart}}}
		for _, v := range variants {
			side.Renders = append(side.Renders, &object.Render{Variant: v, Values: v.Values()})
		}
		for _, file := range archive.Files {
			text := sideOf(file, ours, changed[i == 0])
			files[file.Name] = &fstest.MapFile{Data: []byte(text)}
			if strings.HasPrefix(file.Name, "outside/") {
				others[i] = append(others[i], Render(t, file.Name, text, nil).Objects...)
			} else if file.Name != "want" {
				for _, r := range side.Renders {
					part := Render(t, file.Name, text, r.Values)
					r.Objects, r.Failures = append(r.Objects, part.Objects...), append(r.Failures, part.Failures...)
				}
			}
		}
		sides[i] = side
	}
	diff := rbac.Compare(sides[0].Renders, sides[1].Renders, others)
	diff.Changed = func(origin object.Origin, inBase bool) bool { return changed[inBase][origin] }
	// In these cases a condition is a line of its own, right above what it guards.
	diff.ChangedGate = func(origin object.Origin) (object.Origin, bool) {
		origin.Line--
		return origin, changed[false][origin]
	}
	return &rules.Pass{Base: sides[0], Head: sides[1], Diff: diff}
}

func variantsOf(comment string) []object.Variant {
	variants := []object.Variant{{}}
	for line := range strings.Lines(comment) {
		if settings, found := strings.CutPrefix(line, "values:"); found {
			var v object.Variant
			for setting := range strings.FieldsSeq(settings) {
				key, value, _ := strings.Cut(setting, "=")
				v = v.With(object.Setting{Path: []string{key}, Value: value})
			}
			variants = append(variants, v)
		}
	}
	return variants
}

// sideOf returns one side's text of a file, and notes the lines that only it has.
func sideOf(file txtar.File, ours string, changed map[object.Origin]bool) string {
	var lines []string
	for line := range strings.Lines(string(file.Data)) {
		if rest, isOurs := strings.CutPrefix(line, ours); isOurs {
			lines = append(lines, rest)
			changed[object.Origin{File: file.Name, Line: len(lines)}] = true
		} else if !strings.HasPrefix(line, "+|") && !strings.HasPrefix(line, "-|") {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "")
}

// Render executes a template into the namespace "app". Calling an absent value makes it fail.
// An object that names no apiVersion gets that of its kind.
func Render(t testing.TB, file, text string, values map[string]any) *object.Render {
	var marked, output strings.Builder
	for _, line := range object.PlainLines(file, text) {
		marked.WriteString(strconv.Itoa(line.Line) + "\x00" + line.Text + "\n")
	}
	if template.Must(template.New(file).Parse(marked.String())).Execute(&output, values) != nil {
		return &object.Render{Failures: []object.Failure{{Template: file}}}
	}
	var lines []object.Line
	for line := range strings.Lines(strings.ReplaceAll(output.String(), "<no value>", "")) {
		number, text, _ := strings.Cut(strings.TrimRight(line, "\n"), "\x00")
		if n, _ := strconv.Atoi(number); strings.TrimSpace(text) != "" {
			lines = append(lines, object.Line{Origin: object.Origin{File: file, Line: n}, Text: text})
		}
	}
	render := &object.Render{}
	for _, document := range object.Documents(lines) {
		objects, err := object.Decode(file, document, "app")
		if err != nil {
			t.Fatalf("%s: %v", document[0].Origin, err)
		}
		for _, o := range objects {
			if o.APIVersion == "" && o.Kind == object.ServiceAccount {
				o.APIVersion = "v1"
			} else if o.APIVersion == "" {
				o.APIVersion = "rbac.authorization.k8s.io/v1"
			}
		}
		render.Objects = append(render.Objects, objects...)
	}
	return render
}

// outside holds the objects of other units, in base and in head.
type outside [2][]*object.Object

func (o outside) Answer(q rbac.Inquiry) (answer object.Sides[[]*object.Object]) {
	if q.Relation == rbac.Definition {
		answer.Base, answer.Head = o.role(q.ID)
	}
	return answer
}

func (o outside) role(id object.ID) (base, head []*object.Object) {
	unrelated := func(o *object.Object) bool { return o.ID != id && (!o.IsBinding() || rbac.RoleOf(o) != id) }
	return slices.DeleteFunc(slices.Clone(o[0]), unrelated), slices.DeleteFunc(slices.Clone(o[1]), unrelated)
}
