package githubtest

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Repo is a git repository with a working directory. Its methods fail the test on any error.
type Repo struct {
	Dir string
	t   testing.TB
}

func newRepo(t testing.TB) *Repo {
	r := &Repo{Dir: t.TempDir(), t: t}
	r.Git("init", "--quiet", "--initial-branch=main", "--template=")
	return r
}

// Git runs git, apart from the user's configuration, and returns its output without the last line end.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	out, err := r.tryGit(args...)
	r.must(err)
	return out
}

func (r *Repo) tryGit(args ...string) (string, error) {
	command := exec.Command("git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "gc.auto=0", "-c", "maintenance.auto=false"}, args...)...)
	command.Dir = r.Dir
	command.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	out, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = errors.New("git " + strings.Join(args, " ") + ": " + string(exit.Stderr))
	}
	return strings.TrimSuffix(string(out), "\n"), err
}

// Read returns a file of the working directory.
func (r *Repo) Read(path string) string {
	r.t.Helper()
	data, err := os.ReadFile(filepath.Join(r.Dir, path))
	r.must(err)
	return string(data)
}

// Write creates or replaces a file.
func (r *Repo) Write(path, text string) {
	r.t.Helper()
	path = filepath.Join(r.Dir, path)
	r.must(os.MkdirAll(filepath.Dir(path), 0o755))
	r.must(os.WriteFile(path, []byte(text), 0o644))
}

// Replace changes the first occurrence of a text, which must be there.
func (r *Repo) Replace(path, old, replacement string) {
	r.t.Helper()
	text := r.Read(path)
	if !strings.Contains(text, old) {
		r.t.Fatalf("%s does not contain %q", path, old)
	}
	r.Write(path, strings.Replace(text, old, replacement, 1))
}

// Copy puts a folder from the disk at that path.
func (r *Repo) Copy(from, path string) {
	r.t.Helper()
	r.must(os.CopyFS(filepath.Join(r.Dir, path), os.DirFS(from)))
}

// Commit commits the working directory and returns the commit.
func (r *Repo) Commit() string {
	r.t.Helper()
	r.Git("add", "--all")
	r.Git("commit", "--quiet", "--allow-empty", "--message=Change")
	return r.checkedOut()
}

func (r *Repo) checkedOut() string {
	head := strings.TrimSpace(r.Read(".git/HEAD"))
	if name, onBranch := strings.CutPrefix(head, "ref: refs/heads/"); onBranch {
		return r.tip(name)
	}
	return head
}

// tip returns a branch's commit without starting git. Nothing here packs the refs.
func (r *Repo) tip(name string) string { return strings.TrimSpace(r.Read(".git/refs/heads/" + name)) }

func (r *Repo) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}
