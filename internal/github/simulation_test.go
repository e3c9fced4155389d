package github

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rbacbot/rbacbot/internal/corpus/sampled"
	"github.com/rbacbot/rbacbot/internal/github/githubtest"
	"github.com/rbacbot/rbacbot/internal/report"
)

const (
	histories = 200
	rounds    = 6
	person    = "reviewer"
)

// history is the life of one pull request, drawn from a seed.
type history struct {
	*scene
	random    *rand.Rand
	others    map[*githubtest.ReviewComment]string // what people wrote
	dismissed []*githubtest.ReviewComment          // the threads that a person resolved while they showed findings
	edits     int
}

func TestSimulatedHistories(t *testing.T) {
	for seed := range uint64(sampled.Count(histories)) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			h := &history{scene: newScene(t), random: rand.New(rand.NewPCG(seed, 0)), others: map[*githubtest.ReviewComment]string{}}
			h.CanResolve, h.NoGraphQL = seed%4 < 2, seed%4 == 3
			if seed%4 == 1 {
				h.Login = "rbac-app[bot]"
			}
			h.push()
			for range rounds {
				h.run()
				h.discuss()
				pick(h, []func(){h.push, h.push, h.push, h.forcePush, h.rebase, h.applySuggestions, h.applySuggestions, func() {}})()
			}
			h.complete()
		})
	}
}

func pick[T any](h *history, items []T) T { return items[h.random.IntN(len(items))] }

// edit adds, removes, moves and changes grants. The file's first lines are left to the target branch.
func (h *history) edit() {
	lines := strings.Split(strings.TrimSuffix(h.Read(roleFile), "\n"), "\n")
	insert := func(line string) { lines = slices.Insert(lines, len(lines)-h.random.IntN(30), line) }
	for range 1 + h.random.IntN(5) {
		name := pick(h, strings.Fields("a b c D E F"))
		line := "grant " + name + " " + pick(h, []string{"get", "list"})
		switch i := slices.IndexFunc(lines, func(l string) bool { return strings.HasPrefix(l, "grant "+name) }); {
		case i < 0:
			insert(line)
		case h.random.IntN(4) == 0:
			lines[i] = line
		case h.random.IntN(3) == 0:
			h.edits++
			lines = slices.Insert(lines, i, fmt.Sprint("note ", h.edits))
		default:
			if lines = slices.Delete(lines, i, i+1); h.random.IntN(3) == 0 {
				insert(line)
			}
		}
	}
	h.Write(roleFile, strings.Join(lines, "\n")+"\n")
}

func (h *history) push() {
	h.edit()
	h.Git("commit", "--quiet", "--all", "--allow-empty", "--message=Push")
}

func (h *history) forcePush() {
	h.edit()
	h.Git("commit", "--quiet", "--all", "--allow-empty", "--amend", "--message=Amended")
}

func (h *history) rebase() {
	h.MoveBase(func() { h.Write(roleFile, "from the target\n"+h.Read(roleFile)) })
	h.Git("rebase", "--quiet", "main")
}

// applySuggestions commits some of those that the button takes, and GitHub resolves their threads.
func (h *history) applySuggestions() {
	want := h.Read(roleFile)
	var batch []*githubtest.ReviewComment
	for _, c := range h.open() {
		if len(githubtest.Blocks(c.Body, "suggestion")) > 0 && h.Current(c).Line != nil && h.random.IntN(3) > 0 {
			batch = append(batch, c)
			for name, verb := range shown(c.Body) {
				want = strings.Replace(want, "grant "+name+" "+verb, "mended "+name+" "+verb, 1)
			}
		}
	}
	if len(batch) == 0 {
		return
	}
	if err := h.CommitSuggestions(batch...); err != nil || h.Read(roleFile) != want {
		h.t.Fatalf("the batch gave %v and\n%s\nwant\n%s", err, h.Read(roleFile), want)
	}
	for _, c := range batch {
		h.dismiss(c)
	}
}

func (h *history) dismiss(c *githubtest.ReviewComment) {
	if !h.NoGraphQL { // such a server has no resolved threads
		c.ResolvedBy, h.dismissed = person, append(h.dismissed, c)
	}
}

func (h *history) discuss() {
	for _, c := range h.open() {
		switch h.random.IntN(12) {
		case 0, 1:
			h.others[h.Reply(c, person, "Is this needed?")] = "Is this needed?"
		case 2:
			h.dismiss(c)
		case 3:
			h.others[h.StartThread(c, person, c.Body)] = c.Body
		}
	}
}

// run publishes the head's review, with passing faults, or until it is killed.
func (h *history) run() {
	faults := slices.Sorted(maps.Keys(githubtest.Faults))
	left, killed := 1+h.random.IntN(10), h.random.IntN(4) == 0
	h.Intercept = func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		switch left--; {
		case killed && left == 0:
			githubtest.Faults["no answer after effect"](w, r, serve)
		case killed && left < 0: // nothing that the client still does reaches GitHub
			githubtest.Faults["500"](w, r, serve)
		case h.random.IntN(6) == 0:
			githubtest.Faults[pick(h, faults)](w, r, serve)
		default:
			serve(w, r)
		}
	}
	r := h.review()
	err := h.publish(h.Head(), r)
	h.Intercept = nil
	if Refused(err) || errors.Is(err, ErrHeadMoved) {
		h.t.Fatalf("a fault was taken for a refusal: %v", err)
	}
	h.checkAlways(r)
	if err == nil {
		h.checkCompleted(r)
	}
}

