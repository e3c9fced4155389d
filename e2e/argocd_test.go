package e2e

import (
	"strings"
	"testing"

	"github.com/rbacbot/rbacbot/internal/github/githubtest"
)

func TestADenyInArgoCDIsCompleted(t *testing.T) {
	t.Parallel()
	const (
		file  = "cd/rbac.yaml"
		allow = "    p, role:dev, applications, *, shop/*, allow\n"
		deny  = "    p, role:dev, applications, delete, shop/*, deny\n"
	)
	p := &pull{Server: githubtest.New(t), t: t}
	p.Write(file, "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: argocd-rbac-cm\ndata:\n  policy.csv: |\n    g, devs, role:dev\n"+allow)
	p.OpenPullRequest()
	p.Replace(file, allow, allow+deny)
	p.push(file)

	first := p.run("argocd/ineffective-deny")
	if len(first.comments) != 1 {
		t.Fatalf("%d comments, want 1", len(first.comments))
	}
	p.requireText(first.comments[0].Body, "`devs` can still delete resources inside applications `shop/*`")
	p.requireText(p.IssueComments[0].Body, "| loses | `devs` | delete on applications `shop/*` | `role:dev` |")

	p.commitSuggestions(first)
	p.requireText(p.Read(file), allow+deny+strings.Replace(deny, "delete", "delete/*", 1))
	p.run()
	p.requireText(p.IssueComments[0].Body, "| loses | `devs` | delete, delete resources inside applications `shop/*` | `role:dev` |")
}
