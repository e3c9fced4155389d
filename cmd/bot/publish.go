package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/rbacbot/rbacbot/internal/action"
)

func publishCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "publish REPORT...",
		Short: "Publish the saved reports of a run's shards as one review",
		Long: "In a GitHub Actions job, merge the JSON reports of all shards and publish them as the Action would.\n" +
			"A REPORT is a file, a glob or a folder. The token is GITHUB_TOKEN. A missing shard fails the check.",
		Example: "  rbacbot publish reports/",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, reports []string) error {
			return exitStatus(action.Publish(cmd.Context(), reports, os.Getenv, cmd.OutOrStdout(), cmd.ErrOrStderr()))
		},
	}
}
