package fix

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
)

const (
	newFileMode   = 0o644
	newFolderMode = 0o755

	// Helm prints nothing of a file whose name starts with "_", should a crash leave one among the templates.
	stagedName = "_rbacbot-*.tmp"
)

// Writer puts new contents on disk, all of them or none.
type Writer struct {
	Root string
	Read fs.FS // the files as they were when the contents were worked out

	rename func(from, to string) error // os.Rename, unless a test makes it fail
}

// replacement is one file on its way to disk.
type replacement struct {
	name, target string
	content      []byte
	mode         fs.FileMode

	staged, backup string // temporary files with the new content and, unless the file is new, the old
}

// Write gives the files, named by slash paths below the root, their new content. Each is replaced by
// a rename, so it is whole at every moment. If one cannot be, those before it are put back.
func (w Writer) Write(files map[string][]byte) error {
	if w.rename == nil {
		w.rename = os.Rename
	}
	var all []*replacement
	for _, name := range slices.Sorted(maps.Keys(files)) {
		all = append(all, &replacement{name: name, target: filepath.Join(w.Root, name), content: files[name], mode: newFileMode})
	}
	if err := w.check(all); err != nil {
		return err
	}
	var folders []string
	defer func() { cleanUp(all, folders) }()
	for _, r := range all {
		folders = append(folders, missingFolders(filepath.Dir(r.target))...)
		if err := w.stage(r); err != nil {
			return unwritten(r, err)
		}
	}
	if err := w.check(all); err != nil { // staging took time
		return err
	}
	for i, r := range all {
		if err := w.rename(r.staged, r.target); err != nil {
			return w.rollBack(all[:i], unwritten(r, err))
		}
	}
	return nil
}

func unwritten(r *replacement, err error) error {
	if cause := errors.Unwrap(err); cause != nil {
		err = cause // without the temporary file's name
	}
	return fmt.Errorf("no file was changed, because %s cannot be written: %w", object.Quote(r.name), err)
}

// check names every file that must be left alone.
func (w Writer) check(all []*replacement) error {
	var obstacles []error
	for _, r := range all {
		if obstacle := w.obstacle(r); obstacle != "" {
			obstacles = append(obstacles, fmt.Errorf("  %s %s", object.Quote(r.name), obstacle))
		}
	}
	if len(obstacles) > 0 {
		return fmt.Errorf("no file was changed, because\n%w", errors.Join(obstacles...))
	}
	return nil
}

// obstacle says why a file must be left alone, and notes its mode.
func (w Writer) obstacle(r *replacement) string {
	for name := r.name; name != "."; name = path.Dir(name) {
		if info, err := os.Lstat(filepath.Join(w.Root, name)); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return "is reached through a symbolic link; edit its target"
		}
	}
	read, readErr := fs.ReadFile(w.Read, r.name)
	info, err := os.Stat(r.target)
	switch {
	case err != nil && readErr != nil:
		return ""
	case readErr != nil:
		return "exists but was not read: it is new, or git ignores it; move it away and run again"
	case err != nil || !holds(r.target, read):
		return "has changed since it was read; run again"
	case info.Mode()&0o200 == 0: // root could write it anyway, but its owner does not want that
		return "is read-only; make it writable and run again"
	}
	r.mode = info.Mode().Perm()
	return ""
}

func holds(file string, content []byte) bool {
	now, err := os.ReadFile(file)
	return err == nil && bytes.Equal(now, content)
}

// missingFolders lists dir and those above it that do not exist, the outermost first.
func missingFolders(dir string) []string {
	if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return append(missingFolders(filepath.Dir(dir)), dir)
}

func (w Writer) stage(r *replacement) (err error) {
	if err = os.MkdirAll(filepath.Dir(r.target), newFolderMode); err != nil {
		return err
	}
	if old, missing := fs.ReadFile(w.Read, r.name); missing == nil {
		if r.backup, err = r.temporary(old); err != nil {
			return err
		}
	}
	r.staged, err = r.temporary(r.content)
	return err
}

// temporary writes a file beside the target. It returns the name even with an error.
func (r *replacement) temporary(content []byte) (string, error) {
	file, err := os.CreateTemp(filepath.Dir(r.target), stagedName)
	if err != nil {
		return "", err
	}
	_, err = file.Write(content)
	return file.Name(), cmp.Or(err, file.Chmod(r.mode), file.Sync(), file.Close())
}

func (w Writer) rollBack(done []*replacement, cause error) error {
	for _, r := range done {
		var err error
		if r.backup == "" {
			err = os.Remove(r.target)
		} else if err = w.rename(r.backup, r.target); err != nil {
			r.backup = "" // it is the only copy now, so it stays
		}
		if err != nil {
			cause = fmt.Errorf("%w; except %s, which could not be put back: %w", cause, object.Quote(r.name), err)
		}
	}
	return cause
}

// cleanUp removes the temporary files that are left, and the new folders that stayed empty.
func cleanUp(all []*replacement, folders []string) {
	leftovers := slices.Clone(folders)
	for _, r := range all {
		leftovers = append(leftovers, r.staged, r.backup)
	}
	for _, name := range slices.Backward(leftovers) {
		_ = os.Remove(name) // fails for what was renamed or filled
	}
}
