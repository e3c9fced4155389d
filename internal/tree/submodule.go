package tree

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync"
)

// below lists a folder or a submodule that git knows by its id, given the listing of its parent.
func (r *Repository) below(dir string, list func(dir string) ([]entry, error)) ([]entry, error) {
	siblings, err := list(path.Dir(dir))
	if err != nil {
		return nil, err
	}
	i, found := search(siblings, path.Base(dir))
	if !found || !siblings[i].IsDir() {
		return nil, fs.ErrNotExist
	}
	e := siblings[i]
	if !e.submodule {
		return e.store.folder(e.id)
	}
	if objects := r.submoduleStore(dir); objects != nil {
		if _, top, found := objects.commit(e.id); found {
			return objects.folder(top)
		}
	}
	return nil, unseenSubmodule
}

// submoduleStore returns the objects of the submodule at a path, or nil if it was never cloned.
func (r *Repository) submoduleStore(dir string) *store {
	known, _ := r.submodules.LoadOrStore(dir, sync.OnceValue(func() *store {
		gitDir := filepath.Join(r.lender, dir, ".git")
		if !r.isCheckedOut(dir) {
			common, err := r.commonDir()
			gitDir = filepath.Join(common, "modules", dir)
			if _, absent := os.Stat(filepath.Join(gitDir, "HEAD")); err != nil || absent != nil {
				return nil
			}
		}
		return newStore(r.command(context.Background(), "--git-dir="+gitDir, "--work-tree="+r.Root, "cat-file", "--batch"))
	}))
	open, _ := known.(func() *store)
	return open()
}

// isCheckedOut reports whether a folder of the working directory is a repository. A link could lead to any on the machine.
func (r *Repository) isCheckedOut(dir string) bool {
	_, err := os.Lstat(filepath.Join(r.lender, dir, ".git"))
	return err == nil && !Dir(r.lender).throughLink(dir)
}

func (t *Tree) isSubmodule(name string, e entry) bool {
	return e.submodule || (e.IsDir() && e.id == "" && t.ledger.repository != nil && t.ledger.repository.isCheckedOut(name))
}
