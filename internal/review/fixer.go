package review

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/fix"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// maxRounds ends the fixing of a unit should fixes keep bringing each other about.
const maxRounds = 200

// fixer is the state of a run of Fix.
type fixer struct {
	options           Options
	follow            object.Follow
	original, current *workspace
	pairs             []pair
	results           []unitResult // of current, one for each pair
	links             []link
	applied           []report.Fix
	declined          map[string]string // by fingerprint, why a finding's fix is not taken
}

// survey notes the links among the files that fixes edit. It also reads those files before a worker
// does: the tree keeps them, so one that someone saves in the meantime is known to have changed.
func (f *fixer) survey(u unit.Unit) {
	w := f.original
	// What cannot be read is the review's to report.
	for _, input := range w.staticInputs(u) {
		_, _ = w.head.ReadFile(input)
	}
	_ = fs.WalkDir(w.head, u.Path, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && file != u.Path && !strings.HasPrefix(file+"/", u.File("templates")+"/"):
			return fs.SkipDir
		case entry.Type()&fs.ModeSymlink != 0:
			if target, err := w.head.Resolve(file); err == nil {
				f.links = append(f.links, link{u.Path, file, target})
			}
		case !entry.IsDir() && w.headID == "":
			_, _ = w.head.ReadFile(file)
		}
		return nil
	})
}

// link is a symbolic link in a unit. Its target may serve others, so a fix for that unit leaves it alone.
type link struct{ unit, name, target string }

// isDeclined reports whether a fix is not to be taken, and notes why.
func (f *fixer) isDeclined(c fix.Choice) bool {
	for _, l := range f.links {
		if l.unit == c.Finding.Unit && slices.ContainsFunc(c.Fix.Edits, func(e object.Edit) bool { return strings.HasPrefix(e.File+"/", l.target+"/") }) {
			f.declined[c.Finding.Fingerprint] = fmt.Sprintf("%s is a symbolic link, and is left alone; edit %s, for which `rbacbot lint` shows the patch", object.Quote(l.name), object.Quote(l.target))
		}
	}
	return f.declined[c.Finding.Fingerprint] != ""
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
		batch := fix.Gather(slices.DeleteFunc(fix.Choose(f.results[i].Part.Findings, f.follow), f.isDeclined))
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
		if p.Head != nil && (i == own || p.Job != unitJob || p.OnlyDeployed || next.reads(*p.Head, sortedKeys(changed))) {
			p.Head = cmp.Or(unitAt(next.head, p.Head.Path), p.Head)
			readers, pairs = append(readers, i), append(pairs, p)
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
