package tree

import (
	"context"
	"errors"
	"os/exec"
	"strings"
)

// FetchMissing has a partial clone fetch, in one request, the files of commits that it lacks.
// Left alone, git asks for each as it is read.
func (r *Repository) FetchMissing(ctx context.Context, commits ...string) error {
	setting, err := r.git(ctx, "config", "--type=bool", "--get-regexp", `^remote\..*\.promisor$`)
	if exit, exited := errors.AsType[*exec.ExitError](err); err != nil && (!exited || exit.ExitCode() != 1) {
		return err
	}
	key, _, isPartial := strings.Cut(setting, ".promisor true")
	if !isPartial {
		return nil
	}
	remote := strings.TrimPrefix(key[strings.LastIndexByte(key, '\n')+1:], "remote.")

	for _, commit := range commits {
		if _, err := r.git(ctx, "ls-tree", "-r", "-d", commit); err != nil { // this fetches missing folders
			return err
		}
	}
	objects, err := r.git(ctx, append([]string{"rev-list", "--objects", "--no-walk", "--quiet", "--missing=print"}, commits...)...)
	var missing strings.Builder
	for line := range strings.SplitSeq(objects, "\n") {
		if id, isMissing := strings.CutPrefix(line, "?"); isMissing {
			missing.WriteString(id + "\n")
		}
	}
	if missing.Len() > 0 {
		// Told which commits we have, the server would take their files for ours too.
		_, err = r.gitWith(ctx, missing.String(), "-c", "fetch.negotiationAlgorithm=noop", "fetch", "--quiet", "--no-tags",
			"--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc", "--filter=blob:none", "--stdin", "--", remote)
	}
	return err
}
