package action

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/rbacbot/rbacbot/internal/github"
)

// checkout is the repository that actions/checkout left: as a rule one commit, the test merge.
// Commits are fetched into it and read as objects. Its files and its HEAD stay as they are.
type checkout struct {
	dir    string
	server string // the only address that git may show the token to
	token  string
}

// prepare fetches what the review will read, and returns the commit to compare head with.
func (c checkout) prepare(ctx context.Context, client *github.Client, e event) (string, error) {
	if _, err := c.git(ctx, nil, "rev-parse", "--git-dir"); err != nil {
		return "", fmt.Errorf("the workspace holds no repository; run actions/checkout before this step (%w)", err)
	}
	if e.pullRequest == 0 {
		return e.base, c.fetchMissing(ctx, e.base, e.head)
	}
	target := c.target(ctx, e)
	base, err := client.MergeBase(ctx, target, e.head)
	if err != nil || !commitID.MatchString(base) {
		return c.mergeBaseFromHistory(ctx, target, e.head)
	}
	return base, c.fetchMissing(ctx, base, e.head)
}

// target returns the newest known commit of the target branch. The event's can be older than the test merge's.
func (c checkout) target(ctx context.Context, e event) string {
	commit, _ := c.git(ctx, nil, "cat-file", "commit", "HEAD") // at depth 1, HEAD^1 does not resolve
	header, _, _ := strings.Cut(commit, "\n\n")
	var parents []string
	for line := range strings.SplitSeq(header, "\n") {
		if parent, found := strings.CutPrefix(line, "parent "); found {
			parents = append(parents, parent)
		}
	}
	if len(parents) == 2 && parents[1] == e.head {
		return parents[0]
	}
	return e.base
}

// mergeBaseFromHistory is the slow way, for when the API cannot compare. Part
// of the history would not do: it can hold a common ancestor that is too old.
func (c checkout) mergeBaseFromHistory(ctx context.Context, target, head string) (string, error) {
	var err error
	if c.isShallow(ctx) {
		err = c.fetch(ctx, []string{"--unshallow"}, target, head)
	} else {
		err = c.fetchMissing(ctx, target, head)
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

func (c checkout) fetchMissing(ctx context.Context, commits ...string) error {
	missing := slices.DeleteFunc(commits, func(commit string) bool {
		_, err := c.git(ctx, nil, "cat-file", "-e", commit+"^{commit}")
		return err == nil
	})
	switch {
	case len(missing) == 0:
		return nil
	case c.isShallow(ctx):
		return c.fetch(ctx, []string{"--depth=1"}, missing...)
	}
	return c.fetch(ctx, nil, missing...) // a depth would cut the history that later steps asked for
}

func (c checkout) isShallow(ctx context.Context) bool {
	answer, _ := c.git(ctx, nil, "rev-parse", "--is-shallow-repository")
	return answer == "true"
}

func (c checkout) fetch(ctx context.Context, flags []string, commits ...string) error {
	listed, _ := c.git(ctx, nil, "remote")
	remote, remotes := "origin", strings.Fields(listed)
	if len(remotes) > 0 && !slices.Contains(remotes, remote) {
		remote = remotes[0]
	}
	args := slices.Concat([]string{"fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc"}, flags, []string{"--", remote}, commits)
	if _, err := c.git(ctx, c.credentials(), args...); err != nil {
		return fmt.Errorf("cannot fetch %s; the token needs `contents: read` (%w)", strings.Join(commits, " and "), err)
	}
	return nil
}

// credentials configures git through the environment, so the token is neither on disk nor in a command line.
func (c checkout) credentials() []string {
	if c.token == "" {
		return nil
	}
	header := "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte("x-access-token:"+c.token))
	count, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT"))
	var env []string
	// The empty value drops a header that actions/checkout persisted: GitHub refuses two.
	for _, value := range []string{"", header} {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=http.%s/.extraheader", count, c.server), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, value))
		count++
	}
	return append(env, fmt.Sprintf("GIT_CONFIG_COUNT=%d", count))
}

func (c checkout) git(ctx context.Context, env []string, args ...string) (string, error) {
	// In a container the workspace belongs to another user, which git distrusts unless told.
	command := exec.CommandContext(ctx, "git", append([]string{"-c", "safe.directory=*", "-C", c.dir}, args...)...)
	command.Env = slices.Concat(os.Environ(), env, []string{"GIT_TERMINAL_PROMPT=0"})
	out, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		err = errors.New(strings.Join(strings.Fields(string(exit.Stderr)), " "))
	}
	if err != nil {
		return "", fmt.Errorf("git %s: %w", args[0], err)
	}
	return strings.TrimSpace(string(out)), nil
}
