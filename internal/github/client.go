// Package github publishes a report on a pull request: inline comments, the summary and the check run.
package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	rest "github.com/google/go-github/v66/github"
)

const pageSize = 100 // the most that GitHub gives

// Config says which repository to talk to, where, and as whom.
type Config struct {
	APIURL, GraphQLURL string
	Repository         string // owner/name
	Token              string
	Step               Step
	Run                string // the id of the workflow's run

	// Sleep waits before a request is repeated. Nil means the real clock.
	Sleep func(context.Context, time.Duration) error
}

// Client talks to one repository.
type Client struct {
	api         *rest.Client
	graphQLURL  string
	owner, repo string
	step        Step
	run         string
	sleep       func(context.Context, time.Duration) error

	login         string // the token's account, once it is known
	loginErr      error  // why it is not
	cannotResolve bool   // the token was refused that once
}

// NewClient checks the configuration. It sends nothing.
func NewClient(config Config) (*Client, error) {
	owner, repo, _ := strings.Cut(config.Repository, "/")
	if owner == "" || repo == "" {
		return nil, fmt.Errorf("the repository %q is not of the form owner/name", config.Repository)
	}
	base, err := url.Parse(strings.TrimSuffix(config.APIURL, "/") + "/")
	if err != nil || base.Host == "" {
		return nil, fmt.Errorf("the API address %q is not a URL", config.APIURL)
	}
	if config.Sleep == nil {
		config.Sleep = sleep
	}
	api := rest.NewClient(&http.Client{Transport: &transport{next: bearer{host: base.Host, token: config.Token}, sleep: config.Sleep}})
	api.BaseURL, api.UserAgent = base, "rbacbot"
	return &Client{api: api, graphQLURL: config.GraphQLURL, owner: owner, repo: repo, step: config.Step.normal(), run: config.Run, sleep: config.Sleep}, nil
}

// bearer gives the token to one host. The library's own transport would follow a redirect anywhere with it.
type bearer struct{ host, token string }

func (b bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	if b.token != "" && request.URL.Host == b.host {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+b.token)
	}
	return http.DefaultTransport.RoundTrip(request)
}

// Refused reports whether GitHub turned a request down for the token's permissions.
func Refused(err error) bool {
	if answer, ok := errors.AsType[graphQLError](err); ok {
		return answer.Type == "FORBIDDEN"
	}
	code := status(err)
	return code == http.StatusUnauthorized || code == http.StatusForbidden || code == http.StatusNotFound
}

// status returns the HTTP status behind an error. It is 0 for a rate limit, and where no answer came.
func status(err error) int {
	if answer, ok := errors.AsType[*rest.ErrorResponse](err); ok {
		return answer.Response.StatusCode
	}
	return 0
}

// allPages joins the pages of a list.
func allPages[T any](list func(rest.ListOptions) ([]T, *rest.Response, error)) ([]T, error) {
	var all []T
	for page := 1; page != 0; {
		items, response, err := list(rest.ListOptions{Page: page, PerPage: pageSize})
		if err != nil {
			return nil, err
		}
		all, page = append(all, items...), response.NextPage
	}
	return all, nil
}

// mayPass reports whether an error says nothing of what the server or the token can do.
func mayPass(err error) bool { return transient(err) || errors.Is(err, ErrRateLimited) }

type graphQLVariables map[string]any

// graphQLError is an entry of an answer's errors, which is how GraphQL refuses, whatever the status.
type graphQLError struct{ Type, Message string }

func (e graphQLError) Error() string { return e.Message }

// graphQL runs a query that has no variables.
func (c *Client) graphQL(ctx context.Context, query string, data any) error {
	return c.graphQLWith(ctx, query, nil, data)
}

// graphQLWith runs a query or a mutation and decodes its data.
func (c *Client) graphQLWith(ctx context.Context, query string, variables graphQLVariables, data any) error {
	if !strings.HasPrefix(query, "mutation") {
		ctx = repeatable(ctx)
	}
	request, err := c.api.NewRequest(http.MethodPost, c.graphQLURL, struct {
		Query     string           `json:"query"`
		Variables graphQLVariables `json:"variables,omitempty"`
	}{query, variables})
	if err != nil {
		return err
	}
	answer := struct {
		Data   any
		Errors []graphQLError
	}{Data: data}
	if _, err := c.api.Do(ctx, request, &answer); err != nil || len(answer.Errors) == 0 {
		return err
	}
	first := answer.Errors[0]
	if first.Type == "RATE_LIMITED" {
		return fmt.Errorf("%w: %w", ErrRateLimited, first)
	}
	return first
}
