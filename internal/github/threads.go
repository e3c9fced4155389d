package github

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	rest "github.com/google/go-github/v66/github"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/view"
)

// thread is an inline comment of ours that the pull request has.
type thread struct {
	view.Anchor  // where it is now
	id           int64
	body         string // without the line of its signer
	signer       Step
	fingerprints []string
	closed       bool // its marker says that it no longer stands for its findings
	outdated     bool // its lines have changed, so it takes no suggestion
	replied      bool
	resolution
}

// resolution is what only GraphQL knows of a thread. It is zero where there is no GraphQL.
type resolution struct {
	node     string
	resolved bool
	byUs     bool
}

// dismissed reports whether a person resolved the thread while it stood for its findings.
func (t *thread) dismissed() bool { return t.resolved && !t.byUs && !t.closed }

func (t *thread) namesAny(fingerprints []string) bool {
	return slices.ContainsFunc(fingerprints, func(fingerprint string) bool { return slices.Contains(t.fingerprints, fingerprint) })
}

// threads lists our threads, the oldest first, without their resolutions.
func (c *Client) threads(ctx context.Context, pr PullRequest) ([]*thread, error) {
	comments, err := allPages(func(page rest.ListOptions) ([]*rest.PullRequestComment, *rest.Response, error) {
		return c.api.PullRequests.ListComments(ctx, c.owner, c.repo, pr.Number, &rest.PullRequestListCommentsOptions{ListOptions: page})
	})
	if err != nil {
		return nil, fmt.Errorf("listing the review comments: %w", err)
	}
	replied := map[int64]bool{}
	for _, comment := range comments {
		replied[comment.GetInReplyTo()] = true
	}
	var threads []*thread
	for _, comment := range comments {
		t, found := readThread(comment)
		if !found || !c.step.owns(t.signer) {
			continue
		}
		if ours, err := c.isUs(ctx, comment.User); err != nil {
			return nil, err
		} else if ours {
			t.replied = replied[t.id]
			threads = append(threads, t)
		}
	}
	return threads, nil
}

func readThread(comment *rest.PullRequestComment) (*thread, bool) {
	standing, open := readMarker(comment.GetBody(), findingsKind)
	former, closed := readMarker(comment.GetBody(), closedKind)
	t := &thread{id: comment.GetID(), fingerprints: append(standing, former...), closed: closed}
	t.body, t.signer = unsign(comment.GetBody())
	t.Span = object.Span{File: comment.GetPath()}
	if comment.GetSubjectType() != "file" { // such a comment reads back with line 1
		t.Line, t.EndLine = comment.GetLine(), comment.GetLine()
		if t.outdated = comment.Line == nil; comment.StartLine != nil && !t.outdated {
			t.Line = *comment.StartLine
		}
		t.InBase = comment.GetSide() == "LEFT"
	}
	return t, (open || closed) && comment.InReplyTo == nil
}

const threadsQuery = `query($owner: String!, $repo: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $repo) { pullRequest(number: $number) {
    reviewThreads(first: 100, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes { id isResolved resolvedBy { login } comments(first: 1) { nodes { fullDatabaseId } } }
    }
  } }
}`

type threadsPage struct {
	PageInfo struct {
		HasNextPage bool
		EndCursor   string
	}
	Nodes []struct {
		ID         string
		IsResolved bool
		ResolvedBy struct{ Login string }
		Comments   struct {
			Nodes []struct{ FullDatabaseID json.Number }
		}
	}
}

// readResolutions fills in who resolved which thread. A server without GraphQL is no error.
func (c *Client) readResolutions(ctx context.Context, pr PullRequest, threads []*thread) error {
	byComment := map[string]*thread{}
	for _, t := range threads {
		byComment[strconv.FormatInt(t.id, 10)] = t
	}
	variables := graphQLVariables{"owner": c.owner, "repo": c.repo, "number": pr.Number}
	for more := len(threads) > 0; more; {
		var data struct {
			Repository struct {
				PullRequest struct{ ReviewThreads threadsPage }
			}
		}
		if err := c.graphQLWith(ctx, threadsQuery, variables, &data); mayPass(err) {
			return fmt.Errorf("asking which threads are resolved: %w", err)
		}
		page := data.Repository.PullRequest.ReviewThreads
		for _, node := range page.Nodes {
			// A personal token's account is also a person's, whose decision must stand.
			byUs := strings.HasSuffix(c.login, botSuffix) && strings.TrimSuffix(node.ResolvedBy.Login, botSuffix)+botSuffix == c.login
			for _, first := range node.Comments.Nodes {
				if t := byComment[first.FullDatabaseID.String()]; t != nil {
					t.resolution = resolution{node: node.ID, resolved: node.IsResolved, byUs: byUs}
				}
			}
		}
		more, variables["after"] = page.PageInfo.HasNextPage, page.PageInfo.EndCursor
	}
	return nil
}

const resolveMutation = `mutation($thread: ID!) { resolveReviewThread(input: {threadId: $thread}) { thread { isResolved } } }`

// resolve resolves the thread if the token can. That takes `contents: write`, and a refusal is no error.
func (c *Client) resolve(ctx context.Context, t *thread) error {
	if t.resolved || t.node == "" || c.cannotResolve {
		return nil
	}
	err := c.graphQLWith(repeatable(ctx), resolveMutation, graphQLVariables{"thread": t.node}, nil)
	if mayPass(err) {
		return fmt.Errorf("resolving a thread on %s: %w", t.File, err)
	}
	t.resolved, t.byUs, c.cannotResolve = err == nil, err == nil, Refused(err)
	return nil
}
