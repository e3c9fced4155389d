package bounded_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	sigsyaml "sigs.k8s.io/yaml"

	"github.com/rbacbot/rbacbot/internal/corpus"
	"github.com/rbacbot/rbacbot/internal/corpus/sampled"
	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/review"
)

// conditions are over three flags, which are the bits of a number.
var conditions = []struct {
	text  string
	holds func(flags int) bool
}{
	{"true", func(int) bool { return true }},
	{".Values.a", func(f int) bool { return f&1 != 0 }},
	{"not .Values.b", func(f int) bool { return f&2 == 0 }},
	{"$c", func(f int) bool { return f&4 != 0 }},
	{"or .Values.a .Values.b", func(f int) bool { return f&3 != 0 }},
	{`include "both" .`, func(f int) bool { return f&6 == 6 }},
}

type grant struct {
	resource, verb string
	when           int
}

type account struct {
	name    string
	when    int
	cluster bool
	grants  []grant
}

func randomGrant(r *rand.Rand) grant {
	return grant{[]string{"pods", "services", "pods/log", "events"}[r.IntN(4)], []string{"get", "list", "watch", "patch"}[r.IntN(4)], r.IntN(len(conditions))}
}

func randomAccount(r *rand.Rand, name string) account {
	a := account{name: name, when: r.IntN(2), cluster: r.IntN(2) == 0}
	for range 2 + r.IntN(5) {
		a.grants = append(a.grants, randomGrant(r))
	}
	return a
}

// access is the oracle: who has what under each setting of the flags.
func access(accounts []account) map[string]bool {
	all := map[string]bool{}
	for _, a := range accounts {
		all[a.name] = true
		for _, g := range a.grants {
			for flags := range 8 {
				if conditions[a.when].holds(flags) && conditions[g.when].holds(flags) {
					all[fmt.Sprint(a.name, a.cluster, g.resource, " ", g.verb, flags)] = true
				}
			}
		}
	}
	return all
}

func template(accounts []account) string {
	var text strings.Builder
	text.WriteString("{{- $c := .Values.c.on }}\n")
	for _, a := range accounts {
		kind, name := map[bool]string{true: "ClusterRole", false: "Role"}[a.cluster], "{{ .Release.Name }}-"+a.name
		fmt.Fprintf(&text, "{{- if %s }}\n---\napiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: %s-sa\n", conditions[a.when].text, name)
		fmt.Fprintf(&text, "---\napiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: %s\nspec:\n  template:\n    spec:\n      serviceAccountName: %[1]s-sa\n", name)
		fmt.Fprintf(&text, "---\napiVersion: rbac.authorization.k8s.io/v1\nkind: %s\nmetadata:\n  name: %s\nrules:\n", kind, name)
		for _, g := range a.grants {
			fmt.Fprintf(&text, "{{- if %s }}\n- apiGroups: ['']\n  resources: [%s]\n  verbs: [%s]\n{{- end }}\n", conditions[g.when].text, g.resource, g.verb)
		}
		fmt.Fprintf(&text, "---\napiVersion: rbac.authorization.k8s.io/v1\nkind: %sBinding\nmetadata:\n  name: %s\n", kind, name)
		fmt.Fprintf(&text, "roleRef:\n  apiGroup: rbac.authorization.k8s.io\n  kind: %s\n  name: %s\n", kind, name)
		fmt.Fprintf(&text, "subjects:\n- kind: ServiceAccount\n  name: %s-sa\n  namespace: {{ .Release.Namespace }}\n{{- end }}\n", name)
	}
	return text.String()
}

var changes = []func(*rand.Rand, []account) []account{
	func(r *rand.Rand, a []account) []account { a[0].grants = append(a[0].grants, randomGrant(r)); return a },
	func(_ *rand.Rand, a []account) []account { a[0].grants = a[0].grants[1:]; return a },
	func(r *rand.Rand, a []account) []account { a[0].grants[0].when = r.IntN(len(conditions)); return a },
	func(r *rand.Rand, a []account) []account { return append(a, randomAccount(r, "added")) },
	func(_ *rand.Rand, a []account) []account { a[0].name = "renamed"; return a },
	func(r *rand.Rand, a []account) []account { a[0].when = 2 + r.IntN(4); return a },
	func(_ *rand.Rand, a []account) []account { a[0].cluster = !a[0].cluster; return a },
	func(_ *rand.Rand, a []account) []account { return a[1:] },
}

