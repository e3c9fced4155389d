package action

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rbacbot/rbacbot/internal/github/githubtest"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/review"
)

const (
	postReview  = "POST /pulls/7/reviews"
	postComment = "POST /pulls/7/comments"
	postSummary = "POST /issues/7/comments"
	postCheck   = "POST /check-runs"
)

// scene is a pull request that changes lines 5 and 20 of role.yaml, and a reviewer with fixed findings.
type scene struct {
	*githubtest.Server
	t         *testing.T
	mergeBase string
	findings  []report.Finding
	failure   error
	options   review.Options
	log       string
}

func newScene(t *testing.T) *scene {
	t.Parallel()
	s := &scene{Server: githubtest.New(t), t: t}
	var text strings.Builder
	for line := 1; line <= 30; line++ {
		fmt.Fprintf(&text, "line %d\n", line)
	}
	s.Write("role.yaml", text.String())
	s.Commit()
	s.OpenPullRequest()
	s.mergeBase = s.Head()
	s.Replace("role.yaml", "line 5\n", "five\n")
	s.Replace("role.yaml", "line 20\n", "twenty\n")
	s.Write("chart.tgz", "\x00binary")
	s.Commit()
	s.MoveBase(func() { s.Replace("role.yaml", "line 1\n", "new\nlines\nline 1\n") })
	s.findings = []report.Finding{finding("role.yaml", 5), finding("role.yaml", 20)}
	return s
}

func finding(file string, line int) report.Finding {
	return report.Finding{
		Rule: "sync/extra-permission", Level: report.Error, New: true, Fingerprint: fmt.Sprint(file, line),
		Message: fmt.Sprintf("Line %d is wrong.", line), Span: object.Span{File: file, Line: line, EndLine: line},
		Fixes: []report.Fix{{
			Title: "Restore it", Patch: fmt.Sprintf("+patch %d\n", line),
			Edits: []object.Edit{{File: file, Line: line, EndLine: line, Text: fmt.Sprintf("line %d\n", line)}},
		}},
	}
}

func (s *scene) review(_ context.Context, options review.Options) (*report.Report, error) {
	s.options, s.options.Progress = options, nil
	r := &report.Report{Schema: report.Schema, Base: options.Base, Head: options.Head, Findings: s.findings, Units: []report.Unit{{Path: ".", Status: report.Reviewed}}}
	r.Judge(options.FailOn)
	return r, s.failure
}

// run runs the Action, and checks its exit status and the writes that it asked for.
func (s *scene) run(job *githubtest.Job, status int, writes ...string) {
	s.t.Helper()
	var log strings.Builder
	got := newStep(job.Getenv, &log, s.review).run(s.t.Context(), &log)
	if s.log = log.String(); got != status {
		s.t.Fatalf("exit status %d, want %d\n%s", got, status, s.log)
	}
	s.equal(strings.Join(writes, ", "), strings.Join(s.Writes(), ", "))
}

func (s *scene) job() *githubtest.Job { return s.StartJob("pull_request") }

func (s *scene) equal(want, got any) {
	s.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		s.t.Fatalf("(-want +got)\n%s\n%s", diff, s.log)
	}
}

func (s *scene) contains(text, part string) {
	s.t.Helper()
	if !strings.Contains(text, part) {
		s.t.Errorf("%q is missing from:\n%s", part, text)
	}
}

func (s *scene) places() (places []string) {
	for _, c := range s.ReviewComments {
		places = append(places, c.Place())
	}
	return places
}

func TestFromFirstReviewToClean(t *testing.T) {
	s := newScene(t)
	job := s.job()
	s.run(job, exitFailed, postReview, postSummary, postCheck)
	s.equal(review.Options{
		Dir: s.options.Dir, Base: s.mergeBase, Head: s.Head(), ExactBase: true, ConfigFromBase: true, Target: s.Git("rev-parse", "main"),
		URL: s.URL + "/acme/shop", Branch: "main", FailOn: report.Error,
	}, s.options)
	s.equal([]string{"role.yaml:20 RIGHT", "role.yaml:5 RIGHT"}, s.places())
	s.equal([]string{"RBAC review", s.Head(), "failure"}, []string{s.Checks[0].Name, s.Checks[0].HeadSHA, s.Checks[0].Conclusion})
	s.contains(job.Summary(), "+patch 5")

	outputs := job.Outputs()
	s.equal([]string{"fail", "2"}, []string{outputs["verdict"], outputs["findings"]})
	var saved report.Report
	data, _ := os.ReadFile(outputs["report"])
	if err := json.Unmarshal(data, &saved); err != nil || len(saved.Findings) != 2 {
		t.Errorf("the saved report: %v\n%s", err, data)
	}

	if _, err := os.Stat(s.options.Dir); err == nil {
		t.Error("the fetched commits were left behind")
	}

	s.run(s.job(), exitFailed, postCheck)

	s.equal(nil, s.CommitSuggestions(s.ReviewComments...))
	s.equal("", s.Git("diff", s.mergeBase, "--", "role.yaml"))
	s.findings = nil
	s.run(s.job(), exitPassed, "POST /api/graphql mutation", "PATCH /pulls/comments/1", "PATCH /pulls/comments/2", "PATCH /issues/comments/3", postCheck)
	s.contains(s.IssueComments[0].Body, "no new findings")
}

