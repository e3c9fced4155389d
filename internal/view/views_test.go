package view_test

import (
	"encoding/json"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
	"helm.sh/helm/v3/pkg/strvals"
	"pgregory.net/rapid"

	"github.com/rbacbot/rbacbot/internal/corpus/rapidtest"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/view"
	"github.com/rbacbot/rbacbot/internal/view/text"
)

func views(r *report.Report) map[string]string {
	var terminal, page strings.Builder
	_, _ = text.Write(r, &terminal, false), plain(r).Write(&page, testDiff) // a Builder takes every write
	return map[string]string{"text": terminal.String(), "markdown": page.String()}
}

func TestViews(t *testing.T) {
	archive, err := txtar.ParseFile("testdata/views.txtar")
	if err != nil {
		t.Fatal(err)
	}
	r := &report.Report{}
	if err := json.Unmarshal(archive.Files[0].Data, r); err != nil {
		t.Fatal(err)
	}
	for _, want := range archive.Files[1:] {
		if diff := cmp.Diff(string(want.Data), views(r)[want.Name]); diff != "" {
			t.Errorf("%s (-want +got):\n%s", want.Name, diff)
		}
	}
}

func TestAShellAndHelmReadTheWitnessBack(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("needs bash")
	}
	values := map[string]any{
		"on": true, "gone": nil, "count": int64(3), "ratio": 1.5, "empty": "", "name": "a b", "none": map[string]any{},
		"strings":        map[string]any{"bool": "True", "number": "12", "null": "null", "list": "{a,b}", "shell": `it's $HOME \ "x"`, "lines": "a\n\x1b[2J\u009b"},
		"example.io/key": map[string]any{"a,b=c[0]": []any{"x", map[string]any{"y": 1.0}}, "new\nline": "é"},
	}
	flags := view.Flags(report.Witness{Values: values, APIVersions: []string{"example.io/v1/A Kind"}})
	out, err := exec.Command("bash", "-c", `printf '%s\0' `+flags).Output()
	if err != nil || strings.ContainsFunc(flags, unicode.IsControl) {
		t.Fatalf("%v: %q", err, flags)
	}
	parsers := map[string]func(string, map[string]any) error{
		"--set": strvals.ParseInto, "--set-string": strvals.ParseIntoString, "--set-json": strvals.ParseJSON,
	}
	got := map[string]any{}
	words := strings.Split(string(out), "\x00")
	for ; parsers[words[0]] != nil; words = words[2:] {
		if err := parsers[words[0]](words[1], got); err != nil {
			t.Fatalf("%s %s: %v", words[0], words[1], err)
		}
	}
	if diff := cmp.Diff(values, got) + cmp.Diff([]string{"--api-versions", "example.io/v1/A Kind", ""}, words); diff != "" {
		t.Errorf("%s\n%s", flags, diff)
	}
}

// outsideCode returns what GitHub would read as live Markdown, and the info string of each fenced block.
func outsideCode(markdown string) (live string, infos []string) {
	fence := ""
	for line := range strings.Lines(markdown) {
		run := backticks.FindString(line)
		info, starts := strings.CutPrefix(strings.TrimSpace(line), run)
		switch starts = starts && len(run) >= 3 && !strings.Contains(info, "`"); {
		case fence != "" && starts && len(run) >= len(fence) && info == "":
			fence = ""
		case fence != "":
		case starts:
			fence, infos = run, append(infos, info)
		default:
			live += withoutCodeSpans(line)
		}
	}
	return live, infos
}

var backticks = regexp.MustCompile("`+")

var ourHTML = regexp.MustCompile(`<code>[^<>]*</code>|</?details>|</?summary>|&#3[49];`)

func withoutCodeSpans(line string) string {
	if strings.Contains(line, "details>") && strings.HasPrefix(line, "<") {
		return ourHTML.ReplaceAllString(line, " ")
	}
	runs := backticks.FindAllStringIndex(line, -1)
	for _, closing := range runs[min(1, len(runs)):] {
		if opening := runs[0]; closing[1]-closing[0] == opening[1]-opening[0] {
			return line[:opening[0]] + " " + withoutCodeSpans(line[closing[1]:])
		}
	}
	return line
}

func TestTextFromFilesStaysText(t *testing.T) {
	fragments := []string{
		"`", "``", "```", "\n", "\r", " ", ". ", "\\", "\x1b[2J", "\u202e", "a", "@team", "#1", "GH-1", "www", ".example.com", "https:", "//example.com",
		"[a](b)", "<img>", "</summary>", "&#64;", "<!-- rbacbot:v1 summary -->", "\n```suggestion\n", "~~~", "PATCH",
	}
	active := regexp.MustCompile("[@<\\[&\\\\~`]|#\\d|GH-\\d|www\\.example|https://")
	rapidtest.Check(t, 300, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(fragments), 1, 6).Draw(t, "text"), "")
		fix := report.Fix{Title: text, Patch: text, Leaves: []string{text}}
		r := reviewOf(
			report.Finding{Rule: text, Message: text, Span: at(text, 1, 1), Source: text, NoFix: text, Options: []report.Option{{Title: text, Text: text}}},
			report.Finding{Message: text, Span: at("role.yaml", 5, 5), Witness: report.Witness{Values: map[string]any{text: text}, Forced: []string{text}}, Fixes: []report.Fix{fix, fixOf(edit(9, 9, text))}},
		)
		r.Units = []report.Unit{{Path: text, Gaps: []report.Gap{{Origin: object.Origin{File: text}, Reason: text}}}}
		for name, view := range views(r) {
			if strings.ContainsFunc(view, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) {
				t.Fatalf("a control character in the %s: %q", name, view)
			}
		}
		markdown := views(r)["markdown"]
		live, infos := outsideCode(markdown)
		if found := active.FindString(live); found != "" || strings.Join(infos, " ") != "yaml diff diff" {
			t.Fatalf("%q is live, and the blocks are %q, in:\n%s", found, infos, markdown)
		}
	})
}
