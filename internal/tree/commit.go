package tree

import (
	"io/fs"
	"slices"
	"sync"
)

// commit is a source that reads a folder when it is first asked for: a change to one chart of a thousand needs few.
type commit struct {
	repository *Repository
	top        string
	listed     sync.Map // a folder's entries, by its path
}

func (c *commit) list(dir string) (entries []entry, err error) {
	if known, _ := c.listed.Load(dir); known != nil {
		entries, _ = known.([]entry)
		return entries, nil
	}
	if dir == "." {
		entries, err = c.repository.store.folder(c.top)
	} else {
		entries, err = c.repository.below(dir, c.list)
	}
	if err == nil {
		c.listed.Store(dir, entries)
	}
	return entries, err
}

func (*commit) read(_ string, e entry) ([]byte, error) { return e.store.read(e.id) }

// Prefetch asks git at once for files that will be read.
func (t *Tree) Prefetch(names []string) {
	c, isCommit := t.source.(*commit)
	if !isCommit {
		return
	}
	var ids []string
	for _, name := range names {
		if e, err := t.entry(name); err == nil && e.store == c.repository.store && !e.submodule {
			ids = append(ids, e.id)
		}
	}
	c.repository.store.prefetch(ids)
}

// PrefetchFolders asks git for a folder and all below it, a level at a time. Call it before a walk of many.
func (t *Tree) PrefetchFolders(dir string) {
	c, isCommit := t.source.(*commit)
	if !isCommit || !fs.ValidPath(dir) {
		return
	}
	objects, top := c.repository.store, c.top
	if dir != "." {
		e, err := t.entry(dir)
		if err != nil || !e.IsDir() || e.submodule {
			return
		}
		objects, top = e.store, e.id
	}
	for level := []string{top}; len(level) > 0; {
		objects.prefetch(slices.Clone(level))
		var next []string
		for _, id := range level {
			entries, _ := objects.folder(id) // the walk meets it too
			for _, e := range entries {
				if e.IsDir() && !e.submodule {
					next = append(next, e.id)
				}
			}
		}
		slices.Sort(next)
		level = slices.Compact(next)
	}
}
