package action

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rbacbot/rbacbot/internal/view/markdown"
)

const workflowsFolder = ".github/workflows"

// commands finds out what a comment on this pull request would be answered with.
func (s *step) commands(ctx context.Context) markdown.Commands {
	best := markdown.NoKnownCommands
	if s.event.pullRequest != 0 && !s.event.Pull.FromFork() {
		for _, text := range s.workflows(ctx) {
			best = max(best, commandsOf(text))
		}
	}
	return best
}

// isFollowed reports whether a review on workflow_run comes after this run.
func (s *step) isFollowed(ctx context.Context) bool {
	return slices.ContainsFunc(s.workflows(ctx), func(text string) bool { return reviewsAfter(text, s.runner.Getenv("GITHUB_WORKFLOW")) })
}

// workflows returns those of the default branch, which alone hear a comment or the end of a run. What cannot be read is left out.
func (s *step) workflows(ctx context.Context) (texts []string) {
	base, commit := s.event.Pull.Base, s.target
	if branch := cmp.Or(base.Repo.DefaultBranch, base.Ref); commit == "" || branch != base.Ref {
		commit, _ = s.clone.tipOf(ctx, branch)
	}
	if commit == "" || s.clone.fetchMissing(ctx, commit) != nil {
		return nil
	}
	listed, _ := s.clone.git(ctx, nil, "grep", "-z", "--files-with-matches", "--ignore-case", "rbacbot", commit, "--", ":(glob)"+workflowsFolder+"/*")
	for name := range strings.SplitSeq(listed, "\x00") {
		if extension := path.Ext(name); extension == ".yml" || extension == ".yaml" {
			text, _ := s.clone.git(ctx, nil, "cat-file", "blob", name)
			texts = append(texts, text)
		}
	}
	return texts
}

// reviewsAfter reports whether a workflow reviews when the one of that name has ended.
func reviewsAfter(text, name string) bool {
	var workflow struct {
		On struct {
			Run struct{ Workflows yaml.Node } `yaml:"workflow_run"`
		}
		Jobs map[string]workflowJob
	}
	if yaml.Unmarshal([]byte(text), &workflow) != nil || !slices.Contains(namesIn(workflow.On.Run.Workflows), name) {
		return false
	}
	for _, job := range workflow.Jobs {
		if job.runsUs() && !slices.ContainsFunc(job.Steps, func(s workflowStep) bool { return s.With.Reports != "" }) {
			return true
		}
	}
	return false
}

type workflowJob struct {
	If, Uses string
	Steps    []workflowStep
}

type workflowStep struct {
	Uses string
	With struct{ Reports string }
}

func (j workflowJob) runsUs() bool {
	names := []string{j.Uses, j.If}
	for _, step := range j.Steps {
		names = append(names, step.Uses)
	}
	return strings.Contains(strings.ToLower(strings.Join(names, " ")), "rbacbot")
}

// commandsOf says what one workflow answers.
func commandsOf(text string) markdown.Commands {
	var workflow struct {
		On   yaml.Node
		Jobs map[string]workflowJob
	}
	if yaml.Unmarshal([]byte(text), &workflow) != nil {
		return markdown.NoKnownCommands
	}
	var types []string // none means all
	var triggers map[string]yaml.Node
	if workflow.On.Decode(&triggers) == nil {
		var filter struct{ Types yaml.Node }
		trigger, listens := triggers[onComment]
		if !listens || trigger.Decode(&filter) != nil {
			return markdown.NoKnownCommands
		}
		types = namesIn(filter.Types)
	} else if !slices.Contains(namesIn(workflow.On), onComment) {
		return markdown.NoKnownCommands
	}
	hears := func(action string) bool { return len(types) == 0 || slices.Contains(types, action) }
	best := markdown.NoKnownCommands
	for _, job := range workflow.Jobs {
		switch {
		case !hears("created") || !job.runsUs():
		case hears("edited") && (!strings.Contains(job.If, "comment.body") || strings.Contains(job.If, "rbacbot:v1")):
			return markdown.Ticks
		default:
			best = markdown.Comments
		}
	}
	return best
}

// namesIn reads one name, or a list of them.
func namesIn(node yaml.Node) (names []string) {
	if node.Kind == yaml.ScalarNode {
		return []string{node.Value}
	}
	_ = node.Decode(&names) // anything else names nothing
	return names
}
