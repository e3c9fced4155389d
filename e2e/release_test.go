package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestRelease runs the scripts of a release on a repository and its origin, and then the Action's, with stand-ins for Go, buildah and gh.
func TestRelease(t *testing.T) {
	if _, err := exec.LookPath("sha256sum"); err != nil {
		t.Skip("a release needs sha256sum")
	}
	project, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Files: []string{"testdata/release.txtar"},
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, strings.Fields("GIT_CONFIG_NOSYSTEM=1 GIT_CONFIG_GLOBAL="+os.DevNull+
				" GIT_AUTHOR_NAME=test GIT_AUTHOR_EMAIL=test@example.com GIT_COMMITTER_NAME=test GIT_COMMITTER_EMAIL=test@example.com")...)
			env.Setenv("PROJECT", project)
			return nil
		},
	})
}
