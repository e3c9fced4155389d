package action

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rbacbot/rbacbot/internal/github"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/redact"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/review"
	"github.com/rbacbot/rbacbot/internal/view"
	"github.com/rbacbot/rbacbot/internal/view/markdown"
)

// subjects has the subject of each command's commit, by the side that its fixes follow.
var subjects = map[object.Follow]string{
	object.FollowDeclaration: "Apply the RBAC fixes that follow the declaration",
	object.FollowTemplates:   "Declare the RBAC that the templates grant",
	object.FollowChange:      "Apply the RBAC fixes that keep the change",
}

// request is someone's wish for a commit.
type request struct {
	login string
	key   string // of its reply
	name  string // what they used, to start a sentence
	local string // what does the same in a checkout
}

// commandOf returns the side of the command that is the first line of a new comment.
func commandOf(e event) (object.Follow, bool) {
	line, _, _ := strings.Cut(strings.TrimSpace(e.Comment.Body), "\n")
	for side := range subjects {
		if strings.EqualFold(view.CommentCommand(side), strings.Join(strings.Fields(line), " ")) {
			return side, e.Action == "created"
		}
	}
	return "", false
}

// obey carries out what a comment asks for.
func (s *step) obey(ctx context.Context) error {
	side, commanded := commandOf(s.event)
	tick, offer, ticked := tickOf(s.event)
	if s.event.Issue.PullRequest == nil || (!commanded && !ticked) {
		return idle("This is no new command on a pull request, so there is nothing to do.")
	} else if ticked {
		return s.obeyTick(ctx, tick, offer)
	}
	local := "rbacbot fix --follow " + string(side)
	if side == object.FollowChange {
		local += " --base BRANCH"
	}
	r := request{s.event.Comment.User.Login, strconv.FormatInt(s.event.Comment.ID, 10), object.Quote(view.CommentCommand(side)), object.Quote(local)}
	return s.answer(ctx, r, func() (markdown.Reply, error) { return s.carryOut(ctx, side) })
}

const (
	errAnswered = idle("This command has its reply already.")
	errRefused  = idle("Who asked has been told already that it needs write permission.")
)

// answer does the work of a request, once, for someone who may write, on a pull request that is open. It replies in any case.
func (s *step) answer(ctx context.Context, r request, work func() (markdown.Reply, error)) error {
	allowed, err := s.client.MayWrite(ctx, r.login)
	repeated := errAnswered
	if err != nil {
		return err
	} else if !allowed {
		r.key, repeated = "@"+r.login, errRefused // one reply to each person, or anybody could make us fill the page
	}
	if replied, err := s.client.Replied(ctx, s.event.Issue.Number, r.key); err != nil {
		return err
	} else if replied {
		return repeated
	}
	yourself := " To apply the fixes yourself, run " + r.local + " in a checkout."
	reply := markdown.Reply{Opening: fmt.Sprintf("%s needs write permission, which %s does not have.%s", r.name, object.Quote(r.login), yourself)}
	if allowed {
		if reply, err = s.whileOpen(ctx, work); err != nil {
			reply = markdown.Reply{Opening: r.name + " could not run, and changed nothing: " + redact.Text(err.Error())}
		}
	}
	return errors.Join(err, s.reply(ctx, r.key, reply.Markdown("The patch is too long for a comment."+yourself)))
}

func (s *step) reply(ctx context.Context, key, body string) error {
	if err := s.summarise(body); err != nil {
		s.warn("The step's results are incomplete", err)
	}
	if err := s.client.Reply(ctx, s.event.Issue.Number, key, body); err != nil {
		return fmt.Errorf("the reply is only in the job summary; posting it needs `pull-requests: write` (%w)", err)
	}
	return nil
}

