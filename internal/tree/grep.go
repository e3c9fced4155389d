package tree

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
)

// Grep lists the files of a commit that have one of the extensions and hold one of the texts.
// Each search is made once, so one that will be needed can be started ahead.
func (r *Repository) Grep(ctx context.Context, commit string, texts, extensions []string) ([]string, error) {
	known, _ := r.searches.LoadOrStore(fmt.Sprintf("%s %q %q", commit, texts, extensions), sync.OnceValues(func() ([]string, error) {
		return r.grep(ctx, commit, texts, extensions)
	}))
	search, _ := known.(func() ([]string, error))
	files, err := search()
	return slices.Clone(files), err
}

func (r *Repository) grep(ctx context.Context, commit string, texts, extensions []string) ([]string, error) {
	// On files as small as manifests, git's threads spend more on locks than they gain.
	args := []string{"grep", "--threads=1", "-l", "-z", "-F", "--text", "--no-color", "--no-recurse-submodules", "-f", "-", commit, "--"}
	for _, extension := range extensions {
		args = append(args, "*"+extension)
	}
	cmd := r.command(ctx, args...)
	cmd.Stdin = strings.NewReader(strings.Join(texts, "\n"))
	var complaints strings.Builder
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if complaints.Len() > 0 { // its exit status does not tell that it could not read a file
		return nil, fmt.Errorf("git grep: %s", strings.TrimSpace(complaints.String()))
	}
	if exit, exited := errors.AsType[*exec.ExitError](err); exited && exit.ExitCode() == 1 {
		return nil, nil // no file matches
	}
	var files []string
	for _, record := range strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 }) {
		files = append(files, strings.TrimPrefix(record, commit+":"))
	}
	return files, err
}
