package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/rbac/builtin"
	"github.com/rbacbot/rbacbot/internal/rules/all"
)

// addCompletions tells the shell what each command's arguments and flags can be. What is not named here is a path.
func addCompletions(root *cobra.Command) {
	for _, cmd := range root.Commands() {
		flags := map[string]cobra.CompletionFunc{
			"format":  oneOf("text", "json", "markdown", "sarif"),
			"fail-on": oneOf("error", "warning", "never"),
			"follow":  oneOf("declaration", "templates"),
			"base":    oneOf(), "head": oneOf(), "namespace": oneOf(), "set": oneOf(), "shard": oneOf(),
		}
		switch cmd.Name() {
		case "explain":
			cmd.ValidArgsFunction = completeRule
		case "who-can":
			cmd.ValidArgsFunction, flags["format"] = completeQuestion, oneOf("text", "json")
		case "needs":
			flags["format"] = oneOf("text", "json")
		case "action":
			cmd.ValidArgsFunction = oneOf()
		}
		for name, complete := range flags {
			_ = cmd.RegisterFlagCompletionFunc(name, complete) // it fails for a flag that this command lacks
		}
	}
}

func oneOf(words ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
}

func completeRule(_ *cobra.Command, args []string, typed string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
	for _, rule := range all.Families.Rules() {
		if len(args) == 0 && strings.HasPrefix(rule.ID, typed) {
			ids = append(ids, cobra.CompletionWithDesc(rule.ID, rule.Summary))
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}

func completeQuestion(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	switch len(args) {
	case 0:
		return rbac.Verbs, cobra.ShellCompDirectiveNoFileComp
	case 1:
		var names []string
		for _, resource := range builtin.Resources() {
			names = append(names, resource.Name)
		}
		slices.Sort(names)
		return slices.Compact(names), cobra.ShellCompDirectiveNoFileComp
	}
	return nil, cobra.ShellCompDirectiveDefault
}
