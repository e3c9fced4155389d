package githubtest

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

// changed has one file with the hunks 2 to 8 and 17 to 23.
func changed(t testing.TB) *Server {
	s := New(t)
	var text strings.Builder
	for line := 1; line <= 30; line++ {
		fmt.Fprintf(&text, "line %d\n", line)
	}
	s.Write("a", text.String())
	s.Write("same", "same\n")
	s.OpenPullRequest()
	s.Replace("a", "line 5\n", "five\n")
	s.Replace("a", "line 20\n", "twenty\n")
	s.Commit()
	return s
}

func post(t testing.TB, s *Server, path, body string) int {
	request, _ := http.NewRequest(http.MethodPost, s.URL+path, strings.NewReader(body))
	request.Header = http.Header{"Authorization": {"Bearer " + Token}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode
}

const reviews = "/api/v3/repos/" + Repository + "/pulls/7/reviews"

func TestOneBadCommentFailsTheReview(t *testing.T) {
	s := changed(t)
	review := func(commit, comment string) int {
		return post(t, s, reviews, fmt.Sprintf(
			`{"commit_id": %q, "event": "COMMENT", "body": "b", "comments": [{"path": "a", "line": 5, "body": "b"}, {"body": "b", %s}]}`, commit, comment))
	}
	for _, comment := range []string{
		`"path": "a", "line": 9`,
		`"path": "a", "line": 1, "side": "LEFT"`,
		`"path": "same", "line": 1`,
		`"path": "a", "start_line": 5, "start_side": "RIGHT", "line": 5`,
		`"path": "a", "start_line": 5, "start_side": "RIGHT", "line": 20`,
	} {
		if status := review(s.Head(), comment); status != http.StatusUnprocessableEntity {
			t.Errorf("%s: status %d", comment, status)
		}
	}
	good := `"path": "a", "start_line": 2, "start_side": "RIGHT", "line": 8`
	if status := review(s.StartJob("pull_request").Env["GITHUB_SHA"], good); status != http.StatusUnprocessableEntity {
		t.Errorf("a review of the test merge: status %d", status)
	}
	if status := review(s.Head(), good); status != http.StatusOK || len(s.ReviewComments) != 2 {
		t.Errorf("status %d with %d comments stored, want only the last review's two", status, len(s.ReviewComments))
	}
}

func TestTheButton(t *testing.T) {
	s := changed(t)
	suggest := func(line int, side, text string) *ReviewComment {
		return &ReviewComment{CommitID: s.Head(), Path: "a", Line: &line, Side: side, Body: "```suggestion\n" + text + "```"}
	}
	first, second, stale := suggest(5, "RIGHT", "5\n5b\n"), suggest(20, "RIGHT", ""), suggest(5, "RIGHT", "V\n")
	for name, batch := range map[string][]*ReviewComment{
		"deleted line": {suggest(5, "LEFT", "x\n")}, "no change": {suggest(5, "RIGHT", "five\n")}, "one line twice": {first, stale},
	} {
		if s.CommitSuggestions(batch...) == nil {
			t.Fatalf("%s: committed", name)
		}
	}
	s.must(s.CommitSuggestions(first))
	s.must(s.CommitSuggestions(second))
	if text := s.Read("a"); !strings.Contains(text, "line 4\n5\n5b\nline 6\n") || !strings.Contains(text, "line 19\nline 21\n") {
		t.Errorf("after two commits:\n%s", text)
	}
	if s.CommitSuggestions(stale) == nil {
		t.Error("an outdated suggestion was committed")
	}
}
