package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/review"
)

func reviewCommand() *cobra.Command {
	options := review.Options{Isolated: true}
	cmd := reportingCommand(&options, review.Review)
	cmd.Use = "review [PATH...]"
	cmd.Short = "Review head against its merge base with another revision"
	cmd.Example = "  rbacbot review\n  rbacbot review --base v1.4.0 --head v1.5.0 charts/web"
	cmd.Flags().StringVar(&options.Base, "base", "", "the `revision` that the change goes to (default: the default branch)")
	cmd.Flags().StringVar(&options.Head, "head", "", "the `revision` to review (default: the working directory)")
	cmd.Flags().BoolVar(&options.Offline, "offline", false, "fetch no remote chart, and report an upgrade that is not cached as a gap")
	return cmd
}

func lintCommand() *cobra.Command {
	options := review.Options{Isolated: true}
	cmd := reportingCommand(&options, review.Lint)
	cmd.Use = "lint [PATH...]"
	cmd.Short = "Run the rules on the working directory, with no base"
	cmd.Example = "  rbacbot lint\n  rbacbot lint modules/widgets --fail-on warning\n" +
		"  kubectl get roles,rolebindings,serviceaccounts --all-namespaces -o yaml | rbacbot lint --export -"
	exportFlag(cmd, &options)
	return cmd
}

// reportingCommand returns a command that makes a report, prints it and exits by its verdict.
func reportingCommand(options *review.Options, makeReport func(context.Context, review.Options) (*report.Report, error)) *cobra.Command {
	var formatName, failOn, shard string
	var verbose bool
	cmd := &cobra.Command{RunE: func(cmd *cobra.Command, paths []string) error {
		write, err := format(formatName, options)
		if err != nil {
			return err
		}
		if options.FailOn, err = threshold(failOn); err != nil {
			return err
		}
		if options.Shard, err = report.ParseShard(shard); err != nil {
			return err
		}
		options.Paths, options.AccessTable = paths, formatName == "markdown" || formatName == "json"
		var endProgress func()
		options.Progress, endProgress = showProgress(cmd.ErrOrStderr(), verbose)
		r, err := makeReport(cmd.Context(), *options)
		endProgress()
		if err != nil {
			return err
		}
		if err := write(r, cmd.OutOrStdout()); err != nil {
			return err
		}
		return verdictOf(r)
	}}
	cmd.Flags().StringVar(&formatName, "format", "text", "the output's `format`: "+formatNames)
	failOnFlag(cmd, &failOn)
	cmd.Flags().StringVar(&shard, "shard", "", "review only part `I/N` of the charts; rbacbot publish merges the parts")
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "show the values that each chart was rendered with, and where the time went")
	deploymentFlags(cmd, options)
	return cmd
}

func failOnFlag(cmd *cobra.Command, failOn *string) {
	cmd.Flags().StringVar(failOn, "fail-on", "error", "the lowest `level` that fails: error, warning or never")
}

func threshold(failOn string) (report.Level, error) {
	level, valid := report.Threshold(failOn)
	if !valid {
		return level, fmt.Errorf("--fail-on is %q; use error, warning or never", failOn)
	}
	return level, nil
}

// verdictOf ends a command by a report's verdict.
func verdictOf(r *report.Report) error {
	if r.Verdict == report.Fail {
		return exitStatus(failedCheck)
	}
	return nil
}

// deploymentFlags adds the flags that say how units are configured and rendered.
func deploymentFlags(cmd *cobra.Command, options *review.Options) {
	flags := cmd.Flags()
	flags.StringVar(&options.ConfigFile, "config", "", "the configuration `file` (default: .rbacbot.yaml at the top of the repository)")
	flags.StringSliceVarP(&options.ValueFiles, "values", "f", nil, "a values `file` to lay over the defaults, as in Helm")
	flags.StringArrayVar(&options.Set, "set", nil, "`key=value` to lay over the defaults, as in Helm")
	flags.StringVarP(&options.Namespace, "namespace", "n", "", "the `namespace` that charts are rendered in (default \"default\")")
}
