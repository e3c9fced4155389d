package gitops

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/rbacbot/rbacbot/internal/config"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/tree"
)

// A case is a repository, and in `want` what it deploys. Files under head/ are a change to it; an empty
// one deletes. The comment may ask questions, one on a line: "reach PATH", "reads PATH", "knows NAME".
// With "chart DIR" it adds testdata/chart there. UPDATE=1 rewrites `want`.
//
// To keep cases short, $ARGO, $FLUX, $HELM, $SOURCE and $RBAC stand for API versions, and $REPO for the repository's address.
var abbreviations = strings.NewReplacer(
	"$ARGO\n", "argoproj.io/v1alpha1\n", "$FLUX", "kustomize.toolkit.fluxcd.io/v1", "$HELM", "helm.toolkit.fluxcd.io/v2",
	"$SOURCE", "source.toolkit.fluxcd.io/v1", "$RBAC", "rbac.authorization.k8s.io/v1", "$REPO", testURL,
)

const testURL = "https://git.example.com/acme/deploy"

func TestCases(t *testing.T) {
	names, _ := filepath.Glob("testdata/*/*.txtar")
	if len(names) == 0 {
		t.Fatal("no cases")
	}
	for _, name := range names {
		t.Run(strings.TrimSuffix(filepath.ToSlash(name[len("testdata/"):]), ".txtar"), func(t *testing.T) {
			archive, err := txtar.ParseFile(name)
			if err != nil {
				t.Fatal(err)
			}
			got := describeCase(t, archive, func(text string) string { return text })
			want := &archive.Files[len(archive.Files)-1]
			if os.Getenv("UPDATE") != "" && want.Name == "want" {
				want.Data = []byte(got)
				if err := os.WriteFile(name, txtar.Format(archive), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			if diff := gocmp.Diff(string(want.Data), got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			windows := describeCase(t, archive, func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") })
			if diff := gocmp.Diff(got, windows); diff != "" {
				t.Errorf("with CRLF and a byte-order mark:\n%s", diff)
			}
		})
	}
}

func discover(files map[string][]byte) *Graph {
	return Discover(tree.Empty().With(files), Options{URLs: []string{testURL}, Branches: []string{"main"}, Ignores: config.GitOps{}.Ignores})
}

func describeCase(t *testing.T, archive *txtar.Archive, saved func(string) string) string {
	base, changes := map[string][]byte{}, map[string][]byte{}
	questions := strings.Split(string(archive.Comment), "\n")
	for _, question := range questions {
		if dir, isChart := strings.CutPrefix(question, "chart "); isChart {
			maps.Copy(base, testChart(t, dir))
		}
	}
	for _, f := range archive.Files {
		data := []byte(abbreviations.Replace(string(f.Data)))
		if strings.HasSuffix(f.Name, ".yaml") && len(data) > 0 {
			data = []byte(saved(string(data)))
		}
		if name, isChange := strings.CutPrefix(f.Name, "head/"); isChange {
			changes[name] = data
		} else if name != "want" {
			base[name] = data
		}
	}
	var out strings.Builder
	g := discover(base)
	if len(changes) == 0 {
		for _, d := range g.Deployments {
			describeDeployment(&out, d)
		}
	} else {
		head := maps.Clone(base)
		maps.Copy(head, changes)
		maps.DeleteFunc(head, func(_ string, data []byte) bool { return len(data) == 0 })
		before := g
		g = discover(head)
		describePairs(&out, Pair(before, g), slices.Collect(maps.Keys(changes)))
	}
	for _, gap := range g.Gaps {
		fmt.Fprintf(&out, "gap %s: %s %v\n", gap.Origin, gap.Reason, gap.Inputs)
	}
	if !g.HasLocalRoot() {
		out.WriteString("no local root\n")
	}
	for _, question := range questions {
		answer(&out, g, question)
	}
	return contentHash.ReplaceAllString(out.String(), "generated-HASH")
}

var contentHash = regexp.MustCompile(`generated-\w{10}`)

func describePairs(out *strings.Builder, pairs []Both, changed []string) {
	for _, pair := range pairs {
		switch before, after := pair.Base, pair.Head; {
		case after == nil:
			fmt.Fprintln(out, "removed:", before.Root.ID)
		case before == nil:
			out.WriteString("added: ")
			describeDeployment(out, after)
		case before.Signature() != after.Signature() || slices.ContainsFunc(changed, before.Reads) || slices.ContainsFunc(changed, after.Reads):
			out.WriteString("changed: ")
			describeDeployment(out, after)
		default:
			fmt.Fprintln(out, "same:", before.Root.ID, "as", after.Root.ID)
		}
	}
}

func describeDeployment(out *strings.Builder, d *Deployment) {
	fmt.Fprintf(out, "%s (%s) in %s", d.Root.ID, d.Root.Root().Origin(), d.Cluster)
	if d.Parent != nil {
		fmt.Fprint(out, ", by ", d.Parent.Root.Name)
	}
	if d.Pinned != "" {
		fmt.Fprint(out, ", pinned to ", d.Pinned)
	}
	if d.Approximate {
		out.WriteString(", approximate")
	}
	if finalizers := d.Root.Field("metadata", "finalizers"); d.Set != nil && finalizers.Node == nil {
		out.WriteString(", no finalizer")
	}
	out.WriteString("\n")
	for _, s := range d.Sources {
		describeSource(out, s)
	}
	for _, m := range d.Missing {
		fmt.Fprintf(out, "  missing %s (%s)\n", m.Path, m.At)
	}
	result := d.Render()
	for _, o := range result.Objects {
		fmt.Fprintf(out, "  = %s (%s)", o.ID, o.Field("kind").Origin())
		if len(o.Labels)+len(o.Annotations) > 0 {
			fmt.Fprint(out, " ", o.Labels, o.Annotations)
		}
		for i, rule := range o.Rules {
			for j, verb := range rule.Verbs {
				fmt.Fprintf(out, " %s:%s@%s", verb, strings.Join(rule.Resources, ","), o.Field("rules").Item(i).Field("verbs").Item(j).Origin())
			}
		}
		out.WriteString("\n")
	}
	for _, gap := range result.Gaps {
		fmt.Fprintf(out, "  gap %s: %s\n", gap.Origin, gap.Reason)
	}
	failures := result.Failures
	if result.Unloadable != nil {
		failures = append(slices.Clip(failures), *result.Unloadable)
	}
	for _, f := range failures {
		fmt.Fprintf(out, "  %s %s: %s\n", map[bool]string{false: "fails", true: "may fail"}[f.Doubtful], f.At, f.Message)
	}
}

func describeSource(out *strings.Builder, s *Source) {
	fmt.Fprintf(out, "  %s %s", []string{"directory", "kustomize", "helm", "opaque"}[s.Kind], cmp.Or(s.Path, "-"))
	if s.Remote != nil {
		fmt.Fprintf(out, " %v (%s)", *s.Remote, s.VersionAt)
	}
	if s.Kind == Helm {
		fmt.Fprintf(out, " as %s/%s", s.Chart.Namespace, s.Chart.Release)
	}
	if s.ByChartVersion {
		out.WriteString(", by chart version")
	}
	out.WriteString("\n")
	for _, setting := range s.Variant.Settings {
		at, _ := s.ValuesAt(setting.Path)
		text := setting.Key()
		if slices.ContainsFunc(s.Secret, func(path []string) bool { return object.HasPrefix(setting.Path, path) }) {
			text = setting.Note
		}
		fmt.Fprintf(out, "    %s (%s)\n", text, at)
	}
}

func answer(out *strings.Builder, g *Graph, question string) {
	switch verb, subject, _ := strings.Cut(question, " "); verb {
	case "reach":
		switch reach := g.Reach(subject); {
		case reach.Reached:
			fmt.Fprintf(out, "%s: reached\n", subject)
		case reach.Cause == UnderNoRoot:
			fmt.Fprintf(out, "%s: under no root\n", subject)
		default:
			fmt.Fprintf(out, "%s: %s (%s)\n", subject, []string{NotListed: "not listed", NotRecursed: "not recursed", Excluded: "excluded"}[reach.Cause], reach.At)
		}
	case "reads":
		var readers []string
		for _, d := range g.Deployments {
			if d.Reads(subject) {
				readers = append(readers, d.Root.Name)
			}
		}
		fmt.Fprintf(out, "%s: read by %v\n", subject, readers)
	case "knows":
		fmt.Fprintf(out, "%s: known %t, among %v\n", subject, g.KnowsApplication(subject), g.ApplicationNames())
	}
}
