package tree

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
)

// Dir returns a folder on disk as a tree.
func Dir(root string) *Tree {
	return &Tree{&disk{root: root, listed: map[string][]entry{}, content: map[string][]byte{}}, new(ledger)}
}

// disk keeps what it has read, so that a review sees one state of each file.
type disk struct {
	root    string
	mutex   sync.Mutex
	listed  map[string][]entry
	content map[string][]byte
}

func (d *disk) list(dir string) ([]entry, error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if entries, done := d.listed[dir]; done {
		return entries, nil
	}
	found, err := os.ReadDir(filepath.Join(d.root, dir))
	if isAbsent(err) {
		return nil, fs.ErrNotExist
	} else if err != nil {
		return nil, err
	}
	var entries []entry
	for _, e := range found {
		special := e.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 // reading a pipe would block
		if e.Name() != ".git" && !special {
			entries = append(entries, entry{name: e.Name(), mode: e.Type()})
		}
	}
	d.listed[dir] = entries
	return entries, nil
}

func (d *disk) read(name string, e entry) ([]byte, error) {
	full := filepath.Join(d.root, name)
	if e.isLink() {
		target, err := os.Readlink(full)
		return []byte(filepath.ToSlash(target)), err
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if data, done := d.content[name]; done {
		return data, nil
	}
	data, err := os.ReadFile(full)
	if err == nil {
		d.content[name] = data
	}
	return data, err
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
