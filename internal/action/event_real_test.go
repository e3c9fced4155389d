//go:build real

package action

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestRealEventsAreUnderstood(t *testing.T) {
	data, err := os.ReadFile(filepath.Join(os.Getenv("RBACBOT_OCTOKIT"), "webhooks-examples/api.github.com/index.json"))
	var hooks []struct {
		Name     string
		Examples []json.RawMessage
	}
	if err != nil || json.Unmarshal(data, &hooks) != nil {
		t.Fatalf("set RBACBOT_OCTOKIT to node_modules/@octokit, with webhooks-examples: %v", err)
	}
	complete := map[string]func(event) bool{
		onPullRequest: func(e event) bool {
			return e.Pull.User.Login != "" && e.Pull.Base.Ref != "" && e.Pull.Base.Repo.FullName != ""
		},
		onMergeGroup: func(e event) bool { return e.head != "" && e.pullRequest == 0 },
		onReview:     func(e event) bool { return e.pullRequest != 0 && e.Review.ID != 0 && e.Review.CommitID != "" },
		onComment: func(e event) bool {
			return e.Issue.Number != 0 && e.Comment.User.Login != "" && !e.Comment.CreatedAt.IsZero()
		},
		onWorkflowRun: func(e event) bool {
			return e.WorkflowRun.HeadSHA != "" && e.WorkflowRun.HeadRepository.Owner.Login != ""
		},
	}
	var seen []string
	path := filepath.Join(t.TempDir(), "event.json")
	for _, hook := range hooks {
		if complete[hook.Name] == nil {
			continue
		}
		for i, example := range hook.Examples {
			if err := os.WriteFile(path, example, 0o644); err != nil {
				t.Fatal(err)
			}
			if e, err := readEvent(hook.Name, path); err != nil || !complete[hook.Name](e) {
				t.Errorf("%s, example %d: %v, %+v", hook.Name, i, err, e)
			}
			seen = append(seen, hook.Name)
		}
	}
	if seen = slices.Compact(seen); len(seen) != len(complete) {
		t.Errorf("there were examples only of %v", seen)
	}
}
