package view_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/rbacbot/rbacbot/internal/corpus/rapidtest"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/view"
	"github.com/rbacbot/rbacbot/internal/view/markdown"
	"github.com/rbacbot/rbacbot/internal/view/sarif"
)

var testLinks = markdown.Links{Repository: "https://git.test/acme/charts", Run: "https://git.test/acme/charts/actions/runs/7"}

func linked(r *report.Report) markdown.View { return markdown.View{Report: r, Links: testLinks} }

func account(name string) report.Subject {
	return report.Subject{ID: object.ID{Kind: object.ServiceAccount, Namespace: "web", Name: name}, Scope: "*"}
}

func gain(resource, verb string, subjects ...report.Subject) report.Change {
	return report.Change{
		Direction: report.Gained, Effective: true, Permission: object.Permission{Resource: resource, Verb: verb},
		Subjects: subjects, Witness: report.WitnessOf(object.Variant{}), Origin: object.Origin{File: "role.yaml", Line: 5},
	}
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, view.Clip(text, 3000))
		}
	}
}

func TestRowsAreDecisionsInOrder(t *testing.T) {
	api := account("api")
	derived := report.Witness{Values: map[string]any{"sso": true}, Text: "when `sso=true`"}
	risky, twin, lost, renamed, loose, unknown := gain("secrets", "get", api), gain("secrets", "get", api), gain("pods", "delete", api),
		gain("nodes", "get"), gain("jobs", "get"), gain("", "", account("ci"))
	risky.Risk, risky.Severity, risky.Witness = "risk/secrets-read", report.Critical, derived
	twin.Subjects[0].Scope, twin.Witness = "web", report.Witness{Values: map[string]any{"local": true}, Text: "when `local=true`"}
	lost.Direction, lost.InBase, lost.NewInstallsOnly = report.Lost, true, true
	renamed.Effective = false
	loose.Role = object.ID{Kind: object.ClusterRole, Name: "loose"}
	loose.Others = []report.Holders{{Subjects: []report.Subject{account("late")}, Witness: derived, Origin: loose.Origin}}
	unknown.Unknown, unknown.Role = true, object.ID{Kind: object.ClusterRole, Name: "theirs"}
	r := reviewOf(report.Finding{Rule: risky.Risk, Severity: report.Critical, Span: at("role.yaml", 5, 5), Message: "It gains much. It can then read."})
	r.Changes = []report.Change{
		twin, lost, renamed, gain("events", "patch", api), gain("events", "create", api),
		gain("events", "create", account("ui")), gain("events", "patch", account("ui")), loose, unknown, risky,
	}
	want := strings.ReplaceAll(`### RBAC review: 1 risk, 4 permissions gained, unknown permissions gained, 1 lost

The check passes: no finding is at a level that blocks.

| | Who | Can | Where | When | Line |
|---|---|---|---|---|---|
| ⚠️ gains | ServiceAccount 'web/api' | get 'secrets'<br>**critical:** 'risk/secrets-read' | whole cluster | 'sso=true' | 'role.yaml:5' |
| gains | same | same | namespace 'web' | 'local=true' | same |
| gains | ServiceAccount 'web/api', 'web/ui' | create, patch 'events' | whole cluster | default values | same |
| gains | ClusterRole 'loose' | get 'jobs' | nothing here binds it | default values | same |
| gains | ServiceAccount 'web/ci' | unknown permissions of ClusterRole 'theirs' | whole cluster | default values | same |
| loses | ServiceAccount 'web/api' | delete 'pods' | whole cluster | default values<br>in new installs only: an upgrade leaves it in place | 'role.yaml:5' (in the base) |
| gains | ServiceAccount 'web/late' | get 'jobs' | whole cluster | 'sso=true' | 'role.yaml:5' |

- ⚠️ 'risk/secrets-read': It can then read.`, "'", "`")
	if diff := cmp.Diff(want, plain(r).Summary(nil)); diff != "" {
		t.Error(diff)
	}
	wantAll(t, views(r)["text"], "ServiceAccount `web/api`\n  gains  get `secrets`  ", "with --set sso=true\n", "with --set local=true\n")
	r.Head = "head"
	wantAll(t, linked(r).Summary(nil), "get [`secrets`](https://git.test/acme/charts/blob/head/role.yaml#L5)", "[`pods`](https://git.test/acme/charts/blob/base/role.yaml#L5)")
}

