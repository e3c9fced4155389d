// Package tree presents a commit, the working directory, or either with edits
// laid over it as a file system, and says what changed between two of them.
package tree

import (
	"bytes"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// ErrOutside is the error for a symbolic link that leads out of the tree.
var ErrOutside = errors.New("the link leads out of the repository")

const (
	// platformRoot is where Deckhouse builds its repository, so its modules link to the library by this absolute path.
	platformRoot = "/deckhouse/"
	maxLinks     = 40
)

// Tree is a read-only fs.FS that follows symbolic links, but never out of itself.
// It is safe for concurrent use.
type Tree struct {
	source source
	ledger *ledger
}

// source lists and reads by paths that hold no link. Reading a link gives its target.
type source interface {
	list(dir string) ([]entry, error) // sorted by name
	read(name string, e entry) ([]byte, error)
}

func (t *Tree) entry(name string) (entry, error) {
	if name == "." {
		return entry{name: ".", mode: fs.ModeDir}, nil
	}
	entries, err := t.list(path.Dir(name))
	if err != nil {
		return entry{}, err
	}
	i, found := search(entries, path.Base(name))
	if !found {
		return entry{}, fs.ErrNotExist
	}
	return entries[i], nil
}

// Resolve returns the path that name stands for once every link in it is followed.
func (t *Tree) Resolve(name string) (string, error) {
	resolved, _, err := t.resolve(name, true)
	return resolved, err
}

func (t *Tree) resolve(name string, followLast bool) (string, entry, error) {
	fail := func(err error) (string, entry, error) {
		return "", entry{}, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	if !fs.ValidPath(name) {
		return fail(ErrOutside)
	}
	if t.knowsOnlyRealPaths() {
		if e, err := t.entry(name); err == nil && !e.isLink() {
			return name, e, nil
		} else if _, unlisted := t.list(path.Dir(name)); err != nil && unlisted == nil {
			return fail(err)
		}
	}
	at, pending := ".", strings.Split(name, "/")
	for links := 0; len(pending) > 0; {
		next := path.Join(at, pending[0])
		pending = pending[1:]
		if next == ".." {
			return fail(ErrOutside)
		}
		e, err := t.entry(next)
		if err != nil {
			return fail(err)
		}
		if !e.isLink() || (len(pending) == 0 && !followLast) {
			if len(pending) == 0 {
				return next, e, nil
			}
			if !e.IsDir() {
				return fail(fs.ErrNotExist)
			}
			at = next
			continue
		}
		if links++; links > maxLinks {
			return fail(errors.New("the links form a loop"))
		}
		target, err := t.read(next, e)
		if err != nil {
			return fail(err)
		}
		relative, fromRoot := strings.CutPrefix(string(target), platformRoot)
		if fromRoot {
			at = "."
		} else if path.IsAbs(relative) {
			return fail(ErrOutside)
		}
		pending = append(strings.Split(relative, "/"), pending...)
	}
	return fail(fs.ErrNotExist)
}

// knowsOnlyRealPaths reports whether a folder that the source can list has no link on its way.
func (t *Tree) knowsOnlyRealPaths() bool {
	switch t.source.(type) {
	case *commit, *listing:
		return true
	}
	return false
}

// ReadFile implements fs.ReadFileFS. The caller must not change the bytes.
func (t *Tree) ReadFile(name string) ([]byte, error) {
	resolved, e, err := t.resolve(name, true)
	if err != nil {
		return nil, err
	}
	if e.IsDir() {
		return nil, &fs.PathError{Op: "read", Path: name, Err: errors.New("is a folder")}
	}
	return t.read(resolved, e)
}

// ReadDir implements fs.ReadDirFS.
func (t *Tree) ReadDir(name string) ([]fs.DirEntry, error) {
	resolved, _, err := t.resolve(name, true)
	if err != nil {
		return nil, err
	}
	entries, err := t.list(resolved)
	listed := make([]fs.DirEntry, len(entries))
	for i, e := range entries {
		listed[i] = e
	}
	return listed, err
}

// Stat implements fs.StatFS. Sizes and times are not known.
func (t *Tree) Stat(name string) (fs.FileInfo, error) {
	_, e, err := t.resolve(name, true)
	e.name = path.Base(name)
	return e, err
}

// Lstat implements fs.ReadLinkFS.
func (t *Tree) Lstat(name string) (fs.FileInfo, error) {
	_, e, err := t.resolve(name, false)
	return e, err
}

// ReadLink implements fs.ReadLinkFS.
func (t *Tree) ReadLink(name string) (string, error) {
	resolved, e, err := t.resolve(name, false)
	if err != nil {
		return "", err
	}
	if !e.isLink() {
		return "", &fs.PathError{Op: "readlink", Path: name, Err: fs.ErrInvalid}
	}
	target, err := t.read(resolved, e)
	return string(target), err
}

// Open implements fs.FS for files; folders are read with ReadDir.
func (t *Tree) Open(name string) (fs.File, error) {
	data, err := t.ReadFile(name)
	if err != nil {
		return nil, err
	}
	return file{bytes.NewReader(data), entry{name: path.Base(name)}}, nil
}

// Exists reports whether name leads to a file or folder.
func (t *Tree) Exists(name string) bool {
	_, _, err := t.resolve(name, true)
	return err == nil
}

func search(entries []entry, name string) (int, bool) {
	return slices.BinarySearchFunc(entries, name, func(e entry, name string) int { return strings.Compare(e.name, name) })
}
