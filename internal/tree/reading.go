package tree

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"sync/atomic"

	"github.com/rbacbot/rbacbot/internal/object"
)

// ledger is what the trees of one repository, or of one folder, could not read.
type ledger struct {
	repository *Repository // nil outside one

	mutex   sync.Mutex
	failure error

	sealed    sync.Map // by path, the error of what no side shows because one cannot
	anySealed atomic.Bool
	contents  sync.Map // of Git LFS, by id
}

// Err says why a file or folder that exists could not be read, in this tree or another of its repository.
// Most readers take such a file for absent, so ask before trusting what they found.
func (t *Tree) Err() error {
	t.ledger.mutex.Lock()
	defer t.ledger.mutex.Unlock()
	return t.ledger.failure
}

func (l *ledger) fail(name string, err error) {
	if onDisk, found := errors.AsType[*fs.PathError](err); found {
		err = onDisk.Err // the message has the path already
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.failure = cmp.Or(l.failure, fmt.Errorf("cannot read %s: %w", object.Quote(name), err))
}

// list and read are the only ways to the source, so that no failure goes unnoted.
func (t *Tree) list(dir string) ([]entry, error) {
	if err := t.ledger.seal(dir); err != nil {
		return nil, err
	}
	entries, err := t.source.list(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, ErrUnseen) {
		t.ledger.fail(dir, err)
	}
	return entries, err
}

func (t *Tree) read(name string, e entry) ([]byte, error) {
	if err := t.ledger.seal(name); err != nil {
		return nil, err
	}
	data, err := t.stored(name, e)
	if oid := lfsObject(data); oid != "" {
		return t.ledger.fromLFS(name, oid)
	}
	return data, err
}

// ReadOptional is ReadFile for a reader that deals with a failure itself: Err does not report it.
func (t *Tree) ReadOptional(name string) ([]byte, error) {
	resolved, e, err := t.resolve(name, true)
	if err == nil && !e.IsDir() && t.ledger.seal(resolved) == nil {
		_, err = t.source.read(resolved, e)
	}
	if err != nil {
		return nil, err
	}
	return t.ReadFile(name)
}

// stored is read without a look into Git LFS.
func (t *Tree) stored(name string, e entry) ([]byte, error) {
	data, err := t.source.read(name, e)
	if err != nil {
		t.ledger.fail(name, err)
	}
	return data, err
}
