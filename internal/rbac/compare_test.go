package rbac_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/rbac/rbactest"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
)

func TestChanges(t *testing.T) {
	rbactest.Run(t, func(_ *testing.T, pass *rules.Pass) string {
		var text strings.Builder
		for _, c := range pass.Diff.Changes(".") {
			words := []string{string(c.Direction), c.Role.String(), c.Verb, c.APIGroup, c.Resource, c.ResourceName, c.NonResourceURL, subjects(c.Subjects)}
			words = append(words, "by", string(c.Cause), strings.Join(c.Bindings, ","), c.String(), c.Witness.Text)
			for word, applies := range map[string]bool{"(unknown)": c.Unknown, "(ineffective)": !c.Effective, "(base)": c.InBase, "(new-installs)": c.NewInstallsOnly} {
				if applies {
					words = append(words, word)
				}
			}
			slices.Sort(words[13:])
			fmt.Fprintln(&text, strings.Join(strings.Fields(strings.Join(words, " ")), " "))
			for _, others := range c.Others {
				fmt.Fprintln(&text, "  also", subjects(others.Subjects), others.Origin, others.Witness.Text)
			}
		}
		return text.String()
	})
}

func subjects(all []report.Subject) string {
	var names []string
	for _, s := range all {
		names = append(names, s.String()+"@"+s.Scope)
	}
	return fmt.Sprint(names)
}

func load(t *testing.T, name string) *rules.Pass {
	archive, err := txtar.ParseFile("testdata/" + name + ".txtar")
	if err != nil {
		t.Fatal(err)
	}
	return rbactest.Pass(t, archive)
}

func TestWitnessesNameTheTemplateOfABindingThatIsOff(t *testing.T) {
	pass := load(t, "role-and-binding-flags")
	got := rbac.Compare(pass.Base.Renders[:2], pass.Head.Renders[:2], nil).Witnesses()
	if diff := cmp.Diff([]rbac.Witnessed{{Variant: 1, Templates: []string{"role.yaml"}}}, got); diff != "" {
		t.Error(diff)
	}
	got = rbac.Compare(pass.Base.Renders[:3], pass.Head.Renders[:3], nil).Witnesses()
	if diff := cmp.Diff([]rbac.Witnessed{{Variant: 1, Templates: []string{"binding.yaml", "role.yaml"}}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestAUnitThatOneSideLacks(t *testing.T) {
	renders := load(t, "word-added").Head.Renders
	gained, lost := rbac.Compare(nil, renders, nil).Changes("."), rbac.Compare(renders, nil, nil).Changes(".")
	if len(gained) != 4 || len(lost) != 4 || gained[0].Direction != report.Gained || lost[0].Direction != report.Lost || !lost[0].InBase {
		t.Errorf("gained %v, lost %v", gained, lost)
	}
}

type forbidden struct{ t *testing.T }

func (f forbidden) Answer(q rbac.Inquiry) (none object.Sides[[]*object.Object]) {
	f.t.Errorf("asked about %s", q.ID)
	return none
}

func TestOutsideIsNotAskedWithoutNeed(t *testing.T) {
	same := load(t, "outside").Head.Renders
	rbac.Compare(same, load(t, "outside").Head.Renders, forbidden{t})
	pass := load(t, "builtin-role")
	rbac.Compare(pass.Base.Renders, pass.Head.Renders, forbidden{t})
}

func TestWhoCan(t *testing.T) {
	for _, c := range []struct {
		name, verb, resource string
		want                 []string
	}{
		{"word-added", "update", "namespaces", []string{"app/ServiceAccount/api rbac.yaml:7 variant 1"}},
		{"word-added", "delete", "namespaces", nil},
		{"builtin-role", "create", "tokenreviews", []string{"app/ServiceAccount/api rbac.yaml:3 variant 0"}},
		{"role-and-binding-flags", "get", "pods", []string{"app/ServiceAccount/api role.yaml:5 variant 3"}},
		{"aggregation", "get", "widgets", []string{"app/ServiceAccount/api rbac.yaml:15 variant 0"}},
		{"aggregation", "get", "widgets.other.io", nil},
		{"unknown-role", "get", "/metrics", []string{"app/ServiceAccount/api rbac.yaml:3 variant 0"}},
		{"placeholders", "get", "secrets", []string{"app/ServiceAccount/api rbac.yaml:5 variant 0"}},
	} {
		var got []string
		for _, a := range rbac.WhoCan(load(t, c.name).Head.Renders, rbac.Ask(c.verb, c.resource)) {
			got = append(got, fmt.Sprint(a.Holder.ID, " ", a.Origin, " variant ", a.Variant))
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s: %s %s: %s", c.name, c.verb, c.resource, diff)
		}
	}
}

// BenchmarkCompare gives a new role to each subject.
func BenchmarkCompare(b *testing.B) {
	for _, size := range []struct{ subjects, rules int }{{300, 40}, {3000, 40}, {300, 400}, {1, 1000}, {1, 10000}} {
		var text strings.Builder
		text.WriteString("kind: ClusterRole\nmetadata: {name: r}\nrules:\n")
		for i := range size.rules {
			fmt.Fprintf(&text, "- {apiGroups: [acme.io], resources: [r%d], verbs: [get]}\n", i)
		}
		text.WriteString("---\nkind: ClusterRoleBinding\nmetadata: {name: b}\nroleRef: {kind: ClusterRole, name: r}\nsubjects:\n")
		for i := range size.subjects {
			fmt.Fprintf(&text, "- {kind: ServiceAccount, namespace: app, name: s%d}\n", i)
		}
		head := slices.Repeat([]*object.Render{rbactest.Render(b, "rbac.yaml", text.String(), nil)}, 100)
		b.Run(fmt.Sprintf("subjects=%d/rules=%d", size.subjects, size.rules), func(b *testing.B) {
			for b.Loop() {
				rbac.Compare(nil, head, nil).Changes(".")
			}
		})
	}
}
