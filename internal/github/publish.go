package github

import (
	"context"
	"errors"
	"fmt"

	rest "github.com/google/go-github/v66/github"

	"github.com/rbacbot/rbacbot/internal/report"
)

// CheckName is the name of the check run, which branch protection refers to.
const CheckName = "RBAC review"

// Publish posts the comments that the pull request lacks, and brings its summary up
// to date. A finding whose comment could not be posted is given in full in the summary.
func (c *Client) Publish(ctx context.Context, pr PullRequest, r *report.Report) error {
	diff, err := c.diff(ctx, pr)
	if err != nil {
		return err
	}
	inline, commentsErr := c.publishComments(ctx, pr, r, r.Comments(diff))
	if errors.Is(commentsErr, ErrHeadMoved) || Refused(commentsErr) {
		return commentsErr
	}
	return errors.Join(commentsErr, c.publishSummary(ctx, pr, r.Summary(inline), r.Noteworthy(diff)))
}

// publishSummary edits our summary. If there is none, it posts one only when there is something to say.
func (c *Client) publishSummary(ctx context.Context, pr PullRequest, markdown string, noteworthy bool) error {
	existing, err := c.findSummary(ctx, pr)
	if err != nil {
		return fmt.Errorf("listing the pull request's comments: %w", err)
	}
	body := marked(markdown, summaryKind)
	if existing.GetBody() == body || (existing == nil && !noteworthy) {
		return nil
	}
	if err := c.requireHead(ctx, pr); err != nil {
		return err
	}
	if existing == nil {
		_, _, err = c.api.Issues.CreateComment(ctx, c.owner, c.repo, pr.Number, &rest.IssueComment{Body: &body})
	} else {
		_, _, err = c.api.Issues.EditComment(ctx, c.owner, c.repo, existing.GetID(), &rest.IssueComment{Body: &body})
	}
	if err != nil {
		return fmt.Errorf("posting the summary: %w", err)
	}
	return nil
}

func (c *Client) findSummary(ctx context.Context, pr PullRequest) (*rest.IssueComment, error) {
	comments, err := allPages(func(page rest.ListOptions) ([]*rest.IssueComment, *rest.Response, error) {
		return c.api.Issues.ListComments(ctx, c.owner, c.repo, pr.Number, &rest.IssueListCommentsOptions{ListOptions: page})
	})
	for _, comment := range comments {
		if _, found := readMarker(comment.GetBody(), summaryKind); found && c.isUs(ctx, comment.User) {
			return comment, nil
		}
	}
	return nil, err
}

// Check is the outcome of a run, as its check run shows it.
type Check struct {
	Head    string
	Verdict report.Verdict
	Title   string
	Summary string // Markdown
}

// PublishCheck creates the completed check run.
func (c *Client) PublishCheck(ctx context.Context, check Check) error {
	conclusion := "failure"
	if check.Verdict == report.Pass {
		conclusion = "success"
	}
	_, _, err := c.api.Checks.CreateCheckRun(ctx, c.owner, c.repo, rest.CreateCheckRunOptions{
		Name: CheckName, HeadSHA: check.Head, Status: new("completed"), Conclusion: &conclusion,
		Output: &rest.CheckRunOutput{Title: &check.Title, Summary: &check.Summary},
	})
	return err
}
