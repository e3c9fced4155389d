package review

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/fix"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// maxRounds ends the fixing of a unit should fixes keep bringing each other about.
const maxRounds = 200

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
func Fix(ctx context.Context, options Options, follow report.Follow) (*Fixed, error) {
	w, err := openToFix(ctx, options)
	if err != nil {
		return nil, err
	}
	defer w.close()
	if err := w.configure(options); err != nil {
		return nil, err
	}
	f := &fixer{options: options, follow: follow, original: w, current: w, pairs: w.pairs(), declined: map[string]string{}}
	for _, p := range f.pairs {
		w.remember(p.current())
	}
	if f.results, err = f.review(ctx, w, f.pairs); err != nil {
		return nil, err
	}
	for i := range f.pairs {
		if err := f.fixUnit(ctx, i); err != nil {
			return nil, err
		}
	}
	return f.outcome(), nil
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

// remember reads the files that fixes edit before a worker does. The tree keeps
// them, so a file that someone saves in the meantime is known to have changed.
func (w *workspace) remember(u unit.Unit) {
	if w.headID != "" {
		return
	}
	// What cannot be read is the review's to report.
	for _, input := range w.staticInputs(u) {
		_, _ = w.head.ReadFile(input)
	}
	_ = fs.WalkDir(w.head, u.Path, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && file != u.Path && !strings.HasPrefix(file+"/", u.File("templates")+"/"):
			return fs.SkipDir
		case !entry.IsDir():
			_, _ = w.head.ReadFile(file)
		}
		return nil
	})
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

// fixer is the state of a run of Fix.
type fixer struct {
	options           Options
	follow            report.Follow
	original, current *workspace
	pairs             []pair
	results           []unitResult // of current, one for each pair
	applied           []report.Fix
	declined          map[string]string // by fingerprint, why a finding's fix is not taken
}

func (f *fixer) review(ctx context.Context, w *workspace, pairs []pair) ([]unitResult, error) {
	workers, err := newPool(ctx)
	if err != nil {
		return nil, err
	}
	defer workers.close()
	return workers.reviewAll(ctx, w, f.options, pairs)
}

// fixUnit applies the fixes of one unit until it has none left.
func (f *fixer) fixUnit(ctx context.Context, i int) error {
	for range maxRounds {
		batch := fix.Gather(slices.DeleteFunc(fix.Choose(f.results[i].Part.Findings, f.follow), func(c fix.Choice) bool {
			return f.declined[c.Finding.Fingerprint] != ""
		}))
		if len(batch) == 0 {
			break
		}
		// Each fix was proven alone. Where they do not work together, fewer are tried, down to one.
		objection, err := f.apply(ctx, i, batch)
		for objection != "" && len(batch) > 1 {
			batch = batch[:len(batch)/2]
			objection, err = f.apply(ctx, i, batch)
		}
		if err != nil {
			return err
		}
		f.declined[batch[0].Finding.Fingerprint] = objection
	}
	return nil
}

// apply takes the batch if every unit that reads its files then has the findings that it promises.
func (f *fixer) apply(ctx context.Context, own int, batch fix.Batch) (objection string, err error) {
	changed, err := f.current.head.Edited(batch.Edits())
	if err != nil {
		return "its fix does not apply: " + object.Printable(err.Error()), nil
	}
	files := maps.Clone(changed)
	for name, content := range f.current.edits {
		if _, again := changed[name]; !again {
			files[name] = content
		}
	}
	next := f.original.withEdits(files)
	var readers []int
	var pairs []pair
	for i, p := range f.pairs {
		if p.Head != nil && (i == own || next.reads(*p.Head, sortedKeys(changed))) {
			readers, pairs = append(readers, i), append(pairs, pair{p.Base, cmp.Or(unitAt(next.head, p.Head.Path), p.Head)})
		}
	}
	reviewed, err := f.review(ctx, next, pairs)
	if err != nil {
		return "", err
	}
	results := slices.Clone(f.results)
	for n, i := range readers {
		results[i] = reviewed[n]
		if proven := i == own && len(batch) == 1; !proven && !batch.Explains(f.results[i].Part.Findings, results[i].Part.Findings) {
			return "its fix does not hold in " + object.Quote(f.pairs[i].current().Path) + ", which reads the same file", nil
		}
	}
	f.current, f.results, f.applied = next, results, append(f.applied, batch.Fixes()...)
	return "", nil
}

func (f *fixer) outcome() *Fixed {
	w := f.original
	fixed := &Fixed{Files: map[string][]byte{}, Applied: f.applied, Left: f.current.assemble(f.pairs, f.results, f.options)}
	for name, content := range f.current.edits {
		if old, err := w.head.ReadFile(name); err != nil || !bytes.Equal(old, content) {
			fixed.Files[name] = content
		}
	}
	fixed.Patch = w.head.Patch(fixed.Files)
	for i := range fixed.Left.Findings {
		f.explain(&fixed.Left.Findings[i])
	}
	if w.headID == "" {
		fixed.writer = &fix.Writer{Root: w.root, Read: w.head}
	}
	return fixed
}

// explain says why a finding that has a fix is left. A proposal speaks for itself.
func (f *fixer) explain(left *report.Finding) {
	i := slices.IndexFunc(left.Fixes, func(fix report.Fix) bool { return !fix.Proposal })
	switch why := f.declined[left.Fingerprint]; {
	case i < 0:
	case why != "":
		left.Fixes, left.NoFix = nil, why
	case len(fix.Choose([]report.Finding{*left}, f.follow)) == 0:
		other := left.Fixes[i]
		left.Fixes, left.NoFix = nil, fmt.Sprintf("none that follows the %s was proven; `rbacbot fix --follow %s` would do this: %s", f.follow, other.Follows, other.Label())
	}
}
