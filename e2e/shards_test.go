package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// openSharded opens a pull request that changes three charts and adds an exception, and runs its two shards.
func openSharded(t *testing.T) (p *pull, reports []string) {
	p = openCharts(t, strict+approvers, "api", "jobs")
	p.add("charts/api/templates/rbac.yaml", getServices)
	p.add("charts/jobs/templates/rbac.yaml", execInPods)
	p.add(webRole, readSecrets)
	p.add(configFile, ignoreSecrets)
	for i, status := range []int{0, 1} {
		job := p.StartJob("pull_request")
		job.Env["INPUT_SHARD"] = fmt.Sprintf("%d/2", i+1)
		p.requireStepWrites(p.step(job, status))
		reports = append(reports, job.Outputs()["report"])
	}
	return p, reports
}

func (p *pull) savedReport(r ran) string {
	p.t.Helper()
	data, err := os.ReadFile(r.Outputs()["report"])
	if err != nil {
		p.t.Fatal(err)
	}
	return string(data)
}

func TestShardsArePublishedAsASingleRunWouldBe(t *testing.T) {
	p, reports := openSharded(t)
	job := p.StartJob("pull_request")
	job.Env["INPUT_REPORTS"] = filepath.Dir(reports[1]) + "\n" + filepath.Join(filepath.Dir(reports[0]), "*.json")
	merged := p.step(job, 1)
	p.requireEqual(p.commentsOf("exception/added"), ".rbacbot.yaml:4 RIGHT")
	p.requireApproval("pending", "2 risks, 1 exception")

	single := p.onPush(1)
	p.requireStepWrites(single, "POST /check-runs")
	p.requireEqual(p.savedReport(merged), p.savedReport(single))
}

func TestPublishRefusesWhatIsNotTheWholeReviewOfTheHead(t *testing.T) {
	p, reports := openSharded(t)
	refuse := func(reason string, files ...string) {
		t.Helper()
		r := p.step(p.StartJob("pull_request"), 2, append([]string{"publish"}, files...)...)
		p.requireText(r.log, reason)
		p.requireStepWrites(r, "POST /check-runs")
		p.requireEqual(p.Checks[len(p.Checks)-1].Conclusion, "failure")
	}
	refuse("shard 2/2 is missing", reports[0])
	refuse("there is no report", "nowhere")
	refuse("no JSON report", reports[0], configFile)
	p.Commit()
	refuse("no review of this run's head", reports...)
}

func TestAForksReportsAreNeverPublished(t *testing.T) {
	p, reports := openSharded(t)
	publish := append([]string{"publish"}, reports...)
	p.Fork = true // and the token could write

	own := p.step(p.StartJob("pull_request"), 1, publish...)
	p.requireStepWrites(own)
	p.requireText(own.log, "::error endLine=17,file=charts/jobs/templates/rbac.yaml")

	following := p.step(p.StartFollowingJob("pull_request"), 2, publish...)
	p.requireStepWrites(following)
	p.requireText(following.log, "its author can forge them")

	p.Fork = false
	p.step(p.StartFollowingJob("pull_request"), 1, publish...)
	p.requireApproval("pending", "2 risks")
}