func TestWhatIsNoteworthy(t *testing.T) {
	for _, changed := range []bool{true, false} {
		if r := (&report.Report{Base: "base", Units: []report.Unit{{Status: report.Partial, Gaps: []report.Gap{{Changed: changed}}}}}); view.Noteworthy(r) != changed {
			t.Errorf("a gap with changed=%v got the other answer", changed)
		}
	}
	for _, effective := range []bool{true, false} {
		if r := (&report.Report{Base: "base", Changes: []report.Change{{Effective: effective}}}); view.Noteworthy(r) != effective {
			t.Errorf("a change with effective=%v got the other answer", effective)
		}
	}
}

func TestManySubjectsFitWithTheirRisks(t *testing.T) {
	var findings []report.Finding
	var changes []report.Change
	for i := range 300 {
		for j := range 40 {
			c := gain(fmt.Sprintf("things%dof%d", j, i), "get", account(fmt.Sprint("app", i)))
			if i == 299 && j == 0 {
				c.Resource, c.Risk, c.Severity = "secrets", "risk/secrets-read", report.Critical
			}
			changes = append(changes, c)
		}
		findings = append(findings, report.Finding{Rule: "sync/rule", Span: at("role.yaml", 9, 9), Message: strings.Repeat("word ", 100)})
	}
	r := reviewOf(append(findings, report.Finding{Rule: "risk/secrets-read", Severity: report.Critical, Span: at("role.yaml", 5, 5), Message: "It gains. It can read."})...)
	r.Changes, r.Head, r.Units = changes, strings.Repeat("f", 40), []report.Unit{{Path: "broken", Status: report.Failed}}
	for limit, text := range map[int]string{view.MaxBody: linked(r).Summary(nil), 1 << 20: linked(r).JobSummary()} {
		if len(text) > limit || len(text) < limit/2 {
			t.Errorf("%d bytes for a limit of %d", len(text), limit)
		}
		wantAll(t, text, "| ⚠️ gains | ServiceAccount `web/app299` | get [`secrets`]", "It can read.", "`broken`: did not render", "Not all of this review fits")
	}
	wantAll(t, linked(r).Summary(nil), "]("+testLinks.Run+")", " `sync/rule`)")
}

func TestNamedValuesAreShownByTheirFile(t *testing.T) {
	w := report.WitnessOf(object.Variant{Name: "ci/a.yaml", Files: []string{"web/ci/a.yaml"}, Settings: []object.Setting{{Path: []string{"password"}, Value: "hunter2"}}})
	r := reviewOf(report.Finding{Span: at("role.yaml", 5, 5), Witness: w})
	r.Changes = []report.Change{gain("pods", "get", account("api"))}
	r.Changes[0].Witness = w
	all := views(r)
	all["sarif"] = sarifOf(t, r)
	for name, view := range all {
		if wantAll(t, view, "-f web/ci/a.yaml"); strings.Contains(view, "hunter2") {
			t.Errorf("the %s has the password", name)
		}
	}
}

