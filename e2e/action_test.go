package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rbacbot/rbacbot/internal/corpus/sampled"
	"github.com/rbacbot/rbacbot/internal/github/githubtest"
)

// module is a Deckhouse module with an rbac.yaml, and where to change it.
type module struct {
	name        string
	viewed      string // a cluster-scoped resource that viewers may get, list and watch
	conditional string // a template whose one `if` is a declared condition around whole objects
}

var (
	widgets = module{"widgets", "widgetclasses", "templates/rbac-to-us.yaml"}
	modules = []module{
		widgets,
		{"sds-local-volume", "localstorageclasses", "templates/csi/rbac-to-us.yaml"},
		{"sds-node-configurator", "blockdevices", "templates/agent/rbac-to-us.yaml"},
		{"snapshot-controller", "volumesnapshotclasses", "templates/rbac-for-us.yaml"},
	}
)

func (m module) source(t *testing.T) string {
	if m == widgets {
		return "../testdata/modules/widgets"
	}
	corpus := os.Getenv("RBACBOT_CORPUS")
	if corpus == "" {
		t.Skip("set RBACBOT_CORPUS to run on real modules")
	}
	return filepath.Join(corpus, "declared", m.name)
}

func onEachModule(t *testing.T, test func(*pull)) {
	t.Parallel()
	for _, m := range sampled.Of(modules) {
		t.Run(m.name, func(t *testing.T) { test(open(t, m)) })
	}
}

// rewrite replaces the first match of a pattern, and returns the file's path in the repository.
func (p *pull) rewrite(file, pattern, replacement string) string {
	p.t.Helper()
	path, expression := p.path(file), regexp.MustCompile(pattern)
	match := expression.FindString(p.Read(path))
	if match == "" {
		p.t.Fatalf("%s has no match for %s", path, pattern)
	}
	p.Replace(path, match, expression.ReplaceAllString(match, replacement))
	return path
}

func (p *pull) requireUnchanged(path string) {
	p.t.Helper()
	if diff := p.Git("diff", "main...", "--", path); diff != "" {
		p.t.Errorf("the file is not as it was:\n%s", diff)
	}
}

func TestAnAddedVerb(t *testing.T) {
	onEachModule(t, func(p *pull) {
		template := p.rewrite("templates/rbacv2/manage/view.yaml", `(?s)- `+p.module.viewed+`\n.*?  - watch\n`, "$0  - delete\n")
		p.push(template)
		first := p.run("sync/extra-permission")
		if len(first.comments) != 1 {
			p.t.Fatalf("%d comments, want 1", len(first.comments))
		}
		p.requireText(first.comments[0].Body, "<summary>Takes your change back: ")
		p.requireText(first.comments[0].Body, "widens declared access")

		if rerun := p.run("sync/extra-permission"); !slices.Equal(rerun.writes, []string{"POST /check-runs"}) {
			p.t.Errorf("a rerun wrote %v", rerun.writes)
		}

		p.commitSuggestions(first)
		p.requireUnchanged(template)
		p.run()
		p.requireText(p.IssueComments[0].Body, "### RBAC review: no")

		// The other repair works too.
		p.Git("reset", "--hard", "HEAD^")
		p.pastePatches(first)
		p.run()
	})
}

func TestAConditionDroppedFromTheDeclaration(t *testing.T) {
	onEachModule(t, func(p *pull) {
		p.push(p.rewrite("rbac.yaml", `(?m)^ +when: .*\n`, ""))
		p.commitSuggestions(p.run("sync/condition"))
		p.run()
	})
}

func TestAConditionThatAlwaysHolds(t *testing.T) {
	onEachModule(t, func(p *pull) {
		p.rewrite(p.module.conditional, `\{\{- if .*`, "{{- if true }}")
		p.push(p.path("rbac.yaml"))
		p.commitSuggestions(p.run("sync/condition"))
		p.run()
	})
}

func TestAConditionDroppedFromAShortRule(t *testing.T) {
	p := open(t, widgets)
	const template = "templates/rbacv2/use/view.yaml"
	p.rewrite(template, `verbs:\n  - get\n  - list\n`, "verbs: [get, list]\n")
	p.Commit()
	p.Git("branch", "--force", "main")
	p.push(p.rewrite(template, `(?s)\{\{- if [^\n]*\n(.*?)\{\{- end \}\}\n`, "$1"))
	p.commitSuggestions(p.run("sync/condition"))
	p.requireUnchanged(p.path(template))
	p.run()
}

// The `if` and its `end` are in different hunks, and GitHub takes no suggestion across two.
func TestAConditionDroppedFromAWholeObject(t *testing.T) {
	onEachModule(t, func(p *pull) {
		p.rewrite(p.module.conditional, `(?s)\{\{- if [^\n]*\n(.*)\{\{- end \}\}\n?`, "$1")
		p.push(p.path("rbac.yaml"))
		p.pastePatches(p.run("sync/condition"))
		p.run()
	})
}

const newCRD = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: quotas.limits.example.io
spec:
  group: limits.example.io
  names: {plural: quotas, kind: Quota}
  scope: Cluster
`

func TestANewCRDLeftAsTODO(t *testing.T) {
	onEachModule(t, func(p *pull) {
		p.Write(p.path("crds/quotas.yaml"), newCRD)
		p.push(p.rewrite("rbac.yaml", `(?m)^resources:\n`, "$0  - group: limits.example.io\n    resource: quotas\n    noAccess: \"TODO\"\n"))
		p.commitSuggestions(p.run("coverage/todo"))
		p.pastePatches(p.run("sync/missing-permission"))
		p.run()
	})
}

func TestOnlyTheDeclarationChanges(t *testing.T) {
	p := open(t, widgets)
	declaration := p.rewrite("rbac.yaml", `admin: \[deletecollection\]`, "admin: [deletecollection, patch]")
	p.push(declaration)
	o := p.run("sync/missing-permission")
	if want := fmt.Sprintf("%s:11 RIGHT", declaration); len(o.comments) != 1 || o.comments[0].Place() != want {
		t.Fatalf("want one comment, on %s", want)
	}
	p.pastePatches(o)
	p.requireText(p.Read(declaration), "[deletecollection, patch]")
	p.run()
}

func TestAHeadThatDoesNotRender(t *testing.T) {
	p := open(t, widgets)
	p.push(p.rewrite("templates/rbac-for-us.yaml", `automountServiceAccountToken: true`, "automountServiceAccountToken: {{ .Values.x"))
	o := p.run("render/failed")
	if len(o.comments) != 1 || len(githubtest.Blocks(o.comments[0].Body, "suggestion")) > 0 || len(o.report.Changes) > 0 {
		t.Errorf("want one comment with no suggestion, and no change of access")
	}
	p.requireText(p.IssueComments[0].Body, "The check fails.")
}

func TestAChangeThatLeavesAccessAlone(t *testing.T) {
	onEachModule(t, func(p *pull) {
		p.push(p.rewrite("templates/rbacv2/manage/view.yaml", `(?m)^rules:\n`, "$0# Read only.\n"))
		if writes := strings.Join(p.run().writes, ", "); writes != "POST /check-runs" {
			p.t.Errorf("wrote %s", writes)
		}
	})
}
