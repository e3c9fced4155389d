//go:build real

package e2e

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/rbacbot/rbacbot/e2e/program"
	"github.com/rbacbot/rbacbot/internal/github/githubtest"
)

// builtProgram is set for the test's second process, which has no network but loopback.
const builtProgram = "RBACBOT_TEST_PROGRAM"

// TestRealWorkflowsRunUnderAct runs the documented workflows with nektos/act on the host, against a release that scripts/release.sh made.
func TestRealWorkflowsRunUnderAct(t *testing.T) {
	if os.Getenv(builtProgram) == "" {
		// Whatever its flags, act looks for its outward address by connecting a socket to a public one.
		isolated := exec.Command("unshare", "--net", "--map-root-user", "sh", "-c", `ip link set lo up && exec "$@"`, "sh", os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
		isolated.Env = append(os.Environ(), builtProgram+"="+program.Path(t))
		log, err := isolated.CombinedOutput()
		t.Logf("%s", log)
		must(t, err)
		return
	}
	r := newRelease(t, os.Getenv(builtProgram))
	readme, err := os.ReadFile("../README.md")
	must(t, err)
	blocks := githubtest.Blocks(string(readme), "yaml")
	if len(blocks) == 0 {
		t.Fatal("the README has no workflow")
	}
	review := blocks[0]

	t.Run("a branch", func(t *testing.T) {
		a := r.runnerFor(t)
		a.addWorkflow("rbac-commands.yml")
		a.Roles = map[string]string{"maintainer": "write"}
		a.requireRefusal(review, a.StartJob("pull_request"))
		a.requireOneSuggestion(review, func() *githubtest.Job { return a.StartJob("pull_request") })

		a.act(example(t, "rbac-commands.yml"), a.tick("maintainer", a.IssueComments[0], a.IssueComments[0].Body), true)
		a.requireText(a.Git("show", "HEAD:"+webRole), "verbs: [watch]")
		a.add(webRole, strings.Replace(misspelt, "wacth", "ptach", 1))
		a.StartChecks()
		a.act(example(t, "rbac-commands.yml"), a.StartCommentJob("maintainer", "/rbacbot apply"), true)
		a.requireText(a.Git("show", "HEAD:"+webRole), "verbs: [patch]")
	})

	t.Run("a fork", func(t *testing.T) {
		a := r.runnerFor(t)
		a.addWorkflow("rbac-forks.yml")
		a.Fork = true
		following := func() *githubtest.Job { return a.StartFollowingJob("pull_request") }
		a.requireRefusal(review, a.StartJob("pull_request"))
		a.requireRefusal(example(t, "rbac-forks.yml"), following())

		a.ReadOnly = true
		a.requireText(a.act(review, a.StartJob("pull_request"), true), "The workflow that follows this one does.")
		a.requireEqual(fmt.Sprint(len(a.ReviewComments), len(a.IssueComments), len(a.Checks)), "0 0 0")
		a.ReadOnly = false
		a.requireOneSuggestion(example(t, "rbac-forks.yml"), following)
	})

	t.Run("pull_request_target, with a checkout, inputs and outputs", func(t *testing.T) {
		a := r.runnerFor(t)
		a.Fork = true
		a.requireText(a.act(`
on: pull_request_target
jobs:
  rbac:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - {id: review, uses: OWNER/rbacbot@v1, with: {fail-on: warning, paths: charts}}
      - if: failure()
        run: grep -q unknown-verb '${{ steps.review.outputs.report }}' && echo "got" ${{ steps.review.outputs.verdict }} ${{ steps.review.outputs.findings }}
`, a.StartJob("pull_request_target"), false), "got fail 1")
		a.requireState("1 [web:findings] failure")
	})
}

// BenchmarkWarmStep measures what the step adds to the program when the tool cache has it. With no event, the program ends at once.
func BenchmarkWarmStep(b *testing.B) {
	r := newRelease(b, program.Path(b))
	step := func() {
		command := exec.Command("bash", filepath.Join(r.action, "scripts", "action.sh"))
		command.Env = []string{"PATH=" + os.Getenv("PATH"), "RUNNER_OS=Linux", "RUNNER_ARCH=" + map[string]string{"amd64": "X64", "arm64": "ARM64"}[runtime.GOARCH],
			"RUNNER_TEMP=" + r.assets, "GITHUB_ACTION_PATH=" + r.action, "GITHUB_OUTPUT=" + os.DevNull, "RBACBOT_RELEASES=file://" + r.assets}
		if log, _ := command.CombinedOutput(); !strings.Contains(string(log), "GITHUB_EVENT_NAME is not set") {
			b.Fatalf("the program did not start:\n%s", log)
		}
		b.ReportMetric((command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds(), "cpu-s/op")
	}
	step()
	for b.Loop() {
		step()
	}
}

// release is v1.0.0, on a server whose certificate is of a private authority.
type release struct {
	action, assets string // the files of its tag, and of its page
	authority      string
	server         *httptest.Server
	downloads      atomic.Int32
	altered        atomic.Bool
	inUse          sync.Mutex // by one runner at a time, whose downloads these are
}

// releaseScript releases a copy of the project, with stand-ins for the compiler, buildah and gh.
const releaseScript = `
mkdir "$WORK/project"
tar -c --exclude testdata -C .. .gitignore README.md action.yml go.mod go.sum cmd docs internal schemas scripts | tar -x -C "$WORK/project"
cd "$WORK/project"
git init -q -b main .; git add -A; git commit -q -m first
git init -q --bare ../origin; git remote add origin ../origin
git config tar.tar.gz.command 'gzip -1'
PATH="$WORK/tools:$PATH" scripts/release.sh v1.0.0 registry.example/rbacbot
mkdir ../action; git -C ../origin archive v1 | tar -x -C ../action
`

func newRelease(t testing.TB, built string) *release {
	work := t.TempDir()
	r := &release{action: filepath.Join(work, "action"), assets: filepath.Join(work, "assets"), authority: filepath.Join(work, "authority.pem")}
	files := http.StripPrefix("/maker/rbacbot/releases/download", http.FileServer(http.Dir(r.assets)))
	r.server = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.downloads.Add(1)
		if r.altered.Load() {
			request.URL.Path = filepath.Join(filepath.Dir(request.URL.Path), "checksums.txt")
		}
		files.ServeHTTP(w, request)
	}))
	t.Cleanup(r.server.Close)
	tool := func(script string) *fstest.MapFile {
		return &fstest.MapFile{Data: []byte("#!/bin/bash\n" + script), Mode: 0o755}
	}
	must(t, os.CopyFS(work, fstest.MapFS{
		"tools/go":      tool(`while [ "$1" != -o ]; do shift; done; cp "$BUILT" "$2"`),
		"tools/buildah": tool(`[ "$2" != push ] || printf 'sha256:%064d' 0 >"$5"`),
		"tools/gh":      tool(`[ "$1" != repo ] || exec echo "$HOME_PAGE"; mkdir -p "$WORK/assets/$3" && cp "${@:9}" "$WORK/assets/$3"`),
		"authority.pem": {Data: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: r.server.Certificate().Raw})},
	}))
	script := exec.Command("bash", "-ec", releaseScript)
	script.Env = append(strings.Fields("GIT_CONFIG_NOSYSTEM=1 GIT_AUTHOR_NAME=test GIT_AUTHOR_EMAIL=test@example.com GIT_COMMITTER_NAME=test GIT_COMMITTER_EMAIL=test@example.com"),
		"PATH="+os.Getenv("PATH"), "WORK="+work, "BUILT="+built, "TARGETS=linux/"+runtime.GOARCH, "HOME_PAGE="+r.server.URL+"/maker/rbacbot")
	if log, err := script.CombinedOutput(); err != nil {
		t.Fatalf("%v:\n%s", err, log)
	}
	return r
}

