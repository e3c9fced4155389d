package sync_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"github.com/rbacbot/rbacbot/internal/corpus/rapidtest"
	"github.com/rbacbot/rbacbot/internal/report"
)

// A change rewrites a part of a file. It returns "" where it does not apply.
type change struct {
	name  string
	found string // the rule that must report it; empty if it leaves the render alone
	apply func(*rapid.T, string) string
}

// Patterns for the canonical text, and for the example's rbac.yaml.
var (
	verbList      = regexp.MustCompile(`(?m)^  verbs:\n((?:  - .*\n)+)`)
	wholeRule     = regexp.MustCompile(`(?m)^- (?:apiGroups|nonResourceURLs):\n(?:  .*\n)+`)
	ruleList      = regexp.MustCompile(`(?m)^rules:\n((?:[- ] .*\n)+)\z`)
	guarded       = regexp.MustCompile(`(?m)^\{\{- if (.*) \}\}\n((?:[- ] .*\n)+)\{\{- end \}\}\n`)
	subjects      = regexp.MustCompile(`(?m)^subjects:\n`)
	declaredVerbs = regexp.MustCompile(`((?:verbs|viewer|manager|User|Editor): \[)([a-z, ]+)\]`)
	declaredWhen  = regexp.MustCompile(`(  when: )(.*)`)
	labelsCall    = regexp.MustCompile(`\(list \.(?: \(dict (.*)\))?\) \|`)
)

// at rewrites one match of a pattern, drawn at random. edit gets its groups, and returns "" to decline.
func at(pattern *regexp.Regexp, edit func(*rapid.T, []string) string) func(*rapid.T, string) string {
	return func(t *rapid.T, text string) string {
		matches := pattern.FindAllStringIndex(text, -1)
		if len(matches) == 0 {
			return ""
		}
		m := rapid.SampledFrom(matches).Draw(t, "match")
		if edited := edit(t, pattern.FindStringSubmatch(text[m[0]:m[1]])); edited != "" {
			return text[:m[0]] + edited + text[m[1]:]
		}
		return ""
	}
}

func lines(text string) []string { return slices.Collect(strings.Lines(text)) }

var changes = []change{
	{"add a verb", "sync/extra-permission", at(verbList, func(t *rapid.T, m []string) string {
		verb := "  - " + rapid.SampledFrom([]string{"get", "delete", "deletecollection", "escalate"}).Draw(t, "verb") + "\n"
		return map[bool]string{false: m[0] + verb}[strings.Contains(m[0], verb)]
	})},
	{"remove a verb", "sync/missing-permission", at(verbList, func(t *rapid.T, m []string) string {
		verbs := rapid.Permutation(lines(m[1])).Draw(t, "verbs")
		return map[bool]string{true: strings.Replace(m[0], verbs[0], "", 1)}[len(verbs) > 1]
	})},
	{"add a rule", "sync/extra-permission", at(wholeRule, func(_ *rapid.T, m []string) string {
		return m[0] + "- {apiGroups: [batch], resources: [jobs, cronjobs], verbs: [get, watch]}\n"
	})},
	{"remove a rule", "sync/missing-permission", at(wholeRule, func(*rapid.T, []string) string { return "# gone\n" })},
	{"add a condition", "sync/condition", at(wholeRule, func(_ *rapid.T, m []string) string {
		return "{{- if .Values.widgets.extra }}\n" + m[0] + "{{- end }}\n"
	})},
	{"drop a condition", "sync/condition", at(guarded, func(_ *rapid.T, m []string) string { return m[2] })},
	{"negate a condition", "sync/condition", at(guarded, func(_ *rapid.T, m []string) string {
		return "{{- if not (" + m[1] + ") }}\n" + m[2] + "{{- end }}\n"
	})},
	{"add a subject", "sync/subject", at(subjects, func(_ *rapid.T, m []string) string { return m[0] + "- {kind: Group, name: guests}\n" })},
	{"add a label", "sync/", at(labelsCall, func(_ *rapid.T, m []string) string { return `(list . (dict "tier" "1" ` + m[1] + ")) |" })},
	{"declare a verb", "sync/missing-permission", at(declaredVerbs, func(_ *rapid.T, m []string) string {
		return map[bool]string{false: m[1] + "deletecollection, " + m[2] + "]"}[strings.Contains(m[2], "deletecollection")]
	})},
	{"undeclare a verb", "sync/extra-permission", at(declaredVerbs, func(_ *rapid.T, m []string) string {
		_, rest, several := strings.Cut(m[2], ", ")
		return map[bool]string{true: m[1] + rest + "]"}[several]
	})},
	{"declare another condition", "sync/condition", at(declaredWhen, func(_ *rapid.T, m []string) string { return m[1] + "not (" + m[2] + ")" })},

	{"reorder verbs", "", at(verbList, func(t *rapid.T, m []string) string {
		return "  verbs:\n" + strings.Join(rapid.Permutation(lines(m[1])).Draw(t, "verbs"), "")
	})},
	{"reorder rules", "", at(ruleList, func(t *rapid.T, m []string) string {
		return "rules:\n" + strings.Join(rapid.Permutation(wholeRule.FindAllString(m[1], -1)).Draw(t, "rules"), "")
	})},
	{"give each verb a rule", "", at(wholeRule, func(_ *rapid.T, m []string) string {
		verbs, rules := verbList.FindStringSubmatch(m[0]), ""
		for _, verb := range lines(verbs[1]) {
			rules += strings.Replace(m[0], verbs[0], "  verbs:\n"+verb, 1)
		}
		return rules
	})},
	{"write a rule in flow style", "", at(wholeRule, func(t *rapid.T, m []string) string {
		var document yaml.Node
		if err := yaml.Unmarshal([]byte(m[0]), &document); err != nil {
			t.Fatal(err)
		}
		document.Content[0].Content[0].Style = yaml.FlowStyle
		text, _ := yaml.Marshal(&document)
		return string(text)
	})},
	{"use else", "", at(guarded, func(_ *rapid.T, m []string) string {
		return "{{- if not (" + m[1] + ") }}\n{{- else }}\n" + m[2] + "{{- end }}\n"
	})},
}

