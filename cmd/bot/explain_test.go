package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"
	"github.com/rbacbot/rbacbot/internal/rules/all"
	"github.com/rogpeppe/go-internal/txtar"
)

var update = flag.Bool("update", false, "rewrite docs/rules.md from the rules")

const rulesHeading = `# Rules

<!-- Generated from the rules: go test ./cmd/bot -run TestRulesPage -update -->

` + "`rbacbot explain [RULE]`" + ` explains a rule in a terminal. Each is shown here with a finding that the program printed, and with its default level;
[Configuration](reference/configuration.md#levels) says which level applies, and how to change it or ignore a finding.
`

// examples returns, for each rule, the first finding that a transcript expects of it. TestScripts holds those to the program.
func examples(t *testing.T) map[string]string {
	preferred, _ := filepath.Glob("testdata/examples/*.txtar")
	all, _ := filepath.Glob("testdata/*/*.txtar")
	byRule := map[string]string{}
	for _, name := range slices.Concat(preferred, all) {
		transcript, err := txtar.ParseFile(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, file := range transcript.Files {
			for _, match := range findingLine.FindAllStringSubmatch(string(file.Data), -1) {
				if rule := match[1]; byRule[rule] == "" {
					byRule[rule] = strings.TrimSuffix(match[0], " ["+rule+"]\n")
				}
			}
		}
	}
	return byRule
}

func rulesPage(t *testing.T) string {
	examples := examples(t)
	var page strings.Builder
	page.WriteString(rulesHeading)
	family := ""
	for _, r := range all.Families.Rules() {
		if r.Family() != family {
			family = r.Family()
			fmt.Fprintf(&page, "\n## %s\n", family)
		}
		fmt.Fprintf(&page, "\n### %s\n\n**%s**: %s.\n\n%s\n", r.ID, defaultLevel(r), r.Summary, r.Doc)
		if examples[r.ID] == "" {
			t.Errorf("no transcript shows a finding of %s; add one to testdata/examples", r.ID)
		}
		fmt.Fprintf(&page, "\n> %s\n", examples[r.ID])
	}
	return page.String()
}

func TestRulesPage(t *testing.T) {
	const file = "../../docs/rules.md"
	page := rulesPage(t)
	if *update {
		if err := os.WriteFile(file, []byte(page), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	written, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(written), page); diff != "" {
		t.Errorf("docs/rules.md is stale; run `go test ./cmd/bot -run TestRulesPage -update`:\n%s", diff)
	}
}

func TestEveryRuleIsExplained(t *testing.T) {
	for _, r := range all.Families.Rules() {
		if r.Summary == "" || r.Doc == "" || r.Level == "" {
			t.Errorf("%s lacks a summary, a doc or a level", r.ID)
		}
		if phrase := strings.TrimPrefix(r.Summary, "Argo CD"); strings.HasSuffix(phrase, ".") || strings.IndexFunc(phrase, unicode.IsUpper) == 0 {
			t.Errorf("the summary of %s is a sentence; write it in lower case, with no full stop", r.ID)
		}
	}
}
