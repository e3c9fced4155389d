package github

import (
	"context"
	"fmt"
	"slices"
	"time"

	rest "github.com/google/go-github/v66/github"
)

// ApprovalName is the context of the commit status, which branch protection refers to.
const ApprovalName = "RBAC approval"

// maxDescription is the most characters in a status's description.
const maxDescription = 140

// The states of a commit status.
const (
	StatusSuccess = "success"
	StatusPending = "pending"
	StatusError   = "error"
)

// Stance is the last review in which a person approved or requested changes.
type Stance struct {
	ID       int64
	Login    string
	Approves bool
	At       time.Time
	Commit   string // after a force-push, GitHub may name a commit that the person never saw
}

// Stances returns the reviews that stand, oldest first. A comment leaves a stance as it is, and a dismissal ends it.
func (c *Client) Stances(ctx context.Context, number int) ([]Stance, error) {
	reviews, err := allPages(func(page rest.ListOptions) ([]*rest.PullRequestReview, *rest.Response, error) {
		return c.api.PullRequests.ListReviews(ctx, c.owner, c.repo, number, &page)
	})
	if err != nil {
		return nil, fmt.Errorf("listing the reviews: %w", err)
	}
	// A review has its place in the list from the moment that its draft was begun.
	slices.SortStableFunc(reviews, func(a, b *rest.PullRequestReview) int { return a.GetSubmittedAt().Compare(b.GetSubmittedAt().Time) })
	var stances []Stance
	for _, review := range reviews {
		state, login := review.GetState(), review.GetUser().GetLogin()
		if state == "COMMENTED" || state == "PENDING" {
			continue
		}
		stances = slices.DeleteFunc(stances, func(s Stance) bool { return s.Login == login })
		if state != "DISMISSED" {
			stances = append(stances, Stance{review.GetID(), login, state == "APPROVED", review.GetSubmittedAt().Time, review.GetCommitID()})
		}
	}
	return stances, nil
}

// Rewrites is what has changed the meaning of a review's commit since the review.
type Rewrites struct {
	ForcePushed bool
	Replaced    []string // the heads that force-pushes replaced, newest first
	Retargeted  bool
}

const rewritesQuery = `query($owner: String!, $name: String!, $number: Int!) { repository(owner: $owner, name: $name) { pullRequest(number: $number) {
  pushes: timelineItems(itemTypes: [HEAD_REF_FORCE_PUSHED_EVENT], last: 20) {
    nodes { ... on HeadRefForcePushedEvent { createdAt beforeCommit { oid } } }
  }
  targets: timelineItems(itemTypes: [BASE_REF_CHANGED_EVENT], last: 1) { nodes { ... on BaseRefChangedEvent { createdAt } } }
} } }`

// RewritesSince reads the pull request's timeline, whose times are GitHub's own.
func (c *Client) RewritesSince(ctx context.Context, number int, since time.Time) (Rewrites, error) {
	type events struct {
		Nodes []struct {
			CreatedAt    time.Time
			BeforeCommit struct{ OID string }
		}
	}
	var data struct {
		Repository struct {
			PullRequest *struct{ Pushes, Targets events }
		}
	}
	if err := c.graphQLWith(repeatable(ctx), rewritesQuery, graphQLVariables{"owner": c.owner, "name": c.repo, "number": number}, &data); err != nil {
		return Rewrites{}, fmt.Errorf("reading the pull request's timeline: %w", err)
	}
	timeline := data.Repository.PullRequest
	if timeline == nil {
		return Rewrites{}, fmt.Errorf("GitHub gave no timeline for pull request %d", number)
	}
	var r Rewrites
	for _, push := range slices.Backward(timeline.Pushes.Nodes) {
		if !push.CreatedAt.Before(since) {
			r.ForcePushed, r.Replaced = true, append(r.Replaced, push.BeforeCommit.OID)
		}
	}
	for _, change := range timeline.Targets.Nodes {
		r.Retargeted = !change.CreatedAt.Before(since)
	}
	return r, nil
}

// Approval is the commit status that says whether the risks and exceptions are approved.
type Approval struct {
	State, Description string
	Link               string // of a success: the review that it rests on
}

// ApprovalOf returns the newest such status of a commit, if we set it, and else the zero Approval.
func (c *Client) ApprovalOf(ctx context.Context, commit string) (Approval, error) {
	statuses, err := allPages(func(page rest.ListOptions) ([]*rest.RepoStatus, *rest.Response, error) {
		return c.api.Repositories.ListStatuses(ctx, c.owner, c.repo, commit, &page)
	})
	i := slices.IndexFunc(statuses, func(s *rest.RepoStatus) bool { return s.GetContext() == ApprovalName })
	if i < 0 {
		return Approval{}, err
	}
	if ours, err := c.isUs(ctx, statuses[i].Creator); !ours {
		return Approval{}, err
	}
	return Approval{statuses[i].GetState(), statuses[i].GetDescription(), statuses[i].GetTargetURL()}, nil
}

// PublishApproval sets the status, unless the commit has it already.
func (c *Client) PublishApproval(ctx context.Context, commit string, a Approval) error {
	if runes := []rune(a.Description); len(runes) > maxDescription {
		a.Description = string(runes[:maxDescription-1]) + "…"
	}
	if current, _ := c.ApprovalOf(ctx, commit); current == a { // if it cannot be read, setting it again does no harm
		return nil
	}
	wanted := &rest.RepoStatus{Context: new(ApprovalName), State: &a.State, Description: &a.Description}
	if a.Link != "" {
		wanted.TargetURL = &a.Link
	}
	_, _, err := c.api.Repositories.CreateStatus(repeatable(ctx), c.owner, c.repo, commit, wanted)
	return err
}
