package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rbacbot/rbacbot/internal/github/githubtest"
)

const (
	systemView = "templates/rbacv2/manage/view.yaml"
	extra      = "sync/extra-permission"
	addedVerb  = "  - widgetclasses\n  verbs:\n  - delete\n"
	noVerb     = "  - widgetclasses\n  verbs:\n"
)

// withAddedVerb is a pull request with one finding, whose suggestion deletes the added line.
func withAddedVerb(t *testing.T) *pull {
	p := open(t, widgets)
	p.change(noVerb, addedVerb)
	return p
}

func (p *pull) change(old, replacement string) {
	p.t.Helper()
	p.Replace(p.path(systemView), old, replacement)
	p.Commit()
}

// requireWrites compares a run's writes to threads, leaving out the summary and the check.
func (p *pull) requireWrites(o outcome, want ...string) {
	p.t.Helper()
	got := slices.DeleteFunc(slices.Clone(o.writes), func(w string) bool { return strings.Contains(w, "/issues/") || w == "POST /check-runs" })
	if !slices.Equal(got, want) {
		p.t.Fatalf("wrote %v, want %v", got, want)
	}
}

func (p *pull) requireQuietRerun(rules ...string) {
	p.t.Helper()
	if writes := p.run(rules...).writes; !slices.Equal(writes, []string{"POST /check-runs"}) {
		p.t.Errorf("a rerun wrote %v", writes)
	}
}

const (
	postReview = "POST /pulls/7/reviews"
	resolve    = "POST /api/graphql mutation"
)

func edited(c *githubtest.ReviewComment) string  { return fmt.Sprint("PATCH /pulls/comments/", c.ID) }
func deleted(c *githubtest.ReviewComment) string { return fmt.Sprint("DELETE /pulls/comments/", c.ID) }

func TestAThreadFollowsTheCode(t *testing.T) {
	p := withAddedVerb(t)
	p.CanResolve = true
	requests := p.run(extra).requests
	if t.Logf("the first review took %d requests", requests); requests > 12 {
		t.Error("want at most 12")
	}
	first := p.Threads()[0]
	p.requireQuietRerun(extra)

	// A rebase moves its line.
	p.push(p.path(systemView))
	p.Git("rebase", "--quiet", "main")
	p.requireWrites(p.run(extra))

	// Its text changes with the declaration's lines.
	p.Replace(p.path("rbac.yaml"), "resources:\n", "# Ours.\nresources:\n")
	p.Commit()
	p.requireWrites(p.run(extra), edited(first))
	p.requireText(first.Body, "line 35")

	// A force-push rewrites its line, so the suggestion is stale.
	p.Replace(p.path(systemView), "  - delete\n", "  - delete # needed\n")
	p.Git("commit", "--quiet", "--all", "--amend", "--no-edit")
	p.requireWrites(p.run(extra), deleted(first), postReview)

	// With a reply, the stale thread is kept.
	second := p.Threads()[0]
	reply := p.Reply(second, "reviewer", "Why?")
	p.change("# needed", "# really needed")
	moved := p.run(extra)
	p.requireWrites(moved, resolve, edited(second), postReview)
	p.requireText(second.Body, "Out of date")

	third := p.Threads()[0]
	p.commitSuggestions(moved)
	p.requireWrites(p.run(), resolve, edited(third))
	p.requireText(third.Body, "**Fixed.**")
	if len(p.Threads()) != 0 || !slices.Contains(p.ReviewComments, reply) {
		t.Errorf("%d open threads, or the reply is gone", len(p.Threads()))
	}

	// A person may reopen it.
	third.ResolvedBy = ""
	p.requireQuietRerun()
	third.ResolvedBy = "reviewer"

	p.change(noVerb, addedVerb)
	p.requireWrites(p.run(extra), postReview)
}

func TestAThreadThatCannotBeResolvedIsMarkedFixed(t *testing.T) {
	for name, c := range map[string]struct {
		login     string
		noGraphQL bool
	}{"without contents write": {"rbac-app[bot]", false}, "REST alone": {githubtest.Bot, true}, "REST alone, personal token": {"robot", true}} {
		t.Run(name, func(t *testing.T) {
			p := withAddedVerb(t)
			p.Login, p.NoGraphQL = c.login, c.noGraphQL
			p.act()
			thread := p.Threads()[0]
			standing := thread.Body
			p.change(addedVerb, noVerb)
			p.act()
			if p.requireText(thread.Body, "**Fixed.**"); len(githubtest.Blocks(thread.Body, "suggestion")) > 0 {
				t.Errorf("the suggestion can still be committed:\n%s", thread.Body)
			}
			p.change(noVerb, addedVerb)
			p.act()
			if len(p.ReviewComments) != 1 || len(p.IssueComments) != 1 || thread.Body != standing {
				t.Errorf("%d comments and %d summaries, and the finding came back as:\n%s", len(p.ReviewComments), len(p.IssueComments), thread.Body)
			}
		})
	}
}

