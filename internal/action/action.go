// Package action is the GitHub Action: it reads the event and the inputs, reviews, and publishes.
// It is the only holder of the token.
package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/sethvargo/go-githubactions"

	"github.com/rbacbot/rbacbot/internal/github"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/redact"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/review"
	"github.com/rbacbot/rbacbot/internal/view"
	"github.com/rbacbot/rbacbot/internal/view/markdown"
)

// The exit statuses, which are those of the other commands.
const (
	exitPassed = 0
	exitFailed = 1
	exitBroken = 2
)

// Run does the Action's work and returns its exit status. Only the review
// decides that status: what cannot be published is a warning.
func Run(ctx context.Context, getenv func(string) string, stdout, stderr io.Writer) int {
	s := newStep(getenv, stdout, review.Review)
	s.isolated = true
	return s.run(ctx, stderr)
}

// Publish is Run with the saved reports of shards in place of a review.
func Publish(ctx context.Context, reports []string, getenv func(string) string, stdout, stderr io.Writer) int {
	s := newStep(getenv, stdout, review.Review)
	s.isolated, s.inputs.reports = true, reports
	return s.run(ctx, stderr)
}

type reviewer func(context.Context, review.Options) (*report.Report, error)

// step is one run of the Action.
type step struct {
	job
	reviewer reviewer
	isolated bool // it runs in the program, which can start itself as a worker
	event    event
	inputs   inputs
	client   *github.Client
	clone    clone
	target   string // the newest known commit of the target branch, once it is looked up
}

func newStep(getenv func(string) string, stdout io.Writer, reviewer reviewer) *step {
	runner := githubactions.New(githubactions.WithGetenv(getenv), githubactions.WithWriter(stdout))
	return &step{job: job{runner: runner, log: stdout}, reviewer: reviewer}
}

func (s *step) run(ctx context.Context, stderr io.Writer) int {
	defer func() { s.clone.remove() }()
	verdict, err := s.work(ctx)
	if reason, isIdle := errors.AsType[idle](err); isIdle {
		fmt.Fprintln(s.log, reason)
		return exitPassed
	} else if err != nil {
		s.giveUp(ctx, err, stderr)
		return exitBroken
	} else if verdict == report.Fail && !s.follows() {
		return exitFailed
	}
	return exitPassed
}

// role is what a step does with its report.
type role int

const (
	publishAll  role = iota
	setApproval      // the run of the push has posted the rest
	annotate         // a fork's own run made the reports, so they stay in the job
	save             // a shard leaves it to the job that merges
	obey             // a command has no report
)

// follows reports whether the step repeats the review of a pull request's own run, with a token that can post.
// That run's job carries the verdict. This one runs on the default branch, where a failure would mislead.
func (s *step) follows() bool {
	return s.event.name == onWorkflowRun && s.event.WorkflowRun.Event == onPullRequest && len(s.inputs.reports) == 0
}

func (s *step) role() role {
	merges := len(s.inputs.reports) > 0
	switch name := s.event.name; {
	case name == onComment:
		return obey
	case merges && name == onPullRequest && s.event.Pull.FromFork():
		return annotate
	case name == onReview, name == onWorkflowRun && !merges && !s.follows():
		return setApproval
	case s.inputs.shard != report.Shard{}:
		return save
	}
	return publishAll
}

func (s *step) work(ctx context.Context) (report.Verdict, error) {
	if err := s.open(ctx); err != nil {
		return "", err
	}
	if s.role() == obey && len(s.inputs.reports) == 0 {
		return report.Pass, s.obey(ctx)
	}
	r, err := s.report(ctx)
	if err != nil {
		return "", err
	}
	shown := markdown.View{Report: r, Links: links(s.runner, s.clone.server)}
	if r.Step != nil && s.role() == publishAll {
		shown.Commands = s.commands(ctx)
	}
	if err := s.record(shown); err != nil {
		s.warn("The step's results are incomplete", err)
	}
	switch s.role() {
	case publishAll:
		s.publish(ctx, shown)
	case setApproval:
		s.approve(ctx, r)
	case annotate:
		s.annotateUnlessFollowed(ctx, r, "A fork's run made these reports, so nothing is posted")
	}
	return r.Verdict, nil
}

func (s *step) open(ctx context.Context) (err error) {
	if s.event, err = readEvent(s.runner.Getenv("GITHUB_EVENT_NAME"), s.runner.Getenv("GITHUB_EVENT_PATH")); err != nil {
		return err
	}
	workspace := cmp.Or(s.runner.Getenv("GITHUB_WORKSPACE"), ".")
	found := findCheckout(ctx, workspace, s.runner.Getenv("GITHUB_REPOSITORY"), s.event.Pull.Head.Repo.FullName)
	inputErr := s.inputs.read(s.runner, s.event.name, cmp.Or(found.dir, workspace)) // it takes the client to report that
	if s.client, s.clone, err = connect(s.runner, s.inputs); err != nil {
		return err
	}
	// No process that sees the pull request inherits the token.
	if err := errors.Join(inputErr, os.Unsetenv("INPUT_TOKEN"), os.Unsetenv("GITHUB_TOKEN")); err != nil {
		return err
	}
	s.clone.checkout = found
	return s.clone.create(ctx, s.runner.Getenv("RUNNER_TEMP"), s.runner.Getenv("GITHUB_SHA"))
}

func (s *step) report(ctx context.Context) (*report.Report, error) {
	if len(s.inputs.reports) > 0 {
		return s.merge(ctx)
	}
	if s.event.name == onWorkflowRun {
		if err := s.event.findPullRequest(ctx, s.client); err != nil {
			return nil, err
		}
	}
	if s.role() == setApproval && s.event.Pull.Closed() {
		return nil, idle("The pull request is closed, so there is nothing to approve.")
	}
	return s.reviewCommit(ctx, s.event.head, s.inputs.shard)
}

