package main

import (
	"fmt"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/review"
	"github.com/rbacbot/rbacbot/internal/rules/sync/draft"
	"github.com/rbacbot/rbacbot/internal/view"
)

func initCommand() *cobra.Command {
	options := review.Options{Isolated: true}
	cmd := &cobra.Command{
		Use:   "init MODULE",
		Short: "Write a module's first rbac.yaml from its render",
		Long: "Write a module's first rbac.yaml from what its templates render under all values.\n\n" +
			"It replaces no file and touches no template. What a person must decide is marked TODO.",
		Example: "  rbacbot init .\n  rbacbot init modules/widgets",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("init takes the folder of one module and got %d: run `rbacbot init .` in it", len(args))
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Paths = args
			d, err := review.Init(cmd.Context(), options)
			if err != nil {
				return err
			}
			if err := uninterrupted(d.Write); err != nil {
				return err
			}
			describeDraft(cmd.OutOrStdout(), d, args[0])
			return nil
		},
	}
	deploymentFlags(cmd, &options)
	return cmd
}

func describeDraft(out io.Writer, d *review.FirstDeclaration, module string) {
	fmt.Fprintf(out, "Wrote %s from %s. It describes %d of %s",
		object.Quote(filepath.Join(module, declaration.FileName)), view.SetsOfValues(d.Variants), len(d.Described), object.Count(d.Total(), "RBAC object"))
	if len(d.HandWritten) > 0 {
		fmt.Fprint(out, "; its top comment says why the rest stays hand-written")
	}
	fmt.Fprintln(out, ".")
	if len(d.Cautions) > 0 {
		fmt.Fprintln(out, "\nFollowing it would change access:")
		for _, caution := range d.Cautions {
			fmt.Fprintln(out, "  -", object.Printable(caution))
		}
		fmt.Fprintln(out, draft.Remedy)
	}
	next := ""
	if len(d.Notes) > 0 {
		next = "read its " + object.Count(len(d.Notes), "note") + ", "
	}
	if todos := d.TODOs(); todos > 0 {
		next += "decide its " + object.Count(todos, "TODO") + ", "
	}
	if next != "" {
		next += "then "
	}
	fmt.Fprintf(out, "\nNext: %srun %s.\n", next, object.Quote("rbacbot fix "+module))
}