// whileOpen looks the pull request up, and does the work unless it is closed.
func (s *step) whileOpen(ctx context.Context, work func() (markdown.Reply, error)) (markdown.Reply, error) {
	pull, err := s.client.Details(ctx, s.event.Issue.Number)
	if err == nil && pull.Closed() {
		return markdown.Reply{Opening: "The pull request is closed, so nothing was changed."}, nil
	} else if err == nil {
		err = s.event.setPullRequest(pull)
	}
	if err != nil {
		return markdown.Reply{}, err
	}
	return work()
}

func (s *step) carryOut(ctx context.Context, side object.Follow) (markdown.Reply, error) {
	options, err := s.options(ctx, s.event.head)
	if err != nil {
		return markdown.Reply{}, err
	}
	fixed, err := review.Fix(ctx, options, side)
	if err != nil {
		return markdown.Reply{}, err
	}
	reply := markdown.Reply{Left: stillOpen(fixed.Left.NewFindings(), nil)}
	for _, fix := range fixed.Applied {
		reply.Applied = append(reply.Applied, markdown.Applied{Label: fix.Label(), File: fix.Edits[0].File})
	}
	if len(fixed.Files) == 0 {
		reply.Opening = fmt.Sprintf("Nothing was changed: at %s, no new finding has a proven fix that follows the %s.", short(s.event.head), side)
		return reply, nil
	}
	id := ""
	if err = s.requireSeen(ctx); err == nil {
		id, err = s.push(ctx, fixed.Files, fmt.Sprintf("%s\n\n%s asked for it with %s.\n", subjects[side], s.event.Comment.User.Login, view.CommentCommand(side)))
	}
	return s.outcome(reply, id, fixed.Patch, err), nil
}

// stillOpen returns the findings above note level, but for the settled ones.
func stillOpen(findings []report.Finding, settled []string) []report.Finding {
	return slices.DeleteFunc(findings, func(f report.Finding) bool { return f.Level == report.Note || slices.Contains(settled, f.Fingerprint) })
}

// outcome completes a reply with the commit that was pushed, or with the patch and the reason why it was not.
func (s *step) outcome(reply markdown.Reply, id, patch string, err error) markdown.Reply {
	if err != nil {
		reply.Opening, reply.Patch = fmt.Sprintf("Nothing was pushed: %s. This patch for %s makes the changes:", obstacle(err), short(s.event.head)), patch
		return reply
	}
	reply.Opening = fmt.Sprintf("Pushed %s on top of %s:", short(id), short(s.event.head))
	reply.Closing = "The checks must run again. A push with the workflow's own token does not start them: " +
		"approve the waiting runs if GitHub shows any, or push another commit, or close and reopen the pull request."
	return reply
}

func short(commit string) string { return object.Quote(fmt.Sprintf("%.7s", commit)) }

var (
	errFork   = errors.New("the branch is in a fork")
	errUnseen = errors.New("the head is newer than the command, or no check had run on it, so it may hold changes that you have not seen")
)

// requireSeen stands in for what a command's event does not say: which head the commenter was looking at.
func (s *step) requireSeen(ctx context.Context) error {
	if s.event.Pull.FromFork() {
		return errFork
	}
	seen, err := s.client.CheckedBefore(ctx, s.event.head, s.event.Comment.CreatedAt)
	if github.Refused(err) {
		s.runner.Noticef("Without `checks: read`, a push that came after the command goes unnoticed.")
		return nil
	} else if err == nil && !seen {
		return errUnseen
	}
	return err
}

// push commits files. The message must hold no fix's title: that quotes the pull request's text, which could close an issue or skip the checks.
func (s *step) push(ctx context.Context, files map[string][]byte, message string) (string, error) {
	if s.event.Pull.FromFork() {
		return "", errFork
	}
	commit, err := s.clone.commitOf(ctx, s.event.head, files)
	if err != nil {
		return "", err
	}
	commit.Branch, commit.Message = s.event.Pull.Head.Ref, message
	return s.client.Push(ctx, s.event.reviewed(), commit)
}

func obstacle(err error) string {
	if github.Refused(err) {
		return "the token may not write to the branch, for which it needs `contents: write`"
	}
	return err.Error()
}
