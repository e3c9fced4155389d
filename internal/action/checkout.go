package action

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/tree"
)

// maxCheckoutDepth reaches a `path:` such as go/src/github.com/owner/name.
const maxCheckoutDepth = 5

// checkout is what actions/checkout left, if it ran. It is only read.
type checkout struct {
	dir     string
	partial bool // it may have a commit and lack its files
}

// findCheckout returns the topmost clone of one of the repositories in the workspace, or the zero checkout.
func findCheckout(ctx context.Context, workspace string, repositories ...string) checkout {
	for depth := range maxCheckoutDepth + 1 {
		found, _ := fs.Glob(os.DirFS(workspace), strings.Repeat("*/", depth)+".git") // fails only for a bad pattern
		for _, gitDir := range found {
			dir := filepath.Join(workspace, filepath.Dir(gitDir))
			remotes, _ := git(ctx, dir, nil, "config", "--local", "--get-regexp", `^remote\.`) // fails if there is none
			for address := range strings.FieldsSeq(strings.ToLower(strings.ReplaceAll(remotes, ":", "/"))) {
				address = strings.TrimSuffix(strings.TrimSuffix(address, "/"), ".git")
				if slices.ContainsFunc(repositories, func(name string) bool { return strings.HasSuffix(address, "/"+strings.ToLower(name)) }) {
					return checkout{dir: dir, partial: strings.Contains(remotes, ".promisor true")}
				}
			}
		}
	}
	return checkout{}
}

// borrow gives the clone the checkout's submodules and LFS files, and spares it the fetch of what the checkout has.
func (c clone) borrow(ctx context.Context) error {
	if err := tree.BorrowFiles(c.dir, c.checkout.dir); err != nil || c.checkout.partial {
		return err
	}
	answer, _ := git(ctx, c.checkout.dir, nil, "rev-parse", "--path-format=absolute", "--git-common-dir", "HEAD")
	theirs, head, usable := strings.Cut(answer, "\n")
	if !usable {
		return nil // everything can be fetched instead
	}
	var err error
	ours := filepath.Join(c.dir, ".git")
	if shallow, absent := os.ReadFile(filepath.Join(theirs, "shallow")); absent == nil {
		err = os.WriteFile(filepath.Join(ours, "shallow"), shallow, 0o644)
	}
	if err := errors.Join(err, os.WriteFile(filepath.Join(ours, "objects", "info", "alternates"), []byte(theirs+"/objects\n"), 0o644)); err != nil {
		return err
	}
	_, err = c.git(ctx, nil, "update-ref", "refs/borrowed", head) // a fetch tells the server what the refs have
	return err
}
