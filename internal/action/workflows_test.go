package action

import (
	"testing"

	"github.com/rbacbot/rbacbot/internal/view/markdown"
)

func TestWhatAWorkflowAnswers(t *testing.T) {
	const job = "\njobs: {a: {steps: [{uses: actions/checkout@v5}, {uses: acme/rbacbot@v1}]}}"
	const onlyCommands = "\njobs: {a: {if: \"startsWith(github.event.comment.body, '/rbacbot')\", steps: [{uses: ./}]}}"
	for text, want := range map[string]markdown.Commands{
		"on: issue_comment" + job:                                        markdown.Ticks,
		"\ufeff'on': [push, issue_comment]\r" + job:                      markdown.Ticks,
		"on:\n  issue_comment:" + job:                                    markdown.Ticks,
		"on: {issue_comment: {types: [created, edited]}}" + job:          markdown.Ticks,
		"on: {issue_comment: {types: created}}" + job:                    markdown.Comments,
		"on: {issue_comment: {types: [created]}}" + onlyCommands:         markdown.Comments,
		"on: {issue_comment: {types: [created, edited]}}" + onlyCommands: markdown.Comments,
		"on: {issue_comment: {types: [deleted]}}" + job:                  markdown.NoKnownCommands,
		"on: {pull_request: {types: [edited]}}" + job:                    markdown.NoKnownCommands,
		"on: issue_comment\njobs: {a: {steps: [{uses: acme/greet@v1}]}}": markdown.NoKnownCommands,
		"on: [": markdown.NoKnownCommands,
		"":      markdown.NoKnownCommands,
	} {
		if got := commandsOf(text); got != want {
			t.Errorf("%q: got %d, want %d", text, got, want)
		}
	}
}
