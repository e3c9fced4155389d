package risk

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestTheManualHasTheCatalogue(t *testing.T) {
	page, err := os.ReadFile("../../../docs/reference/permissions.md")
	if err != nil {
		t.Fatal(err)
	}
	var table strings.Builder
	for _, r := range catalogue {
		s := r.gravest()
		fmt.Fprintf(&table, "| `risk/%s` | %s | %s | %s |\n", r.id, r.summary, s[0], cmp.Or(s[2], "none"))
	}
	if !strings.Contains(string(page), table.String()) {
		t.Errorf("docs/reference/permissions.md lacks these rows:\n%s", &table)
	}
	for _, r := range otherRisks {
		if !strings.Contains(string(page), "`risk/"+r.id+"`") {
			t.Errorf("docs/reference/permissions.md lacks risk/%s", r.id)
		}
	}
}
