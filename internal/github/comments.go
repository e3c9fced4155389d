package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	rest "github.com/google/go-github/v66/github"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
)

// draft is an inline comment that the pull request should have.
type draft struct {
	report.Comment
	fingerprints []string
	body         string
}

// thread is an inline comment of ours that the pull request has.
type thread struct {
	fingerprints []string
	body         string
	outdated     bool // its lines have changed, so its suggestion cannot be committed
}

// publishComments posts the comments whose findings have none yet. It returns
// those that the pull request then shows as planned, even beside an error.
func (c *Client) publishComments(ctx context.Context, pr PullRequest, r *report.Report, planned []report.Comment) ([]report.Comment, error) {
	if len(planned) == 0 {
		return nil, nil
	}
	threads, err := c.threads(ctx, pr)
	if err != nil {
		return nil, err
	}
	drafts := make([]draft, len(planned))
	for i, comment := range planned {
		drafts[i] = newDraft(r, comment)
	}
	posted, err := c.post(ctx, pr, unposted(drafts, threads))
	for _, d := range posted {
		threads = append(threads, thread{fingerprints: d.fingerprints, body: d.body})
	}
	var inline []report.Comment
	for _, d := range drafts {
		if slices.ContainsFunc(threads, d.shownBy) {
			inline = append(inline, d.Comment)
		}
	}
	return inline, err
}

func newDraft(r *report.Report, comment report.Comment) draft {
	d := draft{Comment: comment}
	for _, f := range comment.Findings {
		d.fingerprints = append(d.fingerprints, f.Fingerprint)
	}
	d.body = marked(r.Body(comment), findingsKind, d.fingerprints...)
	return d
}

func (d draft) shownBy(t thread) bool { return !t.outdated && t.body == d.body }

// unposted returns the drafts that hold a finding which no thread names.
func unposted(drafts []draft, threads []thread) []draft {
	named := map[string]bool{}
	for _, t := range threads {
		for _, fingerprint := range t.fingerprints {
			named[fingerprint] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(drafts), func(d draft) bool {
		return !slices.ContainsFunc(d.fingerprints, func(fingerprint string) bool { return !named[fingerprint] })
	})
}

func (c *Client) threads(ctx context.Context, pr PullRequest) ([]thread, error) {
	comments, err := allPages(func(page rest.ListOptions) ([]*rest.PullRequestComment, *rest.Response, error) {
		return c.api.PullRequests.ListComments(ctx, c.owner, c.repo, pr.Number, &rest.PullRequestListCommentsOptions{ListOptions: page})
	})
	if err != nil {
		return nil, fmt.Errorf("listing the review comments: %w", err)
	}
	var threads []thread
	for _, comment := range comments {
		if fingerprints, found := readMarker(comment.GetBody(), findingsKind); found && c.isUs(ctx, comment.User) {
			outdated := comment.Line == nil && comment.GetSubjectType() != "file"
			threads = append(threads, thread{fingerprints: fingerprints, body: comment.GetBody(), outdated: outdated})
		}
	}
	return threads, nil
}

// post sends the line comments as one review, and the file comments, which a review
// cannot hold, one by one. It returns the drafts that arrived.
func (c *Client) post(ctx context.Context, pr PullRequest, drafts []draft) (posted []draft, err error) {
	if len(drafts) == 0 {
		return nil, nil
	}
	if err := c.requireHead(ctx, pr); err != nil {
		return nil, err
	}
	// Bottom first: no suggestion of a batch then moves the lines of a later one.
	slices.SortStableFunc(drafts, func(a, b draft) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(b.Line, a.Line)) })
	var onLines, alone []draft
	for _, d := range drafts {
		if d.Line > 0 {
			onLines = append(onLines, d)
		} else {
			alone = append(alone, d)
		}
	}
	posted, rejected, err := c.postReview(ctx, pr, onLines)
	if err != nil {
		return posted, err
	}
	for _, d := range append(rejected, alone...) {
		_, _, err := c.api.PullRequests.CreateComment(ctx, c.owner, c.repo, pr.Number, d.request(pr))
		if err == nil {
			posted = append(posted, d)
		} else if status(err) != http.StatusUnprocessableEntity {
			return posted, fmt.Errorf("commenting on %s: %w", d.File, err)
		}
	}
	return posted, nil
}

// postReview returns the drafts that arrived, and those to try singly: GitHub
// rejects a whole review for one bad comment, and does not say which.
func (c *Client) postReview(ctx context.Context, pr PullRequest, drafts []draft) (posted, rejected []draft, err error) {
	if len(drafts) == 0 {
		return nil, nil, nil
	}
	review := &rest.PullRequestReviewRequest{
		CommitID: &pr.Head,
		Event:    new("COMMENT"), // a request for changes would go on blocking after the fix
		Body:     new(CheckName + ": " + object.Count(len(drafts), "comment") + "."),
	}
	for _, d := range drafts {
		r := d.request(pr)
		review.Comments = append(review.Comments, &rest.DraftReviewComment{
			Path: r.Path, Body: r.Body, Line: r.Line, Side: r.Side, StartLine: r.StartLine, StartSide: r.StartSide,
		})
	}
	if _, _, err = c.api.PullRequests.CreateReview(ctx, c.owner, c.repo, pr.Number, review); err == nil {
		return drafts, nil, nil
	}
	if err = fmt.Errorf("posting the review: %w", err); Refused(err) {
		return nil, nil, err
	}
	// GitHub may have stored the review before it answered with an error.
	threads, listErr := c.threads(ctx, pr)
	if listErr != nil {
		return nil, nil, errors.Join(err, listErr)
	}
	missing := unposted(drafts, threads)
	posted = slices.DeleteFunc(slices.Clone(drafts), func(d draft) bool { return !slices.ContainsFunc(threads, d.shownBy) })
	if len(missing) > 0 && status(err) != http.StatusUnprocessableEntity {
		return posted, nil, err
	}
	return posted, missing, c.requireHead(ctx, pr) // a force-push is one cause of a rejection
}

func (d draft) request(pr PullRequest) *rest.PullRequestComment {
	comment := &rest.PullRequestComment{CommitID: &pr.Head, Path: &d.File, Body: &d.body}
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
