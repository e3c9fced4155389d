package github

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/rbacbot/rbacbot/internal/github/githubtest"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/view/markdown"
)

const roleFile = "role.yaml"

// scene is a pull request to one file, reviewed by one rule: a line "grant NAME VERB" is a finding.
// A name in lower case has a fix. One in upper case has none, and shares a decision with those of its verb.
type scene struct {
	*githubtest.Server
	t     *testing.T
	waits []time.Duration
}

var grant = regexp.MustCompile(`^grant (\w+) (\w+)`)

func newScene(t *testing.T) *scene {
	t.Parallel()
	s := &scene{Server: githubtest.New(t), t: t}
	var text strings.Builder
	for line := 1; line <= 40; line++ {
		fmt.Fprintf(&text, "line %d\n", line)
	}
	s.Write(roleFile, text.String())
	s.OpenPullRequest()
	return s
}

func (s *scene) review() *report.Report {
	r := &report.Report{Base: "base", Units: []report.Unit{{Path: ".", Status: report.Reviewed}}}
	for i, line := range strings.Split(s.Read(roleFile), "\n") {
		match := grant.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		name, verb := match[1], match[2]
		f := report.Finding{
			Rule: "sync/extra-permission", Level: report.Error, New: true, Unit: ".", Fingerprint: name,
			Message: fmt.Sprintf("Role %s may %s.", name, verb), Span: object.Span{File: roleFile, Line: i + 1, EndLine: i + 1},
		}
		if name == strings.ToUpper(name) {
			f.Decision = verb
		} else {
			mended := fmt.Sprintf("mended %s %s\n", name, verb)
			f.Fixes = []report.Fix{{Title: "Mend it", Patch: "+" + mended, Edits: []object.Edit{{File: roleFile, Line: i + 1, EndLine: i + 1, Text: mended}}}}
		}
		r.Findings = append(r.Findings, f)
	}
	r.Judge(report.Error)
	return r
}

// publish is one run, with a new client whose waits take no time.
func (s *scene) publish(head string, r *report.Report) error {
	client, err := NewClient(Config{
		APIURL: s.URL + "/api/v3", GraphQLURL: s.URL + "/api/graphql", Repository: githubtest.Repository, Token: githubtest.Token,
		Sleep: func(_ context.Context, wait time.Duration) error {
			s.waits = append(s.waits, wait)
			return nil
		},
	})
	if err != nil {
		s.t.Fatal(err)
	}
	s.Handover()
	defer s.Handover()
	return client.Publish(s.t.Context(), PullRequest{Number: githubtest.Number, Head: head}, markdown.View{Report: r})
}
