package e2e

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/rbacbot/rbacbot/e2e/program"
	"github.com/rbacbot/rbacbot/internal/github/githubtest"
)

func TestDemo(t *testing.T) {
	t.Parallel()
	demo := exec.Command("sh", "../examples/demo/run.sh")
	demo.Env = append(os.Environ(), "RBACBOT="+program.Path(t))
	out, err := demo.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	comments := strings.Split(string(out), "#### Comment on ")[1:]
	if len(comments) == 0 || !strings.Contains(comments[0], "· `copies/missing`") || !strings.Contains(comments[0], "+    resources: [shelves]\n") {
		t.Errorf("the first comment does not offer the chart its missing rule, in:\n%s", out)
	}
	for _, rule := range []string{"sync/extra-permission", "sync/condition", "coverage/todo"} {
		suggestions := 0
		for _, comment := range comments {
			if strings.Contains(comment, "· `"+rule+"`") {
				suggestions += len(githubtest.Blocks(comment, "suggestion"))
			}
		}
		if suggestions != 1 {
			t.Errorf("%d suggestions for %s, want 1, in:\n%s", suggestions, rule, out)
		}
	}
}
