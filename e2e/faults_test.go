package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/rbacbot/rbacbot/internal/corpus/sampled"
	"github.com/rbacbot/rbacbot/internal/github/githubtest"
)

// act runs the Action whatever it finds, and returns its log.
func (p *pull) act() string {
	return p.output(p.command(p.StartJob("pull_request")))
}

// requireCounts also requires exactly one summary.
func (p *pull) requireCounts(comments, checks int) {
	p.t.Helper()
	if got, want := []int{len(p.ReviewComments), len(p.IssueComments), len(p.Checks)}, []int{comments, 1, checks}; !slices.Equal(got, want) {
		p.t.Fatalf("%v inline comments, summaries and checks, want %v, after %v", got, want, p.Requests)
	}
}

func TestAFaultAtEachWriteDoublesAndLosesNothing(t *testing.T) {
	for _, name := range sampled.Of(slices.Sorted(maps.Keys(githubtest.Faults))) {
		t.Run(name, func(t *testing.T) {
			p := withAddedVerb(t)
			p.FailFirst("POST", githubtest.Faults[name])
			p.run(extra)
			p.requireCounts(1, 1)
		})
	}
}

func TestAFaultAtEachRequestOfALaterRun(t *testing.T) {
	p := withAddedVerb(t)
	p.CanResolve = true
	p.run(extra)
	p.change(addedVerb, noVerb)
	p.FailFirst("", githubtest.Faults["502 after the effect"])
	p.run()
	if p.requireCounts(1, 2); len(p.Threads()) > 0 {
		t.Error("the thread is open")
	}
}

func TestALongRateLimitIsNotTakenForAMissingPermission(t *testing.T) {
	p := withAddedVerb(t)
	p.FailFirst("/reviews", githubtest.Answer(http.StatusForbidden, "Slow down", "Retry-After", "3600"))
	p.requireText(p.act(), "rate limit is used up; run the job again in 1h")
	p.requireCounts(0, 1)
	p.requireText(p.IssueComments[0].Body, "git apply")
}

func TestOneRejectedCommentGoesToTheSummary(t *testing.T) {
	p := withAddedVerb(t)
	p.change("  - events\n  verbs:\n", "  - events\n  verbs:\n  - create\n")
	p.Reject = func(c githubtest.ReviewComment) bool { return strings.Contains(c.Body, "`create`") }
	p.run(extra)
	p.requireCounts(1, 1)
	p.requireText(p.ReviewComments[0].Body, "`delete`")
	p.requireText(p.IssueComments[0].Body, "-  - create\n")
}

func TestWithoutTheListOfFilesTheSummaryHasEverything(t *testing.T) {
	p := withAddedVerb(t)
	p.Fail("/files", http.StatusBadGateway)
	p.requireText(p.act(), "listing the changed files")
	p.requireCounts(0, 1)
	p.requireText(p.IssueComments[0].Body, "git apply")
}

func TestWhileGraphQLFailsNoThreadIsReplaced(t *testing.T) {
	p := withAddedVerb(t)
	p.run(extra)
	p.Threads()[0].ResolvedBy = "reviewer"
	p.change("  - delete\n", "  - delete # needed\n")
	p.Fail("/graphql", http.StatusBadGateway)
	p.requireText(p.act(), "asking which threads are resolved")
	if p.requireCounts(1, 2); len(p.Threads()) > 0 {
		t.Error("a resolved thread was posted again")
	}
}

func TestAFileWithNoPatchGetsAFileComment(t *testing.T) {
	p := withAddedVerb(t)
	p.change("rules:\n", strings.Repeat("#\n", 20_000)+"rules:\n")
	o := p.run(extra)
	if len(o.comments) != 1 || o.comments[0].Place() != p.path(systemView) {
		t.Fatalf("want one comment, on the whole file")
	}
	p.requireQuietRerun(extra)
}

func TestAFileBeyondTheFirst3000GoesToTheSummary(t *testing.T) {
	p := withAddedVerb(t)
	for i := range 3000 {
		p.Write(fmt.Sprintf("docs/%d.md", i), "")
	}
	p.Commit()
	p.act()
	p.requireCounts(0, 1)
	p.requireText(p.IssueComments[0].Body, "git apply")
	if pages := strings.Count(strings.Join(p.Requests, "\n"), "/files"); pages != 30 {
		t.Errorf("%d pages of files were read, want 30", pages)
	}
}

func TestThirtyCommentsTakeTheGravest(t *testing.T) {
	p := open(t, widgets)
	var bindings []string
	for i := range 32 {
		name := fmt.Sprintf("app%02d", i)
		p.Write("web/templates/"+name+".yaml", `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: `+name+`},
  rules: [{apiGroups: [""], resources: [configmaps], verbs: [update]}]}`)
		bindings = append(bindings, name+" "+name)
	}
	p.addChart(append(bindings, "zed cluster-admin")...)
	p.act()
	p.requireCounts(30, 1)
	p.requireText(p.ReviewComments[29].Body, "web/zed") // the last by file, and the gravest
	p.requireText(p.IssueComments[0].Body, "app31")
	p.Writes()
	if p.act(); !slices.Equal(p.Writes(), []string{"POST /check-runs"}) {
		t.Error("a rerun wrote more than its check")
	}
}

func TestARunWhoseHeadMovedClosesNothing(t *testing.T) {
	p := withAddedVerb(t)
	p.run(extra)
	p.change(addedVerb, noVerb)
	late := p.command(p.StartJob("pull_request"))
	p.change(noVerb, addedVerb)
	log := p.output(late)
	if p.requireText(log, "newer commit"); len(p.Writes()) > 0 {
		t.Error("the run wrote something")
	}
}
