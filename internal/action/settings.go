package action

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/sethvargo/go-githubactions"

	"github.com/rbacbot/rbacbot/internal/github"
	"github.com/rbacbot/rbacbot/internal/report"
)

// inputs are the Action's inputs, with the defaults of action.yml where one is empty.
type inputs struct {
	paths  []string
	config string
	failOn report.Level
}

func readInputs(runner *githubactions.Action) (inputs, error) {
	failOn := cmp.Or(runner.GetInput("fail-on"), "error")
	threshold, valid := report.Threshold(failOn)
	if !valid {
		return inputs{}, fmt.Errorf("the input fail-on is %q; set it to error, warning or never", failOn)
	}
	return inputs{paths: splitPaths(runner.GetInput("paths")), config: runner.GetInput("config"), failOn: threshold}, nil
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
		server: strings.TrimSuffix(cmp.Or(runner.Getenv("GITHUB_SERVER_URL"), "https://github.com"), "/"),
		token:  token,
	}, nil
}
