package review_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rbacbot/rbacbot/internal/corpus"
	"github.com/rbacbot/rbacbot/internal/corpus/sampled"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/review"
	"github.com/rbacbot/rbacbot/internal/view"
)

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func commitAll(t *testing.T, dir string) {
	t.Helper()
	corpus.Run(t, dir, "git", "init", "-q", "-b", "main", "--template=")
	corpus.Run(t, dir, "git", "add", "-A")
	corpus.Run(t, dir, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false", "commit", "-q", "-m", "commit")
}

func rewrite(t *testing.T, file string, change func(string) string) {
	t.Helper()
	text, err := os.ReadFile(file)
	succeed(t, err)
	succeed(t, os.WriteFile(file, []byte(change(string(text))), 0o644))
}

func initModule(t *testing.T, dir string) *review.FirstDeclaration {
	t.Helper()
	d, err := review.Init(t.Context(), review.Options{Dir: dir, Paths: []string{"."}})
	succeed(t, err)
	succeed(t, d.Write())
	t.Logf("describes %d of %d objects, with %d TODOs", len(d.Described), d.Total(), d.TODOs())
	return d
}

// decide answers each TODO in the way that changes no access. It cannot answer a `when`.
func decide(text string) string {
	text = regexp.MustCompile(`scope: "TODO: Cluster.*`).ReplaceAllString(text, "scope: Namespaced\n    reason: decided")
	text = regexp.MustCompile(`scope: "TODO.*`).ReplaceAllString(text, "scope: Namespaced")
	return regexp.MustCompile(`(noAccess|reason): "TODO.*`).ReplaceAllString(text, "$1: decided")
}

// keepSystemCapabilities has `sync` pass over the two that every declaration stands for.
func keepSystemCapabilities(t *testing.T, dir, module string) {
	t.Helper()
	role := `{kind: ClusterRole, name: "d8:system-capability:` + module
	text := "linters-settings: {rbac: {exclude-rules: {sync: [" + role + `:view"}, ` + role + `:edit"}]}}}`
	succeed(t, os.WriteFile(filepath.Join(dir, ".dmtlint.yaml"), []byte(text), 0o644))
}

func declarationFindings(r *report.Report) (found []string) {
	for _, f := range r.Findings {
		if family, _, _ := strings.Cut(f.Rule, "/"); slices.Contains([]string{"declaration", "coverage", "sync", "render"}, family) {
			found = append(found, f.Rule+": "+f.Message)
		}
	}
	return found
}

// mayStay matches the reasons for which an object of the corpus stays hand-written.
var mayStay = regexp.MustCompile("`include`|before Deckhouse 1.78|not one declared account|cannot put it in this folder|which stays hand-written|guards only the binding")

// This is the procedure of docs/guides/deckhouse.md.
func TestAdoptingACorpusModuleChangesNoAccess(t *testing.T) {
	archives, _ := filepath.Glob(filepath.Join(corpus.Dir(t), "modules", "*.tar.gz"))
	if len(archives) == 0 {
		t.Fatal("the corpus has no modules")
	}
	for _, archive := range sampled.Of(archives) {
		name := strings.TrimSuffix(filepath.Base(archive), ".tar.gz")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			corpus.Run(t, dir, "tar", "-xzf", archive)
			commitAll(t, dir)
			for _, h := range initModule(t, dir).HandWritten {
				if !mayStay.MatchString(h.Reason) {
					t.Errorf("%s stays hand-written: %s", h.ID, h.Reason)
				}
			}
			rewrite(t, filepath.Join(dir, "rbac.yaml"), decide)
			keepSystemCapabilities(t, dir, name)
			for _, run := range []string{"first", "second"} {
				fixed, err := review.Fix(t.Context(), review.Options{Dir: dir}, object.FollowDeclaration)
				succeed(t, err)
				succeed(t, fixed.Write())
				if left := declarationFindings(fixed.Left); len(left) > 0 || (run == "second" && len(fixed.Files) > 0) {
					t.Errorf("the %s fix leaves %q and changes\n%s", run, left, fixed.Patch)
				}
			}
			r, err := review.Review(t.Context(), review.Options{Dir: dir, Base: "main"})
			succeed(t, err)
			if len(r.Units) != 1 || r.Units[0].Status != report.Reviewed || len(r.Changes) > 0 || len(r.NewFindings()) > 0 {
				t.Errorf("%s, with the changes %+v", view.Headline(r), r.Changes)
			}
		})
	}
}

func TestInitDescribesWhatARealDeclarationDoes(t *testing.T) {
	declarations, _ := filepath.Glob(filepath.Join(corpus.Dir(t), "declared", "*", "rbac.yaml"))
	if len(declarations) == 0 {
		t.Fatal("the corpus has no declarations")
	}
	for _, file := range declarations {
		name := filepath.Base(filepath.Dir(file))
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			succeed(t, os.CopyFS(dir, os.DirFS(filepath.Dir(file))))
			theirs := declaredIn(t, dir)
			succeed(t, os.Remove(filepath.Join(dir, "rbac.yaml")))
			d := initModule(t, dir)
			if diff := cmp.Diff(sortedKeys(theirs), sortedKeys(declaredIn(t, dir))); diff != "" {
				t.Errorf("declared objects (-real +ours):\n%s", diff)
			}
			if len(d.Cautions) > 0 {
				keepSystemCapabilities(t, dir, name)
			}
			r, err := review.Lint(t.Context(), review.Options{Dir: dir})
			succeed(t, err)
			if found := declarationFindings(r); len(found) > 0 {
				t.Errorf("found %q", found)
			}
		})
	}
}

func TestFixWorksOnACommit(t *testing.T) {
	const edit, view = "templates/rbacv2/use/edit.yaml", "templates/rbacv2/use/view.yaml"
	dir, original := t.TempDir(), os.DirFS("../../testdata/modules/widgets")
	succeed(t, os.CopyFS(dir, original))
	rewrite(t, filepath.Join(dir, view), func(text string) string { return strings.Replace(text, "  - watch\n", "", 1) })
	commitAll(t, dir)
	rewrite(t, filepath.Join(dir, edit), func(text string) string { return strings.Replace(text, "  - patch\n", "", 1) })
	commitAll(t, dir)
	succeed(t, os.RemoveAll(filepath.Join(dir, "templates"))) // the working directory plays no part

	for name, c := range map[string]struct {
		base   string
		follow object.Follow
		want   []string
	}{
		"alone, every finding":         {"", object.FollowDeclaration, []string{edit, view}},
		"with a base, only new ones":   {"HEAD~1", object.FollowDeclaration, []string{edit}},
		"following the templates' way": {"HEAD~1", object.FollowTemplates, []string{"rbac.yaml"}},
	} {
		fixed, err := review.Fix(t.Context(), review.Options{Dir: dir, Base: c.base, Head: "HEAD"}, c.follow)
		succeed(t, err)
		if got := sortedKeys(fixed.Files); !slices.Equal(got, c.want) || len(fixed.Left.NewFindings()) > 0 || fixed.Write() == nil {
			t.Errorf("%s: changes %q and leaves %+v", name, got, fixed.Left.NewFindings())
		}
	}
}