func TestAThreadThatAPersonResolvedIsNotPostedAgain(t *testing.T) {
	p := withAddedVerb(t)
	p.run(extra)
	p.Threads()[0].ResolvedBy = "reviewer"
	p.requireQuietRerun(extra)
	p.change("  - delete\n", "  - delete # needed\n")
	p.requireWrites(p.run(extra))
	p.requireText(p.IssueComments[0].Body, "git apply")
}

func TestAHeadThatDoesNotRenderFixesNothing(t *testing.T) {
	p := withAddedVerb(t)
	p.CanResolve = true
	p.run(extra)
	p.change("rules:\n", "rules: {{ .Values.x\n")
	p.requireWrites(p.run("render/failed"), postReview)
	broken := p.Threads()[1]
	p.change("rules: {{ .Values.x\n", "rules:\n")
	p.requireWrites(p.run(extra), resolve, edited(broken))
}

func TestOnlyOurMarkerWithOurAuthorIsOursOnAnyPage(t *testing.T) {
	p := withAddedVerb(t)
	p.CanResolve = true
	p.run(extra)
	original := p.ReviewComments[0]
	original.User.Login = "someone"
	p.StartThread(original, p.Login, "Another workflow quotes\n"+original.Body)
	for range 100 {
		p.StartThread(original, "someone", "A remark.")
		p.Comment("someone", "Any news?")
	}
	p.requireWrites(p.run(extra), postReview)
	ours := p.ReviewComments[len(p.ReviewComments)-1]
	p.change(addedVerb, noVerb)
	p.requireWrites(p.run(), resolve, edited(ours))
}

func TestWhatTwoRunsAtOnceDoubledIsRemoved(t *testing.T) {
	p := withAddedVerb(t)
	p.run(extra)
	first := p.ReviewComments[0]
	p.Reply(p.StartThread(first, p.Login, first.Body), "reviewer", "Twice?")
	p.Comment(p.Login, p.IssueComments[0].Body)
	if p.requireWrites(p.run(extra), deleted(first)); len(p.IssueComments) != 1 {
		t.Errorf("%d summaries", len(p.IssueComments))
	}
}

func TestSuggestionsAreRightAloneAndAsABatch(t *testing.T) {
	for name, batches := range map[string][][]int{"one batch": {{0, 1, 2}}, "top first": {{2}, {1}, {0}}, "bottom first": {{0}, {1}, {2}}} {
		t.Run(name, func(t *testing.T) {
			p := withAddedVerb(t)
			p.change("  - events\n  verbs:\n", "  - events\n  verbs:\n  - create\n  - patch\n")
			p.change("  - widgets\n  verbs:\n  - get\n  - list\n", "  - widgets\n  verbs:\n  - get\n")
			rules := []string{extra, "sync/missing-permission"}
			comments := p.run(rules...).comments
			if len(comments) != 3 {
				t.Fatalf("%d comments, want 3", len(comments))
			}
			for _, batch := range batches {
				var chosen outcome
				for _, i := range batch {
					chosen.comments = append(chosen.comments, comments[i])
				}
				p.commitSuggestions(chosen)
			}
			p.run()
		})
	}
}

const binding = `---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[2]s}
subjects: [{kind: ServiceAccount, name: %[1]s, namespace: web}]
`

// addChart commits a chart that binds each account to a ClusterRole, given as "account role".
func (p *pull) addChart(bindings ...string) {
	var text strings.Builder
	for _, pair := range bindings {
		account, role, _ := strings.Cut(pair, " ")
		fmt.Fprintf(&text, binding, account, role)
	}
	p.Write("web/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n")
	p.Write("web/templates/rbac.yaml", text.String())
	p.Commit()
}

func TestANewChartGetsOneCommentForEachSubject(t *testing.T) {
	p := open(t, widgets)
	p.addChart("api edit", "worker edit")
	p.act()
	if len(p.ReviewComments) != 2 {
		t.Fatalf("%d comments, want 2", len(p.ReviewComments))
	}
	for i, account := range []string{"worker", "api"} {
		marker, text, _ := strings.Cut(p.ReviewComments[i].Body, "\n")
		if risks := len(strings.Fields(marker)) - len(strings.Fields("<!-- rbacbot:v1 findings -->")); risks < 5 {
			t.Errorf("%s: %d risks in one comment", account, risks)
		}
		p.requireText(text, "web/"+account)
	}
}
