package github

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	rest "github.com/google/go-github/v66/github"

	"github.com/rbacbot/rbacbot/internal/report"
)

// CheckName is the name of the check run, which branch protection refers to.
const CheckName = "RBAC review"

// Check is the outcome of a run, as its check run shows it.
type Check struct {
	Head    string
	Verdict report.Verdict
	Title   string
	Summary string // Markdown
}

// PublishCheck creates the completed check run. Only the newest of a name counts, so it passes only if no other step has failed.
func (c *Client) PublishCheck(ctx context.Context, check Check) error {
	othersPass := func() bool { return !slices.Contains(c.OtherVerdicts(ctx, check.Head), report.Fail) }
	if check.Verdict == report.Pass {
		if othersPass() {
			// The second look is for a step that ran beside this one.
			if err := c.createCheck(ctx, check, "success"); err != nil || othersPass() {
				return err
			}
		}
		check.Title = "another step failed"
		check.Summary = "A step with other `paths` or `config` failed on this commit: see its job. This step's own review follows.\n\n" + check.Summary
	}
	return c.createCheck(ctx, check, "failure")
}

func (c *Client) createCheck(ctx context.Context, check Check, conclusion string) error {
	id := strings.Join([]string{c.step.scope(), c.step.Place, c.run, string(check.Verdict), rand.Text()}, ":")
	return c.createOnce(ctx, func() error {
		_, _, err := c.api.Checks.CreateCheckRun(ctx, c.owner, c.repo, rest.CreateCheckRunOptions{
			Name: CheckName, HeadSHA: check.Head, ExternalID: &id, Status: new("completed"), Conclusion: &conclusion,
			Output: &rest.CheckRunOutput{Title: &check.Title, Summary: &check.Summary},
		})
		return err
	}, func() (bool, error) {
		// A missing check blocks the merge and a second one only hides the first, so in doubt it is sent again.
		runs, _ := c.checkRuns(ctx, check.Head, new(CheckName))
		return slices.ContainsFunc(runs, func(run *rest.CheckRun) bool { return run.GetExternalID() == id }), nil
	})
}

// OtherVerdicts returns the newest verdict of each other step on a commit, as far as the token can read check runs.
func (c *Client) OtherVerdicts(ctx context.Context, commit string) []report.Verdict {
	runs, _ := c.checkRuns(ctx, commit, new(CheckName))
	slices.SortFunc(runs, func(a, b *rest.CheckRun) int { return cmp.Compare(b.GetID(), a.GetID()) })
	var verdicts []report.Verdict
	seen, lastRunAt := map[string]bool{c.step.scope(): true}, map[string]string{c.step.Place: c.run}
	for _, checkRun := range runs {
		id := strings.Split(checkRun.GetExternalID(), ":")
		if len(id) != 5 {
			continue
		}
		scope, place, run, verdict := id[0], id[1], id[2], id[3]
		lastRunAt[place] = cmp.Or(lastRunAt[place], run)
		if !seen[scope] && run == lastRunAt[place] { // or else that step has had other inputs since
			verdicts = append(verdicts, report.Verdict(verdict))
		}
		seen[scope] = true
	}
	return verdicts
}

// checkRuns lists all check runs of a commit, or all that have a name.
func (c *Client) checkRuns(ctx context.Context, commit string, name *string) ([]*rest.CheckRun, error) {
	return allPages(func(page rest.ListOptions) ([]*rest.CheckRun, *rest.Response, error) {
		list, response, err := c.api.Checks.ListCheckRunsForRef(ctx, c.owner, c.repo, commit, &rest.ListCheckRunsOptions{CheckName: name, Filter: new("all"), ListOptions: page})
		if err != nil {
			return nil, nil, fmt.Errorf("listing the check runs: %w", err)
		}
		return list.CheckRuns, response, nil
	})
}
