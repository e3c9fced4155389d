package github

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"

	rest "github.com/google/go-github/v66/github"

	"github.com/rbacbot/rbacbot/internal/object"
)

// post sends the line comments as one review, and the file comments, which a review
// cannot hold, one by one. A draft that arrives gets its thread.
func (c *Client) post(ctx context.Context, pr PullRequest, drafts []*draft) error {
	// Bottom first: no suggestion of a batch then moves the lines of a later one.
	slices.SortStableFunc(drafts, func(a, b *draft) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(b.Line, a.Line)) })
	onLines := slices.DeleteFunc(slices.Clone(drafts), func(d *draft) bool { return d.Line == 0 })
	err := c.send(ctx, pr, onLines, c.createReview)
	if status(err) == http.StatusUnprocessableEntity {
		// GitHub rejects a whole review for one bad comment, and does not say which. They go singly.
		_, err = c.arrived(ctx, pr, onLines)
	}
	if err != nil {
		return fmt.Errorf("posting the review: %w", err)
	}
	for _, d := range missing(drafts) {
		if err := c.send(ctx, pr, []*draft{d}, c.createComment); err != nil && status(err) != http.StatusUnprocessableEntity {
			return fmt.Errorf("commenting on %s: %w", d.File, err)
		}
	}
	return nil
}

func missing(drafts []*draft) []*draft {
	return slices.DeleteFunc(slices.Clone(drafts), func(d *draft) bool { return d.thread != nil })
}

func (c *Client) send(ctx context.Context, pr PullRequest, drafts []*draft, create func(context.Context, PullRequest, []*draft) error) error {
	if len(drafts) == 0 {
		return nil
	}
	err := c.createOnce(ctx,
		func() error { return create(ctx, pr, missing(drafts)) },
		func() (bool, error) { return c.arrived(ctx, pr, drafts) })
	if err != nil {
		return err
	}
	for _, d := range missing(drafts) {
		d.thread = &thread{body: d.body, signer: c.step}
	}
	return nil
}

// arrived looks for the drafts after an error, and reports whether all were stored in spite of it.
// If not, the head must still be ours: a force-push is one cause of a rejection.
func (c *Client) arrived(ctx context.Context, pr PullRequest, drafts []*draft) (bool, error) {
	threads, err := c.threads(ctx, pr)
	if err != nil {
		return false, err
	}
	for _, d := range missing(drafts) {
		if i := slices.IndexFunc(threads, func(t *thread) bool { return !t.closed && t.namesAny(d.fingerprints) }); i >= 0 {
			d.thread = threads[i]
		}
	}
	if len(missing(drafts)) == 0 {
		return true, nil
	}
	return false, c.requireHead(ctx, pr)
}

func (c *Client) createReview(ctx context.Context, pr PullRequest, drafts []*draft) error {
	review := &rest.PullRequestReviewRequest{
		CommitID: &pr.Head,
		Event:    new("COMMENT"), // a request for changes would go on blocking after the fix
		Body:     new(CheckName + ": " + object.Count(len(drafts), "comment") + "."),
	}
	for _, d := range drafts {
		r := d.request(pr, c.step)
		review.Comments = append(review.Comments, &rest.DraftReviewComment{
			Path: r.Path, Body: r.Body, Line: r.Line, Side: r.Side, StartLine: r.StartLine, StartSide: r.StartSide,
		})
	}
	_, _, err := c.api.PullRequests.CreateReview(ctx, c.owner, c.repo, pr.Number, review)
	return err
}

func (c *Client) createComment(ctx context.Context, pr PullRequest, one []*draft) error {
	_, _, err := c.api.PullRequests.CreateComment(ctx, c.owner, c.repo, pr.Number, one[0].request(pr, c.step))
	return err
}

func (d *draft) request(pr PullRequest, step Step) *rest.PullRequestComment {
	comment := &rest.PullRequestComment{CommitID: &pr.Head, Path: &d.File, Body: step.sign(d.body)}
	if d.Line == 0 {
		comment.SubjectType = new("file")
		return comment
	}
	side := "RIGHT"
	if d.InBase {
		side = "LEFT"
	}
	comment.Line, comment.Side = &d.EndLine, &side
	if d.Line < d.EndLine { // GitHub refuses a range of one line
		comment.StartLine, comment.StartSide = &d.Line, &side
	}
	return comment
}
