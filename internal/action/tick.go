package action

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/rbacbot/rbacbot/internal/github"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/view/markdown"
)

// tickOf returns the request that an edit of the summary makes, if it ticks the checkbox.
// It is the editor's: the comment's author is the bot.
func tickOf(e event) (request, github.Offer, bool) {
	if e.Action != "edited" || e.Changes.Body == nil {
		return request{}, github.Offer{}, false
	}
	offer, ticked := github.Ticked(e.Changes.Body.From, e.Comment.Body)
	return request{
		name: "The checkbox", local: "the command in the summary", login: e.Sender.Login, key: fmt.Sprint(e.Comment.ID, "-", e.Comment.UpdatedAt.Unix()),
	}, offer, ticked
}

// obeyTick commits the patch that the checkbox stood under. Unless that is done, it clears the box for another try.
func (s *step) obeyTick(ctx context.Context, r request, offer github.Offer) error {
	if ours, err := s.client.MayHaveReviewed(ctx, s.event.Comment.User.Login); err != nil {
		return err
	} else if !ours {
		return idle("This comment is no review's summary, so there is nothing to do.")
	}
	pushed := false
	err := s.answer(ctx, r, func() (reply markdown.Reply, err error) {
		reply, pushed, err = s.commitOffer(ctx, r, offer)
		return reply, err
	})
	if !pushed && !errors.Is(err, errAnswered) {
		if err := s.client.Untick(ctx, s.event.Comment.ID, offer); err != nil {
			s.warn("The checkbox stays ticked", err)
		}
	}
	return err
}

func leavesRepository(name string) bool { return name != "" && !filepath.IsLocal(name) }

// commitOffer takes no change from the comment's text. It makes the patch again, and commits it only if it is the one that was shown.
func (s *step) commitOffer(ctx context.Context, r request, offer github.Offer) (_ markdown.Reply, pushed bool, _ error) {
	if s.event.head != offer.Head {
		return markdown.Reply{Opening: fmt.Sprintf("Nothing was pushed: the ticked patch is for %s, and the head is now %s. "+
			"Once that is reviewed, read the summary and tick again.", short(offer.Head), short(s.event.head))}, false, nil
	}
	// Each step of a review has its own summary, and one step answers them all.
	if step, known := github.Signer(s.event.Changes.Body.From); known && !slices.ContainsFunc(append(step.Paths, step.Config), leavesRepository) {
		s.inputs.paths, s.inputs.config = step.Paths, step.Config
	}
	reviewed, err := s.reviewCommit(ctx, s.event.head, s.inputs.shard)
	if err != nil {
		return markdown.Reply{}, false, err
	}
	step := reviewed.Step
	if step == nil || step.Digest() != offer.Digest {
		return markdown.Reply{Opening: "Nothing was pushed: a review now gives another patch than the ticked one. Run the review again for a new summary. " +
			"If this repeats, give the commands workflow the same version and inputs as the review."}, false, nil
	}
	reply, files := markdown.Reply{Left: stillOpen(reviewed.NewFindings(), step.Settles)}, map[string][]byte{}
	for _, file := range step.Files {
		files[file.File] = file.Content
		for _, label := range file.Fixes {
			reply.Applied = append(reply.Applied, markdown.Applied{Label: label, File: file.File})
		}
	}
	id, err := s.push(ctx, files, fmt.Sprintf("%s\n\n%s asked for it with the summary's checkbox.\n", subjects[object.FollowChange], r.login))
	return s.outcome(reply, id, step.Patch, err), err == nil, nil
}
