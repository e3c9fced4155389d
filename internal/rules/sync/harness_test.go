package sync_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/corpus/sampled"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/review"
	"github.com/rbacbot/rbacbot/internal/tree"
)

// failer is what testing.T and rapid.T have in common.
type failer interface {
	Helper()
	Fatalf(string, ...any)
}

// module is a copy of a module that a test may change.
type module struct {
	t   failer
	dir string
}

const examples = "../../../testdata/modules"

func copyModule(t failer, from, to string) module {
	m := module{t, to}
	m.must(os.CopyFS(to, os.DirFS(from)))
	m.must(os.RemoveAll(filepath.Join(to, "expected.yaml")))
	return m
}

func (m module) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatalf("%v", err)
	}
}

// read returns "" for a file that is not there.
func (m module) read(name string) string {
	data, err := os.ReadFile(filepath.Join(m.dir, name))
	if !os.IsNotExist(err) {
		m.must(err)
	}
	return string(data)
}

func (m module) write(name, text string) {
	m.must(os.MkdirAll(filepath.Dir(filepath.Join(m.dir, name)), 0o755))
	m.must(os.WriteFile(filepath.Join(m.dir, name), []byte(text), 0o644))
}

// replace changes the first occurrence.
func (m module) replace(name, old, text string) {
	m.t.Helper()
	if !strings.Contains(m.read(name), old) {
		m.t.Fatalf("%s does not contain:\n%s", name, old)
	}
	m.write(name, strings.Replace(m.read(name), old, text, 1))
}

// lint returns the findings of the families that judge a declaration, and failures to render.
func (m module) lint() []report.Finding {
	r, err := review.Lint(context.Background(), review.Options{Dir: m.dir})
	m.must(err)
	if len(r.Units) != 1 {
		m.t.Fatalf("got %d units, want the module", len(r.Units))
	}
	return slices.DeleteFunc(r.Findings, func(f report.Finding) bool {
		family, _, _ := strings.Cut(f.Rule, "/")
		return !slices.Contains([]string{"declaration", "coverage", "sync", "render"}, family)
	})
}

// apply makes a fix, and returns the function that takes it back.
func (m module) apply(fix report.Fix) (undo func()) {
	before, byFile := map[string]string{}, map[string][]object.Edit{}
	for _, edit := range fix.Edits {
		byFile[edit.File] = append(byFile[edit.File], edit)
	}
	for file, edits := range byFile {
		if _, err := os.Stat(filepath.Join(m.dir, file)); err == nil {
			before[file] = m.read(file)
		}
		after, err := tree.Apply([]byte(before[file]), edits)
		m.must(err)
		m.write(file, string(after))
	}
	return func() {
		for file := range byFile {
			if text, existed := before[file]; existed {
				m.write(file, text)
			} else {
				m.must(os.Remove(filepath.Join(m.dir, file)))
			}
		}
	}
}

// checkFixes applies each fix by itself and lints again. Its finding must be gone, and the others no more than before.
func (m module) checkFixes(findings []report.Finding) {
	after := map[string][]report.Finding{}
	for _, f := range sampled.Of(findings) {
		for _, fix := range f.Fixes {
			left, tried := after[fix.Patch]
			if !tried {
				undo := m.apply(fix)
				left = slices.DeleteFunc(m.lint(), func(f report.Finding) bool { return slices.Contains(fix.Leaves, f.Rule) })
				after[fix.Patch] = left
				undo()
			}
			if len(left) >= len(findings) || slices.ContainsFunc(left, func(l report.Finding) bool { return l.Fingerprint == f.Fingerprint }) {
				m.t.Fatalf("after the fix %q of\n%s\nthere is\n%s", fix.Title, m.describe([]report.Finding{f}), m.describe(left))
			}
		}
	}
}

// describe writes findings with their fixes. Of a long edit it shows the start.
func (m module) describe(findings []report.Finding) string {
	var text strings.Builder
	shown := map[string]bool{}
	for _, f := range findings {
		fmt.Fprintf(&text, "%s %s:%d-%d\n  %s\n", f.Rule, f.File, f.Line, f.EndLine, f.Message)
		if len(f.Fixes) == 0 {
			fmt.Fprintf(&text, "  no fix: %s\n", f.NoFix)
		}
		for _, fix := range f.Fixes {
			fmt.Fprintf(&text, "  fix%s: %s\n", map[bool]string{true: " (widens)"}[fix.Widens], fix.Title)
			if shown[fix.Patch] {
				continue
			}
			shown[fix.Patch] = true
			for _, edit := range fix.Edits {
				lines := slices.Collect(strings.Lines(edit.Text))
				if len(lines) > 10 {
					lines = append(lines[:3], fmt.Sprintf("(%d more)\n", len(lines)-3))
				}
				fmt.Fprintf(&text, "    %s:%d-%d\n%s", filepath.Base(edit.File), edit.Line, edit.EndLine, strings.Join(append([]string{""}, lines...), "    |"))
			}
		}
	}
	return text.String()
}
