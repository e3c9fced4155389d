package fix

import (
	"testing"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/tree"
)

func finding(name string, fixes ...report.Fix) report.Finding {
	return report.Finding{Rule: "sync/label", Fingerprint: name, Fixes: fixes}
}

func replacing(line, endLine int, text string) report.Fix {
	return report.Fix{Edits: []object.Edit{{File: "f", Line: line, EndLine: endLine, Text: text + "\n"}}}
}

func TestBatchTakesWhatFollowsTheSideAndDoesNotOverlap(t *testing.T) {
	otherSide, proposal := replacing(1, 1, "other side"), replacing(1, 1, "proposal")
	otherSide.Follows, proposal.Proposal = object.FollowTemplates, true
	batch := Gather(Choose([]report.Finding{
		finding("second insertion", replacing(5, 4, "y")),
		finding("first insertion", replacing(5, 4, "x")),
		finding("chooses", otherSide, proposal, replacing(2, 3, "two and three")),
		finding("same edit", replacing(2, 3, "two and three")),
		finding("overlaps", replacing(3, 4, "lost")),
		finding("inserts inside", replacing(3, 2, "lost")),
		finding("has none", otherSide, proposal),
	}, object.FollowDeclaration))
	got, err := tree.Apply([]byte("1\n2\n3\n4\n"), batch.Edits())
	if want := "1\ntwo and three\n4\nx\ny\n"; err != nil || string(got) != want || len(batch.Fixes()) != 3 {
		t.Errorf("got %q by %d fixes, %v; want %q by 3", got, len(batch.Fixes()), err, want)
	}
}

func TestBatchExplainsOnlyWhatItsFixesPromise(t *testing.T) {
	fixed, kept, stub := finding("fixed"), finding("kept"), report.Finding{Rule: "coverage/todo", Fingerprint: "stub"}
	batch, before := Batch{{Finding: fixed, Fix: report.Fix{Leaves: []string{stub.Rule}}}}, []report.Finding{fixed, kept}
	for name, c := range map[string]struct {
		after []report.Finding
		want  bool
	}{
		"its purpose":       {[]report.Finding{kept, stub}, true},
		"the finding stays": {before, false},
		"another comes":     {[]report.Finding{kept, finding("new")}, false},
	} {
		if got := batch.Explains(before, c.after); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
