package coverage

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/rbacbot/rbacbot/internal/declaration/module"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
)

const header = "apiVersion: " + module.APIVersion + "\n"

// files returns a module with the CRDs widgets, which is namespaced, and classes, which is not.
func files(text string) fstest.MapFS {
	const crd = "kind: CustomResourceDefinition\nspec:\n  group: w.io\n  scope: %s\n  names: {plural: %s}\n"
	return fstest.MapFS{
		"rbac.yaml":          {Data: []byte(text)},
		"crds/w.yaml":        {Data: fmt.Appendf(nil, crd, "Namespaced", "widgets")},
		"crds/vendor/c.yaml": {Data: fmt.Appendf(nil, crd, "Cluster", "classes")},
	}
}

func side(files fs.FS, subsystems ...string) *rules.Side {
	u := unit.Unit{Path: ".", Kind: unit.Module, Name: "w", Namespace: "d8-w", Subsystems: subsystems}
	return &rules.Side{Outcome: render.Outcome{Files: files, Unit: u}, Declaration: module.Format.Load(files, u)}
}

func places(findings []rules.Finding) (all []string) {
	for _, f := range findings {
		all = append(all, strings.TrimPrefix(f.Rule.ID, "coverage/")+" "+f.At.Start().String())
	}
	return all
}

