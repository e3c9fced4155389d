package review_test

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rbacbot/rbacbot/internal/corpus/rapidtest"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/review"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/view"
)

// grants has the verbs that each holder has on each resource: two levels of users, and an account.
type grants map[[2]string][]string

var (
	holders = []string{"User", "Editor", "picker"}
	plants  = []string{"trees", "grafts"}
)

const (
	orchardDeclaration = "rbac.yaml"
	orchardLevels      = "templates/user-authz-cluster-roles.yaml"
	orchardAccount     = "templates/picker/rbac-for-us.yaml"
)

func (g grants) rules(holder, indent string) (text string) {
	for _, plant := range plants {
		if verbs := g[[2]string{holder, plant}]; len(verbs) > 0 {
			text += fmt.Sprintf("%[1]s- apiGroups: [orchard.example.io]\n%[1]s  resources: [%[2]s]\n%[1]s  verbs:\n%[1]s  - %[3]s\n", indent, plant, strings.Join(verbs, "\n"+indent+"  - "))
		}
	}
	return text + indent + "- apiGroups: [orchard.example.io]\n" + indent + "  resources: [seeds]\n" + indent + "  verbs: [get]\n"
}

// orchard returns a module that declares some grants and renders others.
func orchard(declared, rendered grants) map[string]string {
	const role = "---\napiVersion: rbac.authorization.k8s.io/v1\nkind: %s\nmetadata:\n  name: %s\n  labels: {heritage: deckhouse, module: orchard}\n"
	files := map[string]string{
		"module.yaml": "name: orchard\nnamespace: d8-orchard\n",
		orchardDeclaration: "apiVersion: rbac.deckhouse.io/v1alpha1\nserviceAccounts:\n  - name: picker\n    path: picker\n    clusterRules:\n" + declared.rules("picker", "      ") +
			"resources:\n  - {group: orchard.example.io, resource: seeds, scope: Namespaced, legacy: {User: [get], Editor: [get]}}\n",
		orchardAccount: "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: picker, namespace: d8-orchard, labels: {heritage: deckhouse, module: orchard}}\nautomountServiceAccountToken: false\n" +
			fmt.Sprintf(role, "ClusterRoleBinding", "d8:orchard:picker") + "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: 'd8:orchard:picker'}\n" +
			"subjects: [{kind: ServiceAccount, name: picker, namespace: d8-orchard}]\n" + fmt.Sprintf(role, "ClusterRole", "d8:orchard:picker") + "rules:\n" + rendered.rules("picker", ""),
	}
	for _, level := range holders[:2] {
		files[orchardLevels] += fmt.Sprintf(role, "ClusterRole", "d8:user-authz:orchard:"+strings.ToLower(level)) +
			"  annotations: {user-authz.deckhouse.io/access-level: " + level + "}\nrules:\n" + rendered.rules(level, "")
	}
	for _, plant := range plants {
		var levels []string
		for _, level := range holders[:2] {
			if verbs := declared[[2]string{level, plant}]; len(verbs) > 0 {
				levels = append(levels, "      "+level+": ["+strings.Join(verbs, ", ")+"]\n")
			}
		}
		decision := "    legacy:\n" + strings.Join(levels, "")
		if levels == nil {
			decision = "    noAccess: internal\n"
		}
		files[orchardDeclaration] += "  - group: orchard.example.io\n    resource: " + plant + "\n" + decision
		files["crds/"+plant+".yaml"] = fmt.Sprintf("apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: %[1]s.orchard.example.io}\n"+
			"spec: {group: orchard.example.io, scope: Namespaced, names: {kind: %[1]s, plural: %[1]s}, versions: [{name: v1, served: true, storage: true}]}\n", plant)
	}
	return files
}

// redrawn gives some holders other verbs, or none.
func (g generator) redrawn(old grants, least, most int) grants {
	now := maps.Clone(old)
	for range rapid.IntRange(least, most).Draw(g.T, "changes") {
		plant := oneOf(g, plants...)
		for _, holder := range someOf(g, 1, holders...) {
			now[[2]string{holder, plant}] = oneOf(g, []string{"get"}, []string{"get", "list"}, nil, []string{"list", "create"})
		}
	}
	return now
}

// orchardRepository is a repository whose working directory is head.
type orchardRepository struct {
	*testing.T
	dir string
}

func (r orchardRepository) write(files map[string]string) {
	for name, text := range files {
		succeed(r.T, os.MkdirAll(filepath.Dir(filepath.Join(r.dir, name)), 0o755))
		succeed(r.T, os.WriteFile(filepath.Join(r.dir, name), []byte(text), 0o644))
	}
}

