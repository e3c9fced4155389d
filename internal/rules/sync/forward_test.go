package sync_test

import (
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rbacbot/rbacbot/internal/corpus"
	"github.com/rbacbot/rbacbot/internal/corpus/sampled"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/review"
)

var sweep = flag.Int("sweep", 0, "how many seeded changes to make to each module of the corpus")

// A mutation rewrites one match of a pattern in a template, or all of its text.
type mutation struct {
	name    string
	pattern *regexp.Regexp
	rewrite func(match []string, text, module string) (replacement, whole string)
}

func inPlace(template string) func([]string, string, string) (string, string) {
	return func(m []string, _, module string) (string, string) {
		return strings.NewReplacer("$0", m[0], "$1", m[min(1, len(m)-1)], "MODULE", module).Replace(template), ""
	}
}

func appended(template string) func([]string, string, string) (string, string) {
	return func(m []string, text, module string) (string, string) {
		return "", text + "\n" + strings.NewReplacer("$1", m[1], "MODULE", module).Replace(template)
	}
}

const (
	seededLabels  = "  labels: {heritage: deckhouse, module: MODULE}\n"
	seededAccount = "---\napiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: seeded\n  namespace: d8-MODULE\n" + seededLabels
	seededRole    = "---\napiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata:\n  name: d8:MODULE:seeded\n" + seededLabels +
		"rules:\n- {apiGroups: [batch], resources: [cronjobs], verbs: [deletecollection]}\n"
)

func seededBinding(kind, role, account string) string {
	return "---\napiVersion: rbac.authorization.k8s.io/v1\nkind: " + kind + "\nmetadata:\n  name: d8:MODULE:seeded\n  namespace: d8-MODULE\n" + seededLabels +
		"roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: \"" + role + "\"}\n" +
		"subjects:\n- {kind: ServiceAccount, name: " + account + ", namespace: d8-MODULE}\n"
}

var (
	verbItem    = regexp.MustCompile(`(?m)^( *- )"?(?:get|list|watch|create|update|patch|delete)"?\n`)
	flowVerb    = regexp.MustCompile(`(verbs: \[ ?)"?\w+"?, `)
	accountName = regexp.MustCompile(`kind: ServiceAccount\nmetadata:\n +name: ([a-z-]+)\n`)
	ifAction    = regexp.MustCompile(`\{\{-? if (.+?) -?\}\}`)
)

var mutations = []mutation{
	{"add a verb", verbItem, inPlace("$0$1deletecollection\n")},
	{"add an uncommon verb", verbItem, inPlace("$0$1approve\n")},
	{"add a verb in flow style", flowVerb, inPlace("$0deletecollection, ")},
	{"add a verb under a condition", verbItem, inPlace("$0{{- if $.Values.global.seeded }}\n$1deletecollection\n{{- end }}\n")},
	{"drop a verb", verbItem, inPlace("# dropped\n")},
	{"drop a verb in flow style", flowVerb, inPlace("$1")},
	{"put a verb under a condition", verbItem, inPlace("{{- if $.Values.global.seeded }}\n$0{{- end }}\n")},
	{"narrow a condition", ifAction, inPlace("{{- if and ($1) $.Values.global.seeded }}")},
	{"widen a condition", ifAction, inPlace("{{- if or ($1) $.Values.global.seeded }}")},
	{"add an account", accountName, appended(seededAccount + seededRole + seededBinding("ClusterRoleBinding", "d8:MODULE:seeded", "seeded"))},
	{"give an account a second role", accountName, appended(seededRole + seededBinding("ClusterRoleBinding", "d8:MODULE:seeded", "$1"))},
	{"bind cluster-admin", accountName, appended(seededBinding("ClusterRoleBinding", "cluster-admin", "$1"))},
	{"bind a ClusterRole in a namespace", accountName, appended(seededBinding("RoleBinding", "admin", "$1"))},
	{"rename an account", accountName, func(m []string, text, _ string) (string, string) {
		return "", regexp.MustCompile(`(?m)([ :])`+m[1]+`$`).ReplaceAllString(text, "${1}renamed")
	}},
}

