package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	rest "github.com/google/go-github/v66/github"

	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/view"
	"github.com/rbacbot/rbacbot/internal/view/markdown"
)

// draft is a decision that the report asks for.
type draft struct {
	view.Comment
	fingerprints []string
	body         string
	wanted       bool    // it has a place and is among the gravest; the others only keep a thread that they have
	thread       *thread // the one that stands for it, if any
}

func (d *draft) write(r markdown.View) {
	d.body = marked(r.Body(d.Comment), findingsKind, d.fingerprints...)
}

// publishComments brings our threads up to date with the report. It returns
// the comments that the diff then shows as planned, even beside an error.
func (c *Client) publishComments(ctx context.Context, pr PullRequest, r markdown.View, diff tree.ShownDiff) ([]view.Comment, error) {
	threads, err := c.threads(ctx, pr)
	if err != nil {
		return nil, err
	}
	upkeepErr := c.readResolutions(ctx, pr, threads)
	// This comes after the lists, which are those of the newest commit.
	if err := c.requireHead(ctx, pr); err != nil {
		return nil, err
	}
	drafts := plan(r, diff, threads)
	// Old threads go first, so that a run which is stopped midway has shown nothing twice.
	if upkeepErr == nil {
		upkeepErr = c.keepUp(ctx, pr, r.Report, drafts, threads)
	}
	if Refused(upkeepErr) {
		return nil, upkeepErr
	}
	err = c.post(ctx, pr, unposted(drafts, threads))
	var inline []view.Comment
	for _, d := range drafts {
		if d.thread != nil && d.thread.body == d.body && !d.thread.outdated {
			inline = append(inline, d.Comment)
		}
	}
	return inline, errors.Join(upkeepErr, err)
}

// plan returns the report's decisions, each with the thread that it keeps.
func plan(r markdown.View, diff tree.ShownDiff, threads []*thread) []*draft {
	drafts := draftsOf(r.Report, diff, threads)
	// Between equals, a discussion outlives a bare comment.
	rank := func(t *thread) int {
		return slices.Index([]bool{t.dismissed(), !t.closed && t.replied, !t.closed, true}, true)
	}
	free := slices.SortedStableFunc(slices.Values(threads), func(a, b *thread) int { return cmp.Compare(rank(a), rank(b)) })
	for _, d := range drafts {
		if i := slices.IndexFunc(free, d.canUse); i >= 0 {
			d.take(free[i])
			if !d.thread.dismissed() {
				free = slices.Delete(free, i, i+1)
			}
		}
		d.write(r)
	}
	return drafts
}

// draftsOf groups the findings. One that a person has dismissed shares no comment with
// one that they have not seen: the first would be posted again, or the second hidden.
func draftsOf(r *report.Report, diff tree.ShownDiff, threads []*thread) []*draft {
	dismissed := map[string]bool{}
	for _, t := range threads {
		for _, fingerprint := range t.fingerprints {
			dismissed[fingerprint] = dismissed[fingerprint] || t.dismissed()
		}
	}
	isDismissed := func(f report.Finding) bool { return dismissed[f.Fingerprint] }
	var drafts []*draft
	for i, comment := range view.Decisions(r, diff, isDismissed) {
		d := &draft{Comment: comment, wanted: i < view.MaxComments && comment.File != ""}
		for _, f := range comment.Findings {
			d.fingerprints = append(d.fingerprints, f.Fingerprint)
		}
		drafts = append(drafts, d)
	}
	return drafts
}

// canUse reports whether the thread can stand for the draft. A comment cannot be moved,
// so only a suggestion, which replaces exactly the comment's lines, is worth a new one.
func (d *draft) canUse(t *thread) bool {
	inPlace := !t.outdated && t.Anchor == d.Anchor
	switch {
	case !t.namesAny(d.fingerprints):
		return false
	case t.resolved:
		return t.dismissed()
	case t.closed:
		return inPlace && d.wanted
	}
	return inPlace || d.Suggested == nil || !d.wanted
}

func (d *draft) take(t *thread) {
	if d.thread = t; t.outdated || t.Anchor != d.Anchor {
		d.Anchor, d.Suggested, d.Replacement = t.Anchor, nil, ""
	}
}

