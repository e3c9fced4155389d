package deckhouse

import (
	"path"
	"regexp"
	"slices"

	"github.com/rbacbot/rbacbot/internal/tree"
)

// Editions names the platform's editions.
var Editions = []string{"CE", "BE", "SE", "SE-plus", "EE", "FE", "CSE"}

var platformFolder = regexp.MustCompile(`^(?:ee/(?:[^/]+/)?)?modules/([^/]+)$`)

// editionFolders hold the modules of the platform's editions. Each edition includes those before it.
var editionFolders = []string{"modules", "ee/be/modules", "ee/se/modules", "ee/se-plus/modules", "ee/modules", "ee/fe/modules"}

// ModuleFolders lists the folders of a module in the platform's repository: its base, then its overlays
// in the order in which they are laid. It is nil for a module that has just one folder.
func ModuleFolders(files *tree.Tree, dir string, isPackage func(*tree.Tree, string) bool) []string {
	match := platformFolder.FindStringSubmatch(dir)
	if match == nil {
		return nil
	}
	parents := slices.Clone(editionFolders)
	others, _ := files.ReadDir("ee") // most repositories have no such folder
	for _, other := range others {
		if parent := path.Join("ee", other.Name(), "modules"); !slices.Contains(parents, parent) {
			parents = append(parents, parent)
		}
	}
	var folders []string
	for _, parent := range parents {
		if info, err := files.Stat(path.Join(parent, match[1])); err == nil && info.IsDir() {
			folders = append(folders, path.Join(parent, match[1]))
		}
	}
	for _, base := range slices.Concat([]string{"modules/" + match[1], "ee/modules/" + match[1]}, folders) {
		if i := slices.Index(folders, base); i >= 0 && len(folders) > 1 && slices.Contains(folders, dir) && isPackage(files, base) {
			return slices.Insert(slices.Delete(folders, i, i+1), 0, base)
		}
	}
	return nil
}
