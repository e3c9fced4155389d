package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rbacbot/rbacbot/internal/github/githubtest"
)

const shopApplication = `apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: shop, namespace: argocd}
spec:
  destination: {server: "https://kubernetes.default.svc", namespace: shop}
  source:
    repoURL: REPOSITORY
    path: charts/web
    helm:
      parameters:
        - {name: sso, value: "false"}
`

// The Action knows the repository's address from the runner, and shards follow the same roots as a single run.
func TestAnApplicationsParameterIsReviewedOnItsLine(t *testing.T) {
	t.Parallel()
	const root = "roots/shop.yaml"
	p := &pull{Server: githubtest.New(t), t: t}
	p.Write("charts/web/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n")
	p.Write("charts/web/values.yaml", "sso: false\n")
	p.Write(webRole, strings.ReplaceAll(smallChart, "NAME", "web")+"{{- if .Values.sso }}\n"+readSecrets+"\n{{- end }}\n")
	p.Write(root, strings.Replace(shopApplication, "REPOSITORY", p.URL+"/acme/shop.git", 1))
	p.OpenPullRequest()
	p.Replace(root, `"false"`, `"true"`)
	p.Write("misc/stray.yaml", strings.ReplaceAll(smallChart, "NAME", "stray"))
	p.Commit()

	single := p.onPush(0)
	p.requireEqual(p.commentsOf("risk/secrets-read"), "roots/shop.yaml:11 RIGHT")
	p.requireEqual(p.commentsOf("gitops/unreached"), "misc/stray.yaml:3 RIGHT")
	p.requireText(p.IssueComments[0].Body, "Application `shop`")
	p.requireText(p.IssueComments[0].Body, "not deployed by GitOps")

	var reports []string
	for i := range 3 {
		job := p.StartJob("pull_request")
		job.Env["INPUT_SHARD"] = fmt.Sprintf("%d/3", i+1)
		reports = append(reports, p.step(job, 0).Outputs()["report"])
	}
	merged := p.step(p.StartJob("pull_request"), 0, append([]string{"publish"}, reports...)...)
	p.requireStepWrites(merged, "POST /check-runs")
	p.requireEqual(p.savedReport(merged), p.savedReport(single))
}
