package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rbacbot/rbacbot/internal/github/githubtest"
)

// openDiverged opens a pull request whose template, an executable file, grants a verb that rbac.yaml does not.
func openDiverged(t *testing.T) (p *pull, template string) {
	p = open(t, widgets)
	p.Roles = map[string]string{"maintainer": "maintain", "triager": "triage"}
	template = p.rewrite("templates/rbacv2/manage/view.yaml", `(?s)- widgetclasses\n.*?  - watch\n`, "$0  - delete\n")
	if err := os.Chmod(filepath.Join(p.Dir, template), 0o755); err != nil {
		t.Fatal(err)
	}
	p.Commit()
	p.StartChecks()
	return p, template
}

func (p *pull) lastReply() string {
	p.t.Helper()
	last := p.IssueComments[len(p.IssueComments)-1]
	if p.t.Log(last.Body); last.User.Login != githubtest.Bot {
		p.t.Fatalf("no reply to %q", last.Body)
	}
	return last.Body
}

func TestCommandsPushOneCommit(t *testing.T) {
	for command, changed := range map[string]string{"/rbacbot fix": "templates/rbacv2/manage/view.yaml", " /rbacbot  declare\r\nPlease.": "rbac.yaml"} {
		t.Run(changed, func(t *testing.T) {
			p, template := openDiverged(t)
			reviewed, job := p.Head(), p.StartCommentJob("maintainer", command)
			p.step(job, 0)
			p.requireEqual(p.Git("log", "-1", "--format=%P"), reviewed)
			p.requireEqual(p.Git("diff", "--name-only", reviewed), p.path(changed))
			p.requireText(p.Git("ls-tree", "HEAD", template), "100755 ")
			for _, part := range []string{p.Head()[:7], p.path(changed), "The checks must run again."} {
				p.requireText(p.lastReply(), part)
			}
			p.requireStepWrites(p.step(job, 0)) // the job is run again
			p.run()
			p.step(p.StartCommentJob("maintainer", command), 0)
			p.requireText(p.lastReply(), "Nothing was changed")
		})
	}
}

func TestACommandThatCannotPushRepliesWithThePatch(t *testing.T) {
	pushDuring := func(p *pull, request string, push func()) {
		p.FailFirst(request, func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) { push(); serve(w, r) })
	}
	for name, c := range map[string]struct {
		reason  string
		prepare func(*pull)
	}{
		"fork":                     {"in a fork", func(p *pull) { p.Fork = true }},
		"protected":                {"rules do not allow", func(p *pull) { p.Protected = true }},
		"read-only":                {"`contents: write`", func(p *pull) { p.Fail("POST /git/", http.StatusForbidden) }},
		"pushed after the command": {"newer than the command", func(p *pull) { p.Commit(); p.StartChecks() }},
		"amended meanwhile": {"newer commit", func(p *pull) {
			pushDuring(p, "POST /git/commits", func() { p.Git("commit", "--quiet", "--amend", "--message=Reworded") })
		}},
		"pushed at the last moment": {"newer commit", func(p *pull) { pushDuring(p, "PATCH /git/refs", func() { p.Commit() }) }},
	} {
		t.Run(name, func(t *testing.T) {
			p, _ := openDiverged(t)
			before, job := p.Head(), p.StartCommentJob("maintainer", "/rbacbot fix")
			c.prepare(p)
			p.step(job, 0)
			p.requireEqual(p.Git("diff", before), "")
			p.requireText(p.lastReply(), c.reason)
			shell := exec.Command("sh", "-c", strings.Join(githubtest.Blocks(p.lastReply(), "diff"), ""))
			shell.Dir = p.Dir
			if out, err := shell.CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
			p.requireText(p.Git("diff"), "\n-  - delete")
		})
	}
}

func TestACommandSurvivesErrorsAfterEachWrite(t *testing.T) {
	p, _ := openDiverged(t)
	reviewed, job := p.Head(), p.StartCommentJob("maintainer", "/rbacbot fix")
	p.Intercept = func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if r.Method == http.MethodPatch || (r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/comments")) {
			githubtest.Faults["502 after the effect"](w, r, serve)
		} else {
			serve(w, r)
		}
	}
	p.step(job, 0)
	p.requireEqual(p.Git("log", "-1", "--format=%P"), reviewed)
	if p.requireText(p.lastReply(), "Pushed"); len(p.IssueComments) != 2 {
		t.Errorf("%d comments, want the command and one reply", len(p.IssueComments))
	}
}

func TestACommandNeedsWritePermission(t *testing.T) {
	p, _ := openDiverged(t)
	for _, login := range []string{"triager", "stranger"} {
		p.requireStepWrites(p.step(p.StartCommentJob(login, "/rbacbot fix"), 0), "POST /issues/7/comments")
		p.requireText(p.lastReply(), "needs write permission, which `"+login+"` does not have")
	}
	p.requireStepWrites(p.step(p.StartCommentJob("stranger", "/rbacbot declare"), 0))
}

func TestACommandThatCannotBeCarriedOutSaysWhy(t *testing.T) {
	p, _ := openDiverged(t)
	p.Write(configFile, "levels: [\n")
	p.Commit()
	p.requireStepWrites(p.step(p.StartCommentJob("maintainer", "/rbacbot fix"), 2), "POST /issues/7/comments")
	p.requireText(p.lastReply(), "could not run, and changed nothing")
	p.Closed = true
	p.requireStepWrites(p.step(p.StartCommentJob("maintainer", "/rbacbot fix"), 0), "POST /issues/7/comments")
	p.requireText(p.lastReply(), "is closed")
}

func TestOtherCommentsAreIgnored(t *testing.T) {
	p := openCharts(t, "")
	p.Roles = map[string]string{"admin": "admin"}
	p.Commit()
	p.Intercept = func(_ http.ResponseWriter, r *http.Request, _ http.HandlerFunc) { t.Errorf("asked for %s", r.URL) }
	for _, job := range []*githubtest.Job{
		p.StartCommentJob("admin", "> /rbacbot fix\n\nShould we?"),
		p.StartCommentJob("admin", "/rbacbot fixes things"),
		p.StartCommentJob("admin", "/rbacbot fix").AddToEvent(map[string]any{"action": "edited"}),
		p.StartCommentJob("admin", "/rbacbot fix").AddToEvent(map[string]any{"issue": map[string]int{"number": 8}}),
	} {
		if log := p.step(job, 0).log; strings.Contains(log, "::") {
			t.Errorf("an annotation: %s", log)
		}
	}
}
