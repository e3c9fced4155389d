// Package e2e runs the built binary as the Action, against the test server.
package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/rbacbot/rbacbot/e2e/program"
	"github.com/rbacbot/rbacbot/internal/github/githubtest"
	"github.com/rbacbot/rbacbot/internal/report"
)

func TestMain(m *testing.M) { program.Main(m) }

// pull is a pull request to a repository that holds one module.
type pull struct {
	*githubtest.Server
	t      *testing.T
	module module
	seen   int // the id of the newest review comment of earlier runs
}

func open(t *testing.T, m module) *pull {
	t.Parallel()
	p := &pull{Server: githubtest.New(t), t: t, module: m}
	p.Copy(m.source(t), p.path(""))
	p.OpenPullRequest()
	return p
}

func (p *pull) path(file string) string { return "modules/" + p.module.name + "/" + file }

// push commits the changes. The target branch then moves the lines of those files, so the test merge's are not the head's.
func (p *pull) push(files ...string) {
	p.Commit()
	p.MoveBase(func() {
		for _, file := range files {
			p.Write(file, "# Three lines\n# that only the\n# target branch has.\n"+p.Read(file))
		}
	})
}

// outcome is what one run did.
type outcome struct {
	report   report.Report
	comments []*githubtest.ReviewComment
	requests int
	writes   []string
}

// command is the Action's step in a job, with warnings failing.
func (p *pull) command(job *githubtest.Job) *exec.Cmd {
	command := exec.Command(program.Path(p.t), "action")
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.t.TempDir(), "INPUT_FAIL-ON=warning"}
	for name, value := range job.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	return command
}

// output runs a client of the server, and returns its log.
func (p *pull) output(client *exec.Cmd) string {
	p.Handover()
	defer p.Handover()
	log, _ := client.CombinedOutput()
	return string(log)
}

// run runs the Action, and requires new findings of exactly these rules.
func (p *pull) run(rules ...string) outcome {
	p.t.Helper()
	job := p.StartJob("pull_request")
	command := p.command(job)
	log := p.output(command)
	o := outcome{requests: len(p.Requests)}
	o.writes = p.Writes()
	for _, c := range p.ReviewComments {
		if c.ID > p.seen && c.User.Login == p.Login {
			o.comments, p.seen = append(o.comments, new(*c)), c.ID // a copy: later runs edit it
			p.t.Logf("comment on %s:\n%s", c.Place(), c.Body)
		}
	}
	for _, c := range p.IssueComments {
		p.t.Logf("summary:\n%s", c.Body)
	}
	data, _ := os.ReadFile(job.Outputs()["report"])
	if err := json.Unmarshal(data, &o.report); err != nil || strings.Contains(log, "::warning::") {
		p.t.Fatalf("no report (%v), or a warning:\n%s", err, log)
	}
	var found []string
	for _, f := range o.report.NewFindings() {
		found = append(found, f.Rule)
	}
	if found = slices.Compact(slices.Sorted(slices.Values(found))); !slices.Equal(found, rules) {
		p.t.Fatalf("new findings of %v, want %v:\n%s", found, rules, log)
	}
	status, conclusion := 0, "success"
	if len(rules) > 0 {
		status, conclusion = 1, "failure"
	}
	if check := p.Checks[len(p.Checks)-1]; command.ProcessState.ExitCode() != status || check.Conclusion != conclusion || check.HeadSHA != p.Head() {
		p.t.Fatalf("%v and the check %+v, want %d and %s", command.ProcessState, check, status, conclusion)
	}
	return o
}

// commitSuggestions presses the button on each comment of a run, as one batch.
func (p *pull) commitSuggestions(o outcome) {
	p.t.Helper()
	if err := p.CommitSuggestions(o.comments...); err != nil {
		p.t.Fatal(err)
	}
}

// pastePatches runs the first command of each comment, which must not be folded away, and commits.
func (p *pull) pastePatches(o outcome) {
	p.t.Helper()
	for _, c := range o.comments {
		unfolded, _, _ := strings.Cut(c.Body, "<details>")
		commands := githubtest.Blocks(unfolded, "diff")
		if len(commands) == 0 {
			p.t.Fatalf("the comment on %s shows no patch", c.Place())
		}
		shell := exec.Command("sh", "-c", commands[0])
		shell.Dir = p.Dir
		if out, err := shell.CombinedOutput(); err != nil {
			p.t.Fatalf("%s%v: %s", commands[0], err, out)
		}
	}
	p.Commit()
}

func (p *pull) requireText(text, part string) {
	p.t.Helper()
	if !strings.Contains(text, part) {
		p.t.Errorf("%q is missing from:\n%s", part, text)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
