package tree

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

// Repository is a git repository, read through the git command and never changed.
type Repository struct {
	Root  string // the top of its working directory
	store *store

	searches sync.Map // see Grep
}

// OpenRepository finds the repository that holds dir. Close it after use.
func OpenRepository(dir string) (*Repository, error) {
	root, err := filepath.Abs(dir)
	for err == nil {
		if _, statErr := os.Stat(filepath.Join(root, ".git")); statErr == nil {
			r := &Repository{Root: root}
			r.store = newStore(r.command(context.Background(), "cat-file", "--batch"))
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

// Close stops the git process that serves file contents.
func (r *Repository) Close() { r.store.close() }

// Err says why a folder of a commit could not be read, if there was one. Whoever
// walks a tree takes such a folder for empty, so ask before trusting what they found.
func (r *Repository) Err() error {
	r.store.mutex.Lock()
	defer r.store.mutex.Unlock()
	return r.store.failure
}

func (r *Repository) command(ctx context.Context, args ...string) *exec.Cmd {
	// In a container the workspace belongs to another user, which git refuses unless told.
	trusted := []string{"-c", "safe.directory=" + filepath.ToSlash(r.Root), "-c", "core.fsmonitor=false", "--no-optional-locks"}
	cmd := exec.CommandContext(ctx, "git", append(trusted, args...)...)
	cmd.Dir = r.Root
	return cmd
}

func (r *Repository) git(ctx context.Context, args ...string) (string, error) {
	cmd := r.command(ctx, args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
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
		return &Tree{&commit{store: r.store, top: top}}, nil
	}
	_, err := r.CommitID(ctx, id)
	return nil, cmp.Or(err, fmt.Errorf("git cannot read the commit %q: check the repository with `git fsck`", id))
}

// Worktree returns the working directory as a commit of everything would hold it: without the files that git ignores.
func (r *Repository) Worktree(ctx context.Context) (*Tree, error) {
	var index string
	indexErr := make(chan error)
	go func() {
		var err error
		index, err = r.git(ctx, "ls-files", "-z", "--stage")
		indexErr <- err
	}()
	touched, err := r.git(ctx, "ls-files", "-z", "--modified", "--others", "--exclude-standard")
	if err = cmp.Or(<-indexErr, err); err != nil {
		return nil, err
	}
	files := parseIndex(index)
	for name := range strings.SplitSeq(touched, "\x00") {
		delete(files, name)
		if info, err := os.Lstat(filepath.Join(r.Root, name)); err == nil && info.Mode().Type()&^fs.ModeSymlink == 0 {
			files[name] = entry{mode: info.Mode().Type()}
		}
	}
	return &Tree{newListing(files, Dir(r.Root).source.read)}, nil
}

// parseIndex reads records of the form "mode id stage\tpath".
func parseIndex(out string) map[string]entry {
	files := make(map[string]entry, strings.Count(out, "\x00"))
	for record := range strings.SplitSeq(out, "\x00") {
		meta, name, _ := strings.Cut(record, "\t")
		mode, meta, _ := strings.Cut(meta, " ")
		id, _, _ := strings.Cut(meta, " ")
		if e, isOwn := gitEntry(mode, id); isOwn && fs.ValidPath(name) {
			files[name] = e
		}
	}
	return files
}