// reviewCommit reviews the head, or a commit that once was the head.
func (s *step) reviewCommit(ctx context.Context, commit string, shard report.Shard) (*report.Report, error) {
	options, err := s.options(ctx, commit)
	if err != nil {
		return nil, err
	}
	options.Shard, options.Progress = shard, s.logUnit
	return s.reviewer(ctx, options)
}

// options fetches what the review of a commit reads, and says what that is.
func (s *step) options(ctx context.Context, commit string) (options review.Options, err error) {
	if s.target == "" {
		if err := s.followRetarget(ctx); err != nil {
			return options, err
		}
		if s.target, err = s.clone.target(ctx, s.event); err != nil {
			return options, err
		}
	}
	base := s.target
	if s.event.pullRequest != 0 {
		if base, err = s.clone.mergeBase(ctx, s.client, s.target, commit); err != nil {
			return options, err
		}
		if base == s.event.head && s.target != s.event.base { // it was merged since the event, and would seem to change nothing
			s.target = s.event.base
			return s.options(ctx, commit)
		}
	}
	return review.Options{
		Dir: s.clone.dir, Paths: s.inputs.paths,
		Base: base, Head: commit, ExactBase: true,
		ConfigFile: s.inputs.config, ConfigFromBase: true, Target: s.target,
		FailOn: s.inputs.failOn, Offline: s.inputs.offline, Isolated: s.isolated,
		URL: s.clone.url, Branch: cmp.Or(s.event.Pull.Base.Ref, strings.TrimPrefix(s.event.MergeGroup.BaseRef, "refs/heads/")),
	}, s.clone.fetchMissing(ctx, base, commit, s.target)
}

// followRetarget gives a job that is run again today's target branch: its event is that of the first attempt.
func (s *step) followRetarget(ctx context.Context) error {
	if s.event.pullRequest == 0 || cmp.Or(s.runner.Getenv("GITHUB_RUN_ATTEMPT"), "1") == "1" {
		return nil
	}
	now, err := s.client.Details(ctx, s.event.pullRequest)
	switch {
	case github.Refused(err): // a shard's token reads only contents
		s.runner.Noticef("Without `pull-requests: read`, a job that is run again does not notice a new target branch.")
	case err != nil:
		return err
	case now.Base.Ref != s.event.Pull.Base.Ref:
		s.event.Pull.Base = now.Base
		return s.event.setPullRequest(s.event.Pull)
	}
	return nil
}

func (s *step) publish(ctx context.Context, r markdown.View) {
	if s.event.pullRequest == 0 {
		s.annotate(r.Report)
	} else if err := s.client.Publish(ctx, s.event.reviewed(), r); errors.Is(err, github.ErrHeadMoved) {
		s.runner.Noticef("The pull request has a newer commit, so this run stops posting. The run for that commit reviews it.")
		return
	} else if err != nil {
		s.annotateInstead(ctx, r.Report, err)
	}
	s.check(ctx, r.Verdict, view.Headline(r.Report), r.CheckSummary())
	s.approve(ctx, r.Report)
}

func (s *step) annotateInstead(ctx context.Context, r *report.Report, cause error) {
	if github.Refused(cause) {
		s.annotateUnlessFollowed(ctx, r, "The token lacks `pull-requests: write`")
		return
	}
	s.warn("Not everything was posted, so findings are annotations too, and their fixes are in the job summary", cause)
	s.annotate(r)
}

// annotateUnlessFollowed is for a run that may not post. Beside the comments of a run that follows, annotations would say everything twice.
func (s *step) annotateUnlessFollowed(ctx context.Context, r *report.Report, reason string) {
	advice := ""
	if s.event.name == onPullRequest && s.event.Pull.FromFork() {
		if s.isFollowed(ctx) {
			fmt.Fprintln(s.log, "A fork's run cannot comment. The workflow that follows this one does.")
			return
		}
		advice = " To comment on forks, add the example workflow rbac-forks.yml to the default branch."
	}
	s.runner.Noticef("%s: findings are annotations, and their fixes are in the job summary.%s", reason, advice)
	s.annotate(r)
}

func (s *step) check(ctx context.Context, verdict report.Verdict, title, summary string) {
	err := s.client.PublishCheck(ctx, github.Check{Head: s.event.head, Verdict: verdict, Title: title, Summary: summary})
	if github.Refused(err) {
		fmt.Fprintf(s.log, "The check run %q needs `checks: write`. This step's exit status carries the verdict.\n", github.CheckName)
	} else if err != nil {
		s.warn("The check run was not created, so only this step's exit status carries the verdict", err)
	}
}

// giveUp says why there is no review, wherever a verdict is awaited.
func (s *step) giveUp(ctx context.Context, cause error, stderr io.Writer) {
	// The runner reads commands from both streams, and this one escapes its text.
	githubactions.New(githubactions.WithWriter(stderr)).Errorf("rbacbot: %s", object.Printable(redact.Text(cause.Error())))
	summary := markdown.FailureSummary(cause)
	if err := errors.Join(s.summarise(summary), s.output("verdict", string(report.Fail))); err != nil {
		s.warn("The step's results are incomplete", err)
	}
	switch {
	case s.client == nil || s.event.head == "":
	case s.role() == publishAll:
		s.check(ctx, report.Fail, "could not run", summary)
	case s.role() == setApproval:
		s.setApproval(ctx, unknownApproval)
	}
}

func (s *step) warn(consequence string, cause error) {
	s.runner.Warningf("%s: %s", consequence, object.Printable(cause.Error()))
}