// unposted returns the drafts to post. A thread that could not be closed or edited still shows its findings.
func unposted(drafts []*draft, threads []*thread) []*draft {
	return slices.DeleteFunc(slices.Clone(drafts), func(d *draft) bool {
		shows := func(t *thread) bool { return !t.closed && t.namesAny(d.fingerprints) }
		return !d.wanted || d.thread != nil || slices.ContainsFunc(threads, shows)
	})
}

// keepUp closes the threads that no draft keeps, and edits the others. It goes
// on after a comment that GitHub rejects, and stops at any other error.
func (c *Client) keepUp(ctx context.Context, pr PullRequest, r *report.Report, drafts []*draft, threads []*thread) error {
	var current []string
	for _, f := range r.NewFindings() {
		current = append(current, f.Fingerprint)
	}
	for _, t := range threads {
		kept := slices.ContainsFunc(drafts, func(d *draft) bool { return d.thread == t })
		var err error
		switch stillFound := t.namesAny(current); {
		case kept || t.closed || (stillFound && t.dismissed()):
		case stillFound:
			err = c.withdraw(ctx, t)
		case t.signer.Paths == nil && !c.step.reaches(t.File) && !inUnit(r, t.File): // it may be another step's
		case !unreviewed(r, t.File):
			err = c.close(ctx, t, "✅ **Fixed.** The review of "+pr.Head+" no longer finds this.")
		}
		if err != nil {
			return err
		}
	}
	for _, d := range drafts {
		if t := d.thread; t != nil && !t.resolved && (t.body != d.body || t.signer.scope() != c.step.scope()) {
			if err := c.edit(ctx, t, d.body); err != nil {
				return err
			}
		}
	}
	return nil
}

// unreviewed reports whether a finding in that file may be missing only because its unit did not render.
func unreviewed(r *report.Report, file string) bool {
	outside := !inUnit(r, file) // a values file or a library, which any unit may read
	return slices.ContainsFunc(r.Units, func(u report.Unit) bool { return u.Status == report.Failed && (outside || holds(u, file)) })
}

func inUnit(r *report.Report, file string) bool {
	return slices.ContainsFunc(r.Units, func(u report.Unit) bool { return holds(u, file) })
}

func holds(u report.Unit, file string) bool {
	return u.Path == "." || strings.HasPrefix(file, u.Path+"/")
}

// withdraw removes a thread whose findings are shown elsewhere now, or closes it if someone has replied.
func (c *Client) withdraw(ctx context.Context, t *thread) error {
	if t.replied {
		return c.close(ctx, t, "↪️ **Out of date.** This is not fixed: a newer comment or the summary has it now.")
	}
	if _, err := c.api.PullRequests.DeleteComment(ctx, c.owner, c.repo, t.id); err != nil && status(err) != http.StatusNotFound {
		return fmt.Errorf("deleting a comment on %s: %w", t.File, err)
	}
	t.closed = true
	return nil
}

var suggestionFence = regexp.MustCompile("(?m)^(`{3,})suggestion\r?$")

// close resolves a thread and folds its text away. The marker changes last and ends
// our part in the thread: a stopped run is made up for, and a person may reopen it.
func (c *Client) close(ctx context.Context, t *thread, notice string) error {
	if err := c.resolve(ctx, t); err != nil {
		return err
	}
	if !t.resolved && t.node != "" {
		notice += " You can resolve this thread; rbacbot does that itself only with `contents: write`."
	}
	_, text, _ := strings.Cut(t.body, "\n")
	text = suggestionFence.ReplaceAllString(text, "${1}text") // it could still be committed
	return c.edit(ctx, t, marked(notice+"\n\n<details><summary>The comment as it was</summary>\n\n"+text+"\n\n</details>", closedKind, t.fingerprints...))
}

func (c *Client) edit(ctx context.Context, t *thread, body string) error {
	_, _, err := c.api.PullRequests.EditComment(ctx, c.owner, c.repo, t.id, &rest.PullRequestComment{Body: c.step.sign(body)})
	switch {
	case err == nil:
		t.body, t.signer = body, c.step
		t.fingerprints, _ = readMarker(body, findingsKind)
		t.closed = t.fingerprints == nil
	case status(err) == http.StatusNotFound: // someone has just deleted it
		t.closed = true
	case status(err) != http.StatusUnprocessableEntity:
		return fmt.Errorf("editing a comment on %s: %w", t.File, err)
	}
	return nil
}
