package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rbacbot/rbacbot/internal/review"
	"github.com/rbacbot/rbacbot/internal/view/text"
)

func needsCommand() *cobra.Command {
	options := review.Options{Isolated: true}
	var formatName string
	cmd := &cobra.Command{
		Use:     "needs [PATH...]",
		Short:   "List each account's permissions beside the Go calls that use them",
		Example: "  rbacbot needs\n  rbacbot needs charts/operator\n  rbacbot needs cmd/manager --format json",
		RunE: func(cmd *cobra.Command, args []string) error {
			if formatName != "text" && formatName != "json" {
				return fmt.Errorf("--format is %q; use text or json", formatName)
			}
			options.Paths = args
			needs, err := review.Needs(cmd.Context(), options)
			if err != nil {
				return err
			}
			if formatName == "json" {
				return needs.WriteJSON(cmd.OutOrStdout())
			}
			return text.WriteNeeds(needs, cmd.OutOrStdout(), takesColour(cmd.OutOrStdout()))
		},
	}
	cmd.Flags().StringVar(&formatName, "format", "text", "the output's `format`: text or json")
	deploymentFlags(cmd, &options)
	return cmd
}
