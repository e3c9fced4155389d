package review

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/rbacbot/rbacbot/internal/config"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/tree"
)

// workspace is the trees of a run, and the settings that apply to them.
type workspace struct {
	root       string           // on disk
	repository *tree.Repository // nil outside one
	paths      []string         // within the trees

	base, head     *tree.Tree // base is nil in a lint
	target         *tree.Tree // the branch that the change goes to; the base, unless Options.Target says otherwise
	baseID, headID string
	diff           *tree.Diff
	edits          map[string][]byte // the files of head that exist only in memory, by path

	config       *config.Config
	configOfBase *config.Config   // see baseConfig
	gate         *gate            // set if the configuration comes from the target
	settings     []object.Setting // from --values and --set
	namespace    string

	accessTable bool

	question *rbac.Question // asked of each unit, in place of a review

	layout     *layout // head's; see layouts
	neighbours map[unitKey]*neighbour
	mentions   mentions

	inWorker    bool
	step        func(name string) // in a worker, tells its watch what is being worked on
	baseFailure *object.Failure
	apart       bool
}

func (w *workspace) close() {
	if w.repository != nil {
		w.repository.Close()
	}
}

// unread says why a file or folder of the trees could not be read, if there was one. No result stands then.
func (w *workspace) unread() error { return w.head.Err() }

// openChange opens head and its merge base.
func openChange(ctx context.Context, options Options) (*workspace, error) {
	return openCommits(ctx, options, "", "")
}

// openCommits is openChange for a caller that may know the commits already.
func openCommits(ctx context.Context, options Options, baseID, headID string) (*workspace, error) {
	repository, err := tree.OpenRepository(startDir(options))
	if err != nil {
		return nil, fmt.Errorf("%w: a review compares two commits; to check one folder, use `rbacbot lint`", err)
	}
	w := &workspace{root: repository.Root, repository: repository, baseID: baseID, headID: headID}
	// Each side starts git, and neither waits for the other.
	headErr := make(chan error, 1)
	go func() { headErr <- w.openHead(ctx, options) }()
	err = w.openBase(ctx, options)
	err = cmp.Or(<-headErr, err)
	if err == nil {
		if baseID == "" {
			w.complete(ctx)
		}
		w.diff = tree.Compare(w.base, w.head)
		err = cmp.Or(w.unread(), w.resolvePaths(options))
	}
	if err != nil {
		w.close()
		return nil, err
	}
	return w, nil
}

// complete has a partial clone fetch what it lacks of the commits, since a worker gets none of the user's credentials.
func (w *workspace) complete(ctx context.Context) {
	_ = w.repository.FetchMissing(ctx, nil, cmp.Or(w.baseID, "HEAD"), cmp.Or(w.headID, "HEAD")) // the run ends only if it reads what is still missing
}

func (w *workspace) openHead(ctx context.Context, options Options) (err error) {
	if w.headID == "" && options.Head != "" {
		if w.headID, err = w.repository.CommitID(ctx, options.Head); err != nil {
			return err
		}
	}
	if w.headID == "" {
		w.head, err = w.repository.Worktree(ctx)
	} else {
		w.head, err = w.repository.Commit(ctx, w.headID)
	}
	return err
}

func (w *workspace) openBase(ctx context.Context, options Options) (err error) {
	if w.baseID == "" {
		if w.baseID, err = w.resolveBase(ctx, options); err != nil {
			return err
		}
	}
	w.base, err = w.repository.Commit(ctx, w.baseID)
	if w.target = w.base; err == nil && options.Target != "" && options.Target != w.baseID {
		w.target, err = w.repository.Commit(ctx, options.Target)
	}
	return err
}

func (w *workspace) resolveBase(ctx context.Context, options Options) (id string, err error) {
	base := options.Base
	if base == "" {
		if base, err = w.repository.DefaultBranch(); err != nil {
			return "", err
		}
	}
	if options.ExactBase {
		return w.repository.CommitID(ctx, base)
	}
	return w.repository.MergeBase(ctx, base, cmp.Or(options.Head, "HEAD"))
}

// openDirectory opens the working directory: the repository's, or else the folder itself.
func openDirectory(ctx context.Context, options Options) (*workspace, error) {
	root, err := filepath.Abs(startDir(options))
	if err != nil {
		return nil, err
	}
	w := &workspace{root: root, head: tree.Dir(root)}
	if repository, err := tree.OpenRepository(root); err == nil {
		w.root, w.repository = repository.Root, repository
		if w.head, err = repository.Worktree(ctx); err != nil {
			return nil, err
		}
		w.complete(ctx)
	}
	err = w.resolvePaths(options)
	return w, cmp.Or(w.unread(), err)
}

// startDir is the folder whose repository is meant: that of the one path given, if it lies elsewhere.
func startDir(options Options) string {
	dir := cmp.Or(options.Dir, ".")
	if len(options.Paths) == 0 {
		return dir
	}
	first, _ := filepath.Abs(onDisk(options, options.Paths[0]))
	here, _ := filepath.Abs(dir)
	if relative, err := filepath.Rel(here, first); err == nil && filepath.IsLocal(relative) {
		if own, err := tree.OpenRepository(first); err == nil && len(options.Paths) == 1 {
			return own.Root
		}
		return dir
	}
	if info, err := os.Stat(first); err != nil || !info.IsDir() || len(options.Paths) > 1 {
		return filepath.Dir(first)
	}
	return first
}

func onDisk(options Options, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(options.Dir, name)
}

func (w *workspace) resolvePaths(options Options) error {
	for _, given := range options.Paths {
		absolute, err := filepath.Abs(onDisk(options, given))
		if err != nil {
			return err
		}
		relative, err := filepath.Rel(w.root, absolute)
		if err != nil || !filepath.IsLocal(relative) {
			return fmt.Errorf("%s lies outside %s: check each repository in a run of its own", given, w.root)
		}
		name := filepath.ToSlash(relative)
		if reason := w.head.Unseen(name); reason != nil && !w.head.Exists(name) {
			return fmt.Errorf("%s %w", given, reason)
		}
		if !w.head.Exists(name) && (w.base == nil || !w.base.Exists(name)) {
			return fmt.Errorf("%s does not exist, or git ignores it: name a chart, a module or a folder that holds some", given)
		}
		w.paths = append(w.paths, name)
	}
	if len(w.paths) == 0 {
		w.paths = []string{"."}
	}
	return nil
}
