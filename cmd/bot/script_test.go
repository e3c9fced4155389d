package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/rbacbot/rbacbot/e2e/program"
)

func TestMain(m *testing.M) { program.Main(m) }

// TestScripts runs the transcripts in each folder of testdata. With UPDATE=1, a failing `cmp` rewrites its expected file.
func TestScripts(t *testing.T) {
	dirs, err := os.ReadDir("testdata")
	if err != nil {
		t.Fatal(err)
	}
	modules, err := filepath.Abs("../../testdata/modules")
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Dir(program.Path(t)) + string(os.PathListSeparator) + os.Getenv("PATH")
	for _, dir := range dirs {
		t.Run(dir.Name(), func(t *testing.T) {
			testscript.Run(t, testscript.Params{
				Dir:           filepath.Join("testdata", dir.Name()),
				UpdateScripts: os.Getenv("UPDATE") != "",
				Setup: func(env *testscript.Env) error {
					env.Vars = append(env.Vars, "PATH="+path, "MODULES="+modules, "RBACBOT_OFFLINE=1", "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
						"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_AUTHOR_DATE=2026-01-01T00:00:00Z",
						"GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com", "GIT_COMMITTER_DATE=2026-01-01T00:00:00Z")
					return nil
				},
				Cmds: scriptCommands,
			})
		})
	}
}
