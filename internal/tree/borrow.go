package tree

import (
	"cmp"
	"os"
	"path/filepath"
)

// lenderFile names the lender. It is on disk so that each worker finds it.
const lenderFile = ".git/rbacbot-lender"

// BorrowFiles has the repository at root take submodules and the content of LFS files from another checkout of it.
func BorrowFiles(root, checkout string) error {
	return os.WriteFile(filepath.Join(root, lenderFile), []byte(checkout), 0o644)
}

// lenderOf returns the checkout that has a repository's submodules and LFS files: as a rule, its own.
func lenderOf(root string) string {
	named, _ := os.ReadFile(filepath.Join(root, lenderFile))
	return cmp.Or(string(named), root)
}
