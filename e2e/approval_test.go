package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/rbacbot/rbacbot/internal/github/githubtest"
)

const approvers = "approvers: ['@Alice', bob, " + githubtest.Author + "]\n"

// requireApproval requires the state of the newest status, which must be the head's, and a part of its text.
func (p *pull) requireApproval(state, text string) {
	p.t.Helper()
	if len(p.Statuses) == 0 {
		p.t.Fatal("there is no status")
	}
	last := p.Statuses[len(p.Statuses)-1]
	if last.Context != "RBAC approval" || last.Commit != p.Head() || last.State != state || !strings.Contains(last.Description, text) {
		p.t.Fatalf("the status is %+v, want %s with %q on %s", last, state, text, p.Head())
	}
}

// submit adds a review, and runs the job that it starts.
func (p *pull) submit(login, state string) *githubtest.Stance {
	p.t.Helper()
	stance := p.Submit(login, state)
	p.step(p.StartReviewJob(stance), 0)
	return stance
}

// openApproved opens a pull request with one risk, which alice has approved.
func openApproved(t *testing.T) *pull {
	p := openCharts(t, approvers)
	p.add(webRole, readSecrets)
	p.submit("alice", "APPROVED")
	p.requireApproval("success", "alice approved 1 risk")
	return p
}

func TestARiskWaitsForAnApprover(t *testing.T) {
	p := openCharts(t, approvers)
	p.add(webRole, getServices)
	p.onPush(0)
	p.requireApproval("success", "No new critical or high risk")

	p.add(webRole, readSecrets)
	p.Submit(githubtest.Author, "APPROVED")
	p.Submit("stranger", "APPROVED")
	p.Submit("alice", "COMMENTED")
	p.onPush(0)
	p.requireApproval("pending", "1 risk to approve, by Alice or bob.")

	for range 100 { // the approval is on the second page
		p.Submit("stranger", "COMMENTED")
	}
	p.requireStepWrites(p.step(p.StartReviewJob(p.Submit("alice", "APPROVED")), 0), "POST /statuses/"+p.Head())
	p.requireApproval("success", "alice approved")

	p.Submit("alice", "COMMENTED")
	p.Submit("stranger", "CHANGES_REQUESTED")
	p.requireStepWrites(p.onPush(0), "POST /check-runs")
}

func TestAnApprovalCanBeTakenBack(t *testing.T) {
	p := openApproved(t)
	p.submit("bob", "CHANGES_REQUESTED")
	p.requireApproval("pending", "bob requested changes")
	again := p.submit("bob", "APPROVED")
	p.requireApproval("success", "bob approved")
	p.Submit("alice", "CHANGES_REQUESTED").State = "DISMISSED" // which does not revive her approval
	again.State = "DISMISSED"
	p.step(p.StartReviewJob(again), 0)
	p.requireApproval("pending", "1 risk to approve")
}

func TestOnlyAPushThatAddsARiskNeedsApprovalAgain(t *testing.T) {
	for name, c := range map[string]struct{ file, old, replacement, state string }{
		"a harmless rule": {webRole, "rules:\n", "rules:\n" + getServices + "\n", "success"},
		"fewer Secrets":   {webRole, "[secrets]", "[secrets], resourceNames: [one]", "success"},
		"another risk":    {webRole, "rules:\n", "rules:\n" + execInPods + "\n", "pending"},
		"another verb":    {webRole, "[secrets], verbs: [get]", "[secrets], verbs: [get, list]", "pending"},
		"another subject": {webRole, "default}\n", "default}\n  - {kind: Group, name: zebras, apiGroup: rbac.authorization.k8s.io}\n", "pending"},
		"an exception":    {configFile, "approvers", "ignore: [{rule: rbac, reason: noise}]\napprovers", "pending"},
	} {
		t.Run(name, func(t *testing.T) {
			p := openApproved(t)
			p.Replace(c.file, c.old, c.replacement)
			p.Commit()
			p.onPush(0)
			p.requireApproval(c.state, "")
		})
	}
}

func TestAForcePushKeepsAnApprovalOnlyForWhatWasApproved(t *testing.T) {
	p := openApproved(t)
	p.MoveBase(func() { p.Write("README.md", "Hello.\n") })
	p.ForcePush(func() { p.Git("rebase", "--quiet", "main") })
	p.onPush(0)
	p.requireApproval("success", "alice approved")

	p.ForcePush(func() {
		p.Write(webRole, p.Read(webRole)+execInPods+"\n")
		p.Git("commit", "--quiet", "--all", "--amend", "--no-edit")
	})
	p.onPush(0) // the review now names this commit
	p.requireApproval("pending", "1 risk to approve since the last approval")
}

func TestAForcePushBackToARiskIsNotApproved(t *testing.T) {
	p := openCharts(t, approvers)
	p.add(webRole, readSecrets+"\n"+execInPods)
	p.onPush(0)
	p.Replace(webRole, execInPods+"\n", "")
	p.Commit()
	p.submit("alice", "APPROVED")
	p.ForcePush(func() { p.Git("reset", "--quiet", "--hard", "HEAD^") })
	p.onPush(0)
	p.requireApproval("pending", "1 risk to approve since")
}

func TestAnotherTargetNeedsApprovalAgain(t *testing.T) {
	p := openApproved(t)
	p.Retarget()
	p.onPush(0)
	p.requireApproval("pending", "1 risk")
}

