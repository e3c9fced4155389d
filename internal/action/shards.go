package action

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/rbacbot/rbacbot/internal/merge"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules/all"
)

// merge joins the saved reports of the shards, if they are of this run's head.
func (s *step) merge(ctx context.Context) (*report.Report, error) {
	switch e := &s.event; e.name {
	case onComment, onReview:
		return nil, fmt.Errorf("a run on %s publishes no reports; publish them in the workflow that made them", e.name)
	case onWorkflowRun:
		if !strings.EqualFold(e.WorkflowRun.HeadRepository.FullName, s.runner.Getenv("GITHUB_REPOSITORY")) {
			return nil, errors.New("a fork's run made these reports, and its author can forge them; to comment on forks, leave out `reports`, and this step reviews the commits itself")
		}
		if err := e.findPullRequest(ctx, s.client); err != nil {
			return nil, err
		}
	}
	var reports []*report.Report
	for _, file := range reportFiles(s.inputs.reports) {
		r, err := readReport(file)
		if err != nil {
			return nil, fmt.Errorf("cannot publish %s: %w", file, err)
		}
		if r.Head != s.event.head || r.Base == "" {
			return nil, fmt.Errorf("%s is no review of this run's head %.7s (its head is %.7q); publish the reports that this run's shards saved", file, s.event.head, r.Head)
		}
		reports = append(reports, r)
	}
	return merge.Shards(reports, all.Families.TraitsOf)
}

// reportFiles expands globs, and a folder to the JSON files below it. What is
// not there is left to the merge, which says which shard is missing.
func reportFiles(patterns []string) []string {
	var files []string
	for _, pattern := range patterns {
		if info, err := os.Stat(pattern); err == nil && info.IsDir() {
			pattern = filepath.Join(pattern, "**", "*.json")
		} else if err == nil {
			files = append(files, pattern)
			continue
		}
		matches, _ := doublestar.FilepathGlob(pattern, doublestar.WithFilesOnly(), doublestar.WithNoFollow())
		files = append(files, matches...)
	}
	return files
}

func readReport(path string) (*report.Report, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return report.Read(file)
}
