package tree_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/rbacbot/rbacbot/internal/corpus"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/redact"
	"github.com/rbacbot/rbacbot/internal/tree"
)

// write makes files; content that starts with "-> " makes a link.
func write(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		full := filepath.Join(dir, name)
		err := os.MkdirAll(filepath.Dir(full), 0o755)
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			err = errors.Join(err, os.Symlink(target, full))
		} else {
			err = errors.Join(err, os.WriteFile(full, []byte(content), 0o644))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func committed(t *testing.T, files map[string]string) (dir string, repository *tree.Repository, commit *tree.Tree) {
	t.Helper()
	dir = t.TempDir()
	write(t, dir, files)
	corpus.Run(t, dir, "sh", "-c", "git init -q && git add -A && git commit -q -m base")
	repository, err := tree.OpenRepository(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(repository.Close)
	if commit, err = repository.Commit(t.Context(), "HEAD"); err != nil {
		t.Fatal(err)
	}
	return dir, repository, commit
}

func TestLinksStayInsideTheTree(t *testing.T) {
	dir, _, commit := committed(t, map[string]string{
		"lib/a": "text", "m/near": "-> ../lib/a", "m/folder": "-> ../lib/", "m/platform": "-> /deckhouse/lib",
		"m/up": "-> ../../lib/a", "m/absolute": "-> /etc/hostname", "m/via": "-> folder/../../x", "m/loop": "-> loop", "m/git": "-> ../.git/config",
	})
	for _, files := range []*tree.Tree{commit, tree.Dir(dir)} {
		for _, name := range []string{"m/near", "m/folder/a", "m/platform/a"} {
			if content, err := files.ReadFile(name); string(content) != "text" {
				t.Errorf("%s: %q, %v", name, content, err)
			}
		}
		for name, want := range map[string]error{"m/up": tree.ErrOutside, "m/absolute": tree.ErrOutside, "m/via": tree.ErrOutside, "../x": tree.ErrOutside, "m/git": fs.ErrNotExist} {
			if _, err := files.ReadFile(name); !errors.Is(err, want) {
				t.Errorf("%s: %v, want %v", name, err, want)
			}
		}
		if files.Exists("m/loop") {
			t.Error("a loop of links exists")
		}
		if _, err := files.Edited([]object.Edit{{File: "m/folder/a", Line: 1, EndLine: 1}}); err == nil {
			t.Error("a file was edited through a link")
		}
	}
}

func TestWorktreeIsWhatACommitWouldHold(t *testing.T) {
	dir, repository, base := committed(t, map[string]string{".gitignore": "*.tgz\n", "same": "1\n", "gone": "1\n", "d/édité x": "1\n2\n3\n", "touched": "1\n"})
	write(t, dir, map[string]string{"d/édité x": "0\r\n1\r\n3\r\n", "new/file": "1\n", "ignored.tgz": "1", "touched": "1\n"})
	if err := os.Remove(filepath.Join(dir, "gone")); err != nil {
		t.Fatal(err)
	}
	head, err := repository.Worktree(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	diff := tree.Compare(base, head)
	if d := cmp.Diff([]string{"d/édité x", "gone", "new/file"}, diff.Files); d != "" {
		t.Error(d)
	}
	span := func(line, endLine int) object.Span {
		return object.Span{File: "d/édité x", Line: line, EndLine: endLine}
	}
	if d := cmp.Diff([]tree.Hunk{{span(1, 0), span(1, 1)}, {span(2, 2), span(3, 2)}}, diff.Hunks("d/édité x")); d != "" {
		t.Error(d)
	}
	if got := diff.InHead(span(1, 1).Start()); got.Line != 2 {
		t.Errorf("line 1 of the base is %d in head", got.Line)
	}
}

func TestApplyKeepsTheFilesForm(t *testing.T) {
	for _, c := range []struct {
		name, content, want string
		edits               []object.Edit
	}{
		{"CRLF and a mark", "\ufeffa\r\nb\r\n", "\ufeffx\r\ny\r\nb\r\n", []object.Edit{{Line: 1, EndLine: 1, Text: "x\ny\n"}}},
		{"no final newline", "a\nb", "a\nb\nc", []object.Edit{{Line: 3, EndLine: 2, Text: "c\n"}}},
		{"a new file", "", "a\n", []object.Edit{{Line: 1, Text: "a\n"}}},
		{"repeats merge, insertions keep their order", "a\n", "z\ny\n", []object.Edit{{Line: 1, EndLine: 1}, {Line: 1, Text: "z\n"}, {Line: 1, Text: "y\n"}, {Line: 1, Text: "z\n"}}},
		{"overlap", "a\nb\n", "", []object.Edit{{Line: 1, EndLine: 2}, {Line: 2, EndLine: 2}}},
		{"past the end", "a\n", "", []object.Edit{{Line: 2, EndLine: 2}}},
	} {
		if got, err := tree.Apply([]byte(c.content), c.edits); string(got) != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%s: %q, %v", c.name, got, err)
		}
	}
}

func TestGitAppliesEveryPatch(t *testing.T) {
	text := rapid.Custom(func(t *rapid.T) string {
		lines := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "kind: b", "kind: c", "kind: d\r", "", "-- e"}), 1, 24).Draw(t, "lines")
		return "first\n" + strings.Join(lines, "\n")
	})
	for seed := range 40 {
		dir, before, after := t.TempDir(), text.Example(2*seed), text.Example(2*seed+1)
		write(t, dir, map[string]string{"a file": before})
		patch := tree.Dir(dir).Patch(map[string][]byte{"a file": []byte(after), `new/"file"`: []byte(after)})
		write(t, dir, map[string]string{"patch": patch})
		command := []string{"git", "apply", "patch"}
		if strings.HasPrefix(patch, redact.WithoutContext) {
			command = append(command, "--unidiff-zero")
		}
		corpus.Run(t, dir, command...)
		for _, name := range []string{"a file", `new/"file"`} {
			if got, _ := tree.Dir(dir).ReadFile(name); string(got) != after {
				t.Fatalf("%s is %q, want %q, after\n%s", name, got, after, patch)
			}
		}
	}
}

