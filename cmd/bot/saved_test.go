package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() {
	// windows DIR saves each file below DIR with a byte-order mark, CRLF and no final newline.
	scriptCommands["windows"] = func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Check(filepath.WalkDir(ts.MkAbs(args[0]), func(name string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case entry.Name() == ".git":
				return fs.SkipDir
			case entry.IsDir() || strings.HasPrefix(ts.ReadFile(name), "\ufeff"):
				return nil
			}
			return os.WriteFile(name, []byte("\ufeff"+strings.ReplaceAll(strings.TrimSuffix(ts.ReadFile(name), "\n"), "\n", "\r\n")), 0o644)
		}))
	}
}
