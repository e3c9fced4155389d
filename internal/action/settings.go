package action

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/sethvargo/go-githubactions"

	"github.com/rbacbot/rbacbot/internal/github"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/view/markdown"
)

// inputs are the Action's inputs, with the defaults of action.yml where one is empty.
type inputs struct {
	paths   []string
	config  string
	failOn  report.Level
	offline bool
	shard   report.Shard
	reports []string // of shards, to publish in place of a review
}

// read takes the inputs from the runner. Reports that are set already came from the command line.
// Root is the folder that an absolute path of the repository starts with.
func (in *inputs) read(runner *githubactions.Action, event, root string) (err error) {
	for _, name := range splitPaths(runner.GetInput("paths")) {
		in.paths = append(in.paths, below(root, name))
	}
	in.config = below(root, runner.GetInput("config"))
	if in.reports == nil {
		in.reports = splitPaths(runner.GetInput("reports"))
	}
	in.offline = runner.GetInput("offline") == "true"
	shard := runner.GetInput("shard")
	if in.shard, err = report.ParseShard(shard); err != nil {
		return err
	}
	if shard != "" && len(in.reports) > 0 {
		return errors.New("a step either reviews a shard or publishes reports; give `shard` and `reports` to different jobs")
	} else if shard != "" && event != onPullRequest && event != onTarget && event != onMergeGroup {
		return fmt.Errorf("a run on %s needs the whole change; leave out the input `shard`", event)
	}
	failOn, valid := cmp.Or(runner.GetInput("fail-on"), "error"), false
	if in.failOn, valid = report.Threshold(failOn); !valid {
		return fmt.Errorf("the input fail-on is %q; set it to error, warning or never", failOn)
	}
	return nil
}

// below makes a path relative to a folder, if it is absolute.
func below(root, name string) string {
	if relative, err := filepath.Rel(root, name); err == nil && filepath.IsAbs(name) {
		name = relative
	}
	return filepath.ToSlash(name)
}

// splitPaths reads one path a line or, from a single line, paths parted by spaces or commas.
func splitPaths(input string) []string {
	separators := ", \t"
	if strings.Contains(input, "\n") {
		separators = "\n"
	}
	var paths []string
	for path := range strings.FieldsFuncSeq(input, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		if path = strings.TrimSpace(path); path != "" {
			paths = append(paths, path)
		}
	}
	return paths
}

// connect prepares the two things that get the token: the API client and the clone's fetches.
func connect(runner *githubactions.Action, in inputs) (*github.Client, clone, error) {
	token := cmp.Or(runner.GetInput("token"), runner.Getenv("GITHUB_TOKEN"))
	api := strings.TrimSuffix(cmp.Or(runner.Getenv("GITHUB_API_URL"), "https://api.github.com"), "/")
	client, err := github.NewClient(github.Config{
		APIURL:     api,
		GraphQLURL: cmp.Or(runner.Getenv("GITHUB_GRAPHQL_URL"), strings.TrimSuffix(api, "/v3")+"/graphql"),
		Repository: runner.Getenv("GITHUB_REPOSITORY"),
		Token:      token,
		Step:       github.Step{Place: placeOf(runner), Config: in.config, Paths: in.paths},
		Run:        runner.Getenv("GITHUB_RUN_ID"),
	})
	if err != nil {
		return nil, clone{}, fmt.Errorf("%w; check GITHUB_REPOSITORY and GITHUB_API_URL", err)
	}
	return client, clone{server: serverOf(runner), url: serverOf(runner) + "/" + runner.Getenv("GITHUB_REPOSITORY"), token: token}, nil
}

// placeOf names the step's workflow, job, id and matrix entry. action.yml passes the last.
func placeOf(runner *githubactions.Action) string {
	return github.Digest(runner.Getenv("GITHUB_WORKFLOW"), runner.Getenv("GITHUB_JOB"), runner.Getenv("GITHUB_ACTION"), runner.Getenv("RBACBOT_MATRIX"))
}

func serverOf(runner *githubactions.Action) string {
	return strings.TrimSuffix(cmp.Or(runner.Getenv("GITHUB_SERVER_URL"), "https://github.com"), "/")
}

// links returns the pages of the repository and of this run.
func links(runner *githubactions.Action, server string) markdown.Links {
	pages := markdown.Links{Repository: server + "/" + runner.Getenv("GITHUB_REPOSITORY")}
	if id := runner.Getenv("GITHUB_RUN_ID"); id != "" {
		pages.Run = pages.Repository + "/actions/runs/" + id
	}
	return pages
}