// complete ends a history with an undisturbed run, and a rerun.
func (h *history) complete() {
	r := h.review()
	err := h.publish(h.Head(), r)
	h.checkAlways(r)
	h.checkCompleted(r)
	h.Writes()
	err = errors.Join(err, h.publish(h.Head(), r))
	if writes := h.Writes(); err != nil || len(writes) > 0 {
		h.t.Fatalf("%v, and a rerun wrote %v", err, writes)
	}
}

var shownFinding = regexp.MustCompile(`Role (\w) may (\w+)`)

// shown returns the verb of each name that a text speaks of.
func shown(text string) map[string]string {
	verbs := map[string]string{}
	for _, match := range shownFinding.FindAllStringSubmatch(text, -1) {
		verbs[match[1]] = match[2]
	}
	return verbs
}

func found(r *report.Report) map[string]string {
	verbs := map[string]string{}
	for _, f := range r.Findings {
		maps.Copy(verbs, shown(f.Message))
	}
	return verbs
}

func markedClosed(c *githubtest.ReviewComment) bool {
	return strings.Contains(c.Body, "**Fixed.**") || strings.Contains(c.Body, "**Out of date.**")
}

// open returns our threads that still ask for something.
func (h *history) open() []*githubtest.ReviewComment {
	return slices.DeleteFunc(h.Threads(), func(c *githubtest.ReviewComment) bool { return c.User.Login != h.Login || markedClosed(c) })
}

// checkAlways holds even after a run that was killed.
func (h *history) checkAlways(r *report.Report) {
	for c, body := range h.others {
		parent := func(p *githubtest.ReviewComment) bool { return c.InReplyTo == 0 || p.ID == c.InReplyTo }
		if !slices.Contains(h.ReviewComments, c) || !slices.ContainsFunc(h.ReviewComments, parent) || c.Body != body || c.ResolvedBy != "" {
			h.t.Fatalf("a person's comment was touched: %+v", c)
		}
	}
	// A dismissal lasts as long as one of its findings does.
	h.dismissed = slices.DeleteFunc(h.dismissed, func(c *githubtest.ReviewComment) bool {
		if c.ResolvedBy != person || !slices.Contains(h.ReviewComments, c) || (markedClosed(c) && stillFound(c, r)) {
			h.t.Fatalf("a person's decision was undone: %+v", c)
		}
		return markedClosed(c)
	})
	if len(h.IssueComments) > 1 {
		h.t.Fatalf("%d summaries", len(h.IssueComments))
	}
}

func stillFound(c *githubtest.ReviewComment, r *report.Report) bool {
	return slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return shown(c.Body)[f.Fingerprint] != "" })
}

// checkCompleted requires the open threads to be exactly the findings that nobody dismissed.
func (h *history) checkCompleted(r *report.Report) {
	want, got := found(r), map[string]string{}
	if len(r.Findings) > 0 && (len(h.IssueComments) != 1 || !maps.Equal(want, shown(h.IssueComments[0].Body))) {
		h.t.Fatalf("the summary does not have exactly %v: %+v", want, h.IssueComments)
	}
	for _, c := range h.dismissed {
		if !stillFound(c, r) {
			h.t.Fatalf("a resolved thread would hide a finding that comes back: %+v", c)
		}
		maps.DeleteFunc(want, func(name, _ string) bool { return shown(c.Body)[name] != "" })
	}
	for _, c := range h.open() {
		for name, verb := range shown(c.Body) {
			if got[name] != "" {
				h.t.Fatalf("%s is shown twice", name)
			}
			got[name] = verb
			h.checkSuggestion(c, name, verb)
		}
	}
	if !maps.Equal(want, got) {
		h.t.Fatalf("the open threads show %v, want %v", got, want)
	}
	for _, c := range h.Threads() {
		if c.User.Login == h.Login && markedClosed(c) && (h.CanResolve || len(githubtest.Blocks(c.Body, "suggestion")) > 0) {
			h.t.Fatalf("a closed thread is unresolved, or can still be committed: %+v", c)
		}
	}
}

func (h *history) checkSuggestion(c *githubtest.ReviewComment, name, verb string) {
	if name == strings.ToUpper(name) {
		return
	}
	line := h.Current(c).Line
	if line == nil || strings.Split(h.Read(roleFile), "\n")[*line-1] != "grant "+name+" "+verb ||
		!slices.Equal(githubtest.Blocks(c.Body, "suggestion"), []string{"mended " + name + " " + verb + "\n"}) {
		h.t.Fatalf("the suggestion for %s is stale: %+v", name, c)
	}
}

// Few histories meet this: the thread is resolved and not yet marked, as if a person had done it.
func TestARunKilledWhileClosingHidesNoFindingThatComesBack(t *testing.T) {
	h := &history{scene: newScene(t)}
	h.CanResolve = true
	h.Replace(roleFile, "line 9\n", "grant a get\n")
	h.Commit()
	h.complete()
	h.Threads()[0].ResolvedBy = h.Login
	h.complete()
}
