//go:build real

package e2e

import (
	"os/exec"
	"path/filepath"
	"testing"
)

func TestRealActionlintPassesTheExampleWorkflows(t *testing.T) {
	workflows, _ := filepath.Glob("../examples/workflows/*.yml")
	if out, err := exec.Command("actionlint", workflows...).CombinedOutput(); err != nil || len(workflows) == 0 {
		t.Errorf("%d workflows: %v\n%s", len(workflows), err, out)
	}
}
