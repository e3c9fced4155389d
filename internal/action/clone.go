package action

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/rbacbot/rbacbot/internal/github"
	"github.com/rbacbot/rbacbot/internal/object"
)

const noPrompt = "GIT_TERMINAL_PROMPT=0"

// clone is a repository of the step's own, in the runner's temporary folder. Commits are fetched into it and read as objects.
type clone struct {
	dir      string
	server   string // the only address that git may show the token to
	url      string
	token    string
	checkout checkout
}

// create makes the repository below a folder. An id of any commit tells which hash it uses.
func (c *clone) create(ctx context.Context, parent, id string) (err error) {
	if c.dir, err = os.MkdirTemp(parent, "rbacbot-clone-"); err != nil {
		return fmt.Errorf("RUNNER_TEMP cannot hold the commits: %w", err)
	}
	format := "sha1"
	if len(id) == 2*sha256.Size {
		format = "sha256"
	}
	if _, err := c.git(ctx, nil, "init", "--quiet", "--template=", "--object-format="+format); err != nil {
		return fmt.Errorf("the runner needs git 2.31 or later (%w)", err)
	}
	if c.checkout.dir == "" {
		return nil
	}
	return c.borrow(ctx)
}

// remove leaves to the runner what it cannot delete.
func (c clone) remove() { _ = os.RemoveAll(c.dir) }

// target returns the newest known commit of the target branch. The event's can be much older.
func (c clone) target(ctx context.Context, e event) (string, error) {
	if e.pullRequest == 0 || e.Pull.Closed() {
		return e.base, nil
	}
	// The commit that is checked out does not tell: it may be the default branch, or a test merge into a former target.
	branch := e.Pull.Base.Ref
	tip, err := c.tipOf(ctx, branch)
	if err == nil {
		return cmp.Or(tip, e.base), nil
	}
	if c.checkout.dir != "" {
		if fetched, absent := git(ctx, c.checkout.dir, nil, "rev-parse", "--verify", "refs/remotes/origin/"+branch); absent == nil {
			return fetched, nil
		}
	}
	return "", fmt.Errorf("cannot fetch the target branch %s; the token needs `contents: read` (%w)", object.Quote(branch), err)
}

// tipOf asks the server for a branch's newest commit. It returns "" if there is no such branch.
func (c clone) tipOf(ctx context.Context, branch string) (string, error) {
	listed, err := c.git(ctx, c.credentials(), "ls-remote", "--heads", "--", c.url, "refs/heads/"+branch)
	for line := range strings.SplitSeq(listed, "\n") {
		if commit, ref, _ := strings.Cut(line, "\t"); ref == "refs/heads/"+branch {
			return commit, nil
		}
	}
	return "", err
}

func (c clone) mergeBase(ctx context.Context, client *github.Client, target, head string) (string, error) {
	base, err := client.MergeBase(ctx, target, head)
	if err != nil || !commitID.MatchString(base) {
		return c.mergeBaseFromHistory(ctx, target, head)
	}
	return base, nil
}

// mergeBaseFromHistory is the slow way, for when the API cannot compare. Part
// of the history would not do: it can hold a common ancestor that is too old.
func (c clone) mergeBaseFromHistory(ctx context.Context, target, head string) (string, error) {
	var err error
	if shallow, _ := c.git(ctx, nil, "rev-parse", "--is-shallow-repository"); shallow == "true" {
		err = c.fetch(ctx, []string{"--unshallow"}, target, head)
	} else {
		err = c.fetch(ctx, nil, c.missing(ctx, target, head)...)
	}
	if err != nil {
		return "", err
	}
	base, err := c.git(ctx, nil, "merge-base", target, head)
	if err != nil {
		return "", fmt.Errorf("the pull request shares no history with its target branch (%w)", err)
	}
	return base, nil
}

func (c clone) fetchMissing(ctx context.Context, commits ...string) error {
	return c.fetch(ctx, []string{"--depth=1"}, c.missing(ctx, commits...)...)
}

func (c clone) missing(ctx context.Context, commits ...string) []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(commits))), func(commit string) bool {
		_, err := c.git(ctx, nil, "cat-file", "-e", commit+"^{commit}")
		return err == nil
	})
}

// sameFile reports whether two commits are known to have the same content at a path.
func (c clone) sameFile(ctx context.Context, name, one, other string) bool {
	if c.fetchMissing(ctx, one, other) != nil {
		return false
	}
	changed, err := c.git(ctx, nil, "diff-tree", "-r", "--name-only", one, other, "--", ":(literal)"+name)
	return err == nil && changed == ""
}

func (c clone) fetch(ctx context.Context, flags []string, commits ...string) error {
	if len(commits) == 0 {
		return nil
	}
	args := slices.Concat([]string{"fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc"}, flags, []string{"--", c.url}, commits)
	if _, err := c.git(ctx, c.credentials(), args...); err != nil {
		return fmt.Errorf("cannot fetch %s; the token needs `contents: read` (%w)", strings.Join(commits, " and "), err)
	}
	return nil
}

// commitOf describes new contents for files of a commit. Each file keeps its mode.
func (c clone) commitOf(ctx context.Context, parent string, files map[string][]byte) (commit github.Commit, err error) {
	if commit.Tree, err = c.git(ctx, nil, "rev-parse", parent+"^{tree}"); err != nil {
		return commit, err
	}
	listed, err := c.git(ctx, nil, "ls-tree", "-r", "-z", "--full-tree", parent)
	modes := map[string]string{}
	for record := range strings.SplitSeq(listed, "\x00") {
		meta, name, _ := strings.Cut(record, "\t")
		modes[name], _, _ = strings.Cut(meta, " ")
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		for at := name; at != "."; at = path.Dir(at) {
			if mode := modes[at]; mode != "" && (at != name || !strings.HasPrefix(mode, "100")) {
				return commit, fmt.Errorf("%s is a link or a submodule, which the commit would replace", object.Quote(at))
			}
		}
		commit.Files = append(commit.Files, github.File{Path: name, Mode: cmp.Or(modes[name], "100644"), Content: files[name]})
	}
	return commit, err
}

// credentials configures git through the environment, so the token is neither on disk nor in a command line.
func (c clone) credentials() []string {
	if c.token == "" {
		return nil
	}
	header := "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte("x-access-token:"+c.token))
	count, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT"))
	var env []string
	// The empty value drops a header of the runner's own configuration: GitHub refuses two.
	for _, value := range []string{"", header} {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=http.%s/.extraheader", count, c.server), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, value))
		count++
	}
	return append(env, fmt.Sprintf("GIT_CONFIG_COUNT=%d", count))
}

func (c clone) git(ctx context.Context, env []string, args ...string) (string, error) {
	return git(ctx, c.dir, env, args...)
}

func git(ctx context.Context, dir string, env []string, args ...string) (string, error) {
	// In a job's container the workspace belongs to another user, which git distrusts unless told.
	command := exec.CommandContext(ctx, "git", append([]string{"-c", "safe.directory=*", "-C", dir}, args...)...)
	command.Env = slices.Concat(os.Environ(), env, []string{noPrompt})
	out, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		err = errors.New(strings.Join(strings.Fields(string(exit.Stderr)), " "))
	}
	if err != nil {
		return "", fmt.Errorf("git %s: %w", args[0], err)
	}
	return strings.TrimSpace(string(out)), nil
}
