package sync_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/rbacbot/rbacbot/internal/corpus/sampled"
	"github.com/rbacbot/rbacbot/internal/object"
)

var update = flag.Bool("update", false, "write what each case finds into its `want`")

// A case changes a copy of an example module: widgets, unless it has a section "module NAME".
// Its sections are "write FILE", "append FILE", "remove FILE", "link FILE" (to a new file),
// "edit FILE" with the hunks of a diff, and last "want" with the findings and their fixes.
func TestCases(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txtar")
	if err != nil || len(files) == 0 {
		t.Fatal("no cases", err)
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar"), func(t *testing.T) {
			t.Parallel()
			archive, err := txtar.ParseFile(file)
			if err != nil {
				t.Fatal(err)
			}
			m := arrange(t, archive)
			findings := m.lint()
			got, want := m.describe(findings), &archive.Files[len(archive.Files)-1]
			if *update {
				want.Data = []byte(got)
				m.must(os.WriteFile(file, txtar.Format(archive), 0o644))
			}
			if diff := cmp.Diff(string(want.Data), got); diff != "" {
				t.Fatal(diff)
			}
			m.checkFixes(findings)
		})
	}
}

func arrange(t *testing.T, archive *txtar.Archive) module {
	name, chosen := strings.CutPrefix(archive.Files[0].Name, "module ")
	if !chosen {
		name = "widgets"
	}
	m := copyModule(t, filepath.Join(examples, name), t.TempDir())
	for _, section := range archive.Files {
		switch verb, file, _ := strings.Cut(section.Name, " "); verb {
		case "write":
			m.write(file, string(section.Data))
		case "append":
			m.write(file, m.read(file)+string(section.Data))
		case "remove":
			m.must(os.RemoveAll(filepath.Join(m.dir, file)))
		case "link":
			m.must(os.Rename(filepath.Join(m.dir, file), filepath.Join(m.dir, "target.yaml")))
			m.must(os.Symlink(strings.Repeat("../", strings.Count(file, "/"))+"target.yaml", filepath.Join(m.dir, file)))
		case "edit":
			for hunk := range strings.SplitSeq(string(section.Data), "@@\n") {
				m.replace(file, side(hunk, '-'), side(hunk, '+'))
			}
		case "module", "want":
		default:
			t.Fatalf("unknown section %q", section.Name)
		}
	}
	return m
}

// side returns the lines of a hunk before ('-') or after ('+') the change.
func side(hunk string, mark byte) string {
	var text strings.Builder
	for line := range strings.Lines(hunk) {
		if line[0] == mark || line[0] == ' ' {
			text.WriteString(line[1:])
		}
	}
	return text.String()
}

func TestTheSameBytesEachRun(t *testing.T) {
	archive, err := txtar.ParseFile("testdata/old-scheme-both-kinds.txtar")
	if err != nil {
		t.Fatal(err)
	}
	m := arrange(t, archive)
	for range sampled.Count(40) {
		if diff := cmp.Diff(string(archive.Files[len(archive.Files)-1].Data), m.describe(m.lint())); diff != "" {
			t.Fatal(diff)
		}
	}
}

func TestFilesSavedOnWindowsGiveTheSameFindingsAndFixes(t *testing.T) {
	for _, name := range []string{"verb-added", "rule-condition-dropped", "label-in-helper-call"} {
		archive, err := txtar.ParseFile("testdata/" + name + ".txtar")
		if err != nil {
			t.Fatal(err)
		}
		m := arrange(t, archive)
		for _, file := range []string{"rbac.yaml", "templates/rbacv2/use/view.yaml"} {
			m.write(file, "\ufeff"+strings.ReplaceAll(strings.TrimSuffix(m.read(file), "\n"), "\n", "\r\n"))
		}
		findings := m.lint()
		if diff := cmp.Diff(string(archive.Files[len(archive.Files)-1].Data), m.describe(findings)); diff != "" {
			t.Error(name, diff)
		}
		m.checkFixes(findings)
	}
}

// A comment goes to whichever of these lines the pull request changed.
func TestAFindingNamesTheLinesOfBothSidesAndItsWitness(t *testing.T) {
	archive, err := txtar.ParseFile("testdata/rule-condition-dropped.txtar")
	if err != nil {
		t.Fatal(err)
	}
	f := arrange(t, archive).lint()[0]
	want := []object.Span{
		{File: "rbac.yaml", Line: 25, EndLine: 25},
		{File: "rbac.yaml", Line: 23, EndLine: 29},
		{File: "templates/rbacv2/use/view.yaml", Line: 1, EndLine: 27},
	}
	if diff := cmp.Diff(want, f.Related); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(map[string]any{"widgets": map[string]any{"drafts": false}}, f.Witness.Values); diff != "" {
		t.Error(diff)
	}
}
