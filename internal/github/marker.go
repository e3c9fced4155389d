package github

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"

	rest "github.com/google/go-github/v66/github"
)

// A marker is the first line of each comment that we post:
//
//	<!-- rbacbot:v1 summary -->
//	<!-- rbacbot:v1 summary HEAD DIGEST --> (with a checkbox)
//	<!-- rbacbot:v1 findings FINGERPRINT... -->
//	<!-- rbacbot:v1 closed FINGERPRINT... -->
//
// The step's line follows it; see stepKind. A marker counts nowhere else, so quoted text cannot forge one. Markers outlive releases
// in open pull requests: a new form needs a new version, and this one must stay readable.
const (
	markerOpening = "<!-- rbacbot:v1 "
	markerClosing = " -->"

	summaryKind  = "summary"
	findingsKind = "findings"
	closedKind   = "closed" // fixed, or shown elsewhere
)

const (
	botSuffix    = "[bot]"
	actionsLogin = "github-actions" + botSuffix // the account of a workflow's own token
)

// marked puts a marker before the Markdown.
func marked(markdown, kind string, fingerprints ...string) string {
	words := []string{kind}
	for _, fingerprint := range fingerprints {
		words = append(words, url.QueryEscape(fingerprint))
	}
	return markerOpening + strings.Join(words, " ") + markerClosing + "\n" + markdown
}

// readMarker returns the fingerprints of a body's marker, if it has one of that kind.
func readMarker(body, kind string) (fingerprints []string, found bool) {
	line, _, _ := strings.Cut(body, "\n")
	line, opened := strings.CutPrefix(strings.TrimSuffix(line, "\r"), markerOpening)
	line, closed := strings.CutSuffix(line, markerClosing)
	words := strings.Split(line, " ")
	if !opened || !closed || words[0] != kind {
		return nil, false
	}
	for _, word := range words[1:] {
		fingerprint, _ := url.QueryUnescape(word)
		fingerprints = append(fingerprints, fingerprint)
	}
	return fingerprints, true
}

// isUs reports whether the author is the token's account. Anyone can copy a marker, so it takes both.
// While GitHub fails to say whose the token is, only the workflow's account gets an answer: a guess
// about any other would adopt a stranger's comment, or post ours again.
func (c *Client) isUs(ctx context.Context, author *rest.User) (bool, error) {
	if c.login == "" && c.loginErr == nil {
		c.login, c.loginErr = c.account(ctx)
	}
	switch login := author.GetLogin(); {
	case c.loginErr == nil && login == c.login+botSuffix:
		c.login = login
		return true, nil
	case c.loginErr == nil:
		return login == c.login, nil
	case login == actionsLogin:
		return true, nil
	}
	return false, fmt.Errorf("asking whose the token is: %w", c.loginErr)
}

// account asks GraphQL, since REST's /user answers personal tokens alone.
// Where neither tells, the token is taken to be the workflow's.
func (c *Client) account(ctx context.Context) (string, error) {
	var data struct{ Viewer struct{ Login string } }
	if err := c.graphQL(ctx, "query { viewer { login } }", &data); mayPass(err) || data.Viewer.Login != "" {
		return data.Viewer.Login, err
	}
	user, _, err := c.api.Users.Get(ctx, "")
	if mayPass(err) {
		return "", err
	}
	return cmp.Or(user.GetLogin(), actionsLogin), nil
}