func TestAFailedReadIsRememberedAndAnAbsentFileIsNot(t *testing.T) {
	dir, _, commit := committed(t, map[string]string{"a": "text\n"})
	disk := tree.Dir(dir)
	for _, files := range []*tree.Tree{commit, disk} {
		if files.Exists("b") || files.Exists("a/b") || files.Exists("../a") || files.Err() != nil {
			t.Fatalf("absent files exist, or count as failures: %v", files.Err())
		}
	}
	corpus.Run(t, dir, "sh", "-c", `rm -f .git/objects/$(git rev-parse HEAD:a | sed 's,..,&/,') a`)
	for _, files := range []*tree.Tree{commit, disk} {
		if _, err := files.ReadOptional("a"); err == nil || files.Err() != nil {
			t.Errorf("an optional read gives %v, and leaves the failure %v", err, files.Err())
		}
		_, _ = files.With(nil).ReadFile("a")
		if err := files.Err(); err == nil || !strings.Contains(err.Error(), "cannot read `a`") {
			t.Errorf("the failure is %v", err)
		}
	}
}

func TestGrepPassesOverNoFile(t *testing.T) {
	dir, repository, _ := committed(t, map[string]string{".gitattributes": "*.yaml binary\n", "a.yaml": "Role\n"})
	if found, err := repository.Grep(t.Context(), "HEAD", []string{"Role"}, []string{".yaml"}); len(found) != 1 {
		t.Errorf("a file that attributes call binary: %q, %v", found, err)
	}
	corpus.Run(t, dir, "sh", "-c", `rm -f .git/objects/$(git rev-parse HEAD:a.yaml | sed 's,..,&/,')`)
	if _, err := repository.Grep(t.Context(), "HEAD", []string{"Ro"}, []string{".yaml"}); err == nil {
		t.Error("a file that git cannot read counts as no match")
	}
}

func TestASubmoduleIsNotEdited(t *testing.T) {
	dir, repository, _ := committed(t, map[string]string{"a": "1\n"})
	corpus.Run(t, dir, "sh", "-c", "git clone -q . sub && git add --no-warn-embedded-repo sub")
	files, err := repository.Worktree(t.Context())
	if err != nil || !files.Exists("sub/a") {
		t.Fatalf("the submodule is not read: %v", err)
	}
	for name, refused := range map[string]bool{"a": false, "sub/a": true} {
		if _, err := files.Edited([]object.Edit{{File: name, Line: 1, EndLine: 1}}); (err != nil) != refused {
			t.Errorf("%s: %v", name, err)
		}
	}
}
