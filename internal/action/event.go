package action

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
)

// event is what started the run.
type event struct {
	pullRequest int    // 0 in a merge queue
	base, head  string // for a pull request, base is a commit of the target branch, not the merge base
}

type payload struct {
	Number      int `json:"number"`
	PullRequest struct {
		Number int `json:"number"`
		Base   struct{ SHA string }
		Head   struct{ SHA string }
	} `json:"pull_request"`
	MergeGroup struct {
		BaseSHA string `json:"base_sha"`
		HeadSHA string `json:"head_sha"`
	} `json:"merge_group"`
}

var commitID = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

func readEvent(name, path string) (event, error) {
	switch name {
	case "pull_request", "pull_request_target", "merge_group":
	case "":
		return event{}, errors.New("GITHUB_EVENT_NAME is not set, so this is no GitHub Actions job; use `rbacbot review` instead")
	default:
		return event{}, fmt.Errorf("the event %q has no change to review; run this step on pull_request, pull_request_target or merge_group", name)
	}
	var p payload
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &p)
	}
	if err != nil {
		return event{}, fmt.Errorf("reading the event from GITHUB_EVENT_PATH: %w", err)
	}
	e := event{pullRequest: max(p.Number, p.PullRequest.Number), base: p.PullRequest.Base.SHA, head: p.PullRequest.Head.SHA}
	if name == "merge_group" {
		e = event{base: p.MergeGroup.BaseSHA, head: p.MergeGroup.HeadSHA}
	} else if e.pullRequest == 0 {
		return event{}, fmt.Errorf("the %s event in %s names no pull request", name, path)
	}
	if !commitID.MatchString(e.base) || !commitID.MatchString(e.head) {
		return event{}, fmt.Errorf("the %s event in %s does not name its base and head commits", name, path)
	}
	return e, nil
}