func TestWithoutTheTimelineOnlyARecordedApprovalCounts(t *testing.T) {
	p := openCharts(t, approvers)
	p.NoGraphQL = true
	p.add(webRole, readSecrets)
	p.submit("alice", "APPROVED")
	p.add(webRole, getServices)
	p.onPush(0)
	p.requireApproval("success", "alice approved")
	p.ForcePush(func() { p.add(webRole, execInPods) })
	p.onPush(0)
	p.requireApproval("pending", "")
}

func TestARiskBehindANewIgnoreStillNeedsApproval(t *testing.T) {
	p := openCharts(t, strict+approvers)
	p.add(configFile, ignoreSecrets)
	p.submit("alice", "APPROVED")
	p.requireApproval("success", "alice approved 1 exception")
	p.add(webRole, readSecrets)
	p.requireText(p.onPush(0).Summary(), "it still needs approval")
	p.requireApproval("pending", "1 risk to approve")
}

func TestARiskThatTheTargetIgnoresNeedsNoApproval(t *testing.T) {
	p := openCharts(t, approvers+ignoreSecrets)
	p.add(webRole, readSecrets)
	p.onPush(0)
	p.requireApproval("success", "No new")
}

func TestWhatDoesNotRenderIsNotApprovedUnseen(t *testing.T) {
	p := openCharts(t, approvers)
	p.add(webRole, "{{ .Values.broken")
	p.onPush(1)
	p.requireApproval("pending", "1 render failure")

	p.step(p.StartReviewJob(p.Submit("alice", "APPROVED")), 1)
	p.add(configFile, "# A comment.")
	p.onPush(1)
	p.requireApproval("success", "alice approved")
	p.Replace(webRole, "rules:\n", "rules:\n"+execInPods+"\n")
	p.Commit()
	p.onPush(1)
	p.requireApproval("pending", "1 render failure to approve since")
}

func TestTheMergeQueueDoesNotAskAgain(t *testing.T) {
	p := openApproved(t)
	r := p.step(p.StartJob("merge_group"), 0)
	p.requireStepWrites(r, "POST /check-runs", "POST /statuses/"+r.Env["GITHUB_SHA"])
	p.requireEqual(p.Statuses[len(p.Statuses)-1].State, "success")
}

func TestAForkIsApprovedThroughAFollowingRun(t *testing.T) {
	p := openCharts(t, approvers)
	p.Fork = true
	p.add(webRole, readSecrets)
	p.Submit("bob", "APPROVED")
	p.requireStepWrites(p.step(p.StartFollowingJob("pull_request_review"), 0), "POST /statuses/"+p.Head())
	p.requireApproval("success", "bob approved")
	late := p.StartFollowingJob("pull_request_review")
	p.add(webRole, execInPods)
	p.requireStepWrites(p.step(late, 0))
}

func TestAnApprovalThatCannotBeCheckedDoesNotStay(t *testing.T) {
	p := openApproved(t)
	p.Fail("GET /pulls/7/reviews", http.StatusForbidden)
	p.submit("alice", "CHANGES_REQUESTED")
	p.requireApproval("error", "could not be checked")
}

func TestTurningAnApprovedOptInOnNeedsApprovalAgain(t *testing.T) {
	const values = "charts/web/values.yaml"
	for name, c := range map[string]struct{ file, text, state string }{
		"on by default":  {values, "debug: true\n", "pending"},
		"no condition":   {webRole, strings.ReplaceAll(smallChart, "NAME", "web") + readSecrets + "\n", "pending"},
		"another value":  {values, "debug: false\nreplicas: 2\n", "success"},
		"on in a sample": {"charts/web/ci/debug.yaml", "debug: true\n", "success"},
	} {
		t.Run(name, func(t *testing.T) {
			p := openCharts(t, approvers)
			p.Write(values, "debug: false\n")
			p.add(webRole, "{{- if .Values.debug }}\n"+readSecrets+"\n{{- end }}")
			p.submit("alice", "APPROVED")
			p.requireApproval("success", "alice approved 1 risk")
			p.Write(c.file, c.text)
			p.Commit()
			p.onPush(0)
			p.requireApproval(c.state, "")
		})
	}
}

func TestAGraveGainInArgoCDNeedsApproval(t *testing.T) {
	const (
		file   = "cd/rbac.yaml"
		policy = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: argocd-rbac-cm\ndata:\n  policy.csv: |\n    g, devs, role:dev\n    p, role:dev, applications, get, */*, allow\n"
		shell  = "    p, role:dev, exec, create, shop/*, allow\n"
	)
	for name, c := range map[string]struct{ lines, state string }{
		"a harmless gain": {"    p, role:dev, applications, sync, shop/*, allow\n" + shell, "success"},
		"fewer objects":   {strings.Replace(shell, "shop/*", "shop/web", 1), "success"},
		"more objects":    {strings.Replace(shell, "shop/*", "*/*", 1), "pending"},
		"another subject": {shell + "    g, zebras, role:dev\n", "pending"},
		"admin":           {shell + "    g, devs, role:admin\n", "pending"},
	} {
		t.Run(name, func(t *testing.T) {
			p := openCharts(t, approvers)
			p.Write(file, policy+shell)
			p.Commit()
			p.onPush(0)
			p.requireApproval("pending", "1 risk to approve")
			p.submit("alice", "APPROVED")
			p.Write(file, policy+c.lines)
			p.Commit()
			p.onPush(0)
			p.requireApproval(c.state, "")
		})
	}
}
