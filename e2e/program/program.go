// Package program builds rbacbot for the tests that run it as a process.
//
// It is built as users get it, also under `go test -race`: tests start it again and again, and the
// detector slows each start. With GOFLAGS=-race the program has the detector too.
package program

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

var dir string

// Main runs a package's tests, and removes the program after them.
func Main(m *testing.M) {
	var err error
	if dir, err = os.MkdirTemp("", "rbacbot-program-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	m.Run()
}

// Path returns the program, which the first call builds.
func Path(t testing.TB) string {
	t.Helper()
	if err := build(); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, "rbacbot")
}

var build = sync.OnceValue(func() error {
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return err
	}
	root := filepath.Dir(strings.TrimSpace(string(module)))
	// `go run` keeps what it has linked, where `go build` links anew. With -exec=cp it copies the program to its argument.
	link := exec.Command("go", "run", "-tags=kustomize_disable_go_plugin_support", "-exec=cp", filepath.Join(root, "cmd", "bot"), filepath.Join(dir, "rbacbot"))
	if out, err := link.CombinedOutput(); err != nil {
		return fmt.Errorf("building rbacbot: %w\n%s", err, out)
	}
	// Go keeps a test's result until a file that the test itself looked at changes.
	for _, source := range []string{"go.mod", "cmd", "internal"} {
		err = errors.Join(err, filepath.WalkDir(filepath.Join(root, source), func(_ string, _ fs.DirEntry, err error) error { return err }))
	}
	return err
})
