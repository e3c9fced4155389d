package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	rest "github.com/google/go-github/v66/github"
)

// Details is a pull request as the API and events both give it.
type Details struct {
	Number     int
	State      string
	User       Account
	Base, Head Branch
}

// Account is a person or an app.
type Account struct{ Login string }

// Branch is one end of a pull request.
type Branch struct {
	Ref, SHA string
	Repo     Repository // zero for a fork that was deleted
}

// Repository is where a branch lives.
type Repository struct {
	FullName      string `json:"full_name"`
	DefaultBranch string `json:"default_branch"`
	Owner         Account
}

// FromFork reports whether the head lives in another repository.
func (d Details) FromFork() bool { return d.Head.Repo.FullName != d.Base.Repo.FullName }

// Closed reports whether the pull request was closed or merged.
func (d Details) Closed() bool { return d.State == "closed" }

// Details reads a pull request as it is now.
func (c *Client) Details(ctx context.Context, number int) (d Details, err error) {
	_, err = c.getPulls(ctx, fmt.Sprint("/", number), &d)
	return d, err
}

// DetailsByHead finds the open pull request that has that head. Of several, it takes the one for the default branch.
func (c *Client) DetailsByHead(ctx context.Context, head Branch) (d Details, found bool, err error) {
	query := url.Values{"state": {"open"}, "head": {head.Repo.Owner.Login + ":" + head.Ref}, "per_page": {fmt.Sprint(pageSize)}}
	open, err := allPages(func(page rest.ListOptions) (list []Details, response *rest.Response, err error) {
		query.Set("page", fmt.Sprint(page.Page))
		response, err = c.getPulls(ctx, "?"+query.Encode(), &list)
		return list, response, err
	})
	// The filter names only the owner, who may have the same branch in two repositories.
	if open = slices.DeleteFunc(open, func(d Details) bool { return d.Head.SHA != head.SHA || d.Head.Repo.FullName != head.Repo.FullName }); len(open) == 0 {
		return Details{}, false, err
	}
	return open[max(0, slices.IndexFunc(open, func(d Details) bool { return d.Base.Ref == d.Base.Repo.DefaultBranch }))], true, nil
}

func (c *Client) getPulls(ctx context.Context, suffix string, into any) (response *rest.Response, err error) {
	request, err := c.api.NewRequest(http.MethodGet, "repos/"+c.owner+"/"+c.repo+"/pulls"+suffix, nil)
	if err == nil {
		response, err = c.api.Do(ctx, request, into)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the pull request: %w", err)
	}
	return response, nil
}
