package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"

	"github.com/rbacbot/rbacbot/e2e/program"
	"github.com/rbacbot/rbacbot/internal/corpus/sampled"
	"github.com/rbacbot/rbacbot/internal/github/githubtest"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/view/markdown"
)

// openShapes opens a pull request that has every shape, as a seed draws it.
func openShapes(t *testing.T, seed int) *pull {
	p := &pull{Server: githubtest.New(t), t: t}
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	write := func(archive string) {
		for _, file := range txtar.Parse([]byte(archive)).Files {
			p.Write(file.Name, string(file.Data))
		}
	}
	var heads []string
	for _, s := range shapes {
		base, head := s.draw(seed, random)
		write(base)
		heads = append(heads, head)
	}
	p.Git("remote", "add", "origin", "https://git.example.com/acme/shop.git")
	p.OpenPullRequest()
	write(strings.Join(heads, ""))
	p.Commit()
	return p
}

func (p *pull) requireNoSecret(where, text string) {
	p.t.Helper()
	if found := slices.Compact(slices.Sorted(slices.Values(planted.FindAllString(text, -1)))); len(found) > 0 {
		at := planted.FindStringIndex(text)
		p.t.Errorf("%s shows %v, first in:\n%s", where, found, text[max(0, at[0]-300):min(len(text), at[1]+100)])
	}
}

// discreetly runs a command, and returns its standard output. Neither that nor its errors may hold a secret.
func (p *pull) discreetly(args ...string) string {
	p.t.Helper()
	var stdout, stderr strings.Builder
	command := exec.Command(program.Path(p.t), args...)
	command.Dir, command.Stdout, command.Stderr = p.Dir, &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil || stdout.Len()+stderr.Len() == 0 {
		p.t.Fatalf("%v printed nothing: %v", args, err)
	}
	p.requireNoSecret(planted.ReplaceAllString(strings.Join(args, " "), "…"), stdout.String()+stderr.String())
	return stdout.String()
}

func TestNoSecretInAnyOutput(t *testing.T) {
	t.Parallel()
	for seed := range sampled.Count(seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			p := openShapes(t, seed)
			review := []string{"review", "--offline", "--base", "main"}
			text := p.discreetly(append(review, "--verbose")...)
			for _, s := range shapes {
				for _, part := range s.prints {
					if !strings.Contains(text, part) {
						t.Errorf("the review of %s lacks %q", s.name, part)
						t.Log(text)
					}
				}
			}
			p.discreetly(append(review, "--format", "sarif")...)
			p.pasteEachPatch(p.discreetly(append(review, "--format", "markdown")...))
			p.replayWitnesses(p.runActionDiscreetly())

			given := filepath.Join(t.TempDir(), "given.yaml")
			if err := os.WriteFile(given, []byte("teams: [{name: red, hook: qzx-given}]\nauth: {word: qzx-given-word}\n"), 0o644); err != nil {
				t.Fatal(err)
			}
			p.discreetly("lint", "--format", "json", "--values", given, "--set", "word=qzx-set,databases[0].word=qzx-set-entry")
			p.discreetly("lint", "--set", "word=a,qzx-comma")
			p.discreetly("who-can", "get", "secrets", "--format", []string{"json", "text"}[seed%2])
			p.discreetly("fix", "--diff", "context", "rules", "annotated", "json", "policy")
		})
	}
}

// runActionDiscreetly looks at all that the Action leaves on the runner and on GitHub, and returns its report.
func (p *pull) runActionDiscreetly() (saved report.Report) {
	job := p.StartJob("pull_request")
	job.Env["INPUT_OFFLINE"] = "true"
	job.Workspace.Git("remote", "add", "upstream", "https://git.example.com/acme/shop.git")
	log := p.output(p.command(job))
	p.requireNoSecret("the Action's log", log)
	p.requireNoSecret("the job summary", job.Summary())
	p.requireNoSecret("the outputs", fmt.Sprint(job.Outputs()))
	posted, _ := json.Marshal([]any{p.Reviews, p.ReviewComments, p.IssueComments, p.Checks})
	p.requireNoSecret("what was posted", string(posted))
	data, _ := os.ReadFile(job.Outputs()["report"])
	p.requireNoSecret("the saved report", string(data))
	if err := json.Unmarshal(data, &saved); err != nil || len(p.ReviewComments) == 0 || len(p.IssueComments) == 0 || len(p.Checks) == 0 {
		p.t.Fatalf("the Action did not post and save its review (%v):\n%s", err, log)
	}
	for _, f := range saved.Findings {
		for _, fix := range f.Fixes {
			p.pasteEachPatch(markdown.Reply{Patch: fix.Patch}.Markdown(""))
		}
	}
	return saved
}

// pasteEachPatch runs each command that a text offers, and takes its change back.
func (p *pull) pasteEachPatch(markdown string) {
	for _, command := range githubtest.Blocks(markdown, "diff") {
		shell := exec.Command("sh", "-c", command+"! git diff --quiet && git checkout --quiet .")
		shell.Dir = p.Dir
		if out, err := shell.CombinedOutput(); err != nil {
			p.t.Errorf("%s%v: %s", command, err, out)
		}
	}
}

// replayWitnesses requires Helm's engine to grant each gain under the values shown, with or without the named files.
func (p *pull) replayWitnesses(r report.Report) {
	replayed := map[string]bool{}
	for _, c := range r.Changes {
		if c.Direction != report.Gained || len(c.Witness.Values) == 0 {
			continue
		}
		chart, err := loader.Load(filepath.Join(p.Dir, c.Unit))
		if err != nil {
			p.t.Fatal(err)
		}
		given := c.Witness.Values
		for _, file := range c.Witness.Files {
			named, _ := chartutil.ReadValuesFile(filepath.Join(p.Dir, file))
			given = chartutil.MergeTables(given, named)
		}
		values, _ := chartutil.ToRenderValues(chart, given, chartutil.ReleaseOptions{Name: "release"}, nil)
		rendered, err := engine.Render(chart, values)
		want := "pods, secrets"
		if c.ResourceName != "" {
			want = "secrets], resourceNames: [" + c.ResourceName
		}
		if text := rendered[c.Unit+"/templates/rbac.yaml"]; !strings.Contains(text, want) {
			p.t.Errorf("with %v, %s lacks %q (%v):\n%s", c.Witness.Values, c.Unit, want, err, text)
		}
		replayed[c.Unit] = true
	}
	for _, unit := range []string{"list", "scalars", "sample", "named", "argo", "flux"} {
		if !replayed[unit] {
			p.t.Errorf("%s has no witness with values", unit)
		}
	}
}
