package tree

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// listing is a source whose files git has named in advance.
type listing struct {
	dirs   map[string][]entry
	reader func(name string, e entry) ([]byte, error)
	blobs  *blobReader // for a commit
}

func newListing(files map[string]entry, reader func(string, entry) ([]byte, error)) *listing {
	l := &listing{dirs: map[string][]entry{".": nil}, reader: reader}
	for name, e := range files {
		for known := false; !known; e = (entry{mode: fs.ModeDir}) {
			var dir string
			dir, e.name = path.Split(name)
			if name = strings.TrimSuffix(dir, "/"); name == "" {
				name = "."
			}
			_, known = l.dirs[name]
			l.dirs[name] = append(l.dirs[name], e)
		}
	}
	for _, entries := range l.dirs {
		slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.name, b.name) })
	}
	return l
}

func (l *listing) list(dir string) ([]entry, error) {
	entries, found := l.dirs[dir]
	if !found {
		return nil, fs.ErrNotExist
	}
	return entries, nil
}

func (l *listing) read(name string, e entry) ([]byte, error) { return l.reader(name, e) }

// Empty returns a tree with no files.
func Empty() *Tree { return &Tree{newListing(nil, nil)} }

// Prefetch asks git for files that will be read, all at once: a round trip for each costs more than its content.
func (t *Tree) Prefetch(names []string) {
	l, listed := t.source.(*listing)
	if !listed || l.blobs == nil {
		return
	}
	var ids []string
	for _, name := range names {
		if e, err := t.entry(name); err == nil && e.blob != "" {
			ids = append(ids, e.blob)
		}
	}
	_ = l.blobs.fetch(ids) // reading the file reports it
}
