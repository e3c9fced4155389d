package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/rbacbot/rbacbot/internal/config"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/rules/all"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

func explainCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "explain [RULE]",
		Short:   "List the rules or a family of them, or explain one",
		Example: "  rbacbot explain\n  rbacbot explain risk\n  rbacbot explain risk/secrets-read",
		RunE: func(cmd *cobra.Command, args []string) error {
			all := all.Families.Rules()
			if len(args) > 1 {
				return fmt.Errorf("explain takes one rule or family, and got %s", object.QuoteAll(args))
			}
			if len(args) == 0 {
				return listRules(cmd.OutOrStdout(), all)
			}
			name := strings.Trim(args[0], "[]") // as a finding prints it
			if i := slices.IndexFunc(all, func(r *rules.Rule) bool { return r.ID == name }); i >= 0 {
				return explainRule(cmd.OutOrStdout(), all[i])
			}
			family := strings.TrimSuffix(strings.TrimSuffix(name, "*"), "/")
			if members := slices.DeleteFunc(slices.Clone(all), func(r *rules.Rule) bool { return r.Family() != family }); len(members) > 0 {
				return listRules(cmd.OutOrStdout(), members)
			}
			return unknownRule(name, all)
		},
	}
}

// defaultLevel is the rule's level in a repository that configures none.
func defaultLevel(r *rules.Rule) report.Level {
	return all.Families.Level(&config.Config{}, rules.Finding{Rule: r})
}

func listRules(w io.Writer, listed []*rules.Rule) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, r := range listed {
		fmt.Fprintf(table, "%s\t%s\t%s\n", r.ID, defaultLevel(r), r.Summary)
	}
	fmt.Fprintln(table, "\n`rbacbot explain RULE` says why a rule matters and what to do.")
	return table.Flush()
}

func explainRule(w io.Writer, r *rules.Rule) error {
	_, err := fmt.Fprintf(w, "%s (%s): %s\n\n%s\n\nTo change its level, write `levels: {%s: LEVEL}` in .rbacbot.yaml; to hide it for some paths, list it under `ignore`.\n",
		r.ID, defaultLevel(r), r.Summary, r.Doc, r.ID)
	return err
}

// unknownRule offers the nearest id or family, or the rule whose check is the nearest.
func unknownRule(name string, all []*rules.Rule) error {
	var names, checks []string
	for _, r := range all {
		names, checks = append(names, r.ID, r.Family()), append(checks, strings.TrimPrefix(r.ID, r.Family()+"/"))
	}
	nearest := yamlfile.Nearest(name, names)
	if i := slices.Index(checks, yamlfile.Nearest(name[strings.Index(name, "/")+1:], checks)); nearest == "" && i >= 0 {
		nearest = all[i].ID
	}
	if nearest == "" {
		return fmt.Errorf("there is no rule or family %s; `rbacbot explain` lists them", object.Quote(name))
	}
	return fmt.Errorf("there is no rule or family %s; did you mean %s?", object.Quote(name), object.Quote(nearest))
}
