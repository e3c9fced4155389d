package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/rbacbot/rbacbot/internal/fix"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/review"
	"github.com/rbacbot/rbacbot/internal/view/text"
)

func fixCommand() *cobra.Command {
	options := review.Options{Isolated: true}
	var follow, failOn string
	var diff bool
	cmd := &cobra.Command{
		Use:   "fix [PATH...]",
		Short: "Apply the proven fixes, lint again, and exit by what is left",
		Long: "Apply the proven fixes, lint again, and exit by what is left.\n\n" +
			"It writes all files or none, deletes none, and never takes a decision that is a person's to make.",
		Example: "  rbacbot fix\n  rbacbot fix modules/widgets --follow templates\n  rbacbot fix --diff > fix.patch",
	}
	cmd.RunE = func(cmd *cobra.Command, paths []string) (err error) {
		side := object.Follow(follow)
		if side != object.FollowDeclaration && side != object.FollowTemplates && side != object.FollowChange {
			return fmt.Errorf("--follow is %q; use declaration, templates or change", follow)
		} else if side == object.FollowChange && options.Base == "" {
			return errors.New("--follow change needs --base, to tell what the change is")
		}
		if options.FailOn, err = threshold(failOn); err != nil {
			return err
		}
		options.Paths = paths
		fixed, err := review.Fix(cmd.Context(), options, side)
		if err != nil {
			return err
		}
		out, verb := cmd.OutOrStdout(), "Changed"
		if diff {
			_, err = io.WriteString(out, fixed.Patch)
			out, verb = cmd.ErrOrStderr(), "The patch changes"
		} else {
			err = uninterrupted(fixed.Write)
		}
		if err != nil {
			return err
		}
		fmt.Fprintln(out, describeFixes(fixed, verb))
		if err := text.Write(fixed.Left, out, takesColour(out)); err != nil {
			return err
		}
		return verdictOf(fixed.Left)
	}
	cmd.Flags().StringVar(&follow, "follow", string(object.FollowDeclaration), "the `side` that is right where they differ: declaration (edits templates), templates (edits the declaration) or, with --base, change (keeps what you changed)")
	cmd.Flags().BoolVar(&diff, "diff", false, "print a patch for git apply at the top of the repository, and write nothing")
	cmd.Flags().StringVar(&options.Base, "base", "", "fix what a review against this `revision` finds, and no older fault")
	failOnFlag(cmd, &failOn)
	deploymentFlags(cmd, &options)
	return cmd
}

// uninterrupted holds signals back while files are written, which takes a moment and must not stop halfway.
func uninterrupted(write func() error) error {
	held := make(chan os.Signal, 1)
	signal.Notify(held, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(held)
	return write()
}

// describeFixes lists the fixes under the files that they change.
func describeFixes(fixed *fix.Fixed, verb string) string {
	if len(fixed.Files) == 0 {
		return "No fix to apply.\n"
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s %s:\n", verb, object.Count(len(fixed.Files), "file"))
	for _, file := range slices.Sorted(maps.Keys(fixed.Files)) {
		fmt.Fprintf(&text, "  %s\n", object.Printable(file))
		for _, fix := range fixed.Applied {
			if slices.ContainsFunc(fix.Edits, func(edit object.Edit) bool { return edit.File == file }) {
				fmt.Fprintf(&text, "    %s\n", object.Printable(fix.Label()))
			}
		}
	}
	return text.String()
}
