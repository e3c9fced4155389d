package tree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Request names the trees of a run.
type Request struct {
	Dir   string   // a folder in the repository; Paths are relative to it
	Paths []string // none means all

	// Base and Head are revisions. An empty Base is the default branch, an empty Head the working directory.
	Base, Head string
	ExactBase  bool   // Base is the merge base
	Target     string // the commit that the change goes to, if not the merge base
}

// Open opens head and its merge base. The caller may know their ids already.
func (q Request) Open(ctx context.Context, baseID, headID string) (*Change, error) {
	repository, err := OpenRepository(q.startDir())
	if err != nil {
		return nil, fmt.Errorf("%w: a review compares two commits; to check one folder, use `rbacbot lint`", err)
	}
	c := &Change{Root: repository.Root, Repository: repository, BaseID: baseID, HeadID: headID}
	// Each side starts git, and neither waits for the other.
	headErr := make(chan error, 1)
	go func() { headErr <- c.openHead(ctx, q) }()
	err = c.openBase(ctx, q)
	err = cmp.Or(<-headErr, err)
	if err == nil {
		if baseID == "" {
			c.complete(ctx)
		}
		c.Diff = Compare(c.Base, c.Head)
		err = cmp.Or(c.Err(), c.resolvePaths(q))
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// complete has a partial clone fetch what it lacks of the commits, since a worker gets none of the user's credentials.
func (c *Change) complete(ctx context.Context) {
	_ = c.Repository.FetchMissing(ctx, cmp.Or(c.BaseID, "HEAD"), cmp.Or(c.HeadID, "HEAD")) // the run ends only if it reads what is still missing
}

func (c *Change) openHead(ctx context.Context, q Request) (err error) {
	if c.HeadID == "" && q.Head != "" {
		if c.HeadID, err = c.Repository.CommitID(ctx, q.Head); err != nil {
			return err
		}
	}
	if c.HeadID == "" {
		c.Head, err = c.Repository.Worktree(ctx)
	} else {
		c.Head, err = c.Repository.Commit(ctx, c.HeadID)
	}
	return err
}

func (c *Change) openBase(ctx context.Context, q Request) (err error) {
	if c.BaseID == "" {
		if c.BaseID, err = c.resolveBase(ctx, q); err != nil {
			return err
		}
	}
	c.Base, err = c.Repository.Commit(ctx, c.BaseID)
	if c.Target = c.Base; err == nil && q.Target != "" && q.Target != c.BaseID {
		c.Target, err = c.Repository.Commit(ctx, q.Target)
	}
	return err
}

func (c *Change) resolveBase(ctx context.Context, q Request) (id string, err error) {
	base := q.Base
	if base == "" {
		if base, err = c.Repository.DefaultBranch(); err != nil {
			return "", err
		}
	}
	if q.ExactBase {
		return c.Repository.CommitID(ctx, base)
	}
	return c.Repository.MergeBase(ctx, base, cmp.Or(q.Head, "HEAD"))
}

// OpenAlone opens one revision with no base, or else the working directory.
func (q Request) OpenAlone(ctx context.Context, revision string) (*Change, error) {
	if revision == "" {
		return q.openDirectory(ctx)
	}
	q.Head, q.Base, q.ExactBase = revision, revision, true
	c, err := q.Open(ctx, "", "")
	if err == nil {
		c.Base, c.BaseID, c.Diff = nil, "", nil
	}
	return c, err
}

// openDirectory opens the working directory: the repository's, or else the folder itself.
func (q Request) openDirectory(ctx context.Context) (*Change, error) {
	root, err := filepath.Abs(q.startDir())
	if err != nil {
		return nil, err
	}
	c := &Change{Root: root, Head: Dir(root)}
	if repository, err := OpenRepository(root); err == nil {
		c.Root, c.Repository = repository.Root, repository
		if c.Head, err = repository.Worktree(ctx); err != nil {
			return nil, err
		}
		c.complete(ctx)
	}
	err = c.resolvePaths(q)
	return c, cmp.Or(c.Err(), err)
}

// startDir is the folder whose repository is meant: that of the one path given, if it lies elsewhere.
func (q Request) startDir() string {
	dir := cmp.Or(q.Dir, ".")
	if len(q.Paths) == 0 {
		return dir
	}
	first, _ := filepath.Abs(q.OnDisk(q.Paths[0]))
	here, _ := filepath.Abs(dir)
	if relative, err := filepath.Rel(here, first); err == nil && filepath.IsLocal(relative) {
		if own, err := OpenRepository(first); err == nil && len(q.Paths) == 1 {
			return own.Root
		}
		return dir
	}
	if info, err := os.Stat(first); err != nil || !info.IsDir() || len(q.Paths) > 1 {
		return filepath.Dir(first)
	}
	return first
}

// OnDisk returns the place of a path that the user gave.
func (q Request) OnDisk(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(q.Dir, name)
}

func (c *Change) resolvePaths(q Request) error {
	for _, given := range q.Paths {
		absolute, err := filepath.Abs(q.OnDisk(given))
		if err != nil {
			return err
		}
		relative, err := filepath.Rel(c.Root, absolute)
		if err != nil || !filepath.IsLocal(relative) {
			return fmt.Errorf("%s lies outside %s: check each repository in a run of its own", given, c.Root)
		}
		name := filepath.ToSlash(relative)
		if reason := c.Head.Unseen(name); reason != nil && !c.Head.Exists(name) {
			return fmt.Errorf("%s %w", given, reason)
		}
		if !c.Head.Exists(name) && (c.Base == nil || !c.Base.Exists(name)) {
			return fmt.Errorf("%s does not exist, or git ignores it: name a chart, a module or a folder that holds some", given)
		}
		c.Paths = append(c.Paths, name)
	}
	if len(c.Paths) == 0 {
		c.Paths = []string{"."}
	}
	return nil
}

// OpenInput opens a file that the user gave, or for "-" the standard input. It also returns
// the file's name in a report: its path below the root, if it lies there.
func (q Request) OpenInput(root, given string) (name string, file *os.File, err error) {
	if given == "-" {
		return "<stdin>", os.Stdin, nil
	}
	absolute, _ := filepath.Abs(q.OnDisk(given)) // if it fails, so does Open
	if relative, err := filepath.Rel(root, absolute); err == nil && filepath.IsLocal(relative) {
		given = filepath.ToSlash(relative)
	}
	file, err = os.Open(absolute)
	return given, file, errors.Unwrap(err) // the message has the path already
}
