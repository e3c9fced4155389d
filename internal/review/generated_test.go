package review_test

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/rbacbot/rbacbot/internal/corpus"
	"github.com/rbacbot/rbacbot/internal/corpus/sampled"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/review"
)

var (
	chartCount = flag.Int("charts", 0, "how many generated charts to review, if not the usual few")
	firstSeed  = flag.Int("first-chart", 0, "the seed of the first generated chart")
)

// Helm's engine renders both sides of each generated change under every combination of its inputs.
// What differs must be in the review or under a failing gap, and nothing else may be.
func TestReviewSaysWhatEveryCombinationDoes(t *testing.T) {
	t.Parallel()
	charts := map[string]*generated{}
	for i := range cmp.Or(*chartCount, sampled.Count(30)) {
		charts[fmt.Sprint("seed-", *firstSeed+i)] = generate(*firstSeed + i)
	}
	r, err := review.Review(t.Context(), review.Options{Dir: commitCharts(t, charts), Base: "HEAD~", Head: "HEAD", Offline: true})
	if err != nil {
		t.Fatal(err)
	}
	for name, g := range charts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			changes := slices.DeleteFunc(slices.Clone(r.Changes), func(c report.Change) bool { return c.Unit != name })
			failingGap := slices.ContainsFunc(r.Units, func(u report.Unit) bool {
				return u.Path == name && slices.ContainsFunc(u.Gaps, func(gap object.Gap) bool { return gap.HidesRBAC })
			})
			truth := differencesOf(t, g)
			if faults := disagreements(truth, changes, failingGap); len(faults) > 0 {
				t.Errorf("%s\n%s", strings.Join(faults, "\n"), g)
			}
			t.Logf("differences=%d failing-gap=%v", len(truth), failingGap)
		})
	}
}

