package tree

import "context"

// OriginURL returns the address of the remote `origin`, or "" if there is none.
func (r *Repository) OriginURL(ctx context.Context) string {
	url, _ := r.git(ctx, "config", "--get", "remote.origin.url") // it fails if the key is not set
	return url
}

// OriginBranch returns the name of origin's default branch, or "" if the clone does not know it.
func (r *Repository) OriginBranch(ctx context.Context) string {
	branch, _ := r.git(ctx, "symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD") // it fails if there is none
	return branch
}
