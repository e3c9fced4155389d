package fix_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rbacbot/rbacbot/internal/fix"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/tree"
)

const manifest = `kind: ClusterRole
metadata:
  name: a
  labels: {team: one}
rules: [{verbs: [bad]}]
---
kind: ClusterRole
metadata: {name: b}
`

var (
	bad   = &rules.Rule{ID: "test/bad"}
	worse = &rules.Rule{ID: "test/worse"}
)

// judge has a finding for each rule whose name is in the text.
func judge(t *testing.T, files *tree.Tree) (*object.Render, []rules.Finding) {
	content, _ := files.ReadFile("a.yaml")
	rendered := &object.Render{}
	for _, document := range object.Documents(object.PlainLines("a.yaml", string(content))) {
		objects, err := object.Decode("a.yaml", document, "default")
		if err != nil {
			t.Fatal(err)
		}
		rendered.Objects = append(rendered.Objects, objects...)
	}
	var findings []rules.Finding
	for _, rule := range []*rules.Rule{bad, worse} {
		if strings.Contains(string(content), filepath.Base(rule.ID)) {
			findings = append(findings, rules.Finding{Rule: rule})
		}
	}
	return rendered, findings
}

func TestOnlyAnEditThatDoesJustItsJobIsAFix(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "a.yaml"), []byte(manifest), 0o644); err != nil {
		t.Fatal(err)
	}
	head := tree.Dir(dir)
	before, findings := judge(t, head)
	var wholeChart bool
	prover := fix.Prover{Head: head, Try: func(edited *tree.Tree, whole bool) (*fix.Trial, error) {
		after, left := judge(t, edited)
		wholeChart = whole
		return &fix.Trial{Before: []*object.Render{before}, After: []*object.Render{after}, Known: rules.FaultsOf(findings), Findings: left}, nil
	}}
	line := func(n int, text string) object.Edit {
		return object.Edit{File: "a.yaml", Line: n, EndLine: n, Text: text + "\n"}
	}
	good := line(5, "rules: [{verbs: [get]}]")

	for objection, candidate := range map[string]object.Candidate{
		"":                            {Edits: []object.Edit{good}},
		"the finding would remain":    {Edits: []object.Edit{line(5, "rules: [{verbs: [bad, get]}]")}},
		"a new `test/worse` finding":  {Edits: []object.Edit{line(5, "rules: [{verbs: [worse]}]")}},
		"also change ClusterRole `a`": {Edits: []object.Edit{good, line(4, "  labels: {team: two}")}},
		"also change ClusterRole `b`": {Edits: []object.Edit{good, line(7, "kind: Role")}},
		"two edits overlap":           {Edits: []object.Edit{good, line(5, "rules: []")}},
	} {
		candidate.Changes = []object.Scope{{ID: object.ID{Kind: object.ClusterRole, Name: "a"}, Fields: []string{"rules"}}}
		finding := findings[0]
		finding.Repairs = func() []object.Repair { return []object.Repair{{Candidates: []object.Candidate{candidate}}} }
		fixes, noFix := prover.Fixes(finding)
		if (len(fixes) == 1) != (objection == "") || !strings.Contains(noFix, objection) {
			t.Errorf("want the objection %q, got %d fixes and %q", objection, len(fixes), noFix)
		}
	}
	if !wholeChart {
		t.Error("an edit outside templates/ was not proven on the whole chart")
	}
}
