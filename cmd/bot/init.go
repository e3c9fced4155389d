package main

import (
	"fmt"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/bounds"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/review"
	"github.com/rbacbot/rbacbot/internal/rules/sync/draft"
	"github.com/rbacbot/rbacbot/internal/view"
)

func initCommand() *cobra.Command {
	options := review.Options{Isolated: true}
	cmd := &cobra.Command{
		Use:   "init PATH",
		Short: "Write a first declaration of who may do what, from the render",
		Long: "Write a first declaration from what is rendered under all values: rbac-bounds.yaml for a chart\n" +
			"or a kustomization, rbac.yaml for a Deckhouse module.\n\n" +
			"It replaces no file and touches no template. What a person must decide is marked TODO.",
		Example: "  rbacbot init charts/shop\n  rbacbot init config/default\n  rbacbot init modules/widgets",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("init takes the folder of one chart, kustomization or module and got %d: run `rbacbot init .` in it", len(args))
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
			if d.Bounds != nil {
				describeBounds(cmd.OutOrStdout(), d.Bounds, args[0])
			} else {
				describeDraft(cmd.OutOrStdout(), d, args[0])
			}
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
		fmt.Fprint(out, "; the rest are listed at its end as exceptions")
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
	fmt.Fprintf(out, "\nNext: %srun %s.\n", next, object.Quote("rbacbot lint "+module))
}

func describeBounds(out io.Writer, d *bounds.Draft, folder string) {
	from := ""
	if d.Variants > 1 {
		from = " from " + view.SetsOfValues(d.Variants)
	}
	fmt.Fprintf(out, "Wrote %s%s. It holds %s.\n", object.Quote(filepath.Join(folder, declaration.BoundsFileName)), from, object.Count(d.Accounts, "account"))
	if d.Optional > 0 {
		fmt.Fprintln(out, "Where an entry is `optional`, the templates have a further condition that no `when` can state.")
	}
	todos := ""
	if d.TODOs > 0 {
		todos = "decide its " + object.Count(d.TODOs, "TODO") + ", "
	}
	fmt.Fprintf(out, "\nNext: read it, %sgive it an owner in CODEOWNERS, and run %s, which also lists what could not be rendered.\n", todos, object.Quote("rbacbot lint "+folder))
}
