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

// commands finds out what a comment on this pull request would be answered with. Only the default branch's workflows hear one.
func (s *step) commands(ctx context.Context) markdown.Commands {
	if s.event.pullRequest == 0 || s.event.Pull.FromFork() {
		return markdown.NoKnownCommands
	}
	base, commit := s.event.Pull.Base, s.target
	if branch := cmp.Or(base.Repo.DefaultBranch, base.Ref); commit == "" || branch != base.Ref {
		commit, _ = s.checkout.tipOf(ctx, branch) // what cannot be read is not offered
	}
	if commit == "" || s.checkout.fetchMissing(ctx, commit) != nil {
		return markdown.NoKnownCommands
	}
	listed, _ := s.checkout.git(ctx, s.checkout.credentials(), "ls-tree", "-z", "--name-only", "--full-tree", commit, workflowsFolder+"/")
	best := markdown.NoKnownCommands
	for name := range strings.SplitSeq(listed, "\x00") {
		if extension := path.Ext(name); extension == ".yml" || extension == ".yaml" {
			text, _ := s.checkout.git(ctx, s.checkout.credentials(), "cat-file", "blob", commit+":"+name)
			best = max(best, commandsOf(text))
		}
	}
	return best
}

// commandsOf says what one workflow answers.
func commandsOf(text string) markdown.Commands {
	var workflow struct {
		On   yaml.Node
		Jobs map[string]struct {
			If, Uses string
			Steps    []struct{ Uses string }
		}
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
		names := []string{job.Uses, job.If}
		for _, step := range job.Steps {
			names = append(names, step.Uses)
		}
		switch {
		case !hears("created") || !strings.Contains(strings.ToLower(strings.Join(names, " ")), "rbacbot"):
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
