package githubtest

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

const maxBody = 65_535

// User is the author of a comment.
type User struct {
	Login string `json:"login"`
}

// Review is a submitted review.
type Review struct {
	CommitID string           `json:"commit_id"`
	Event    string           `json:"event"`
	Body     string           `json:"body"`
	Comments []*ReviewComment `json:"comments"`
}

// ReviewComment is an inline comment, as it was posted.
type ReviewComment struct {
	ID          int    `json:"id"`
	User        User   `json:"user"`
	Body        string `json:"body"`
	CommitID    string `json:"commit_id"`
	Path        string `json:"path"`
	SubjectType string `json:"subject_type,omitempty"`
	Line        *int   `json:"line"`
	Side        string `json:"side,omitempty"`
	StartLine   *int   `json:"start_line"`
	StartSide   string `json:"start_side,omitempty"`
	InReplyTo   int    `json:"in_reply_to_id,omitempty"`

	ResolvedBy string `json:"-"` // of a thread's first comment; empty while the thread is open
}

func (c ReviewComment) firstLine() int { return *cmp.Or(c.StartLine, c.Line) }

// Place spells where the comment sits: "a.yaml", "a.yaml:3 RIGHT" or "a.yaml:3-5 LEFT".
func (c ReviewComment) Place() string {
	switch {
	case c.Line == nil:
		return c.Path
	case c.StartLine == nil:
		return fmt.Sprintf("%s:%d %s", c.Path, *c.Line, c.Side)
	}
	return fmt.Sprintf("%s:%d-%d %s", c.Path, *c.StartLine, *c.Line, c.Side)
}

// IssueComment is a comment in the pull request's conversation.
type IssueComment struct {
	ID   int    `json:"id"`
	User User   `json:"user"`
	Body string `json:"body"`
}

// Check is a check run.
type Check struct {
	ID         int    `json:"id"`
	Name       string `json:"name"`
	HeadSHA    string `json:"head_sha"`
	Conclusion string `json:"conclusion"`
	ExternalID string `json:"external_id"`
	Output     struct {
		Title   string `json:"title"`
		Summary string `json:"summary"`
	} `json:"output"`
}

func (s *Server) routes() map[string]func(request) answer {
	pull, issue := fmt.Sprintf("/pulls/%d", Number), fmt.Sprintf("/issues/%d", Number)
	return map[string]func(request) answer{
		"GET /compare/{basehead}":       s.compare,
		"GET " + pull:                   s.getPullRequest,
		"GET " + pull + "/files":        s.listFiles,
		"GET " + pull + "/comments":     s.listReviewComments,
		"POST " + pull + "/comments":    s.createReviewComment,
		"POST " + pull + "/reviews":     s.createReview,
		"GET " + issue + "/comments":    func(r request) answer { return paged(r, s.IssueComments) },
		"POST " + issue + "/comments":   s.saveIssueComment,
		"PATCH /issues/comments/{id}":   s.saveIssueComment,
		"DELETE /issues/comments/{id}":  s.deleteIssueComment,
		"PATCH /pulls/comments/{id}":    s.editReviewComment,
		"DELETE /pulls/comments/{id}":   s.deleteReviewComment,
		"POST /check-runs":              s.createCheck,
		"GET /commits/{ref}/check-runs": s.listChecks,
	}
}

func (s *Server) getUser(request) answer {
	if strings.HasSuffix(s.Login, "[bot]") {
		return forbidden
	}
	return answer{status: http.StatusOK, body: User{s.Login}}
}

func (s *Server) compare(r request) answer {
	base, head, _ := strings.Cut(r.PathValue("basehead"), "...")
	mergeBase, err := s.tryGit("merge-base", base, head)
	if err != nil {
		return refusal(http.StatusNotFound, "Not Found")
	}
	return answer{status: http.StatusOK, body: fields{"merge_base_commit": fields{"sha": mergeBase}}}
}

func (s *Server) getPullRequest(request) answer {
	return answer{status: http.StatusOK, body: s.pullRequest()}
}

func (s *Server) listFiles(r request) answer {
	files := s.changedFiles(s.Head())
	return paged(r, files[:min(len(files), maxFiles)])
}

func (s *Server) listReviewComments(r request) answer {
	head := s.Head()
	var comments []ReviewComment
	for _, stored := range s.ReviewComments {
		c := s.follow(*stored, head)
		if c.SubjectType == "file" {
			c.Line = new(1)
		}
		comments = append(comments, c)
	}
	return paged(r, comments)
}

func (s *Server) createReview(r request) answer {
	var review Review
	s.decode(r, &review)
	if review.Event != "COMMENT" || review.Body == "" || len(review.Body) > maxBody {
		return invalid("the test server takes a review only as a COMMENT with a body")
	}
	review.CommitID = cmp.Or(review.CommitID, s.Head())
	files := s.filesAt(review.CommitID)
	for _, c := range review.Comments {
		if c.SubjectType != "" {
			return invalid("Field is not defined on DraftPullRequestReviewThread")
		}
		c.CommitID = review.CommitID
		if reason := s.fault(*c, files); reason != "" {
			return invalid(reason)
		}
	}
	for _, c := range review.Comments {
		s.store(c)
	}
	s.Reviews = append(s.Reviews, review)
	return answer{status: http.StatusOK, body: fields{"id": len(s.Reviews), "state": "COMMENTED"}}
}

