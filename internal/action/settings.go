package action

import (
	"cmp"
	"errors"
	"fmt"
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
	url     string // of the repository
	shard   report.Shard
	reports []string // of shards, to publish in place of a review
}

// read takes the inputs from the runner. Reports that are set already came from the command line.
func (in *inputs) read(runner *githubactions.Action, event string) (err error) {
	in.paths, in.config = splitPaths(runner.GetInput("paths")), runner.GetInput("config")
	if in.reports == nil {
		in.reports = splitPaths(runner.GetInput("reports"))
	}
	in.offline, in.url = runner.GetInput("offline") == "true", serverOf(runner)+"/"+runner.Getenv("GITHUB_REPOSITORY")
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

// connect prepares the two things that get the token: the API client and the checkout's fetches.
func connect(runner *githubactions.Action) (*github.Client, checkout, error) {
	token := cmp.Or(runner.GetInput("token"), runner.Getenv("GITHUB_TOKEN"))
	api := strings.TrimSuffix(cmp.Or(runner.Getenv("GITHUB_API_URL"), "https://api.github.com"), "/")
	client, err := github.NewClient(github.Config{
		APIURL:     api,
		GraphQLURL: cmp.Or(runner.Getenv("GITHUB_GRAPHQL_URL"), strings.TrimSuffix(api, "/v3")+"/graphql"),
		Repository: runner.Getenv("GITHUB_REPOSITORY"),
		Token:      token,
	})
	if err != nil {
		return nil, checkout{}, fmt.Errorf("%w; check GITHUB_REPOSITORY and GITHUB_API_URL", err)
	}
	return client, checkout{
		dir:    cmp.Or(runner.Getenv("GITHUB_WORKSPACE"), "."),
		server: serverOf(runner),
		token:  token,
	}, nil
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
