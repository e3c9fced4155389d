package action

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/rbacbot/rbacbot/internal/github"
)

// The events that the Action runs on.
const (
	onPullRequest = "pull_request"
	onTarget      = "pull_request_target"
	onMergeGroup  = "merge_group"
	onReview      = "pull_request_review"
	onComment     = "issue_comment"
	onWorkflowRun = "workflow_run"
)

var events = []string{onPullRequest, onTarget, onMergeGroup, onReview, onComment, onWorkflowRun}

// event is what started the run.
type event struct {
	name string
	payload

	// An issue_comment or a workflow_run has these once its pull request is looked up.
	pullRequest int    // 0 in a merge queue
	base, head  string // for a pull request, base is a commit of the target branch, not the merge base
}

type payload struct {
	Action     string
	Number     int
	Pull       github.Details `json:"pull_request"`
	Before     string         // the head that a push replaced
	Repository github.Repository
	MergeGroup struct {
		BaseRef string `json:"base_ref"`
		BaseSHA string `json:"base_sha"`
		HeadSHA string `json:"head_sha"`
	} `json:"merge_group"`
	Review struct {
		ID       int64
		CommitID string `json:"commit_id"`
	}
	Issue struct {
		Number      int
		PullRequest *struct{} `json:"pull_request"`
	}
	Comment struct {
		ID        int64
		Body      string
		User      github.Account
		CreatedAt time.Time `json:"created_at"`
		UpdatedAt time.Time `json:"updated_at"`
	}
	Changes     struct{ Body *struct{ From string } } // of an edited comment
	Sender      github.Account
	WorkflowRun struct {
		Event          string
		HeadSHA        string            `json:"head_sha"`
		HeadBranch     string            `json:"head_branch"`
		HeadRepository github.Repository `json:"head_repository"`
	} `json:"workflow_run"`
}

var commitID = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

func readEvent(name, path string) (event, error) {
	if name == "" {
		return event{}, errors.New("GITHUB_EVENT_NAME is not set, so this is no GitHub Actions job; use `rbacbot review` instead")
	} else if !slices.Contains(events, name) {
		return event{}, fmt.Errorf("the event %q has no change to review; run this step on %s", name, strings.Join(events, ", "))
	}
	e := event{name: name}
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &e.payload)
	}
	if err != nil {
		return event{}, fmt.Errorf("reading the event from GITHUB_EVENT_PATH: %w", err)
	}
	switch name {
	case onComment, onWorkflowRun:
	case onMergeGroup:
		err = e.setCommits(e.MergeGroup.BaseSHA, e.MergeGroup.HeadSHA)
	default:
		e.Pull.Number = cmp.Or(e.Pull.Number, e.Number)
		err = e.setPullRequest(e.Pull)
	}
	return e, err
}

func (e *event) setPullRequest(pull github.Details) error {
	if pull.Number == 0 {
		return fmt.Errorf("the %s event names no pull request", e.name)
	}
	e.Pull, e.pullRequest = pull, pull.Number
	return e.setCommits(pull.Base.SHA, pull.Head.SHA)
}

func (e *event) setCommits(base, head string) error {
	if !commitID.MatchString(base) || !commitID.MatchString(head) {
		return fmt.Errorf("the %s event does not name its base and head commits", e.name)
	}
	e.base, e.head = base, head
	return nil
}

// findPullRequest completes a workflow_run event. Its own list of pull requests is empty for a fork.
func (e *event) findPullRequest(ctx context.Context, client *github.Client) error {
	run := e.WorkflowRun
	pull, found, err := client.DetailsByHead(ctx, github.Branch{Ref: run.HeadBranch, SHA: run.HeadSHA, Repo: run.HeadRepository})
	if err != nil {
		return err
	} else if !found {
		return idle("No open pull request has the commit of that run as its head, so there is nothing to do.")
	}
	return e.setPullRequest(pull)
}

func (e *event) reviewed() github.PullRequest {
	return github.PullRequest{Number: e.pullRequest, Head: e.head}
}

// idle is the error of a run that has rightly nothing to do. Its text is ours, and safe to log.
type idle string

func (i idle) Error() string { return string(i) }
