package github

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	rest "github.com/google/go-github/v66/github"
)

// replyKind marks the answer to a command: <!-- rbacbot:v1 reply KEY -->.
const replyKind = "reply"

// ErrProtected says that the branch's rules refuse our commit.
var ErrProtected = errors.New("the branch's rules do not allow the commit")

// MayWrite reports whether a person has write permission. A comment's author_association would not tell.
func (c *Client) MayWrite(ctx context.Context, login string) (bool, error) {
	level, _, err := c.api.Repositories.GetPermissionLevel(ctx, c.owner, c.repo, login)
	if err != nil && status(err) != http.StatusNotFound {
		return false, fmt.Errorf("reading the permission of %s: %w", login, err)
	}
	return level.GetPermission() == "admin" || level.GetPermission() == "write", nil
}

// CheckedBefore reports whether some check had started on a commit by then.
// GitHub does not say when a commit was pushed, and its author sets its own dates.
func (c *Client) CheckedBefore(ctx context.Context, commit string, moment time.Time) (bool, error) {
	runs, err := c.checkRuns(ctx, commit, nil)
	return slices.ContainsFunc(runs, func(run *rest.CheckRun) bool { return run.StartedAt != nil && !run.StartedAt.After(moment) }), err
}

// Commit is a change to some files of a pull request's head.
type Commit struct {
	Branch  string
	Tree    string // the head's
	Message string
	Files   []File
}

// File is the new content of a file.
type File struct {
	Path, Mode string
	Content    []byte
}

// Push puts one commit on top of the head, never by force, and returns it.
// It uses the git data API, because createCommitOnBranch would reset each file's mode.
func (c *Client) Push(ctx context.Context, pr PullRequest, commit Commit) (string, error) {
	id, err := c.createCommit(repeatable(ctx), pr.Head, commit) // a spare object does no harm
	if err != nil {
		return "", fmt.Errorf("creating the commit: %w", err)
	}
	// On a branch that was reset to an earlier commit, ours would be a fast-forward that brings the rest back.
	if err := c.requireHead(ctx, pr); err != nil {
		return "", err
	}
	ref := "refs/heads/" + commit.Branch
	if _, _, err = c.api.Git.UpdateRef(ctx, c.owner, c.repo, &rest.Reference{Ref: &ref, Object: &rest.GitObject{SHA: &id}}, false); err == nil {
		return id, nil
	}
	// The update may have taken effect before the error, and a 422 has several causes whose wording varies.
	now, _, readErr := c.api.Git.GetRef(ctx, c.owner, c.repo, ref)
	switch tip := now.GetObject().GetSHA(); {
	case tip == id:
		return id, nil
	case readErr == nil && tip != pr.Head:
		return "", ErrHeadMoved
	case status(err) == http.StatusUnprocessableEntity || status(err) == http.StatusConflict:
		return "", ErrProtected
	}
	return "", fmt.Errorf("updating the branch: %w", err)
}

func (c *Client) createCommit(ctx context.Context, parent string, commit Commit) (string, error) {
	var entries []*rest.TreeEntry
	for _, file := range commit.Files {
		// Content inside a tree entry would have to be UTF-8.
		blob, _, err := c.api.Git.CreateBlob(ctx, c.owner, c.repo, &rest.Blob{Encoding: new("base64"), Content: new(base64.StdEncoding.EncodeToString(file.Content))})
		if err != nil {
			return "", err
		}
		entries = append(entries, &rest.TreeEntry{Path: &file.Path, Mode: &file.Mode, Type: new("blob"), SHA: blob.SHA})
	}
	tree, _, err := c.api.Git.CreateTree(ctx, c.owner, c.repo, commit.Tree, entries)
	if err != nil {
		return "", err
	}
	created, _, err := c.api.Git.CreateCommit(ctx, c.owner, c.repo, &rest.Commit{Message: &commit.Message, Tree: tree, Parents: []*rest.Commit{{SHA: &parent}}}, nil)
	return created.GetSHA(), err
}

// Replied reports whether the pull request has our reply with that key.
func (c *Client) Replied(ctx context.Context, number int, key string) (bool, error) {
	comments, err := allPages(func(page rest.ListOptions) ([]*rest.IssueComment, *rest.Response, error) {
		return c.api.Issues.ListComments(ctx, c.owner, c.repo, number, &rest.IssueListCommentsOptions{ListOptions: page})
	})
	if err != nil {
		return false, fmt.Errorf("listing the pull request's comments: %w", err)
	}
	for _, comment := range comments {
		if keys, _ := readMarker(comment.GetBody(), replyKind); slices.Contains(keys, key) {
			if ours, err := c.isUs(ctx, comment.User); ours || err != nil {
				return ours, err
			}
		}
	}
	return false, nil
}

// Reply answers a command.
func (c *Client) Reply(ctx context.Context, number int, key, markdown string) error {
	return c.createOnce(ctx, func() error {
		_, _, err := c.api.Issues.CreateComment(ctx, c.owner, c.repo, number, &rest.IssueComment{Body: new(marked(markdown, replyKind, key))})
		return err
	}, func() (bool, error) { return c.Replied(ctx, number, key) })
}