func (r orchardRepository) review() (*report.Report, []view.Comment) {
	var diff tree.ShownDiff
	reviewed, err := review.Review(r.Context(), review.Options{Dir: r.dir, Base: "HEAD", Offline: true, ShownDiff: &diff})
	succeed(r.T, err)
	return reviewed, slices.DeleteFunc(view.Comments(reviewed, diff), func(c view.Comment) bool { return c.Suggested == nil })
}

// changedOrchard commits a module that is in sync, and changes its declaration, its templates or both.
func changedOrchard(t *testing.T, g generator) (r orchardRepository, base, head map[string]string) {
	old := g.redrawn(grants{}, 0, 2)
	declared, rendered := old, old
	sides := oneOf(g, "declaration", "templates", "both")
	if sides != "templates" {
		declared = g.redrawn(old, 1, 2)
	}
	if sides != "declaration" {
		rendered = g.redrawn(old, 1, 2)
	}
	r, base, head = orchardRepository{t, t.TempDir()}, orchard(old, old), orchard(declared, rendered)
	r.write(base)
	commitAll(t, r.dir)
	r.write(head)
	return r, base, head
}

func TestNoBatchOfSuggestionsMakesThingsWorse(t *testing.T) {
	tried := 0
	rapidtest.Check(t, 25, func(rt *rapid.T) {
		r, _, head := changedOrchard(t, generator{rt})
		before, suggestions := r.review()
		for subset := 1; subset < 1<<len(suggestions); subset++ {
			if subset&(subset-1) == 0 || (len(suggestions) > 4 && rapid.IntRange(0, 1<<(len(suggestions)-4)).Draw(rt, "skip") > 0) {
				continue // one alone has its own proof, and of many batches a sample must do
			}
			edits, allowed := map[string][]object.Edit{}, map[string]bool{}
			for i, c := range suggestions {
				if subset>>i&1 == 1 {
					edits[c.File] = append(edits[c.File], object.Edit{File: c.File, Line: c.Line, EndLine: c.EndLine, Text: c.Replacement})
					for _, rule := range c.Suggested.Leaves {
						allowed[rule] = true
					}
				}
			}
			files := maps.Clone(head)
			for name := range edits {
				content, err := tree.Apply([]byte(head[name]), edits[name])
				succeed(t, err)
				files[name] = string(content)
			}
			r.write(files)
			after, _ := r.review()
			tried++
			for _, f := range after.NewFindings() {
				if !allowed[f.Rule] && !slices.ContainsFunc(before.Findings, func(known report.Finding) bool { return known.Fingerprint == f.Fingerprint }) {
					rt.Fatalf("%+v bring %s: %s", edits, f.Rule, f.Message)
				}
			}
		}
	})
	if t.Logf("%d batches", tried); tried == 0 {
		t.Error("no review had two suggestions")
	}
}

func TestOnePatchSettlesAllAndKeepsTheChange(t *testing.T) {
	rapidtest.Check(t, 25, func(rt *rapid.T) {
		r, base, head := changedOrchard(t, generator{rt})
		before, _ := r.review()
		isSync := func(f report.Finding) bool { return strings.HasPrefix(f.Rule, "sync/") }
		if !slices.ContainsFunc(before.NewFindings(), isSync) {
			return
		} else if before.Step == nil {
			rt.Fatalf("no patch for %+v", before.Findings)
		}
		git := exec.Command("git", "apply", "--unidiff-zero")
		git.Dir, git.Stdin = r.dir, strings.NewReader(before.Step.Patch)
		if out, err := git.CombinedOutput(); err != nil {
			rt.Fatalf("%s: %s", before.Step.Patch, out)
		}
		after, _ := r.review()
		for _, f := range after.NewFindings() {
			if isSync(f) || f.Level == report.Error || slices.Contains(before.Step.Settles, f.Fingerprint) {
				rt.Fatalf("%s\nleaves %s: %s %s", before.Step.Patch, f.Rule, f.Message, f.NoFix)
			}
		}
		onlyDeclaration := head[orchardLevels]+head[orchardAccount] == base[orchardLevels]+base[orchardAccount]
		onlyTemplates := head[orchardDeclaration] == base[orchardDeclaration]
		for _, file := range before.Step.Files {
			if isDeclaration := file.File == orchardDeclaration; (isDeclaration && onlyDeclaration) || (!isDeclaration && onlyTemplates) {
				rt.Fatalf("the patch edits the side that the author changed:\n%s", before.Step.Patch)
			}
		}
	})
}
