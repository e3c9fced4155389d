package github

import (
	"context"
	"fmt"
	"strings"

	rest "github.com/google/go-github/v66/github"

	"github.com/rbacbot/rbacbot/internal/view/markdown"
)

// Offer is what a summary's checkbox stands for: one patch, for one commit. The summary's marker names it.
type Offer struct{ Head, Digest string }

// markedSummary puts the marker before a summary, with the offer if it has the checkbox.
func markedSummary(r markdown.View, summary string) string {
	if r.Commands == markdown.Ticks && strings.Contains(summary, markdown.Unticked) {
		return marked(summary, summaryKind, r.Head, r.Step.Digest())
	}
	return marked(summary, summaryKind)
}

// unixLines undoes what an edit in the browser does to a comment's line ends.
func unixLines(body string) string { return strings.ReplaceAll(body, "\r\n", "\n") }

// Ticked returns the offer of a summary whose checkbox an edit has ticked.
func Ticked(before, after string) (Offer, bool) {
	words, _ := readMarker(after, summaryKind)
	if len(words) != 2 || !strings.Contains(unixLines(after), markdown.Ticked) || strings.Contains(unixLines(before), markdown.Ticked) {
		return Offer{}, false
	}
	return Offer{words[0], words[1]}, true
}

// MayHaveReviewed reports whether a summary by that account can be a review's. The review may
// run with another App's token than ours, but a person's comment could show one patch and name another.
func (c *Client) MayHaveReviewed(ctx context.Context, login string) (bool, error) {
	if strings.HasSuffix(login, botSuffix) {
		return true, nil
	}
	return c.isUs(ctx, &rest.User{Login: &login})
}

// Untick clears the checkbox of a summary as it is now, so that it can be ticked again.
func (c *Client) Untick(ctx context.Context, id int64, offer Offer) error {
	comment, _, err := c.api.Issues.GetComment(ctx, c.owner, c.repo, id)
	if now, ticked := Ticked("", comment.GetBody()); ticked && now == offer {
		body := strings.Replace(unixLines(comment.GetBody()), markdown.Ticked, markdown.Unticked, 1)
		_, _, err = c.api.Issues.EditComment(ctx, c.owner, c.repo, id, &rest.IssueComment{Body: &body})
	}
	if err != nil {
		return fmt.Errorf("clearing the checkbox: %w", err)
	}
	return nil
}
