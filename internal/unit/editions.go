package unit

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/tree"
)

// isOverlay reports whether a folder adds an edition's files to a module. It needs no module.yaml of its own.
func isOverlay(files *tree.Tree, dir string) bool {
	return strings.HasPrefix(dir, "ee/") && slices.Index(deckhouse.ModuleFolders(files, dir, isPackage), dir) > 0
}

// Folders lists the unit's folder, or those of all editions of a module, the base first.
func (u Unit) Folders() []string {
	if len(u.Editions) == 0 {
		return []string{u.Path}
	}
	return u.Editions
}

// Layers lists the folders that make up the unit, the lowest first. Only an overlay has more than one.
func (u Unit) Layers() []string {
	folders := u.Folders()
	return folders[:slices.Index(folders, u.Path)+1]
}

// Locate returns the repository path of one of the unit's files: in the highest layer that has it, else in the lowest.
func (u Unit) Locate(files fs.FS, name string) string {
	return path.Join(lastHolder(files, u.Layers(), name), name)
}

func lastHolder(files fs.FS, folders []string, name string) string {
	for _, folder := range slices.Backward(folders[1:]) {
		if _, err := fs.Lstat(files, path.Join(folder, name)); err == nil {
			return folder
		}
	}
	return folders[0]
}

// Split returns the one of Folders that holds a repository file, and the file's name there. Both are empty for a file outside.
func (u Unit) Split(file string) (folder, name string) {
	for _, folder := range u.Folders() {
		if name, inside := strings.CutPrefix(file, folder+"/"); inside || folder == "." {
			return folder, name
		}
	}
	return "", ""
}

// HasLastWord reports whether this edition has the fullest version of a file. One rbac.yaml
// describes all editions, so only there can something that it declares be missed.
func (u Unit) HasLastWord(files fs.FS, file string) bool {
	_, name := u.Split(file)
	return lastHolder(files, u.Folders(), name) == u.Path
}