// mutate applies a mutation at a place that the seed picks. It returns the file, or "" if there is no place.
func (m module) mutate(name string, c mutation, random *rand.Rand) string {
	type place struct {
		file string
		at   []int
	}
	var places []place
	m.must(fs.WalkDir(os.DirFS(m.dir), "templates", func(file string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && (strings.Contains(file, "rbac") || strings.Contains(file, "roles")) {
			for _, at := range c.pattern.FindAllStringIndex(m.read(file), -1) {
				places = append(places, place{file, at})
			}
		}
		return err
	}))
	if len(places) == 0 {
		return ""
	}
	p := places[random.IntN(len(places))]
	text := m.read(p.file)
	replacement, whole := c.rewrite(c.pattern.FindStringSubmatch(text[p.at[0]:p.at[1]]), text, name)
	if whole == "" {
		whole = text[:p.at[0]] + replacement + text[p.at[1]:]
	}
	m.write(p.file, whole)
	return p.file
}

func ofDeclaration(r *report.Report) []report.Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f report.Finding) bool { return !strings.HasPrefix(f.Rule, "sync/") })
}

// stepsForward adopts a declaration, and then makes seeded changes to the templates, one at a time. It returns how many changed access.
func stepsForward(t *testing.T, m module, name string, changes int) (effective int) {
	first, err := review.Init(t.Context(), review.Options{Dir: m.dir, Paths: []string{"."}})
	m.must(err)
	m.must(first.Write())
	corpus.Run(t, m.dir, "sh", "-c", "git init -qb main --template= && git add -Af && git commit -qm base")
	for seed := range changes {
		c := mutations[seed%len(mutations)]
		if m.mutate(name, c, rand.New(rand.NewPCG(uint64(seed), 15))) == "" {
			continue
		}
		before, err := review.Review(t.Context(), review.Options{Dir: m.dir, Base: "main"})
		m.must(err)
		found := ofDeclaration(before)
		fail := func(format string, arguments ...any) {
			t.Errorf("seed %d, %s: %s\n%s\n%s", seed, c.name, fmt.Sprintf(format, arguments...), m.describe(found), corpus.Run(t, m.dir, "git", "diff"))
		}
		switch {
		case len(before.Changes) == 0 || before.Units[0].Status == report.Failed:
		case !slices.ContainsFunc(found, func(f report.Finding) bool { return f.New && f.Level == report.Error }):
			fail("access changes, and nothing blocks")
		default:
			effective++
			fixed, err := review.Fix(t.Context(), review.Options{Dir: m.dir, Base: "main"}, object.FollowTemplates)
			m.must(err)
			if left := ofDeclaration(fixed.Left); len(left) > 0 || fixed.Files["rbac.yaml"] == nil || len(fixed.Left.Changes) != len(before.Changes) {
				fail("the step\n%s\nleaves\n%s", fixed.Patch, m.describe(left))
			}
			m.write("rbac.yaml", string(fixed.Files["rbac.yaml"]))
			if left := slices.DeleteFunc(m.lint(), func(f report.Finding) bool { return !strings.HasPrefix(f.Rule, "sync/") }); len(left) > 0 {
				fail("the next run has\n%s", m.describe(left))
			}
		}
		corpus.Run(t, m.dir, "git", "checkout", "-q", ".")
	}
	return effective
}

// The module has an account that a helper renders, and a role for which only an exception can stand.
func TestEachChangeOfAccessHasOneStepForward(t *testing.T) {
	t.Parallel()
	m := copyModule(t, examples+"/widgets", t.TempDir())
	m.must(os.Remove(filepath.Join(m.dir, "rbac.yaml")))
	m.write("templates/_rbac.tpl", `{{- define "painter" }}`+"\n"+m.read("templates/painter/rbac-for-us.yaml")+"{{- end }}\n")
	m.write("templates/painter/rbac-for-us.yaml", `{{ include "painter" . }}`+"\n")
	m.write("templates/rbacv2-compat/old.yaml", strings.NewReplacer("capability:widgets", "old:widgets", `"capability" "`, `"use" "`).Replace(m.read("templates/rbacv2/use/view.yaml")))
	if changes := sampled.Count(len(mutations)); stepsForward(t, m, "widgets", max(changes, *sweep)) < changes/2 {
		t.Error("most of the changes left access as it was")
	}
}

func TestEachChangeToARealModuleHasOneStepForward(t *testing.T) {
	if *sweep == 0 {
		t.Skip("give -sweep N to make N changes to each module")
	}
	archives, _ := filepath.Glob(filepath.Join(corpus.Dir(t), "modules", "*.tar.gz"))
	for _, archive := range archives {
		name := strings.TrimSuffix(filepath.Base(archive), ".tar.gz")
		t.Run(name, func(t *testing.T) {
			m := module{t, t.TempDir()}
			corpus.Run(t, m.dir, "tar", "-xzf", archive)
			t.Logf("%d changes of access", stepsForward(t, m, name, *sweep))
		})
	}
}
