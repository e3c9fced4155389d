package main

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rbacbot/rbacbot/internal/review"
)

var update = flag.Bool("update", false, "rewrite docs/rules.md from the rules")

const rulesHeading = `# Rules

<!-- Generated from the rules: go test ./cmd/bot -run TestRulesPage -update -->

` + "`rbacbot explain [RULE]`" + ` prints the same in a terminal. Each rule is shown with its own level;
[configuration.md](configuration.md) says which level applies, and how to change it or ignore a finding.
`

func rulesPage() string {
	var page strings.Builder
	page.WriteString(rulesHeading)
	family := ""
	for _, r := range review.Rules() {
		if r.Family() != family {
			family = r.Family()
			fmt.Fprintf(&page, "\n## %s\n", family)
		}
		fmt.Fprintf(&page, "\n### %s\n\n**%s**: %s.\n\n%s\n", r.ID, r.Level, strings.TrimSuffix(r.Summary, "."), r.Doc)
	}
	return page.String()
}

func TestRulesPage(t *testing.T) {
	const file = "../../docs/rules.md"
	if *update {
		if err := os.WriteFile(file, []byte(rulesPage()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	written, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(written), rulesPage()); diff != "" {
		t.Errorf("docs/rules.md is stale; run `go test ./cmd/bot -run TestRulesPage -update`:\n%s", diff)
	}
}

func TestEveryRuleIsExplained(t *testing.T) {
	for _, r := range review.Rules() {
		if r.Summary == "" || r.Doc == "" || r.Level == "" {
			t.Errorf("%s lacks a summary, a doc or a level", r.ID)
		}
	}
}
