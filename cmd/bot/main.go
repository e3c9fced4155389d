// Command bot is the rbacbot binary.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/spf13/cobra"

	"github.com/rbacbot/rbacbot/internal/action"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/redact"
	"github.com/rbacbot/rbacbot/internal/review"
	"github.com/rbacbot/rbacbot/internal/worker"
)

// The exit statuses besides 0.
const (
	failedCheck = 1
	couldNotRun = 2
)

// exitStatus ends a command that has said all there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

func main() {
	os.Exit(run(os.Args[1:], os.Stdout, os.Stderr))
}

func run(args []string, stdout, stderr io.Writer) (status int) {
	// Helm logs warnings that quote a chart's text, which must not reach a terminal or a runner raw.
	log.SetOutput(io.Discard)
	defer func() {
		if cause := recover(); cause != nil {
			fmt.Fprintf(stderr, "rbacbot: internal error: %s; please report it with the input that caused it\n", object.Printable(fmt.Sprint(cause)))
			status = couldNotRun
		}
	}()
	root := rootCommand()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(context.Background())
	if exit, said := errors.AsType[exitStatus](err); said || err == nil {
		return int(exit)
	}
	fmt.Fprintln(stderr, "rbacbot:", redact.Text(err.Error()))
	return couldNotRun
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "rbacbot",
		Short: "Review Kubernetes RBAC changes",
		Long: "rbacbot renders Helm charts and Deckhouse modules across their values, says who gains or loses\n" +
			"which permission, holds modules to their rbac.yaml, and offers fixes that it has proven.\n\n" +
			"Exit status: 0 passed, 1 a finding at or above --fail-on, 2 could not do the job.",
		Example: "  rbacbot review                 # what this branch changes, against the default branch\n" +
			"  rbacbot lint charts/web        # the findings of one chart as it stands\n" +
			"  rbacbot who-can list secrets   # who holds a permission, and under which values\n" +
			"  rbacbot explain risk/wildcard  # why a rule matters, and what to do",
		Version:       describeVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.AddCommand(reviewCommand(), lintCommand(), fixCommand(), initCommand(), whoCanCommand(), needsCommand(), explainCommand(), actionCommand(), publishCommand(), workerCommand())
	addCompletions(root)
	return root
}

func actionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "action",
		Short: "Run as a GitHub Action: read the event, review, publish",
		Long: "Run as a GitHub Action: read the event, review, publish.\n\n" +
			"It takes the runner's GITHUB_* variables, and the inputs of action.yml as INPUT_* variables.\n" +
			"To see on your own machine what it would post, run `rbacbot review --format markdown`.",
		Example: "  # a step in a workflow, after actions/checkout\n  - run: rbacbot action\n    env: {GITHUB_TOKEN: \"${{ github.token }}\"}",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return exitStatus(action.Run(cmd.Context(), os.Getenv, cmd.OutOrStdout(), cmd.ErrOrStderr()))
		},
	}
}

// workerCommand is how rbacbot starts itself to render a unit under limits. It is no part of the interface.
func workerCommand() *cobra.Command {
	return &cobra.Command{
		Use:    worker.Command,
		Hidden: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return review.Serve(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
}
