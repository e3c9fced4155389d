package e2e

import (
	"strings"
	"testing"

	"github.com/rbacbot/rbacbot/internal/github/githubtest"
)

func TestOneCommandBringsAnOperatorsCopiesInStep(t *testing.T) {
	t.Parallel()
	const controller = "internal/controller/oven.go"
	p := &pull{Server: githubtest.New(t), t: t}
	p.Copy("../testdata/operators/kiln", ".")
	p.OpenPullRequest()
	p.Roles = map[string]string{"maintainer": "maintain"}
	p.Write(controller, strings.Replace(p.Read(controller), "resources=pods,", "resources=pods;services,", 1))
	p.Commit()
	p.StartChecks()
	p.onPush(0)
	if len(p.ReviewComments) != 1 {
		t.Errorf("%d comments, want one for both copies", len(p.ReviewComments))
	}

	reviewed := p.Head()
	p.step(p.StartCommentJob("maintainer", "/rbacbot fix"), 0)
	p.requireEqual(p.Git("diff", "--name-only", reviewed), "charts/kiln/templates/rbac.yaml\nconfig/rbac/role.yaml")
	p.StartChecks()
	p.step(p.StartCommentJob("maintainer", "/rbacbot fix"), 0)
	p.requireText(p.lastReply(), "Nothing was changed")
}