// TestRandomChanges makes one change to a clean module, then some that alter its form only.
func TestRandomChanges(t *testing.T) {
	files, _ := filepath.Glob(examples + "/widgets/templates/rbacv2/*/*.yaml")
	for i := range files {
		files[i] = strings.TrimPrefix(files[i], examples+"/widgets/")
	}
	files = append(files, "rbac.yaml", "templates/user-authz-cluster-roles.yaml", "templates/rbac-for-us.yaml", "templates/rbac-to-us.yaml", "templates/painter/rbac-for-us.yaml")
	root := t.TempDir()
	rapidtest.Check(t, 40, func(t *rapid.T) {
		dir := filepath.Join(root, "widgets")
		defer os.RemoveAll(dir)
		m := copyModule(t, examples+"/widgets", dir)
		var log strings.Builder
		try := func(c change, file string) bool {
			text := c.apply(t, m.read(file))
			if text != "" {
				m.write(file, text)
				fmt.Fprintf(&log, "%s in %s\n", c.name, file)
			}
			return text != ""
		}
		// The change that matters comes first, so that those of form may reshape it.
		drift, drifted := rapid.SampledFrom(changes).Draw(t, "change"), ""
		for _, file := range rapid.Permutation(files).Draw(t, "files") {
			if try(drift, file) {
				drifted = file
				break
			}
		}
		if drifted == "" {
			t.Skip("the change declined in every file")
		}
		harmless := slices.DeleteFunc(slices.Clone(changes), func(c change) bool { return c.found != "" })
		for _, c := range rapid.SliceOfN(rapid.SampledFrom(harmless), 0, 3).Draw(t, "restyling") {
			if c.name != "reorder rules" || !strings.Contains(m.read(drifted), "- {") { // it knows block style only
				try(c, drifted)
			}
		}
		findings := m.lint()
		expected := func(f report.Finding) bool {
			return drift.found != "" && strings.HasPrefix(f.Rule, drift.found) && len(f.Fixes) > 0
		}
		if (drift.found != "") != (len(findings) > 0) || slices.ContainsFunc(findings, func(f report.Finding) bool { return !expected(f) }) {
			t.Fatalf("after\n%s%s\nwant only %q, with fixes; got\n%s", &log, m.read(drifted), drift.found, m.describe(findings))
		}
		m.checkFixes(findings)
	})
}