func TestNothingNewIsAGreenCheckAlone(t *testing.T) {
	s := newScene(t)
	s.findings[0].New, s.findings[1].New = false, false
	job := s.job()
	s.run(job, exitPassed, postCheck)
	s.equal([]string{"success", "0"}, []string{s.Checks[0].Conclusion, job.Outputs()["findings"]})
}

func TestAMovedFindingIsNotShownTwice(t *testing.T) {
	s := newScene(t)
	s.run(s.job(), exitFailed, postReview, postSummary, postCheck)
	s.Replace("role.yaml", "twenty\n", "inserted\nTWENTY\n")
	s.Commit()
	moved := finding("role.yaml", 21)
	moved.Fingerprint = s.findings[1].Fingerprint
	s.findings[1] = moved
	s.run(s.job(), exitFailed, "DELETE /pulls/comments/1", postReview, "PATCH /issues/comments/3", postCheck)
	s.equal([]string{"role.yaml:5 RIGHT", "role.yaml:21 RIGHT"}, s.places())
}

func TestFileCommentsAndTheSummaryTakeWhatHasNoLine(t *testing.T) {
	s := newScene(t)
	deleted := finding("role.yaml", 20)
	deleted.InBase, deleted.Fixes = true, nil
	s.findings = []report.Finding{deleted, finding("chart.tgz", 1), finding("unchanged.yaml", 9)}
	s.run(s.job(), exitFailed, postReview, postComment, postSummary, postCheck)
	s.equal([]string{"role.yaml:20 LEFT", "chart.tgz"}, s.places())
	s.contains(s.IssueComments[0].Body, "+patch 9")
	s.run(s.job(), exitFailed, postCheck)
}

func TestACopiedMarkerIsNotOurs(t *testing.T) {
	s := newScene(t)
	s.Login = "rbac-app[bot]"
	s.run(s.job(), exitFailed, postReview, postSummary, postCheck)
	s.IssueComments[0].User.Login = "someone"
	s.ReviewComments[0].User.Login = githubtest.Bot
	s.Comment(s.Login, "Another tool quotes\n"+s.IssueComments[0].Body)
	for range 100 { // ours will be on the second page
		s.Comment("someone", "Any news?")
	}
	s.run(s.job(), exitFailed, postReview, postSummary, postCheck)
	s.equal(3, len(s.ReviewComments))
	s.run(s.job(), exitFailed, postCheck)
}

func TestAReadOnlyTokenGetsAnnotations(t *testing.T) {
	s := newScene(t)
	s.ReadOnly = true
	s.findings[0].Message = "100% wrong\n::error::forged"
	s.findings[0].Source = "##[error]forged"
	s.run(s.job(), exitFailed, postReview, postCheck)
	s.contains(s.log, "\n::error endLine=5,file=role.yaml,line=5,title=sync/extra-permission::100%25 wrong\\n::error::forged\n")
	s.contains(s.log, "pull-requests: write")
	resume, rest, _ := strings.Cut(strings.TrimPrefix(s.log, "::stop-commands::"), "\n")
	suspended, _, _ := strings.Cut(rest, "::"+resume+"::\n")
	s.contains(suspended, `##\[error]forged`)
}

func TestAnnotationsBeyondTheRunnersLimitAreCounted(t *testing.T) {
	s := newScene(t)
	s.ReadOnly, s.findings = true, nil
	for line := 1; line <= 13; line++ {
		s.findings = append(s.findings, finding("role.yaml", line))
	}
	s.findings[11].Severity, s.findings[12].Level = report.Critical, report.Warning
	job := s.job()
	s.run(job, exitFailed, postReview, postCheck)
	s.equal(9, strings.Count(s.log, "\n::error"))
	s.contains(s.log, "::error::Only 8 of the 12 errors are annotated")
	s.contains(s.log, "::Line 12 is wrong.")
	s.contains(s.log, "::warning endLine=13,")
	s.contains(job.Summary(), "Line 11 is wrong")
}

func TestAMovedHeadPostsNothing(t *testing.T) {
	s := newScene(t)
	job := s.job()
	s.Commit()
	s.run(job, exitFailed)
	s.contains(s.log, "newer commit")
}

func TestARejectedReviewIsPostedCommentByComment(t *testing.T) {
	s := newScene(t)
	s.Fail(postReview, http.StatusUnprocessableEntity)
	s.run(s.job(), exitFailed, postReview, postComment, postComment, postSummary, postCheck)
	s.equal(2, len(s.ReviewComments))
}

