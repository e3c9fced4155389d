package e2e

import (
	"strings"
	"testing"
)

const (
	strict        = "levels: {risk: error}\n"
	ignoreSecrets = "ignore:\n  - {rule: risk/secrets-read, path: charts/web, reason: it syncs Secrets}"
)

func TestAnUnrelatedChangeGetsItsVerdictAndNothingElse(t *testing.T) {
	p := openCharts(t, strict)
	p.Write("README.md", "Hello.\n")
	p.Commit()
	for _, event := range []string{"pull_request", "merge_group"} {
		p.requireStepWrites(p.step(p.StartJob(event), 0), "POST /check-runs")
		p.requireEqual(p.Checks[len(p.Checks)-1].Output.Title, "nothing to review")
	}
}

func TestAPullRequestCannotRelaxItsOwnReview(t *testing.T) {
	p := openCharts(t, strict)
	p.Write(configFile, "levels: {risk: off}\nexclude: [charts]\napprovers: [friend]\n")
	p.add(webRole, readSecrets)
	p.onPush(1)
	p.step(p.StartJob("merge_group"), 1)
	if len(p.Statuses) > 0 {
		t.Errorf("head's approvers were asked: %v", p.Statuses)
	}
}

func TestAnOldBranchGetsTheTargetsConfigurationOfToday(t *testing.T) {
	p := openCharts(t, "")
	p.add(webRole, readSecrets)
	p.MoveBase(func() {
		p.Write(configFile, strict+"units: [{path: charts/web, variants: {prod: [prod.yaml]}}]\n")
		p.Write("prod.yaml", "replicas: 3\n")
	})
	p.onPush(1)
	p.step(p.StartJob("pull_request_target"), 1)
}

func TestANewIgnoreClearsTheCheckAndGetsAComment(t *testing.T) {
	p := openCharts(t, strict)
	p.add(webRole, readSecrets)
	p.add(configFile, ignoreSecrets+"\n  - {rule: exception, reason: nobody need look}")
	p.onPush(0)
	p.requireEqual(p.commentsOf("exception/added"), ".rbacbot.yaml:3 RIGHT, .rbacbot.yaml:4 RIGHT")
	p.requireEqual(p.commentsOf("risk/secrets-read"), "")
	p.requireStepWrites(p.step(p.StartJob("merge_group"), 0), "POST /check-runs")
}

func TestARewordedIgnoreIsNotNew(t *testing.T) {
	p := openCharts(t, strict+ignoreSecrets+"\n")
	p.Replace(configFile, "it syncs", "it copies")
	p.Commit()
	p.requireStepWrites(p.onPush(0), "POST /check-runs")
}

func TestABrokenConfiguration(t *testing.T) {
	p := openCharts(t, "levels: {risk: loud}\n")
	p.add(webRole, getServices)
	p.requireText(p.onPush(2).log, ".rbacbot.yaml:1:")
	p.Write(configFile, strict)
	p.Commit()
	p.onPush(0) // the repair must be able to pass
}

func TestTheLinterFileComesFromTheTargetButItsNewExclusionsCount(t *testing.T) {
	p := open(t, widgets)
	const linter = ".dmtlint.yaml"
	p.MoveBase(func() { p.Write(linter, "global: {linters-settings: {rbac: {rules: {coverage: {impact: error}}}}}\n") })
	p.Write(p.path("crds/quotas.yaml"), newCRD)
	p.Write(p.path(linter), "linters-settings:\n  rbac:\n    impact: ignored\n")
	p.Commit()
	p.onPush(1)
	p.add(p.path(linter), "    exclude-rules:\n      coverage:\n        - limits.example.io/quotas")
	p.onPush(0)
	p.requireEqual(p.commentsOf("exception/added"), p.path(linter)+":6 RIGHT")
}

func TestAReadOnlyTokenGetsTheSameVerdict(t *testing.T) {
	p := openCharts(t, strict+"approvers: [alice]\n")
	p.Fork, p.ReadOnly = true, true
	p.add(webRole, readSecrets)
	r := p.onPush(1)
	p.requireText(r.log, "::error endLine=17,file="+webRole+",line=17,title=risk/secrets-read::")
	p.requireText(r.log, "needs `statuses: write`")
	p.requireText(r.Summary(), "risk/secrets-read")
	if strings.Contains(r.log, "::warning::") {
		t.Errorf("a refusal that was to be expected is a warning:\n%s", r.log)
	}
}

func TestAForksCommitsAreOnlyData(t *testing.T) {
	p := openCharts(t, strict)
	p.Fork = true
	p.MoveBase(func() { p.add(webRole, execInPods) })
	p.Git("merge", "--quiet", "main") // the event's base is now older than the merge base
	p.add(webRole, readSecrets)
	r := p.step(p.StartJob("pull_request_target"), 1)
	p.requireEqual(p.commentsOf("risk/secrets-read"), webRole+":18 RIGHT")
	p.requireEqual(r.Outputs()["findings"], "1")
	p.requireEqual(r.Workspace.Git("rev-parse", "HEAD")+r.Workspace.Git("status", "--porcelain"), p.Git("rev-parse", "main"))
}
