package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/rbac/builtin"
	"github.com/rbacbot/rbacbot/internal/review"
	"github.com/rbacbot/rbacbot/internal/view/text"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

func whoCanCommand() *cobra.Command {
	options := review.Options{Isolated: true}
	var formatName string
	cmd := &cobra.Command{
		Use:   "who-can VERB RESOURCE [PATH...]",
		Short: "List who holds a permission, under which values, from which line",
		Example: "  rbacbot who-can list secrets\n  rbacbot who-can create pods/exec charts/web\n" +
			"  rbacbot who-can patch deployments.apps/scale --format json\n  rbacbot who-can get /metrics",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) < 2 || args[0] == "" || args[1] == "" {
				return errors.New("who-can takes a verb and a resource, as in `rbacbot who-can list secrets`")
			}
			if formatName != "text" && formatName != "json" {
				return fmt.Errorf("--format is %q; use text or json", formatName)
			}
			question := rbac.Ask(args[0], args[1])
			if hint := misspelling(question); hint != "" {
				fmt.Fprintln(cmd.ErrOrStderr(), "rbacbot:", hint)
			}
			options.Paths = args[2:]
			holdings, err := review.WhoCan(cmd.Context(), options, question)
			if err != nil {
				return err
			}
			if formatName == "json" {
				return holdings.WriteJSON(cmd.OutOrStdout())
			}
			return text.WriteHoldings(holdings, cmd.OutOrStdout(), takesColour(cmd.OutOrStdout()))
		},
	}
	cmd.Flags().StringVar(&formatName, "format", "text", "the output's `format`: text or json")
	deploymentFlags(cmd, &options)
	return cmd
}

// misspelling warns of a question that nobody holds only because of a typo. It may be right for a custom resource, so it is still asked.
func misspelling(q rbac.Question) string {
	resource, _, _ := strings.Cut(q.Resource, "/")
	known := builtin.Named(resource)
	if _, found := builtin.Find(q.APIGroup, resource); !found && len(known) > 0 && builtin.IsGroup(q.APIGroup) {
		return fmt.Sprintf("%s is not in the API group %s; did you mean %s?", object.Quote(resource), object.Quote(q.APIGroup),
			object.Quote(strings.TrimSuffix(resource+"."+known[0].Group, ".")))
	}
	if q.AnyGroup {
		var names []string
		for _, r := range builtin.Resources() {
			names = append(names, r.Name)
		}
		if nearest := yamlfile.Nearest(resource, names); nearest != "" {
			return fmt.Sprintf("%s is no built-in resource; did you mean %s?", object.Quote(resource), object.Quote(nearest))
		}
	}
	// Verbs such as `use` and `post` are near the standard ones, and no typos.
	nearest := yamlfile.Nearest(q.Verb, rbac.Verbs)
	if q.NonResourceURL == "" && nearest != "" && !slices.Contains(rbac.Verbs, q.Verb) && !slices.Contains([]string{"use", "bind", "sign"}, q.Verb) {
		return fmt.Sprintf("%s is no standard verb; did you mean %s?", object.Quote(q.Verb), object.Quote(nearest))
	}
	return ""
}
