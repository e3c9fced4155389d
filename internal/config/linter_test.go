package config

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/unit"
)

func globalBlock(body string) string { return "global: {linters-settings: {rbac: {" + body + "}}}\n" }
func moduleBlock(body string) string { return "linters-settings: {rbac: {" + body + "}}\n" }

// forModule returns the configuration of modules/m. An empty text means no file.
func forModule(t *testing.T, own, root, module string) *Config {
	t.Helper()
	files := fstest.MapFS{}
	for name, text := range map[string]string{LinterFileName: root, "modules/m/" + LinterFileName: module} {
		if text != "" {
			files[name] = &fstest.MapFile{Data: []byte(text)}
		}
	}
	c, err := Parse(FileName, []byte(own))
	if err != nil {
		t.Fatal(err)
	}
	rootLinter, moduleLinter, err := FindLinters(files, unit.Unit{Path: "modules/m"})
	if err != nil {
		t.Fatal(err)
	}
	return c.ForModule(rootLinter, moduleLinter)
}

func TestLinterLevels(t *testing.T) {
	syncError := "rules: {sync: {impact: error}}"
	for name, test := range map[string]struct {
		own, root, module string
		sync, older       report.Level
	}{
		"no file":                        {"", "", "", report.Warning, report.Error},
		"critical raises nothing":        {"", globalBlock("impact: critical"), "", report.Warning, report.Error},
		"the root's level":               {"", globalBlock("impact: ignored"), "", report.Off, report.Off},
		"the module's level wins":        {"", globalBlock("impact: ignored"), moduleBlock("impact: warn"), report.Warning, report.Warning},
		"a module cannot lower a rule":   {"", globalBlock(syncError), moduleBlock("impact: ignored"), report.Error, report.Off},
		"nor can its global block":       {"", globalBlock(syncError), globalBlock("rules: {sync: {impact: ignored}}"), report.Error, report.Error},
		"files are not merged":           {"", moduleBlock("impact: warn"), "linters-settings: {}", report.Warning, report.Error},
		"one file is both":               {"", globalBlock(syncError) + moduleBlock("impact: warn"), "", report.Error, report.Warning},
		"the module's file alone":        {"", "", globalBlock(syncError), report.Error, report.Error},
		"our family wins":                {"levels: {sync: note, module: error}", globalBlock("impact: ignored, " + syncError), "", report.Note, report.Error},
		"our rule wins":                  {"levels: {sync/label: error}", globalBlock("impact: ignored"), "", report.Error, report.Off},
		"a byte-order mark and CRLF":     {"", "\ufeff---\r\nlinters-settings:\r\n  rbac:\r\n    impact: warn", "", report.Warning, report.Warning},
		"empty blocks and other linters": {"", "global:\nlinters-settings: {rbac: , oss: {impact: none}}", "", report.Warning, report.Error},
	} {
		c := forModule(t, test.own, test.root, test.module)
		if sync, older := c.levelOf("sync/label", report.Error), c.levelOf("module/placement", report.Error); sync != test.sync || older != test.older {
			t.Errorf("%s: sync is %s and module %s, want %s and %s", name, sync, older, test.sync, test.older)
		}
	}
}

func TestExclusionsAreExact(t *testing.T) {
	e := forModule(t, "", "", moduleBlock("exclude-rules: {sync: &s [{kind: Role, name: a}], placement: *s, coverage: [g/r]}")).Exclusions
	role := object.ID{Kind: object.Role, Namespace: "any", Name: "a"}
	if !e.HasObject("sync", role) || !e.HasObject("placement", role) || !e.HasName("coverage", "g/r") {
		t.Errorf("%v lacks an exclusion", e)
	}
	if e.HasObject("wildcards", role) || e.HasObject("sync", object.ID{Kind: object.Role, Name: "A"}) || e.HasObject("sync", object.ID{Kind: object.RoleBinding, Name: "a"}) {
		t.Errorf("%v excludes too much", e)
	}
}

func TestLinterErrors(t *testing.T) {
	for text, want := range map[string]string{
		moduleBlock("impact: warning"):                        "f:1: `linters-settings.rbac.impact` is `warning`, which is no level; use one of",
		globalBlock("rules: {sync: error}"):                   "`global.linters-settings.rbac.rules.sync` must be a mapping; its keys are `impact`",
		moduleBlock("exclude-rules: {sync: {kind: Role}}"):    "must be a list",
		moduleBlock("exclude-rules: {sync: [a]}"):             "`linters-settings.rbac.exclude-rules.sync[0]` must be a mapping",
		moduleBlock("exclude-rules: {coverage: [{name: a}]}"): "must be a single name",
		"a: 1\nb: [": "f:2: ",
	} {
		if _, err := ParseLinter("f", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
