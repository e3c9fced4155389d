package github

import (
	"context"
	"errors"
	"fmt"

	rest "github.com/google/go-github/v66/github"

	"github.com/rbacbot/rbacbot/internal/tree"
)

// ErrHeadMoved says that the pull request got another commit. The run for that one speaks for it.
var ErrHeadMoved = errors.New("the pull request has a newer commit")

// PullRequest is a pull request at the commit that was reviewed.
type PullRequest struct {
	Number int
	Head   string
}

// MergeBase asks for the commit at which head left base.
func (c *Client) MergeBase(ctx context.Context, base, head string) (string, error) {
	comparison, _, err := c.api.Repositories.CompareCommits(ctx, c.owner, c.repo, base, head, &rest.ListOptions{PerPage: 1})
	return comparison.GetMergeBaseCommit().GetSHA(), err
}

// diff returns GitHub's own diff, which alone says where a comment can go.
func (c *Client) diff(ctx context.Context, pr PullRequest) (tree.ShownDiff, error) {
	files, err := allPages(func(page rest.ListOptions) ([]*rest.CommitFile, *rest.Response, error) {
		return c.api.PullRequests.ListFiles(ctx, c.owner, c.repo, pr.Number, &page)
	})
	if err != nil {
		return nil, fmt.Errorf("listing the changed files: %w", err)
	}
	var diff tree.ShownDiff
	for _, file := range files {
		diff = append(diff, tree.ShownFile{
			Path: file.GetFilename(), BasePath: file.GetPreviousFilename(), Hunks: tree.ParseHunks(file.GetPatch()),
		})
	}
	return diff, nil
}

func (c *Client) requireHead(ctx context.Context, pr PullRequest) error {
	current, _, err := c.api.PullRequests.Get(ctx, c.owner, c.repo, pr.Number)
	if err != nil {
		return fmt.Errorf("reading the pull request: %w", err)
	}
	if current.GetHead().GetSHA() != pr.Head {
		return ErrHeadMoved
	}
	return nil
}
