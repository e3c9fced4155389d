package gocode_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/rbacbot/rbacbot/internal/crd"
	"github.com/rbacbot/rbacbot/internal/gocode"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/tree"
)

func filesOf(t testing.TB, names ...string) map[string][]byte {
	files := map[string][]byte{}
	for _, name := range names {
		archive, err := txtar.ParseFile(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, f := range archive.Files {
			files[f.Name] = f.Data
		}
	}
	return files
}

func marked() []object.Permission {
	return []object.Permission{{APIGroup: "wasps.example.org", Resource: "combs"}, {APIGroup: "apps", Resource: "controllerrevisions"}}
}

func read(files map[string][]byte) (programs []*gocode.Program) {
	repository := tree.Empty().With(files)
	code := gocode.NewReader().Open(repository, nil)
	for _, main := range code.Mains(".") {
		if p := code.Program(main); p != nil {
			programs = append(programs, p.Resolved(func() crd.Index { return crd.Find(repository, crd.Everywhere) }, marked))
		}
	}
	return programs
}

// claims lists by line what is certain, and what is unresolved.
func claims(programs []*gocode.Program) map[string][]string {
	found := map[string][]string{}
	for _, p := range programs {
		for _, n := range p.Needs {
			if target := strings.Trim(n.Permission("").Target(), "`"); n.Certain {
				found[n.At.String()] = append(found[n.At.String()], strings.TrimSuffix(strings.Join(n.Verbs, ",")+"|"+strings.Join(n.Or, ","), "|")+" "+target)
			}
		}
		for _, at := range p.Unresolved {
			found[at.String()] = append(found[at.String()], "unresolved")
		}
	}
	for line, list := range found {
		slices.Sort(list)
		found[line] = slices.Compact(list)
	}
	return found
}

var wanted = regexp.MustCompile(`// needs (.*?)\r?$`)

// Each line with a need says so in a comment, and every other line must have none.
func TestNeeds(t *testing.T) {
	names, _ := filepath.Glob("testdata/needs/*.txtar")
	if len(names) == 0 {
		t.Fatal("no inputs")
	}
	for _, name := range names {
		t.Run(filepath.Base(name), func(t *testing.T) {
			files, want := filesOf(t, "testdata/module.txtar", name), map[string][]string{}
			saved := maps.Clone(files)
			for file, content := range files {
				saved[file] = []byte("\uFEFF" + strings.ReplaceAll(string(content), "\n", "\r\n"))
				for i, line := range tree.Lines(content) {
					if match := wanted.FindStringSubmatch(line); match != nil {
						want[fmt.Sprintf("%s:%d", file, i+1)] = slices.Sorted(strings.SplitSeq(match[1], "; "))
					}
				}
			}
			if diff := cmp.Diff(want, claims(read(files))); diff != "" {
				t.Fatalf("-want +got:\n%s", diff)
			}
			if diff := cmp.Diff(want, claims(read(saved))); diff != "" {
				t.Errorf("as Windows saves it, -want +got:\n%s", diff)
			}
		})
	}
}

func TestAProgramThatDoesNotParseHasNoNeeds(t *testing.T) {
	files := filesOf(t, "testdata/module.txtar", "testdata/needs/runtime.txtar")
	files["api/v1/more.go"] = []byte("package v1\nfunc (")
	programs := read(files)
	if len(programs) != 1 || len(programs[0].Needs) > 0 || programs[0].Unread != "`api/v1/more.go` does not parse, or cannot be read" {
		t.Errorf("got %+v", programs)
	}
}

// Whatever line is missing, the reader neither crashes nor gives up, as long as the rest parses.
func TestCodeThatDoesNotCompile(t *testing.T) {
	for _, name := range []string{"helpers", "clientgo", "roles"} {
		files := filesOf(t, "testdata/module.txtar", "testdata/needs/"+name+".txtar")
		lines := tree.Lines(files["main.go"])
		for i := range lines {
			files["main.go"] = []byte(strings.Join(slices.Delete(slices.Clone(lines), i, i+1), "\n"))
			for _, p := range read(files) {
				if p.Unread != "" && !strings.HasSuffix(p.Unread, "does not parse") {
					t.Errorf("%s without line %d: %s", name, i+1, p.Unread)
				}
			}
		}
	}
}