func TestALostReviewLeavesItsFixesInTheSummary(t *testing.T) {
	s := newScene(t)
	s.Fail(postReview, http.StatusBadGateway)
	s.run(s.job(), exitFailed, postReview, postReview, postReview, postSummary, postCheck)
	s.contains(s.IssueComments[0].Body, "+patch 20")
	s.contains(s.log, "::warning::Not everything was posted")
}

func TestAReviewStoredBeforeAnErrorIsNotRepeated(t *testing.T) {
	s := newScene(t)
	s.Intercept = func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if strings.HasSuffix(r.URL.Path, "/reviews") {
			w.WriteHeader(http.StatusBadGateway)
			w = httptest.NewRecorder()
		}
		serve(w, r)
	}
	s.run(s.job(), exitFailed, postReview, postSummary, postCheck)
	s.run(s.job(), exitFailed, postCheck)
}

func TestSimplerServers(t *testing.T) {
	for _, missing := range []string{"/compare/", "/graphql", "/check-runs"} {
		t.Run(missing, func(t *testing.T) {
			s := newScene(t)
			s.Fail(missing, http.StatusNotImplemented)
			s.run(s.job(), exitFailed, postReview, postSummary, postCheck)
			s.equal(s.mergeBase, s.options.Base)
			s.run(s.job(), exitFailed, postCheck)
		})
	}
}

func TestABranchThatMergedItsTargetIsNotBlamedForIt(t *testing.T) {
	s := newScene(t)
	s.Git("merge", "--quiet", "--message=Update", "main")
	s.findings = nil
	job := s.job()
	job.PersistCredentials()
	s.run(job, exitPassed, postCheck)
	s.equal(s.Git("rev-parse", "main"), s.options.Base)
}

func TestAFullCheckoutSparesEveryFetch(t *testing.T) {
	s := newScene(t)
	job := s.job()
	job.Workspace.Git("fetch", "--quiet", "--unshallow", s.Dir, "+refs/heads/*:refs/remotes/origin/*")
	job.Env["INPUT_TOKEN"] = "one that may not fetch"
	s.run(job, exitFailed, postCheck)
	s.equal(s.mergeBase, s.options.Base)
}

func TestPullRequestTargetLeavesTheHeadUnchecked(t *testing.T) {
	s := newScene(t)
	job := s.StartJob("pull_request_target")
	s.run(job, exitFailed, postReview, postSummary, postCheck)
	s.equal([]string{s.mergeBase, s.Head()}, []string{s.options.Base, s.options.Head})
	s.equal(s.Git("rev-parse", "main"), job.Workspace.Git("rev-parse", "HEAD"))
}

func TestAMergeQueueGetsAVerdictAndNoComment(t *testing.T) {
	s := newScene(t)
	job := s.StartJob("merge_group")
	s.run(job, exitFailed, postCheck)
	s.equal([]string{s.Git("rev-parse", "main"), job.Env["GITHUB_SHA"]}, []string{s.options.Base, s.Checks[0].HeadSHA})
}

func TestInputs(t *testing.T) {
	s := newScene(t)
	job := s.job()
	job.Env["INPUT_FAIL-ON"], job.Env["INPUT_CONFIG"], job.Env["INPUT_PATHS"] = "never", "ci/bot.yaml", "my charts\n modules\n"
	s.run(job, exitPassed, postReview, postSummary, postCheck)
	s.equal([]string{"ci/bot.yaml", "my charts", "modules"}, append([]string{s.options.ConfigFile}, s.options.Paths...))
	s.equal([]string{"a", "b", "c"}, splitPaths("a, b c"))
}

func TestWhatCannotBeReviewedFails(t *testing.T) {
	for _, c := range []struct {
		variable, value, message string
		writes                   []string
	}{
		{"GITHUB_EVENT_NAME", "push", "run this step on pull_request", nil},
		{"GITHUB_EVENT_NAME", "merge_group", "does not name its base and head", nil},
		{"GITHUB_EVENT_PATH", "", "GITHUB_EVENT_PATH", nil},
		{"GITHUB_REPOSITORY", "", "GITHUB_REPOSITORY", nil},
		{"INPUT_FAIL-ON", "always", "error, warning or never", []string{postCheck}},
		{"RUNNER_TEMP", os.DevNull, "RUNNER_TEMP cannot hold", []string{postCheck}},
		{"INPUT_TOKEN", "another", "cannot fetch", []string{postCheck}},
		{"", "", ".rbacbot.yaml:3: bad level", []string{postCheck}},
	} {
		t.Run(c.message, func(t *testing.T) {
			s := newScene(t)
			s.failure = errors.New(".rbacbot.yaml:3: bad level")
			job := s.job()
			job.Env[c.variable] = c.value
			s.run(job, exitBroken, c.writes...)
			s.contains(s.log, c.message)
			s.equal("fail", job.Outputs()["verdict"])
			for _, check := range s.Checks {
				s.equal("failure", check.Conclusion)
			}
		})
	}
}
