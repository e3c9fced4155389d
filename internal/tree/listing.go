package tree

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// listing is a source whose files git has named in advance: the working directory.
type listing struct {
	repository *Repository
	dirs       map[string][]entry
	reader     func(name string, e entry) ([]byte, error)
}

func newListing(repository *Repository, files map[string]entry, reader func(string, entry) ([]byte, error)) *listing {
	l := &listing{repository: repository, dirs: map[string][]entry{".": nil}, reader: reader}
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
		slices.SortFunc(entries, byName)
	}
	return l
}

func (l *listing) list(dir string) ([]entry, error) {
	entries, found := l.dirs[dir]
	if !found {
		return l.repository.below(dir, l.list) // a submodule that is not checked out, or nothing
	}
	return entries, nil
}

func (l *listing) read(name string, e entry) ([]byte, error) { return l.reader(name, e) }

// Empty returns a tree with no files.
func Empty() *Tree { return &Tree{newListing(nil, nil, nil), new(ledger)} }
