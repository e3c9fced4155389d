package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	rest "github.com/google/go-github/v66/github"

	"github.com/rbacbot/rbacbot/internal/view"
	"github.com/rbacbot/rbacbot/internal/view/markdown"
)

// Publish brings the pull request's threads and its summary up to date with the report.
// A finding whose comment could not be posted is given in full in the summary.
func (c *Client) Publish(ctx context.Context, pr PullRequest, r markdown.View) error {
	var inline []view.Comment
	diff, err := c.diff(ctx, pr)
	if err == nil {
		inline, err = c.publishComments(ctx, pr, r, diff)
	}
	if errors.Is(err, ErrHeadMoved) || Refused(err) {
		return err
	}
	return errors.Join(err, c.publishSummary(ctx, pr, markedSummary(r, r.Summary(inline)), view.Noteworthy(r.Report)))
}

// publishSummary edits our summary. If there is none, it posts one only when there is something to say.
func (c *Client) publishSummary(ctx context.Context, pr PullRequest, body string, noteworthy bool) error {
	existing, err := c.summaries(ctx, pr)
	if err != nil {
		return err
	}
	if len(existing) == 0 && !noteworthy {
		return nil
	} else if len(existing) == 1 {
		if shown, signer := unsign(existing[0].GetBody()); shown == body && signer.scope() == c.step.scope() {
			return nil
		}
	}
	if err := c.requireHead(ctx, pr); err != nil {
		return err
	}
	if len(existing) == 0 {
		err = c.createSummary(ctx, pr, body)
	} else {
		err = c.editSummary(ctx, existing, body)
	}
	if err != nil {
		return fmt.Errorf("posting the summary: %w", err)
	}
	return nil
}

func (c *Client) createSummary(ctx context.Context, pr PullRequest, body string) error {
	return c.createOnce(ctx, func() error {
		_, _, err := c.api.Issues.CreateComment(ctx, c.owner, c.repo, pr.Number, &rest.IssueComment{Body: c.step.sign(body)})
		return err
	}, func() (bool, error) {
		stored, err := c.summaries(ctx, pr)
		if err != nil || len(stored) > 0 {
			return err == nil, err
		}
		return false, c.requireHead(ctx, pr)
	})
}

// editSummary edits the first summary and deletes the others, which two runs at once leave behind.
func (c *Client) editSummary(ctx context.Context, existing []*rest.IssueComment, body string) error {
	if _, _, err := c.api.Issues.EditComment(ctx, c.owner, c.repo, existing[0].GetID(), &rest.IssueComment{Body: c.step.sign(body)}); err != nil {
		return err
	}
	for _, extra := range existing[1:] {
		if _, err := c.api.Issues.DeleteComment(ctx, c.owner, c.repo, extra.GetID()); err != nil && status(err) != http.StatusNotFound {
			return err
		}
	}
	return nil
}

func (c *Client) summaries(ctx context.Context, pr PullRequest) ([]*rest.IssueComment, error) {
	comments, err := allPages(func(page rest.ListOptions) ([]*rest.IssueComment, *rest.Response, error) {
		return c.api.Issues.ListComments(ctx, c.owner, c.repo, pr.Number, &rest.IssueListCommentsOptions{ListOptions: page})
	})
	if err != nil {
		return nil, fmt.Errorf("listing the pull request's comments: %w", err)
	}
	var summaries []*rest.IssueComment
	for _, comment := range comments {
		body, signer := unsign(comment.GetBody())
		if _, found := readMarker(body, summaryKind); !found || !c.step.owns(signer) {
			continue
		}
		if ours, err := c.isUs(ctx, comment.User); err != nil {
			return nil, err
		} else if ours {
			summaries = append(summaries, comment)
		}
	}
	return summaries, nil
}
