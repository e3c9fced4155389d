package e2e

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/rbacbot/rbacbot/internal/github/githubtest"
)

const (
	emptyBox  = "- [ ] **Commit this patch**"
	tickedBox = "- [x] **Commit this patch**"
)

// openWithCheckbox reviews a pull request that misspells two verbs, in a repository with the example's commands workflow.
func openWithCheckbox(t *testing.T) (p *pull, summary *githubtest.IssueComment) {
	workflow, err := os.ReadFile("../examples/workflows/rbac-commands.yml")
	if err != nil {
		t.Fatal(err)
	}
	p = openCharts(t, "")
	p.Roles = map[string]string{"maintainer": "maintain", "triager": "triage"}
	p.MoveBase(func() { p.Write(".github/workflows/commands.yml", string(workflow)) })
	p.add(webRole, `  - {apiGroups: [""], resources: [services], verbs: [wacth]}`+"\n"+`  - {apiGroups: [""], resources: [events], verbs: [lsit]}`)
	p.onPush(0)
	p.requireText(p.IssueComments[0].Body, emptyBox)
	return p, p.IssueComments[0]
}

// tick ticks the box as a browser does, which sends the whole text again with CRLF.
func (p *pull) tick(login string, summary *githubtest.IssueComment, seen string) *githubtest.Job {
	return p.StartEditJob(login, summary, strings.ReplaceAll(strings.Replace(seen, emptyBox, tickedBox, 1), "\n", "\r\n"))
}

func TestTheCheckboxCommitsThePatchThatItStandsUnder(t *testing.T) {
	p, summary := openWithCheckbox(t)
	if check := p.Checks[0].Output.Summary; strings.Contains(check, emptyBox) || !strings.Contains(check, "Comment `/rbacbot fix` to commit it") {
		t.Errorf("the check run has a box that nobody can tick, or no command:\n%s", check)
	}
	reviewed, shown := p.Head(), summary.Body

	p.requireStepWrites(p.step(p.StartEditJob("maintainer", summary, shown+"\nA remark."), 0))
	p.step(p.tick("triager", summary, shown), 0)
	p.requireText(p.lastReply(), "The checkbox needs write permission, which `triager` does not have")
	p.requireEqual(summary.Body, shown)
	p.requireEqual(p.Head(), reviewed)

	job := p.tick("maintainer", summary, shown)
	p.step(job, 0)
	p.requireText(p.lastReply(), "Pushed")
	p.requireEqual(strings.TrimSpace(p.Git("log", "-1", "--format=%P %b")), reviewed+" maintainer asked for it with the summary's checkbox.")
	for line := range strings.Lines(p.Git("diff", "--unified=0", reviewed, "HEAD") + "\n") {
		if strings.HasPrefix(line, "+") || strings.HasPrefix(line, "-") {
			p.requireText(shown, "\n"+line)
		}
	}
	p.requireStepWrites(p.step(job, 0)) // the job is run again
	p.requireEqual(p.onPush(0).Outputs()["findings"], "0")
	if strings.Contains(summary.Body, "Commit this patch") {
		t.Errorf("the box outlives its findings:\n%s", summary.Body)
	}
}

func TestATickCommitsNothingUnseen(t *testing.T) {
	p, summary := openWithCheckbox(t)
	shown := summary.Body
	refused := func(job *githubtest.Job, reason string) {
		t.Helper()
		head := p.Head()
		p.step(job, 0)
		p.requireEqual(p.Head(), head)
		p.requireText(p.lastReply(), reason)
		p.requireText(summary.Body, emptyBox)
	}

	// The same head has another patch under other settings.
	p.MoveBase(func() { p.Write(configFile, "levels: {rbac/unknown-verb: off}\n") })
	refused(p.tick("maintainer", summary, shown), "another patch than the ticked one")
	p.MoveBase(func() { p.Write(configFile, "") })

	job := p.tick("maintainer", summary, shown)
	p.add(webRole, `  - {apiGroups: [""], resources: [nodes], verbs: [ptach]}`)
	refused(job, "the head is now `"+p.Head()[:7])

	// A person's copy of the summary could show anything.
	copied := p.Comment("maintainer", shown)
	p.requireStepWrites(p.step(p.tick("maintainer", copied, shown), 0))

	// A command speaks of the head as it is.
	p.StartChecks()
	p.step(p.StartCommentJob("maintainer", "/rbacbot apply"), 0)
	p.requireText(p.Git("show", "HEAD:"+webRole), "verbs: [patch]")
}

func TestATickThatCannotPushCanBeRepeated(t *testing.T) {
	p, summary := openWithCheckbox(t)
	p.Fail("POST /git/", http.StatusForbidden)
	p.step(p.tick("maintainer", summary, summary.Body), 0)
	p.requireText(p.lastReply(), "`contents: write`")
	p.Intercept = nil
	p.step(p.tick("maintainer", summary, summary.Body), 0)
	p.requireText(p.lastReply(), "Pushed")
}

func TestNoCheckboxWhereNothingWouldAnswerIt(t *testing.T) {
	p, summary := openWithCheckbox(t)
	for _, change := range []func(){
		func() { p.Fork = true },
		func() { // a pull request's own workflow hears no comment
			p.Fork = false
			workflow := p.Git("show", "main:.github/workflows/commands.yml")
			p.MoveBase(func() { p.Git("rm", "--quiet", ".github/workflows/commands.yml") })
			p.Write(".github/workflows/own.yml", workflow)
			p.Commit()
		},
	} {
		change()
		p.step(p.StartJob("pull_request_target"), 0)
		if p.requireText(summary.Body, "where the commands workflow is set up"); strings.Contains(summary.Body, emptyBox) {
			t.Errorf("a checkbox in:\n%s", summary.Body)
		}
	}
}
