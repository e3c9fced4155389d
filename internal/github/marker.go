package github

import (
	"cmp"
	"context"
	"net/url"
	"strings"

	rest "github.com/google/go-github/v66/github"
)

// A marker is the first line of each comment that we post:
//
//	<!-- rbacbot:v1 summary -->
//	<!-- rbacbot:v1 findings FINGERPRINT... -->
//
// It counts nowhere else, so quoted text cannot forge one. Markers outlive releases
// in open pull requests: a new form needs a new version, and this one must stay readable.
const (
	markerOpening = "<!-- rbacbot:v1 "
	markerClosing = " -->"

	summaryKind  = "summary"
	findingsKind = "findings"
)

// actionsLogin is the account of a workflow's own token.
const actionsLogin = "github-actions[bot]"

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
func (c *Client) isUs(ctx context.Context, author *rest.User) bool {
	if c.login == "" {
		// REST's /user is closed to Actions and App tokens. Where GraphQL does not
		// answer either, the token is taken to be the workflow's.
		var data struct{ Viewer struct{ Login string } }
		_ = c.graphQL(ctx, "query { viewer { login } }", &data)
		c.login = cmp.Or(data.Viewer.Login, actionsLogin)
	}
	return author.GetLogin() == c.login || author.GetLogin() == c.login+"[bot]"
}
