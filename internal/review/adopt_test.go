package review_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rbacbot/rbacbot/internal/corpus"
	"github.com/rbacbot/rbacbot/internal/corpus/sampled"
	"github.com/rbacbot/rbacbot/internal/declaration"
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

// decide answers each TODO in the way that changes no access.
func decide(text string) string {
	text = regexp.MustCompile(`scope: "TODO: Cluster.*`).ReplaceAllString(text, "scope: Namespaced\n    reason: decided")
	text = regexp.MustCompile(`scope: "TODO.*`).ReplaceAllString(text, "scope: Namespaced")
	return regexp.MustCompile(`(noAccess|reason): "TODO.*`).ReplaceAllString(text, "$1: decided")
}

func declarationFindings(r *report.Report) (found []string) {
	for _, f := range r.Findings {
		if family, _, _ := strings.Cut(f.Rule, "/"); slices.Contains([]string{"declaration", "coverage", "sync", "render"}, family) {
			found = append(found, f.Rule+": "+f.Message)
		}
	}
	return found
}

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
			d := initModule(t, dir)
			for _, h := range d.HandWritten {
				if !slices.ContainsFunc(d.Exceptions, func(e *declaration.Exception) bool { return e.Object == h.String() }) {
					t.Errorf("neither an entry nor an exception holds %s", h.ID)
				}
			}
			linted, err := review.Lint(t.Context(), review.Options{Dir: dir})
			succeed(t, err)
			for _, found := range declarationFindings(linted) {
				if !strings.HasPrefix(found, "coverage/todo") && !strings.Contains(found, "open decision") {
					t.Errorf("after init there is %s", found)
				}
			}
			rewrite(t, filepath.Join(dir, "rbac.yaml"), decide)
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
			initModule(t, dir)
			ours := declaredIn(t, dir)
			for _, id := range sortedKeys(theirs) {
				if ours[id] == "" {
					t.Errorf("%s is not declared", id)
				}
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