// actRunner is a runner that is reused from job to job, and a pull request that misspells a verb.
type actRunner struct {
	*pull
	*release
	home   string
	github string // the server's address over HTTPS
}

func (r *release) runnerFor(t *testing.T) actRunner {
	charts := openCharts(t, "")
	r.inUse.Lock()
	t.Cleanup(r.inUse.Unlock)
	a := actRunner{pull: charts, release: r, home: t.TempDir()}
	a.add(webRole, misspelt)
	plain, err := url.Parse(a.URL)
	must(t, err)
	front := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(plain))
	t.Cleanup(front.Close)
	a.github = front.URL
	return a
}

// act runs a workflow for a job's event, and returns the log. It gets no Docker, no servers of its own and nothing of this user's.
func (a actRunner) act(workflow string, job *githubtest.Job, succeeds bool) string {
	a.t.Helper()
	file := filepath.Join(a.t.TempDir(), "workflow.yml")
	must(a.t, os.WriteFile(file, []byte(strings.ReplaceAll(workflow, "OWNER", "maker")), 0o644))
	command := exec.Command("act", job.Env["GITHUB_EVENT_NAME"], "--eventpath", job.Env["GITHUB_EVENT_PATH"], "--workflows", file,
		"--platform", "ubuntu-latest=-self-hosted", "--container-daemon-socket", "-", "--no-cache-server",
		"--local-repository", "maker/rbacbot@v1="+a.action, "--github-instance", strings.TrimPrefix(a.github, "https://"),
		"--secret", "GITHUB_TOKEN="+githubtest.Token, "--env", "GITHUB_REPOSITORY="+githubtest.Repository)
	command.Dir = job.Workspace.Dir
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + a.home, "ACT_DISABLE_VERSION_CHECK=1", "DOCKER_HOST=unix://" + filepath.Join(a.home, "no-docker"),
		"SSL_CERT_FILE=" + a.authority, "CURL_CA_BUNDLE=" + a.authority, "GIT_SSL_CAINFO=" + a.authority}
	log := a.output(command)
	if a.t.Log(log); command.ProcessState == nil || command.ProcessState.Success() != succeeds {
		a.t.Fatalf("act: %v, want success to be %v", command.ProcessState, succeeds)
	}
	return log
}

// requireRefusal serves another file as the archive.
func (a actRunner) requireRefusal(workflow string, job *githubtest.Job) {
	a.t.Helper()
	a.altered.Store(true)
	defer a.altered.Store(false)
	a.requireText(a.act(workflow, job, false), "does not have the checksum that v1.0.0 records")
	a.requireEqual(strings.Join(a.Requests, ", "), "")
	a.downloads.Store(0)
}

// requireOneSuggestion runs a workflow twice.
func (a actRunner) requireOneSuggestion(workflow string, start func() *githubtest.Job) {
	a.t.Helper()
	a.act(workflow, start(), true)
	a.requireState("1 [web:findings] success")
	a.requireText(strings.Join(githubtest.Blocks(a.ReviewComments[0].Body, "suggestion"), ""), "verbs: [watch]")
	a.requireEqual(fmt.Sprint(a.downloads.Load()), "1")

	a.Writes()
	a.act(workflow, start(), true)
	a.requireEqual(strings.Join(a.Writes(), ", "), "POST /check-runs")
	a.requireEqual(fmt.Sprint(a.downloads.Load()), "1")
}
