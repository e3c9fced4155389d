package argocd_test

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/review"
	"github.com/rbacbot/rbacbot/internal/tree"
)

// setup is one side of a case: an Argo CD given by ConfigMaps, with its version in the configuration.
type setup struct {
	version  string // "" for 3.1, "?" for none
	chart    string // if set, a HelmRelease of that version of the chart takes the place of the ConfigMaps
	operator bool   // an ArgoCD resource does
	policy   string // lines joined by ";", after `g, devs, role:dev`; A(x) and D(x) allow and deny x on shop/*
	rbac, cm string // further keys, joined by ";"
	files    map[string]string
}

var shorthand = strings.NewReplacer("A(", "p, role:dev, applications, ", "D(", "p, role:dev, applications, ")

var call = regexp.MustCompile(`\b[AD]\([^)]*\)`)

func expand(text string) string {
	return call.ReplaceAllStringFunc(text, func(c string) string {
		return shorthand.Replace(strings.TrimSuffix(c, ")")) + ", shop/*, " + map[byte]string{'A': "allow", 'D': "deny"}[c[0]]
	})
}

func indent(spaces int, lines string) string {
	var text strings.Builder
	for line := range strings.SplitSeq(lines, ";") {
		if line != "" {
			text.WriteString(strings.Repeat(" ", spaces) + line + "\n")
		}
	}
	return text.String()
}

func (s setup) manifest() string {
	policy, cm := "g, devs, role:dev;"+expand(s.policy), "url: https://cd.example.com;"+s.cm
	switch {
	case s.chart != "":
		return "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: argocd}\nspec:\n  chart:\n    spec:\n      chart: argo-cd\n      version: " + s.chart +
			"\n  values:\n    configs:\n      cm:\n" + indent(8, cm) + "      rbac:\n" + indent(8, s.rbac+";policy.csv: |") + indent(10, policy)
	case s.operator:
		return "apiVersion: argoproj.io/v1beta1\nkind: ArgoCD\nmetadata: {name: argocd}\nspec:\n  rbac:\n" + indent(4, s.rbac+";policy: |") + indent(6, policy)
	}
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: argocd-rbac-cm}\ndata:\n" + indent(2, expand(s.rbac)+";policy.csv: |") + indent(4, policy) +
		"---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: argocd-cm}\ndata:\n" + indent(2, cm)
}

func write(t testing.TB, dir, name, content string) {
	t.Helper()
	name = filepath.Join(dir, name)
	if err := cmp.Or(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(content), 0o644)); err != nil {
		t.Fatal(err)
	}
}

func (s setup) write(t testing.TB, dir string) {
	t.Helper()
	write(t, dir, "cd/argocd.yaml", s.manifest())
	if s.version != "?" {
		write(t, dir, ".rbacbot.yaml", fmt.Sprintf("argocd: {version: %q, trustedSubjects: [platform]}\n", cmp.Or(s.version, "3.1")))
	}
	for name, content := range s.files {
		write(t, dir, name, content)
	}
}

func commit(t testing.TB, dir string) {
	t.Helper()
	for _, args := range [][]string{{"init", "-q", "-b", "main", "--template="}, {"add", "-A"}, {"-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "base"}} {
		git := exec.Command("git", args...)
		git.Dir, git.Env = dir, append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
		if out, err := git.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
}

// reviewed is a report with the diff that its comments go on.
type reviewed struct {
	*report.Report
	diff tree.ShownDiff
}

func reviewDir(t testing.TB, dir string) (r reviewed) {
	t.Helper()
	var err error
	r.Report, err = review.Review(t.Context(), review.Options{Dir: dir, Base: "main", ShownDiff: &r.diff})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func reviewChange(t *testing.T, base, head setup) reviewed {
	t.Helper()
	dir := t.TempDir()
	base.version = head.version
	base.write(t, dir)
	commit(t, dir)
	head.write(t, dir)
	return reviewDir(t, dir)
}

// digest gives a line for each change, and for each new finding one with the lines that its first fix writes.
func digest(r *report.Report) (changes, findings []string) {
	for _, c := range r.PolicyChanges {
		line := fmt.Sprintf("%s %s %s %s %s", cmp.Or(c.Subject, string(c.Holder)), c.Direction, c.Resource, c.Action, c.Object)
		for _, except := range c.Except {
			line += " but " + except.Action + " " + except.Object
		}
		if c.BuiltIn != "" {
			line = fmt.Sprintf("%s %s %s", cmp.Or(c.Subject, string(c.Holder)), c.Direction, c.BuiltIn)
		}
		if len(changes) == 0 || changes[len(changes)-1] != line {
			changes = append(changes, line)
		}
	}
	for _, f := range r.NewFindings() {
		parts := []string{string(f.Level) + " " + strings.TrimPrefix(f.Rule, "argocd/")}
		for _, fix := range f.Fixes[:min(1, len(f.Fixes))] {
			for _, edit := range fix.Edits {
				for text := range strings.Lines(edit.Text) {
					parts = append(parts, strings.TrimSpace(text))
				}
			}
		}
		findings = append(findings, strings.Join(parts, " => "))
	}
	return changes, findings
}