// savings are the ways in which people keep the file.
var savings = []func(*testing.T, string) string{
	func(_ *testing.T, text string) string { return text },
	func(_ *testing.T, text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
	func(_ *testing.T, text string) string {
		return "---\n" + strings.ReplaceAll(text, "\n", " # note\n\n") + "---\n"
	},
	func(t *testing.T, text string) string { // in block style throughout
		var value any
		succeed(t, yaml.Unmarshal([]byte(text), &value))
		data, err := sigsyaml.Marshal(value)
		succeed(t, err)
		return string(data)
	},
	func(_ *testing.T, text string) string { return strings.TrimSuffix(text, "\n") },
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, dir, name, text string) {
	t.Helper()
	succeed(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
	succeed(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
}

func drift(r *report.Report) (found []report.Finding) {
	for _, f := range r.Findings {
		if strings.HasPrefix(f.Rule, "sync/") || strings.HasPrefix(f.Rule, "declaration/") || strings.HasSuffix(f.File, declaration.BoundsFileName) && strings.HasPrefix(f.Rule, "render/") {
			found = append(found, f)
		}
	}
	return found
}

func wantClean(t *testing.T, options review.Options) {
	t.Helper()
	r, err := review.Lint(t.Context(), options)
	succeed(t, err)
	for _, f := range drift(r) {
		t.Errorf("%s: %s", f.Rule, f.Message)
	}
}

func TestEveryChangeOfAccessIsFoundAndSettledInOneStep(t *testing.T) {
	for seed := range sampled.Count(40) { // each change with each saving
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r, dir := rand.New(rand.NewPCG(uint64(seed), 15)), t.TempDir()
			accounts := []account{randomAccount(r, "first"), randomAccount(r, "second")}
			write(t, dir, "Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0\n")
			write(t, dir, "values.yaml", "a: true\nb: false\nc: {'on': false}\n")
			write(t, dir, "templates/_helpers.tpl", `{{- define "both" }}{{ if and .Values.b .Values.c.on }}yes{{ end }}{{ end }}`)
			write(t, dir, "templates/all.yaml", template(accounts))
			options := review.Options{Dir: dir, Paths: []string{"."}, Offline: true}
			first, err := review.Init(t.Context(), options)
			succeed(t, err)
			write(t, dir, declaration.BoundsFileName, savings[seed%len(savings)](t, first.Bounds.Text))
			corpus.Run(t, dir, "sh", "-c", "git init -q -b main --template= && git add -A && git -c user.name=t -c user.email=t@example.com -c commit.gpgsign=false commit -qm base")

			before := access(accounts)
			accounts = changes[seed%len(changes)](r, accounts)
			write(t, dir, "templates/all.yaml", template(accounts))
			against := options
			against.Base = "main"
			reviewed, err := review.Review(t.Context(), against)
			succeed(t, err)
			found := drift(reviewed)
			if differs := !maps.Equal(before, access(accounts)); differs != (len(found) > 0) {
				t.Fatalf("access differs: %t, and the findings are %v", differs, found)
			}
			if len(found) == 0 {
				return
			}
			if slices.ContainsFunc(found, func(f report.Finding) bool { return !f.New || f.Level != report.Error }) || reviewed.Step == nil {
				t.Fatalf("want new errors and a step, got %v and %v", found, reviewed.Step)
			}
			fixed, err := review.Fix(t.Context(), against, object.FollowTemplates)
			succeed(t, err)
			if text := string(fixed.Files[declaration.BoundsFileName]); len(fixed.Files) != 1 || text == "" || strings.Contains(text, "optional") {
				t.Fatalf("want the declaration alone to change, and to stay exact:\n%s", fixed.Patch)
			}
			succeed(t, fixed.Write())
			wantClean(t, options)
		})
	}
}

func TestRealChartsAgreeWithTheirFirstDeclaration(t *testing.T) {
	for _, pair := range corpus.Pairs(t) {
		if strings.HasPrefix(pair.Name, "d8-") || (sampled.Count(2) < 2 && !strings.HasPrefix(pair.Name, "aws-")) { // the others take seconds each
			continue
		}
		t.Run(pair.Name, func(t *testing.T) {
			options := review.Options{Dir: pair.Repository(t), Paths: []string{pair.ChartPath}, Offline: true}
			first, err := review.Init(t.Context(), options)
			succeed(t, err)
			succeed(t, first.Write())
			wantClean(t, options)
			if entries := strings.Count(first.Bounds.Text, "- {"); first.Bounds.Accounts == 0 || first.Bounds.Optional > entries/10 {
				t.Errorf("%d accounts, and %d of %d entries optional", first.Bounds.Accounts, first.Bounds.Optional, entries)
			}
			// The templates of its roles and bindings have over 600 lines.
			if lines := strings.Count(first.Bounds.Text, "\n"); strings.HasPrefix(pair.Name, "argo-cd-") && lines > 200 {
				t.Errorf("the declaration has %d lines", lines)
			}
		})
	}
}
