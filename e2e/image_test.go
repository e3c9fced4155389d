//go:build image

package e2e

import (
	"bytes"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/rbacbot/rbacbot/internal/github/githubtest"
)

const (
	imageVersion = "v0.0.0-test"
	runnerUser   = "1001"
	maxImageMB   = 120

	containerTemp = "/github/runner_temp"
)

// TestImage builds and pushes the image as a release does, pulls it by digest, and reviews a pull request in it.
func TestImage(t *testing.T) {
	h := newImageHost(t)
	container := h.run("buildah", "from", "--quiet", "docker://"+h.release())

	root := h.run("buildah", "mount", container)
	size, _ := strconv.Atoi(strings.Fields(h.run("du", "-sm", root))[0])
	t.Logf("the image holds %d MB", size)
	if size == 0 || size > maxImageMB {
		t.Errorf("want at most %d MB", maxImageMB)
	}
	entrypoint := h.run("buildah", "inspect", "--format", "{{index .OCIv1.Config.Entrypoint 0}}", container)
	if said := h.run("buildah", "run", container, entrypoint, "--version"); !strings.Contains(said, imageVersion) {
		t.Errorf("--version says %q", said)
	}

	p := &pull{Server: githubtest.New(t), t: t, module: widgets}
	p.Copy(widgets.source(t), p.path(""))
	p.OpenPullRequest()
	p.push(p.rewrite(widgets.conditional, `- get\n`, "- get\n  - delete\n"))
	job := p.StartJob("pull_request")
	overTLS(t, p.Server, job, filepath.Join(root, "etc/ssl/certs/ca-certificates.crt"))

	flags := h.step(job)
	step := h.command("buildah", slices.Concat([]string{"run"}, flags, []string{container, entrypoint, "action"})...)
	log, _ := step.CombinedOutput()
	if step.ProcessState.ExitCode() != 1 || bytes.Contains(log, []byte("::warning::")) || job.Outputs()["verdict"] != "fail" {
		t.Fatalf("%v with the outputs %v, want a failed check:\n%s", step.ProcessState, job.Outputs(), log)
	}
	if len(p.IssueComments) != 1 || len(p.ReviewComments) == 0 || len(p.Checks) != 1 {
		t.Fatalf("%d summaries, %d comments and %d checks were posted:\n%s", len(p.IssueComments), len(p.ReviewComments), len(p.Checks), log)
	}
	p.requireText(p.IssueComments[0].Body, "delete")
	p.requireText(job.Summary(), "delete")

	// A later step, which is not root, reads the report.
	later := h.command("setpriv", "--reuid", runnerUser, "--regid", runnerUser, "--clear-groups",
		"sh", "-c", `grep -q '"verdict": "fail"' "$0"`, strings.TrimPrefix(job.Outputs()["report"], containerTemp+"/"))
	later.Dir = job.Env["RUNNER_TEMP"]
	if out, err := later.CombinedOutput(); err != nil {
		t.Errorf("the runner's user cannot use the report: %v\n%s", err, out)
	}
}

// imageHost is a buildah with a store and a registry of its own.
type imageHost struct {
	t        *testing.T
	env      []string
	registry string
}

func newImageHost(t *testing.T) *imageHost {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, listener.Close())
	h := &imageHost{t: t, registry: listener.Addr().String()}
	home := t.TempDir()
	must(t, os.CopyFS(home, fstest.MapFS{".config/containers/registries.conf": {Data: fmt.Appendf(nil, "[[registry]]\nlocation = %q\ninsecure = true\n", h.registry)}}))
	h.env = append(os.Environ(), "HOME="+home, "BUILDAH_ISOLATION=chroot", "PLATFORMS=linux/"+runtime.GOARCH,
		"CONTAINERS_STORAGE_CONF="+h.file("[storage]\ndriver = 'vfs'\ngraphroot = %q\nrunroot = %q\n", t.TempDir(), t.TempDir()))

	server := h.command("docker-registry", "serve", h.file("{version: 0.1, storage: {filesystem: {rootdirectory: %q}}, http: {addr: %q}}", t.TempDir(), h.registry))
	must(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // the end of the test's context has killed it
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		if response, err := http.Get("http://" + h.registry + "/v2/"); err == nil {
			response.Body.Close()
			return h
		} else if time.Now().After(deadline) {
			t.Fatal("the registry did not start: ", err)
		}
	}
}

