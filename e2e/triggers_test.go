package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"go.yaml.in/yaml/v3"
)

// A new target branch arrives as `edited`. So does a new title, and a job skipped for it would count as passed.
func TestTheExampleWorkflowsReviewEveryEdit(t *testing.T) {
	files, _ := filepath.Glob("../examples/workflows/*.yml")
	reviews := 0
	for _, file := range files {
		var workflow struct {
			On   map[string]struct{ Types []string }
			Jobs map[string]struct{ If string }
		}
		data, err := os.ReadFile(file)
		if err == nil {
			err = yaml.Unmarshal(data, &workflow)
		}
		if err != nil {
			t.Fatalf("%s: %v", file, err)
		}
		for event, trigger := range workflow.On {
			if event != "pull_request" && event != "pull_request_target" {
				continue
			}
			if reviews++; !slices.Contains(trigger.Types, "edited") {
				t.Errorf("%s does not run on `edited`", file)
			}
			for name, job := range workflow.Jobs {
				if job.If != "" && job.If != "always()" {
					t.Errorf("%s: the job %s can be skipped", file, name)
				}
			}
		}
	}
	if reviews == 0 {
		t.Error("no workflow reviews a pull request")
	}
}
