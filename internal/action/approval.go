package action

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/github"
	"github.com/rbacbot/rbacbot/internal/report"
)

// approve sets the approval status, where the target's configuration names approvers.
func (s *step) approve(ctx context.Context, r *report.Report) {
	if len(r.Approvers) == 0 {
		return
	}
	approval, err := s.approval(ctx, r)
	if err != nil {
		s.warn("It is not known whether the pull request is approved", err)
		approval = unknownApproval
	}
	s.setApproval(ctx, approval)
}

// unknownApproval takes the place of an earlier success that may no longer hold.
var unknownApproval = github.Approval{State: github.StatusError, Description: "The approval could not be checked. See the job's log, and run it again."}

func (s *step) setApproval(ctx context.Context, approval github.Approval) {
	err := s.client.PublishApproval(ctx, s.event.head, approval)
	switch {
	case err == nil:
		fmt.Fprintf(s.log, "%s is %s.\n", github.ApprovalName, approval.State)
	case github.Refused(err) && s.event.name != onWorkflowRun && s.event.Pull.FromFork() && s.isFollowed(ctx):
		fmt.Fprintf(s.log, "The workflow that follows this one sets %s.\n", github.ApprovalName)
	case github.Refused(err):
		s.runner.Noticef("The status %q was not set. It needs `statuses: write`, and for a fork the example workflow rbac-forks.yml.", github.ApprovalName)
	default:
		s.warn(fmt.Sprintf("The status %q was not set", github.ApprovalName), err)
	}
}

func (s *step) approval(ctx context.Context, r *report.Report) (_ github.Approval, err error) {
	if s.event.name == onMergeGroup { // a pull request enters the queue only with its required statuses
		return github.Approval{State: github.StatusSuccess, Description: "Approval is asked on the pull request, not again in the merge queue."}, nil
	}
	// All steps set one status, so none may speak for its own paths alone.
	if len(s.inputs.paths) > 0 && len(s.client.OtherVerdicts(ctx, s.event.head)) > 0 {
		s.inputs.paths = nil
		if r, err = s.reviewCommit(ctx, s.event.head, report.Shard{}); err != nil {
			return github.Approval{}, err
		}
	}
	needs := needsOf(r)
	if len(needs) == 0 {
		return github.Approval{State: github.StatusSuccess, Description: "No new critical or high risk, and no new exception."}, nil
	}
	approvers := slices.DeleteFunc(slices.Clone(r.Approvers), func(login string) bool { return strings.EqualFold(login, s.event.Pull.User.Login) })
	if len(approvers) == 0 {
		return pending("%s to approve, and the author is the only approver. Add another to `approvers` on the target branch.", countNeeds(needs)), nil
	}
	stances, err := s.client.Stances(ctx, s.event.pullRequest)
	if err != nil {
		return github.Approval{}, err
	}
	waiting := pending("%s to approve, by %s.", countNeeds(needs), strings.Join(approvers, " or "))
	for _, stance := range slices.Backward(stances) {
		if !slices.ContainsFunc(approvers, func(login string) bool { return strings.EqualFold(login, stance.Login) }) {
			continue
		}
		if !stance.Approves { // it overrules the approvals before it
			return pending("%s to approve; %s requested changes.", countNeeds(needs), stance.Login), nil
		}
		open := beyond(needs, s.approvedNeeds(ctx, stance, needs))
		if len(open) == 0 {
			return github.Approval{State: github.StatusSuccess, Description: fmt.Sprintf("%s approved %s.", stance.Login, countNeeds(needs)), Link: s.linkTo(stance)}, nil
		}
		waiting = pending("%s to approve since the last approval, by %s.", countNeeds(open), strings.Join(approvers, " or "))
	}
	return waiting, nil
}

func pending(format string, arguments ...any) github.Approval {
	return github.Approval{State: github.StatusPending, Description: fmt.Sprintf(format, arguments...)}
}

func (s *step) linkTo(stance github.Stance) string {
	return fmt.Sprintf("%s/%s/pull/%d#pullrequestreview-%d", s.clone.server, s.runner.Getenv("GITHUB_REPOSITORY"), s.event.pullRequest, stance.ID)
}

// approvedNeeds returns the needs of the commit that an approval is known to hold for, by reviewing that commit.
func (s *step) approvedNeeds(ctx context.Context, stance github.Stance, ofHead []need) []need {
	commit := s.approvedCommit(ctx, stance)
	if commit == s.event.head {
		return ofHead
	} else if !commitID.MatchString(commit) {
		return nil
	}
	r, err := s.reviewCommit(ctx, commit, report.Shard{})
	if err != nil {
		s.warn("The approved commit "+commit+" could not be reviewed, so its approval does not count", err)
		return nil
	}
	// What was not rendered has no grants to compare, so its approval is of the file as it was.
	return slices.DeleteFunc(needsOf(r), func(n need) bool {
		return isUnseen(n.Finding) && !s.clone.sameFile(ctx, n.File, commit, s.event.head)
	})
}

// approvedCommit returns a commit that an approval is known to hold for, or "".
//
// GitHub may move a review's commit_id along with a force-push. After one, the
// only record is our own status, whose link names the review that it rests on.
func (s *step) approvedCommit(ctx context.Context, stance github.Stance) string {
	rewrites, err := s.client.RewritesSince(ctx, s.event.pullRequest, stance.At)
	switch {
	case rewrites.Retargeted:
		return "" // against another branch, the same commit is another change
	case s.event.name == onReview && s.event.Action == "submitted" && s.event.Review.ID == stance.ID:
		return s.event.Review.CommitID
	case err != nil:
		s.warn("A force-push cannot be ruled out, so an approval counts only where a run has recorded it", err)
	case !rewrites.ForcePushed:
		return stance.Commit
	}
	for _, commit := range slices.Compact(slices.Concat([]string{stance.Commit, s.event.Before}, rewrites.Replaced)) {
		if !commitID.MatchString(commit) {
			continue
		}
		if recorded, _ := s.client.ApprovalOf(ctx, commit); recorded.State == github.StatusSuccess && recorded.Link == s.linkTo(stance) {
			return commit
		}
	}
	return ""
}
