package tree

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// Worktree returns the working directory as a commit of everything would hold it: without the files that
// git ignores, and with those that a sparse checkout leaves out. A submodule is read as it is checked out.
func (r *Repository) Worktree(ctx context.Context) (*Tree, error) {
	files, err := r.workingFiles(ctx, ".", r.store)
	if err != nil {
		return nil, err
	}
	onDisk := Dir(r.Root).source
	read := func(name string, e entry) ([]byte, error) {
		data, err := onDisk.read(name, e)
		if isAbsent(err) && e.id != "" {
			return e.store.read(e.id)
		}
		return data, err
	}
	return &Tree{newListing(r, files, read), r.ledger}, nil
}

// workingFiles lists those of the repository or submodule in a folder, by their paths from the root.
func (r *Repository) workingFiles(ctx context.Context, dir string, objects *store) (map[string]entry, error) {
	own := &Repository{Root: filepath.Join(r.Root, dir)}
	var index string
	indexErr := make(chan error)
	go func() {
		var err error
		index, err = own.git(ctx, "ls-files", "-z", "--stage")
		indexErr <- err
	}()
	touched, err := own.git(ctx, "ls-files", "-z", "--modified", "--others", "--exclude-standard")
	if err = cmp.Or(<-indexErr, err); err != nil {
		return nil, err
	}
	files, submodules := parseIndex(index, dir, objects)
	for name := range strings.SplitSeq(touched, "\x00") {
		name = path.Join(dir, name)
		switch info, err := os.Lstat(filepath.Join(r.Root, name)); {
		case err != nil && !isAbsent(err):
			return nil, fmt.Errorf("cannot read the working directory: %w", err)
		case err == nil && info.Mode().Type()&^fs.ModeSymlink == 0:
			files[name] = entry{mode: info.Mode().Type()}
		case err != nil || !files[name].submodule:
			delete(files, name)
		}
	}
	for _, name := range submodules {
		if files[name].submodule && r.isCheckedOut(name) {
			inside, err := r.workingFiles(ctx, name, r.submoduleStore(name))
			if err != nil {
				return nil, fmt.Errorf("cannot read the submodule %s: %w", name, err)
			}
			delete(files, name)
			maps.Copy(files, inside)
		}
	}
	return files, nil
}

// parseIndex reads records of the form "mode id stage\tpath".
func parseIndex(out, dir string, objects *store) (files map[string]entry, submodules []string) {
	files = make(map[string]entry, strings.Count(out, "\x00"))
	for record := range strings.SplitSeq(out, "\x00") {
		meta, name, _ := strings.Cut(record, "\t")
		mode, meta, _ := strings.Cut(meta, " ")
		id, _, _ := strings.Cut(meta, " ")
		if e, known := objects.entry(mode, id); known && fs.ValidPath(name) {
			name = path.Join(dir, name)
			if files[name] = e; e.submodule {
				submodules = append(submodules, name)
			}
		}
	}
	return files, submodules
}