func (s *Server) createReviewComment(r request) answer {
	var c ReviewComment
	s.decode(r, &c)
	if reason := s.fault(c, s.filesAt(c.CommitID)); reason != "" {
		return answer{status: http.StatusUnprocessableEntity, body: fields{
			"message": "Validation Failed", "errors": []fields{{"field": "line", "code": "custom", "message": reason}},
		}}
	}
	s.store(&c)
	return answer{status: http.StatusCreated, body: c}
}

func (s *Server) store(c *ReviewComment) {
	s.lastID++
	c.ID, c.User = s.lastID, User{s.Login}
	s.ReviewComments = append(s.ReviewComments, c)
}

// filesAt returns the diff up to a commit, or nil if the commit is not one of the pull request's.
func (s *Server) filesAt(commit string) []changedFile {
	if commit != s.Head() && !slices.Contains(strings.Fields(s.Git("rev-list", "main.."+branch)), commit) {
		return nil
	}
	return s.changedFiles(commit)
}

// fault returns GitHub's reason to refuse the comment, if it has one.
func (s *Server) fault(c ReviewComment, files []changedFile) string {
	i := slices.IndexFunc(files, func(f changedFile) bool { return f.Filename == c.Path })
	switch {
	case files == nil:
		return "Start commit oid is not part of the pull request"
	case s.Reject != nil && s.Reject(c):
		return "Line could not be resolved"
	case c.Body == "" || len(c.Body) > maxBody:
		return "Body is blank or too long (maximum is 65536 characters)"
	case i < 0:
		return "Pull request review thread path is invalid"
	case c.SubjectType == "file" && c.Line == nil:
		return ""
	case c.Line == nil || c.SubjectType == "file":
		return "Line could not be resolved"
	case c.StartLine != nil && *c.StartLine >= *c.Line:
		return "Pull request review thread start line must precede the end line."
	}
	for _, h := range hunks(files[i].Patch) {
		if !h[cmp.Or(c.Side, "RIGHT")].has(*c.Line) {
			continue
		}
		if c.StartLine != nil && !h[c.StartSide].has(*c.StartLine) {
			return "Pull request review thread start line must be part of the same hunk as the line."
		}
		return ""
	}
	return "Pull request review thread line must be part of the diff"
}

func (s *Server) saveIssueComment(r request) answer {
	var c IssueComment
	if s.decode(r, &c); c.Body == "" || len(c.Body) > maxBody {
		return invalid("Body is blank or too long (maximum is 65536 characters)")
	}
	if r.Method == http.MethodPost {
		return answer{status: http.StatusCreated, body: s.Comment(s.Login, c.Body)}
	}
	for _, stored := range s.IssueComments {
		if strconv.Itoa(stored.ID) == r.PathValue("id") {
			stored.Body = c.Body // write access lets a token edit anyone's comment
			return answer{status: http.StatusOK, body: stored}
		}
	}
	return refusal(http.StatusNotFound, "Not Found")
}

func (s *Server) getIssueComment(r request) answer {
	for _, stored := range s.IssueComments {
		if strconv.Itoa(stored.ID) == r.PathValue("id") {
			return answer{status: http.StatusOK, body: stored}
		}
	}
	return refusal(http.StatusNotFound, "Not Found")
}

func (s *Server) deleteIssueComment(r request) answer {
	i := slices.IndexFunc(s.IssueComments, func(c *IssueComment) bool { return strconv.Itoa(c.ID) == r.PathValue("id") })
	if i < 0 {
		return refusal(http.StatusNotFound, "Not Found")
	}
	s.IssueComments = slices.Delete(s.IssueComments, i, i+1)
	return answer{status: http.StatusNoContent}
}

// Comment adds a comment to the conversation.
func (s *Server) Comment(login, body string) *IssueComment {
	s.lastID++
	s.IssueComments = append(s.IssueComments, &IssueComment{ID: s.lastID, User: User{login}, Body: body})
	return s.IssueComments[len(s.IssueComments)-1]
}

func (s *Server) createCheck(r request) answer {
	if !strings.HasSuffix(s.Login, "[bot]") {
		return refusal(http.StatusForbidden, "You must authenticate via a GitHub App.")
	}
	var check Check
	s.decode(r, &check)
	if _, err := s.tryGit("cat-file", "-e", check.HeadSHA); err != nil {
		return invalid("No commit found for SHA")
	}
	if check.Output.Title == "" || check.Output.Summary == "" || len(check.Output.Summary) > maxBody {
		return invalid("output needs a title, and a summary of at most 65535 bytes")
	}
	check.ID = len(s.Checks) + 1
	s.Checks = append(s.Checks, check)
	return answer{status: http.StatusCreated, body: check}
}

// listChecks gives the workflow's own check run, or those of the name that is asked for: by default, the newest.
func (s *Server) listChecks(r request) answer {
	runs, name := []any{}, r.URL.Query().Get("check_name")
	if started, found := s.checksSeen[r.PathValue("ref")]; found && name == "" {
		runs = append(runs, fields{"name": "rbac", "started_at": started})
	}
	for _, check := range s.Checks {
		if check.HeadSHA == r.PathValue("ref") && check.Name == name {
			if r.URL.Query().Get("filter") != "all" {
				runs = nil
			}
			runs = slices.Insert(runs, 0, any(check))
		}
	}
	page := paged(r, runs)
	page.body = fields{"total_count": len(runs), "check_runs": page.body}
	return page
}