func commitCharts(t *testing.T, charts map[string]*generated) string {
	t.Helper()
	dir := t.TempDir()
	corpus.Run(t, dir, "git", "init", "-q")
	for side := range 2 {
		for name, g := range charts {
			if err := os.MkdirAll(filepath.Join(dir, name, "templates"), 0o755); err != nil {
				t.Fatal(err)
			}
			for file, text := range g.side(side) {
				if err := os.WriteFile(filepath.Join(dir, name, file), []byte(text), 0o644); err != nil {
					t.Fatal(err)
				}
			}
		}
		corpus.Run(t, dir, "git", "add", ".")
		corpus.Run(t, dir, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-q", "--allow-empty", "-m", "charts")
	}
	return dir
}

// right is a permission of a subject in a scope, or of a role.
type right struct {
	holder                object.ID
	scope, resource, verb string
}

type difference struct {
	direction report.Direction
	right
}

func disagreements(truth map[difference]string, changes []report.Change, failingGap bool) (faults []string) {
	var reported []difference
	for _, c := range changes {
		subjects := slices.Clone(c.Subjects)
		for _, others := range c.Others {
			subjects = append(subjects, others.Subjects...)
		}
		if len(subjects) == 0 {
			subjects = []report.Subject{{ID: c.Role}}
		}
		for _, s := range subjects {
			d := difference{c.Direction, right{s.ID, s.Scope, c.Resource, c.Verb}}
			if reported = append(reported, d); truth[d] == "" && !c.Unknown {
				faults = append(faults, fmt.Sprintf("false: %v %s", d, c.Witness.Text))
			}
		}
	}
	if failingGap && len(truth) == 0 {
		faults = append(faults, "a failing gap, though nothing differs")
	}
	for d, inputs := range truth {
		listed := slices.ContainsFunc(reported, d.isSaidBy) || (d.holder.IsRole() && slices.ContainsFunc(changes, func(c report.Change) bool {
			return c.Direction == d.direction && c.Role.Name == d.holder.Name && c.Resource == d.resource && (c.Verb == d.verb || c.Verb == "*")
		}))
		if !listed && !failingGap {
			faults = append(faults, fmt.Sprintf("missed: %v with %s", d, inputs))
		}
	}
	slices.Sort(faults)
	return faults
}

// isSaidBy allows for what a review leaves out as a repeat: the account that one line
// names under other values, a verb beside `*`, and a namespace that was made up or that the whole cluster takes in.
func (d difference) isSaidBy(r difference) bool {
	return d.direction == r.direction && d.resource == r.resource && (d.verb == r.verb || r.verb == "*") && d.holder.Kind == r.holder.Kind &&
		(d.holder.Kind == object.ServiceAccount || d.holder == r.holder) && (d.scope == r.scope || r.scope == "*" || d.scope == object.Placeholder)
}

// differencesOf returns each difference, with inputs that show it.
func differencesOf(t *testing.T, g *generated) map[difference]string {
	t.Helper()
	combinations := []map[string]any{{}}
	for _, in := range g.inputs {
		var longer []map[string]any
		if slices.ContainsFunc(g.files["values.yaml"], func(s *slot) bool { return s.text[0] != s.text[1] }) &&
			strings.Contains(g.side(0)["values.yaml"], in.name+": true") != strings.Contains(g.side(1)["values.yaml"], in.name+": true") {
			longer = slices.Clone(combinations) // its default changed, so leaving it out is a choice too
		}
		for _, combination := range combinations {
			for _, choice := range in.choices {
				longer = append(longer, maps.Clone(combination))
				longer[len(longer)-1][in.name] = choice
			}
		}
		combinations = longer
	}
	sides := [2]func(map[string]any) map[right]bool{helmRights(t, g.side(0)), helmRights(t, g.side(1))}
	truth := map[difference]string{}
	for _, inputs := range combinations {
		base, head := sides[0](inputs), sides[1](inputs)
		for direction, pair := range map[report.Direction][2]map[right]bool{report.Gained: {head, base}, report.Lost: {base, head}} {
			for r := range pair[0] {
				if !covered(pair[1], r) {
					truth[difference{direction, r}] = fmt.Sprint(inputs)
				}
			}
		}
	}
	return truth
}

func covered(rights map[right]bool, r right) bool {
	return rights[r] || rights[right{r.holder, "*", r.resource, r.verb}] || rights[right{r.holder, r.scope, r.resource, "*"}] || rights[right{r.holder, "*", r.resource, "*"}]
}

// rbacObject is a role or a binding.
type rbacObject struct {
	rbacv1.RoleBinding
	Rules []rbacv1.PolicyRule
}

// helmRights returns a function that renders a chart with Helm alone, and joins its roles and bindings.
func helmRights(t *testing.T, files map[string]string) func(inputs map[string]any) map[right]bool {
	t.Helper()
	var buffered []*loader.BufferedFile
	for name, text := range files {
		buffered = append(buffered, &loader.BufferedFile{Name: name, Data: []byte(text)})
	}
	chart, err := loader.LoadFiles(buffered)
	if err != nil {
		t.Fatal(err)
	}
	decoded := map[string]*rbacObject{}
	return func(inputs map[string]any) map[right]bool {
		namespace, _ := inputs[namespaceInput].(string)
		release := chartutil.ReleaseOptions{Namespace: namespace, IsUpgrade: inputs[upgradeInput] == true, IsInstall: inputs[upgradeInput] != true}
		values, err := chartutil.ToRenderValues(chart, inputs, release, nil)
		if err != nil {
			t.Fatal(err)
		}
		outputs, err := engine.Render(chart, values)
		if err != nil {
			t.Fatal(err)
		}
		var manifests []*rbacObject
		for _, output := range outputs {
			for document := range strings.SplitSeq(output, "\n---") {
				if decoded[document] == nil {
					decoded[document] = &rbacObject{}
					if err := yaml.Unmarshal([]byte(document), decoded[document]); err != nil {
						t.Fatalf("%v in\n%s", err, document)
					}
				}
				manifests = append(manifests, decoded[document])
			}
		}
		return rightsOf(manifests)
	}
}

func rightsOf(manifests []*rbacObject) map[right]bool {
	rights := map[right]bool{}
	for _, role := range manifests {
		holders := []right{{holder: object.ID{Kind: role.Kind, Namespace: role.Namespace, Name: role.Name}}}
		for _, binding := range manifests {
			for _, s := range binding.Subjects {
				if binding.RoleRef.Kind == role.Kind && binding.RoleRef.Name == role.Name && binding.Namespace == role.Namespace {
					holders = append(holders, right{holder: object.ID{Kind: s.Kind, Namespace: s.Namespace, Name: s.Name}, scope: cmp.Or(binding.Namespace, "*")})
				}
			}
		}
		for _, r := range holders {
			for _, rule := range role.Rules {
				for _, r.resource = range rule.Resources {
					for _, r.verb = range rule.Verbs {
						rights[r] = true
					}
				}
			}
		}
	}
	return rights
}
