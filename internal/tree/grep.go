package tree

import (
	"context"
	"errors"
	"os/exec"
	"strings"
)

// Grep lists the files of a commit that have one of the extensions and hold one of the texts.
func (r *Repository) Grep(ctx context.Context, commit string, texts, extensions []string) ([]string, error) {
	args := []string{"grep", "-l", "-z", "-F", "-I", "--no-color", "--no-recurse-submodules", "-f", "-", commit, "--"}
	for _, extension := range extensions {
		args = append(args, "*"+extension)
	}
	cmd := r.command(ctx, args...)
	cmd.Stdin = strings.NewReader(strings.Join(texts, "\n"))
	out, err := cmd.Output()
	if exit, exited := errors.AsType[*exec.ExitError](err); exited && exit.ExitCode() == 1 {
		return nil, nil // no file matches
	}
	var files []string
	for _, record := range strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 }) {
		files = append(files, strings.TrimPrefix(record, commit+":"))
	}
	return files, err
}
