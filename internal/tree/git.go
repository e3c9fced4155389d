package tree

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

// Repository is a git repository, read through the git command. Only a partial clone changes: it gains what it lacks.
type Repository struct {
	Root  string // the top of its working directory
	store *store

	ledger    *ledger
	lender    string                 // see BorrowFiles
	commonDir func() (string, error) // the lender's .git, also for a linked working directory

	searches   sync.Map // see Grep
	submodules sync.Map // see submoduleStore
}

// OpenRepository finds the repository that holds dir. Close it after use.
func OpenRepository(dir string) (*Repository, error) {
	root, err := filepath.Abs(dir)
	for err == nil {
		if _, statErr := os.Stat(filepath.Join(root, ".git")); statErr == nil {
			r := &Repository{Root: root, lender: lenderOf(root)}
			r.store = newStore(r.command(context.Background(), "cat-file", "--batch"))
			r.ledger = &ledger{repository: r}
			r.commonDir = sync.OnceValues(func() (string, error) {
				return r.git(context.Background(), "-c", "safe.directory="+filepath.ToSlash(r.lender), "-C", r.lender, "rev-parse", "--path-format=absolute", "--git-common-dir")
			})
			return r, nil
		}
		parent := filepath.Dir(root)
		if parent == root {
			err = errors.New("not in a git repository")
		}
		root = parent
	}
	return nil, err
}

// Close stops the git processes that serve file contents.
func (r *Repository) Close() {
	r.store.close()
	for key := range r.submodules.Range {
		dir, _ := key.(string)
		if objects := r.submoduleStore(dir); objects != nil {
			objects.close()
		}
	}
}

func (r *Repository) command(ctx context.Context, args ...string) *exec.Cmd {
	// In a container the workspace belongs to another user, which git refuses unless told.
	trusted := []string{"-c", "safe.directory=" + filepath.ToSlash(r.Root), "-c", "core.fsmonitor=false", "--no-optional-locks"}
	cmd := exec.CommandContext(ctx, "git", append(trusted, args...)...)
	cmd.Dir = r.Root
	return cmd
}

func (r *Repository) git(ctx context.Context, args ...string) (string, error) {
	return r.gitWith(ctx, "", args...)
}

func (r *Repository) gitWith(ctx context.Context, input string, args ...string) (string, error) {
	cmd := r.command(ctx, args...)
	if input != "" {
		cmd.Stdin = strings.NewReader(input)
	}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		for args[0] == "-c" {
			args = args[2:]
		}
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, strings.TrimSpace(stderr.String()))
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}

// CommitID returns the full id of the commit that a revision names.
func (r *Repository) CommitID(ctx context.Context, revision string) (string, error) {
	if id, _, found := r.store.commit(revision); found {
		return id, nil
	}
	// This says why not.
	id, err := r.git(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return "", fmt.Errorf("unknown revision %q: fetch it, or name a branch, tag or commit of this repository", revision)
	}
	return id, err
}

// DefaultBranch returns the revision that pull requests usually go to.
func (r *Repository) DefaultBranch() (string, error) {
	for _, branch := range []string{"origin/HEAD", "origin/main", "origin/master", "main", "master"} {
		if _, _, found := r.store.commit(branch); found {
			return branch, nil
		}
	}
	return "", errors.New("found no default branch (origin/HEAD, main or master): name the base with --base")
}

// MergeBase returns the id of the newest commit that two revisions share.
func (r *Repository) MergeBase(ctx context.Context, base, head string) (string, error) {
	id, err := r.git(ctx, "merge-base", "--end-of-options", base, head)
	if err == nil {
		return id, nil
	}
	for _, revision := range []string{base, head} {
		if _, err := r.CommitID(ctx, revision); err != nil {
			return "", err
		}
	}
	return "", fmt.Errorf("%q and %q share no commit: in a shallow clone, run `git fetch --unshallow`", base, head)
}

// Commit returns the tree of a commit, read from the object store.
func (r *Repository) Commit(ctx context.Context, id string) (*Tree, error) {
	if _, top, found := r.store.commit(id); found {
		return &Tree{&commit{repository: r, top: top}, r.ledger}, nil
	}
	_, err := r.CommitID(ctx, id)
	return nil, cmp.Or(err, fmt.Errorf("git cannot read the commit %q: check the repository with `git fsck`", id))
}
