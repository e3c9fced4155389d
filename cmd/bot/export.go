package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/rbacbot/rbacbot/internal/review"
)

// exportFlag adds --export to a command that has the flags of a report.
func exportFlag(cmd *cobra.Command, options *review.Options) {
	cmd.Flags().StringVar(&options.Export, "export", "", "check a cluster's objects in place of the repository's files: a `file` from kubectl get -o yaml, or - for standard input")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if !cmd.Flags().Changed("export") {
			return nil
		}
		if options.Export == "" { // an unset variable in a script must not turn into a lint that passes
			return errors.New("--export is empty; name a file, or - for standard input")
		}
		for _, name := range []string{"shard", "values", "set", "namespace"} {
			if cmd.Flags().Changed(name) {
				return errors.New("--" + name + " is about the repository's files, and --export checks none; leave one of them out")
			}
		}
		return nil
	}
}