func TestNamesInTheTableStayText(t *testing.T) {
	fragments := []string{
		"`", "```", "\n", " ", "\\", "|", `"`, "\x1b[2J", "a", "@team", "#1", "www.a.test", "https://a.test", "](b)", "[", ")", "<img>",
		"<!-- rbacbot:v1 summary -->", "\n```suggestion\n", "::error::", "##[error]", "../", "%%{init}%%", "$$", "fa:fa-a",
	}
	var (
		ours    = regexp.MustCompile(`\[([^\[\]]*)\]\(https://git\.test/acme/charts/blob/head/[\w%./~-]+#L5\)|<br>`)
		active  = regexp.MustCompile("[@<\\[&\\\\`$]|#\\d|www\\.|://")
		label   = `"(?:[A-Za-z0-9 ,/-]|#\d+;)*"`
		graph   = regexp.MustCompile("```mermaid\nflowchart LR\n  n0\\[" + label + `\] -->\|` + label + `\| n\d(\[` + label + "\\])?\n```")
		command = regexp.MustCompile(`(?m)^\s*::|##\[`)
		climbs  = regexp.MustCompile(`https://git\.test/[^\s)]*/\.\./`)
	)
	rapidtest.Check(t, 300, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(fragments), 1, 5).Draw(t, "text"), "")
		id := object.ID{Kind: text, Namespace: text, Name: text}
		c := gain(text, text, report.Subject{ID: id, Scope: text})
		c.Role, c.APIGroup, c.ResourceName, c.File, c.Bindings, c.Cause = id, text, text, text, []string{text}, report.ByBinding
		c.Witness = report.WitnessOf(object.Variant{Settings: []object.Setting{{Path: []string{text}, Value: text}}})
		r := reviewOf(report.Finding{Span: at(text, 5, 5), Message: text})
		r.Changes, r.Head = []report.Change{c}, "head"
		for bars, links := range map[int]markdown.Links{7: {}, 6: testLinks} {
			markdown := markdown.View{Report: r, Links: links}.Summary(nil)
			live, infos := outsideCode(markdown)
			if found := active.FindString(ours.ReplaceAllString(live, "$1")); found != "" || len(infos) != 1 || !graph.MatchString(markdown) || climbs.MatchString(live) {
				t.Fatalf("%q is live, and the blocks are %q, in:\n%s", found, infos, markdown)
			}
			for line := range strings.Lines(markdown) {
				if strings.HasPrefix(line, "|") && (strings.Count(line, "|")-strings.Count(line, `\|`) != bars || strings.Contains(line, `\\|`)) {
					t.Fatalf("a cell is split in %q", line)
				}
			}
		}
		if text := views(r)["text"]; command.MatchString(text) || strings.Contains(text, "\x1b") {
			t.Fatalf("a command in %q", text)
		}
	})
}

func sarifOf(t *testing.T, r *report.Report) string {
	var out strings.Builder
	if err := sarif.Write(r, &out, []sarif.Rule{{ID: "rbac/verb", Level: report.Warning, Summary: "a verb is unknown"}}); err != nil {
		t.Fatal(err)
	}
	return strings.Join(strings.Fields(out.String()), " ")
}

func TestSARIF(t *testing.T) {
	r := reviewOf(report.Finding{Rule: "rbac/verb", Message: "see [this](1)", Span: at("a b.yaml", 5, 6), Related: []object.Span{at("b.yaml", 9, 9)}, Fixes: []report.Fix{fixOf(edit(5, 6, "x\n"))}})
	r.Units = []report.Unit{{Path: "web", Status: report.Failed, Gaps: []report.Gap{{Reason: "a link leaves the tree"}}}}
	wantAll(t, sarifOf(t, r), `"version": "2.1.0"`, `"text": "A verb is unknown."`, `See \\[this\\](1).`, `"baselineState": "new"`, `"rbacbot/v1": "0"`,
		`"uri": "a%20b.yaml" }, "region": { "startLine": 5, "endLine": 6 }`, `"uri": "b.yaml"`, `"executionSuccessful": false`, "a link leaves the tree",
		`"deletedRegion": { "startLine": 5, "startColumn": 1, "endLine": 7, "endColumn": 1 }`)

	const maxResults = 5000
	r.Findings = append(make([]report.Finding, maxResults), r.Findings...)
	var log struct {
		Runs []struct{ Results []struct{ RuleID string } }
	}
	if err := json.Unmarshal([]byte(sarifOf(t, r)), &log); err != nil {
		t.Fatal(err)
	}
	if results := log.Runs[0].Results; len(results) != maxResults || results[0].RuleID != "rbac/verb" {
		t.Errorf("%d results, starting with %+v; want %d and the new one first", len(results), results[0], maxResults)
	}
}
