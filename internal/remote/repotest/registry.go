//go:build real

package repotest

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"golang.org/x/crypto/bcrypt"
)

// Registry is a real OCI registry that asks for a password.
type Registry struct {
	Host    string
	Storage string // its folder
}

// StartRegistry runs docker-registry until the test ends.
func StartRegistry(t *testing.T) *Registry {
	t.Helper()
	dir := t.TempDir()
	r := &Registry{Storage: filepath.Join(dir, "storage")}
	hash, err := bcrypt.GenerateFromPassword([]byte("password"), bcrypt.MinCost)
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "htpasswd"), fmt.Appendf(nil, "user:%s\n", hash), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "config.yml"), fmt.Appendf(nil,
		"version: 0.1\nhttp: {addr: '127.0.0.1:0'}\nstorage: {filesystem: {rootdirectory: %q}}\nauth: {htpasswd: {realm: test, path: %q}}\n",
		r.Storage, filepath.Join(dir, "htpasswd")), 0o600))

	program := "docker-registry" // Debian's name for it
	if _, err := exec.LookPath(program); err != nil {
		program = "registry"
	}
	cmd := exec.CommandContext(t.Context(), program, "serve", filepath.Join(dir, "config.yml"))
	log, err := cmd.StderrPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the context has ended it
	listening := regexp.MustCompile(`listening on (127\.0\.0\.1:\d+)`)
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if match := listening.FindStringSubmatch(lines.Text()); match != nil {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			r.Host = match[1]
			return r
		}
	}
	t.Fatal("the registry ended before it listened")
	return nil
}

// Login runs `helm registry login`.
func (r *Registry) Login(t *testing.T) {
	t.Helper()
	Helm(t, "registry", "login", r.Host, "--plain-http", "--username", "user", "--password", "password")
}

// Push runs `helm push`, and returns the address of the repository.
func (r *Registry) Push(t *testing.T, archive []byte) string {
	t.Helper()
	file, address := filepath.Join(t.TempDir(), "chart.tgz"), "oci://"+r.Host+"/charts"
	must(t, os.WriteFile(file, archive, 0o600))
	Helm(t, "push", file, address, "--plain-http")
	return address
}

// Helm runs the real Helm, and returns all that it printed.
func Helm(t *testing.T, args ...string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "helm", args...).CombinedOutput()
	if err != nil {
		t.Fatalf("helm %v: %v\n%s", args, err, out)
	}
	return string(out)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
