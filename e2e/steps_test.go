package e2e

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/rbacbot/rbacbot/internal/github/githubtest"
)

const apiRole = "charts/api/templates/rbac.yaml"

// stepJob starts a job whose step has that id, and inputs as NAME=VALUE.
func (p *pull) stepJob(id string, inputs ...string) *githubtest.Job {
	job := p.StartJob("pull_request")
	job.Env["GITHUB_ACTION"], job.Env["GITHUB_RUN_ID"] = id, p.Head()
	for _, input := range inputs {
		name, value, _ := strings.Cut(input, "=")
		job.Env["INPUT_"+name] = value
	}
	return job
}

// requireState checks the number of summaries, each thread's chart and kind, and the check run that counts.
func (p *pull) requireState(want string) {
	p.t.Helper()
	var threads []string
	for _, c := range p.ReviewComments {
		threads = append(threads, strings.Split(c.Path, "/")[1]+":"+strings.Fields(c.Body)[2])
	}
	p.requireEqual(fmt.Sprint(len(p.IssueComments), " ", threads, " ", p.Checks[len(p.Checks)-1].Conclusion), want)
}

func TestTwoStepsKeepTheirOwnSummariesAndThreads(t *testing.T) {
	p := openCharts(t, strict+approvers, "api")
	p.add(apiRole, execInPods)
	p.add(webRole, readSecrets)
	// One id for both, as when a workflow is called twice.
	api := func(status int) { p.step(p.stepJob("review", "PATHS=charts/api"), status) }
	web := func(status int) { p.step(p.stepJob("review", "PATHS=charts/web"), status) }
	api(1)
	web(1)
	p.requireState("2 [api:findings web:findings] failure")
	p.requireStepWrites(p.step(p.stepJob("review", "PATHS=./charts/web/"), 1), "POST /check-runs")

	p.Replace(webRole, readSecrets, getServices)
	p.Commit()
	api(1)
	web(0)
	p.requireState("2 [api:findings web:closed] failure")
	p.requireEqual(p.Checks[len(p.Checks)-1].Output.Title, "another step failed")
	p.requireApproval("pending", "1 risk")
	p.requireText(p.IssueComments[0].Body, "pods/exec")

	// The same commit passes under other settings, and no earlier failure stays.
	p.MoveBase(func() { p.Write(configFile, "") })
	api(0)
	p.requireState("2 [api:findings web:closed] success")
}

func TestAStepThatFailsMeanwhileIsNotHidden(t *testing.T) {
	p := openCharts(t, strict, "api")
	p.add(apiRole, execInPods)
	p.step(p.stepJob("api", "PATHS=charts/api"), 1)
	late := p.Checks
	p.Checks = nil
	p.Intercept = func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/check-runs") {
			p.Checks, late = append(p.Checks, late...), nil
		}
		serve(w, r)
	}
	p.step(p.stepJob("web", "PATHS=charts/web"), 0)
	p.requireState("1 [api:findings] failure")
}

func TestAStepWithAnotherConfigurationClosesNoThreadOfTheFirst(t *testing.T) {
	p := openCharts(t, strict)
	p.MoveBase(func() { p.Write("lax.yaml", "levels: {risk: off}\n") })
	p.add(webRole, readSecrets)
	p.step(p.stepJob("first"), 1)
	p.step(p.stepJob("second", "CONFIG=lax.yaml"), 0)
	p.requireState("2 [web:findings] failure")
}

func TestAStepKeepsItsCommentsWhenItsPathsChange(t *testing.T) {
	p := openCharts(t, strict, "api")
	p.add(webRole, readSecrets)
	p.step(p.stepJob("review", "PATHS=charts/web"), 1)
	p.add(apiRole, execInPods)
	p.step(p.stepJob("review", "PATHS=charts/api charts/web"+strings.Repeat(" charts/web", 200)), 1)
	p.requireState("1 [web:findings api:findings] failure")
}

func TestCommentsThatNameNoStepAreAdopted(t *testing.T) {
	p := openCharts(t, strict, "api")
	p.add(apiRole, execInPods)
	p.add(webRole, readSecrets)
	p.onPush(1)
	stepLine := regexp.MustCompile(`<!-- rbacbot:v1 step .*\n`)
	p.IssueComments[0].Body = stepLine.ReplaceAllString(p.IssueComments[0].Body, "")
	for _, c := range p.ReviewComments {
		c.Body = stepLine.ReplaceAllString(c.Body, "")
	}
	p.Replace(webRole, readSecrets, getServices)
	p.Commit()
	p.step(p.stepJob("web", "PATHS=charts/web"), 0)
	p.requireState("1 [api:findings web:closed] success")
	p.step(p.stepJob("api", "PATHS=charts/api"), 1)
	p.requireState("2 [api:findings web:closed] failure")
}

func TestATickCommitsThePatchOfItsOwnStep(t *testing.T) {
	p := openCharts(t, "", "api")
	p.addWorkflow("rbac-commands.yml")
	p.Roles = map[string]string{"maintainer": "write"}
	p.add(apiRole, misspelt)
	p.add(webRole, misspelt)
	p.step(p.stepJob("api", "PATHS=charts/api"), 0)
	p.step(p.tick("maintainer", p.IssueComments[0], p.IssueComments[0].Body), 0)
	p.requireEqual(p.Git("diff", "--name-only", "HEAD^", "HEAD"), apiRole)
}

const misspelt = `  - {apiGroups: [""], resources: [services], verbs: [wacth]}`

func example(t *testing.T, name string) string {
	text, err := os.ReadFile("../examples/workflows/" + name)
	must(t, err)
	return string(text)
}

// addWorkflow puts an example on the default branch.
func (p *pull) addWorkflow(name string) {
	p.MoveBase(func() { p.Write(".github/workflows/"+name, example(p.t, name)) })
}

func TestAForkGetsItsCommentsFromTheRunThatFollows(t *testing.T) {
	p := openCharts(t, strict+approvers)
	p.Fork, p.ReadOnly = true, true
	p.add(webRole, readSecrets+"\n"+misspelt)
	own := func() string {
		job := p.StartJob("pull_request")
		job.Env["GITHUB_WORKFLOW"] = "RBAC"
		return p.step(job, 1).log
	}
	p.requireText(own(), "add the example workflow rbac-forks.yml")
	p.addWorkflow("rbac-forks.yml")
	if log := own(); strings.Contains(log, "::error") || strings.Contains(log, "::notice") {
		t.Errorf("annotations, where comments follow:\n%s", log)
	}

	p.ReadOnly = false
	following := p.step(p.StartFollowingJob("pull_request"), 0)
	p.requireEqual(following.Outputs()["verdict"], "fail")
	p.requireState("1 [web:findings web:findings] failure")
	p.requireEqual(p.Checks[0].HeadSHA, p.Head())
	p.requireApproval("pending", "1 risk")

	late := p.StartFollowingJob("pull_request")
	p.Commit()
	p.requireStepWrites(p.step(late, 0))
}
