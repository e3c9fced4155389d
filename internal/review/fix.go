package review

import (
	"context"
	"errors"

	"github.com/rbacbot/rbacbot/internal/fix"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/tree"
)

// Fixed is a tree with every fix applied that could be. Nothing is on disk until Write.
type Fixed struct {
	Files   map[string][]byte // the new content of each file that changes, by repository path
	Applied []report.Fix      // in order; the lines of each count in the tree that those before it left
	Patch   string            // all of it, for `git apply` at the repository's root
	Left    *report.Report    // the findings of the fixed tree

	writer *fix.Writer // nil for a commit
}

// Write puts the files in the working directory, all of them or none.
func (f *Fixed) Write() error {
	if f.writer == nil {
		return errors.New("the fixes were made for a commit, not for the working directory")
	}
	return f.writer.Write(f.Files)
}

// Fix applies in memory the proven fixes that follow that side or neither, and reviews again, until none is left.
//
// It fixes Options.Head, or else the working directory. With Options.Base, it fixes only the findings that the base lacks.
func Fix(ctx context.Context, options Options, follow object.Follow) (*Fixed, error) {
	w, err := openToFix(ctx, options)
	if err != nil {
		return nil, err
	}
	defer w.close()
	if err := w.configure(options); err != nil {
		return nil, err
	}
	planned, err := w.planAlone(ctx, options)
	if err != nil {
		return nil, err
	}
	f := &fixer{options: options, follow: follow, original: w, current: w, pairs: planned.Jobs, declined: map[string]string{}}
	for _, p := range f.pairs {
		if p.Job != coverageJob {
			f.survey(p.current())
		}
	}
	if f.results, err = f.review(ctx, w, f.pairs); err != nil {
		return nil, err
	}
	for i := range f.pairs {
		if err := f.fixUnit(ctx, i); err != nil {
			return nil, err
		}
	}
	fixed := f.outcome()
	return fixed, w.unread()
}

func openToFix(ctx context.Context, options Options) (*workspace, error) {
	if options.Base != "" {
		return openChange(ctx, options)
	}
	return openAlone(ctx, options, options.Head)
}

// openAlone opens one revision with no base, or else the working directory.
func openAlone(ctx context.Context, options Options, revision string) (*workspace, error) {
	if revision == "" {
		return openDirectory(ctx, options)
	}
	options.Head, options.Base, options.ExactBase = revision, revision, true
	w, err := openChange(ctx, options)
	if err == nil {
		w.base, w.baseID, w.diff = nil, "", nil
	}
	return w, err
}

// withEdits returns the workspace with those files laid over its head.
func (w *workspace) withEdits(files map[string][]byte) *workspace {
	edited := *w
	edited.edits, edited.head = files, w.head.With(files)
	edited.layout, edited.neighbours, edited.mentions = nil, nil, mentions{}
	if w.diff != nil {
		edited.diff = tree.Compare(w.base, edited.head)
	}
	return &edited
}