// repaired applies the repairs of a rule's findings together.
func repaired(t *testing.T, s *rules.Side, rule *rules.Rule) string {
	t.Helper()
	var edits []object.Edit
	for _, f := range check(s) {
		if f.Rule != rule || f.Repairs == nil {
			continue
		}
		for _, repair := range f.Repairs() {
			if repair.Proposal != (rule == TODO) {
				t.Errorf("%s: Proposal is %t", f.Key, repair.Proposal)
			}
			edits = append(edits, repair.Candidates[0].Edits...)
		}
	}
	text, err := tree.Apply([]byte(s.Declaration.Text), edits)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestFindings(t *testing.T) {
	const decided = header + "resources:\n- {group: w.io, resource: widgets, noAccess: x}\n- {group: w.io, resource: classes, noAccess: x}\n"
	bothMissing := []string{"missing crds/vendor/c.yaml:5", "missing crds/w.yaml:5"}
	for text, want := range map[string][]string{
		decided:          nil,
		header:           bothMissing,
		"apiVersion: v1": nil,
		header + "[":     nil,
		header + "resources:\n- {resource: a, scope: TODO, noAccess: x}":                                              bothMissing,
		header + "resources:\n- {group: w.io, resource: '*', noAccess: x}\n- {group: w.io, resource: widgets/status}": bothMissing,
		decided + "- {group: w.io, resource: widgts, noAccess: x}":                                                    {"misspelled rbac.yaml:5"},
		decided + "- {group: w.io, resource: gadgetry, noAccess: x}":                                                  nil,
		decided + "- {group: a.io, resource: as, noAccess: x}":                                                        {"stale-denial rbac.yaml:5"},
		decided + "- {group: a.io, resource: as, scope: Cluster, noAccess: todo}":                                     nil,
		decided + "- {resource: secrets, noAccess: x}":                                                                nil,
		decided + "- resource: pods\n  reason: 'TODO: why'\n  system: {viewer: [get]}":                                {"todo rbac.yaml:6"},
		decided + "- {resource: pods, noAccess: TODO, reason: TODO}\n- {resource: pods, noAccess: TODO}":              {"todo rbac.yaml:5"},
	} {
		if got := places(check(side(files(text)))); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestAnUnreadableDocumentHidesNoOther(t *testing.T) {
	module := files(header)
	module["crds/w.yaml"].Data = append([]byte("a: b\n  c: d\n---\n"), module["crds/w.yaml"].Data...)
	want := []string{"unreadable-crd crds/w.yaml:2", "missing crds/vendor/c.yaml:5", "missing crds/w.yaml:8"}
	if got := places(check(side(module))); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestExamplesAreCovered(t *testing.T) {
	for _, name := range []string{"widgets", "gadgets", "sprockets"} {
		s := side(os.DirFS("../../../testdata/modules/" + name))
		if got := places(check(s)); got != nil || len(s.Declaration.CRDs.List) == 0 {
			t.Errorf("%s: %q, with the CRDs %v", name, got, s.Declaration.CRDs.List)
		}
	}
}

func TestStubs(t *testing.T) {
	const (
		stubs    = "- group: w.io\n  resource: classes\n  noAccess: \"TODO\"\n- group: w.io\n  resource: widgets\n  noAccess: \"TODO\"\n"
		flow     = "  {group: w.io, resource: classes, noAccess: \"TODO\"},\n  {group: w.io, resource: widgets, noAccess: \"TODO\"},\n"
		pods     = "{resource: pods, noAccess: 'a ] b'}"
		accounts = "serviceAccounts:\n- name: a\n"
		version  = `{"apiVersion": "` + module.APIVersion + `"`
	)
	indented := "  " + strings.ReplaceAll(strings.TrimSpace(stubs), "\n", "\n  ") + "\n"
	for before, want := range map[string]string{
		header:                                       header + "resources:\n" + indented,
		header + accounts + "---\n":                  header + accounts + "resources:\n" + stubs + "---\n",
		header + "resources:\n":                      header + "resources:\n" + indented,
		header + "resources: ~\n":                    header + "resources:\n" + indented,
		header + "resources: [\n ]\n":                header + "resources:\n" + indented,
		header + "resources: [] # none\n" + accounts: header + "resources: # none\n" + stubs + accounts,
		header + "resources: &r\n- resource: pods\n  noAccess: >\n    a\n    b\n\n# ours\n" + accounts: header + "resources: &r\n- resource: pods\n  noAccess: >\n    a\n    b\n" + stubs + "\n# ours\n" + accounts,
		header + "resources: [" + pods + "] # }\n":                                                     header + "resources: [" + pods + ",\n" + flow + "  ] # }\n",
		header + "resources: [\n  " + pods + " # c\n ]\n":                                              header + "resources: [\n  " + pods + ", # c\n" + flow + " ]\n",
		version + ", \"resources\": []}\n":                                                             version + ", \"resources\": [\n" + strings.ReplaceAll(flow, "  ", "") + "]}\n",
		"{\n " + version[1:] + "}\n":                                                                   "{\"resources\": [\n" + strings.ReplaceAll(flow, "  ", "") + "],\n " + version[1:] + "}\n",
	} {
		for _, save := range []func(string) string{
			func(s string) string { return s },
			func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
			strings.TrimSpace,
		} {
			got := repaired(t, side(files(save(before))), Missing)
			if diff := cmp.Diff(save(want), got); diff != "" {
				t.Errorf("%q:\n%s", before, diff)
			}
			after := side(files(got))
			if left := check(after); !after.Declaration.Usable() || len(left) != 2 || left[0].Rule != TODO || left[1].Rule != TODO {
				t.Errorf("%q leaves %q and %v", before, places(left), after.Declaration.Problems)
			}
		}
	}
}

func TestStubsKeepJSON(t *testing.T) {
	got := repaired(t, side(files(`{"apiVersion": "`+module.APIVersion+`", "resources": [{"resource": "pods", "noAccess": "no"}]}`)), Missing)
	if !json.Valid([]byte(got)) || strings.Count(got, `"TODO"`) != 2 {
		t.Errorf("got %s", got)
	}
}

func TestALinkGetsNoStub(t *testing.T) {
	module := files(header)
	module["shared.yaml"], module["rbac.yaml"] = module["rbac.yaml"], &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte("shared.yaml")}
	if f := check(side(module))[0]; f.Repairs != nil || !strings.Contains(f.NoFix, "symbolic link") {
		t.Errorf("got %+v", f)
	}
}

func TestProposals(t *testing.T) {
	const widgets, classes, read = "group: w.io\n    resource: widgets\n", "group: w.io, resource: classes", ": [get, list, watch]"
	for _, test := range []struct {
		subsystems   []string
		before, want string
	}{
		{nil, widgets + "    noAccess: \"TODO\" # ask\n", widgets + "    namespace: # ask\n      viewer" + read + "\n"},
		{nil, "noAccess: >\n      TODO\n      later\n    " + widgets, "namespace:\n      viewer" + read + "\n    " + widgets},
		{[]string{"iam"}, "{noAccess: 'TODO, soon', " + classes + "}\n", "{system: {viewer" + read + "}, " + classes + "}\n"},
		{nil, "{" + classes + ", noAccess: TODO }\n", "{" + classes + ", legacy: {User" + read + "} }\n"},
		{nil, "{resource: secrets, noAccess: TODO}\n", "{resource: secrets, noAccess: TODO}\n"},
	} {
		const start = header + "resources:\n  - "
		before := side(files(start+test.before), test.subsystems...)
		got := repaired(t, before, TODO)
		if diff := cmp.Diff(start+test.want, got); diff != "" || !side(files(got), test.subsystems...).Declaration.Usable() {
			t.Errorf("%q:\n%s", test.before, diff)
		}
	}
}

func TestOptionsAreValidDecisions(t *testing.T) {
	for _, plural := range []string{"widgets", "classes"} {
		start := header + "resources:\n- group: w.io\n  resource: " + plural + "\n  "
		options := check(side(files(start + "noAccess: TODO")))[0].Options
		if len(options) != 2 {
			t.Fatalf("got %v", options)
		}
		for _, option := range options {
			after := side(files(start + strings.ReplaceAll(option.Text, "\n", "\n  ")))
			if !after.Declaration.Usable() || check(after)[0].Rule == TODO {
				t.Errorf("%s: %v", option.Title, after.Declaration.Problems)
			}
		}
	}
}