// release returns the pushed image's address. One Debian stands in for both base images, with this machine's Go mounted in it.
func (h *imageHost) release() string {
	rootfs := os.Getenv("RBACBOT_ROOTFS")
	if rootfs == "" {
		h.t.Fatal("RBACBOT_ROOTFS is not set; run `make test-image`")
	}
	const base = "localhost/stand-in"
	container := h.run("buildah", "from", "scratch")
	h.run("buildah", "add", container, rootfs, "/")
	h.run("buildah", "config", "--env", "PATH=/go/GOROOT/bin:/usr/sbin:/usr/bin", "--env", "GOPROXY=off",
		"--env", "GOMODCACHE=/go/GOMODCACHE", "--env", "GOCACHE=/go/GOCACHE", container)
	h.run("buildah", "commit", "--rm", container, base)

	args := []string{h.registry + "/rbacbot", imageVersion, "--pull-never", "--build-arg", "BUILD_IMAGE=" + base, "--build-arg", "GIT_IMAGE=" + base}
	for _, folder := range []string{"GOROOT", "GOMODCACHE", "GOCACHE"} {
		args = append(args, "--volume", h.run("env", "HOME="+os.Getenv("HOME"), "go", "env", folder)+":/go/"+folder)
	}
	return h.run("../scripts/image.sh", args...)
}

// step returns the mounts and variables that the runner gives a container, and hands the workspace to the runner's user.
func (h *imageHost) step(job *githubtest.Job) (flags []string) {
	env := map[string]string{"HOME": "/github/home"}
	workspace, files, home := job.Workspace.Dir, job.Env["RUNNER_TEMP"], h.t.TempDir()
	inContainer := strings.NewReplacer(workspace, "/github/workspace", files, containerTemp)
	for name, value := range job.Env {
		env[name] = inContainer.Replace(value)
	}
	env["INPUT_FAIL-ON"] = "warning"

	h.run("chown", "-R", runnerUser+":"+runnerUser, workspace, files, home)
	flags = []string{"--workingdir", "/github/workspace",
		"--volume", workspace + ":/github/workspace", "--volume", files + ":" + containerTemp, "--volume", home + ":/github/home"}
	for name, value := range env {
		flags = append(flags, "--env", name+"="+value)
	}
	return flags
}

// overTLS has the job reach the server by HTTPS, with a certificate that is added to the image's own.
func overTLS(t *testing.T, server *githubtest.Server, job *githubtest.Job, bundle string) {
	plain, err := url.Parse(server.URL)
	must(t, err)
	front := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(plain))
	t.Cleanup(front.Close)
	for name, value := range job.Env {
		job.Env[name] = strings.Replace(value, server.URL, front.URL, 1)
	}

	trusted, err := os.ReadFile(bundle)
	must(t, err)
	if n := bytes.Count(trusted, []byte("BEGIN CERTIFICATE")); n < 100 {
		t.Errorf("the image trusts only %d authorities", n)
	}
	must(t, os.WriteFile(bundle, append(trusted, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})...), 0o644))
}

func (h *imageHost) command(program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(h.t.Context(), program, args...)
	command.Env = h.env
	return command
}

func (h *imageHost) run(program string, args ...string) string {
	h.t.Helper()
	var stderr bytes.Buffer
	command := h.command(program, args...)
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		h.t.Fatalf("%s: %v\n%s%s", command, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func (h *imageHost) file(format string, args ...any) string {
	name := filepath.Join(h.t.TempDir(), "config")
	must(h.t, os.WriteFile(name, fmt.Appendf(nil, format, args...), 0o644))
	return name
}
