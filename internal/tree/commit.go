package tree

import (
	"io/fs"
	"path"
	"slices"
	"sync"
)

// commit is a source that reads a folder when it is first asked for: a change to one chart of a thousand needs few.
type commit struct {
	store  *store
	top    string
	listed sync.Map // a folder's entries, by its path
}

func (c *commit) list(dir string) ([]entry, error) {
	if known, _ := c.listed.Load(dir); known != nil {
		entries, _ := known.([]entry)
		return entries, nil
	}
	id, err := c.folderID(dir)
	if err != nil {
		return nil, err
	}
	entries, err := c.store.folder(id)
	if err == nil {
		c.listed.Store(dir, entries)
	}
	return entries, err
}

func (c *commit) folderID(dir string) (string, error) {
	if dir == "." {
		return c.top, nil
	}
	siblings, err := c.list(path.Dir(dir))
	if err != nil {
		return "", err
	}
	if i, found := search(siblings, path.Base(dir)); found && siblings[i].IsDir() {
		return siblings[i].id, nil
	}
	return "", fs.ErrNotExist
}

func (c *commit) read(_ string, e entry) ([]byte, error) { return c.store.read(e.id) }

// Prefetch asks git at once for files that will be read.
func (t *Tree) Prefetch(names []string) {
	c, isCommit := t.source.(*commit)
	if !isCommit {
		return
	}
	var ids []string
	for _, name := range names {
		if e, err := t.entry(name); err == nil && e.id != "" {
			ids = append(ids, e.id)
		}
	}
	c.store.prefetch(ids)
}

// PrefetchFolders asks git for a folder and all below it, a level at a time. Call it before a walk of many.
func (t *Tree) PrefetchFolders(dir string) {
	c, isCommit := t.source.(*commit)
	if !isCommit || !fs.ValidPath(dir) {
		return
	}
	top, err := c.folderID(dir)
	for level := []string{top}; err == nil && len(level) > 0; {
		c.store.prefetch(slices.Clone(level))
		var next []string
		for _, id := range level {
			entries, _ := c.store.folder(id) // the walk meets it too
			for _, e := range entries {
				if e.IsDir() {
					next = append(next, e.id)
				}
			}
		}
		slices.Sort(next)
		level = slices.Compact(next)
	}
}
