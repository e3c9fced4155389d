package action

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rbacbot/rbacbot/internal/fix"
	"github.com/rbacbot/rbacbot/internal/github"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/redact"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/review"
	"github.com/rbacbot/rbacbot/internal/view/markdown"
)

// command is what a comment can ask for.
type command struct {
	text    string
	follow  object.Follow
	subject string // of its commit
}

var commands = []command{
	{"/rbacbot fix", object.FollowDeclaration, "Apply the RBAC fixes that follow the declaration"},
	{"/rbacbot declare", object.FollowTemplates, "Declare the RBAC that the templates grant"},
}

// commandOf returns the command that is the first line of a new comment on a pull request.
func commandOf(e event) (command, bool) {
	line, _, _ := strings.Cut(strings.TrimSpace(e.Comment.Body), "\n")
	i := slices.IndexFunc(commands, func(c command) bool { return strings.EqualFold(c.text, strings.Join(strings.Fields(line), " ")) })
	if i < 0 || e.Action != "created" || e.Issue.PullRequest == nil {
		return command{}, false
	}
	return commands[i], true
}

// obey carries out a comment's command, once, and replies.
func (s *step) obey(ctx context.Context) error {
	c, found := commandOf(s.event)
	if !found {
		return idle("This is no new command on a pull request, so there is nothing to do.")
	}
	login, key := s.event.Comment.User.Login, strconv.FormatInt(s.event.Comment.ID, 10)
	allowed, err := s.client.MayWrite(ctx, login)
	if err != nil {
		return err
	} else if !allowed {
		key = "@" + login // one reply to each person, or anybody could make us fill the page
	}
	if replied, err := s.client.Replied(ctx, s.event.Issue.Number, key); err != nil {
		return err
	} else if replied {
		return idle("This command has its reply already.")
	}
	reply := markdown.Reply{Opening: fmt.Sprintf("%s needs write permission, which %s does not have. To apply the fixes yourself, run %s in a checkout.",
		object.Quote(c.text), object.Quote(login), c.local())}
	if allowed {
		if reply, err = s.carryOut(ctx, c); err != nil {
			reply = markdown.Reply{Opening: object.Quote(c.text) + " could not run, and changed nothing: " + redact.Text(err.Error())}
		}
	}
	return errors.Join(err, s.reply(ctx, key, reply.Markdown("The patch is too long for a comment. To apply the fixes yourself, run "+c.local()+" in a checkout.")))
}

func (c command) local() string { return object.Quote("rbacbot fix --follow " + string(c.follow)) }

func (s *step) reply(ctx context.Context, key, body string) error {
	if err := s.summarise(body); err != nil {
		s.warn("The step's results are incomplete", err)
	}
	if err := s.client.Reply(ctx, s.event.Issue.Number, key, body); err != nil {
		return fmt.Errorf("the reply is only in the job summary; posting it needs `pull-requests: write` (%w)", err)
	}
	return nil
}

func (s *step) carryOut(ctx context.Context, c command) (markdown.Reply, error) {
	pull, err := s.client.Details(ctx, s.event.Issue.Number)
	if err == nil && pull.Closed() {
		return markdown.Reply{Opening: "The pull request is closed, so nothing was changed."}, nil
	} else if err == nil {
		err = s.event.setPullRequest(pull)
	}
	if err != nil {
		return markdown.Reply{}, err
	}
	options, err := s.options(ctx, s.event.head)
	if err != nil {
		return markdown.Reply{}, err
	}
	fixed, err := review.Fix(ctx, options, c.follow)
	if err != nil {
		return markdown.Reply{}, err
	}
	reply := markdown.Reply{Applied: fixed.Applied, Left: slices.DeleteFunc(fixed.Left.NewFindings(), func(f report.Finding) bool { return f.Level == report.Note })}
	if len(fixed.Files) == 0 {
		reply.Opening = fmt.Sprintf("Nothing was changed: at %s, no new finding has a proven fix that follows the %s.", short(s.event.head), c.follow)
	} else if id, err := s.push(ctx, c, fixed); err != nil {
		reply.Opening, reply.Patch = fmt.Sprintf("Nothing was pushed: %s. This patch for %s makes the changes:", obstacle(err), short(s.event.head)), fixed.Patch
	} else {
		reply.Opening = fmt.Sprintf("Pushed %s on top of %s:", short(id), short(s.event.head))
		reply.Closing = "The checks must run again. A push with the workflow's own token does not start them: " +
			"approve the waiting runs if GitHub shows any, or push another commit, or close and reopen the pull request."
	}
	return reply, nil
}

func short(commit string) string { return object.Quote(fmt.Sprintf("%.7s", commit)) }

var (
	errFork   = errors.New("the branch is in a fork")
	errUnseen = errors.New("the head is newer than the command, or no check had run on it, so it may hold changes that you have not seen")
)

func (s *step) push(ctx context.Context, c command, fixed *fix.Fixed) (string, error) {
	if s.event.Pull.FromFork() {
		return "", errFork
	}
	// The event does not say which head the commenter was looking at.
	if seen, err := s.client.CheckedBefore(ctx, s.event.head, s.event.Comment.CreatedAt); github.Refused(err) {
		s.runner.Noticef("Without `checks: read`, a push that came after the command goes unnoticed.")
	} else if err != nil {
		return "", err
	} else if !seen {
		return "", errUnseen
	}
	commit, err := s.checkout.commitOf(ctx, s.event.head, fixed.Files)
	if err != nil {
		return "", err
	}
	// The fixes' titles quote the pull request's text, which could close an issue or skip the checks from a message.
	commit.Branch = s.event.Pull.Head.Ref
	commit.Message = fmt.Sprintf("%s\n\n%s asked for it with %s.\n", c.subject, s.event.Comment.User.Login, c.text)
	return s.client.Push(ctx, s.event.reviewed(), commit)
}

func obstacle(err error) string {
	if github.Refused(err) {
		return "the token may not write to the branch, for which it needs `contents: write`"
	}
	return err.Error()
}
