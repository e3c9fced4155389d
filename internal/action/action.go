// Package action is the GitHub Action: it reads the event and the inputs, reviews, and publishes.
// It is the only holder of the token.
package action

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/sethvargo/go-githubactions"

	"github.com/rbacbot/rbacbot/internal/github"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/review"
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
	return run(ctx, getenv, stdout, stderr, review.Review)
}

type reviewer func(context.Context, review.Options) (*report.Report, error)

// step is one run of the Action.
type step struct {
	job
	event    event
	client   *github.Client
	checkout checkout
}

func run(ctx context.Context, getenv func(string) string, stdout, stderr io.Writer, reviewer reviewer) int {
	s := &step{job: job{runner: githubactions.New(githubactions.WithGetenv(getenv), githubactions.WithWriter(stdout)), log: stdout}}
	r, err := s.review(ctx, reviewer)
	if err != nil {
		s.giveUp(ctx, err, stderr)
		return exitBroken
	}
	if err := s.record(r); err != nil {
		s.warn("The step's results are incomplete", err)
	}
	s.publish(ctx, r)
	if r.Verdict == report.Fail {
		return exitFailed
	}
	return exitPassed
}

func (s *step) review(ctx context.Context, reviewer reviewer) (r *report.Report, err error) {
	if s.event, err = readEvent(s.runner.Getenv("GITHUB_EVENT_NAME"), s.runner.Getenv("GITHUB_EVENT_PATH")); err != nil {
		return nil, err
	}
	if s.client, s.checkout, err = connect(s.runner); err != nil {
		return nil, err
	}
	// No process that we start inherits the token.
	if err := errors.Join(os.Unsetenv("INPUT_TOKEN"), os.Unsetenv("GITHUB_TOKEN")); err != nil {
		return nil, err
	}
	in, err := readInputs(s.runner)
	if err != nil {
		return nil, err
	}
	base, err := s.checkout.prepare(ctx, s.client, s.event)
	if err != nil {
		return nil, err
	}
	return reviewer(ctx, review.Options{
		Dir: s.checkout.dir, Paths: in.paths,
		Base: base, Head: s.event.head, ExactBase: true,
		ConfigFile: in.config, ConfigFromBase: true,
		FailOn: in.failOn,
	})
}

func (s *step) publish(ctx context.Context, r *report.Report) {
	if s.event.pullRequest == 0 {
		s.annotate(r)
	} else if err := s.client.Publish(ctx, github.PullRequest{Number: s.event.pullRequest, Head: s.event.head}, r); errors.Is(err, github.ErrHeadMoved) {
		s.runner.Noticef("The pull request has a newer commit, so this run stops posting. The run for that commit reviews it.")
		return
	} else if err != nil {
		s.annotateInstead(r, err)
	}
	s.check(ctx, r.Verdict, r.Headline(), r.Summary(nil))
}

func (s *step) annotateInstead(r *report.Report, cause error) {
	if github.Refused(cause) {
		s.runner.Noticef("The token may not comment, so findings are annotations, and their fixes are in the job summary. " +
			"Comments need `pull-requests: write`, which a fork's run never has.")
	} else {
		s.warn("Not everything was posted, so findings are annotations too, and their fixes are in the job summary", cause)
	}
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
	githubactions.New(githubactions.WithWriter(stderr)).Errorf("rbacbot: %s", object.Printable(cause.Error()))
	summary := report.FailureSummary(cause)
	if err := errors.Join(s.summarise(summary), s.output("verdict", string(report.Fail))); err != nil {
		s.warn("The step's results are incomplete", err)
	}
	if s.client != nil {
		s.check(ctx, report.Fail, "could not run", summary)
	}
}

func (s *step) warn(consequence string, cause error) {
	s.runner.Warningf("%s: %s", consequence, object.Printable(cause.Error()))
}
