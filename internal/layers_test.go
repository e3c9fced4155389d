package internal

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// The table of packages in the architecture page is the order of imports: each may use only those before it.
func TestImportsGoOneWay(t *testing.T) {
	page, err := os.ReadFile("../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(page), "| Package |")
	table, _, _ = strings.Cut(table, "\n\n")
	var order []string
	for _, row := range regexp.MustCompile("(?m)^\\| `(.*?)` \\|").FindAllStringSubmatch(table, -1) {
		order = append(order, strings.Split(row[1], "`, `")...)
	}
	order = append(order, "corpus")

	listed, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	ours := regexp.MustCompile(`rbacbot/internal/(\w+)(\S*)`)
	for line := range strings.Lines(string(listed)) {
		packages := ours.FindAllStringSubmatch(line, -1)
		if len(packages) == 0 || strings.HasSuffix(packages[0][2], "test") {
			continue // a package that serves tests may use any
		}
		own := slices.Index(order, packages[0][1])
		for _, imported := range packages {
			if at := slices.Index(order, imported[1]); at < 0 || at > own {
				t.Errorf("%s needs %s, which the table does not list before it", packages[0][0], imported[1])
			}
		}
	}
}
