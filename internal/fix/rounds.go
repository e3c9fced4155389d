package fix

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// maxRounds ends the fixing of a unit should fixes keep bringing each other about.
const maxRounds = 200

// Rounds applies the proven fixes that follow one side or neither, and reviews again, until none is left.
type Rounds struct {
	Original *unit.Change
	Follow   object.Follow
	Jobs     []Job
	// Elsewhere has the units of other shards, in which nothing can be proven.
	Elsewhere []unit.Pair
	// Review does some of the jobs, given by their positions, on a head with those files.
	Review func(edits map[string][]byte, jobs []int) ([]report.Report, error)

	Edits   map[string][]byte // the files as they are by now
	Parts   []report.Report   // of each job, with those
	Applied []report.Fix      // in order; the lines of each count in the tree that those before it left

	links    []link
	declined map[string]string // by fingerprint, why a finding's fix is not taken
}

// Job is a part of a review whose findings may have fixes.
type Job struct {
	unit.Pair
	ReadsAll bool // any file may bear on it
}

// Run reviews every job, and does the rounds.
func (f *Rounds) Run() (err error) {
	var all []int
	for i, job := range f.Jobs {
		all = append(all, i)
		f.survey(job)
	}
	if f.Parts, err = f.Review(nil, all); err != nil {
		return err
	}
	return f.fixAll(func(Job) int { return maxRounds })
}

// fixAll gives each job some rounds. Most fixes of different jobs have nothing to do with each other, so they share rounds until one fails.
func (f *Rounds) fixAll(rounds func(Job) int) (err error) {
	f.declined = map[string]string{}
	shared := 0
	for objection := ""; objection == "" && err == nil; shared++ {
		jobs := slices.DeleteFunc(f.fixable(), func(i int) bool { return rounds(f.Jobs[i]) <= shared+1 })
		if len(jobs) < 2 {
			break
		}
		objection, err = f.apply(jobs, f.batchFor(jobs...))
	}
	for i := 0; i < len(f.Jobs) && err == nil; i++ {
		err = f.fixUnit(i, max(1, rounds(f.Jobs[i])-shared))
	}
	return err
}

// fixable lists the jobs that have a fix to apply.
func (f *Rounds) fixable() (jobs []int) {
	for i := range f.Parts {
		if len(f.batchFor(i)) > 0 {
			jobs = append(jobs, i)
		}
	}
	return jobs
}

func (f *Rounds) batchFor(jobs ...int) Batch {
	var findings []report.Finding
	for _, i := range jobs {
		findings = append(findings, f.Parts[i].Findings...)
	}
	return Gather(slices.DeleteFunc(Choose(findings, f.Follow), f.isDeclined))
}

// survey notes the links among the files that fixes edit. It also reads those files before a worker
// does: the tree keeps them, so one that someone saves in the meantime is known to have changed.
func (f *Rounds) survey(job Job) {
	w, u := f.Original, *object.Current(job.Pair)
	if job.ReadsAll && u.Path == "." {
		return
	}
	// What cannot be read is the review's to report.
	for _, input := range w.Layout(object.Head).Inputs(u) {
		_, _ = w.Head.ReadFile(input)
	}
	_ = fs.WalkDir(w.Head, u.Path, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && file != u.Path && !strings.HasPrefix(file+"/", u.File("templates")+"/"):
			return fs.SkipDir
		case entry.Type()&fs.ModeSymlink != 0:
			if target, err := w.Head.Resolve(file); err == nil {
				f.links = append(f.links, link{u.Path, file, target})
			}
		case !entry.IsDir() && w.HeadID == "":
			_, _ = w.Head.ReadFile(file)
		}
		return nil
	})
}

// link is a symbolic link in a unit. Its target may serve others, so a fix for that unit leaves it alone.
type link struct{ unit, name, target string }

// isDeclined reports whether a fix is not to be taken, and notes why.
func (f *Rounds) isDeclined(c Choice) bool {
	for _, l := range f.links {
		if l.unit == c.Finding.Unit && slices.ContainsFunc(c.Fix.Edits, func(e object.Edit) bool { return strings.HasPrefix(e.File+"/", l.target+"/") }) {
			f.declined[c.Finding.Fingerprint] = fmt.Sprintf("%s is a symbolic link, and is left alone; edit %s, for which `rbacbot lint` shows the patch", object.Quote(l.name), object.Quote(l.target))
		}
	}
	return f.declined[c.Finding.Fingerprint] != ""
}

// fixUnit applies the fixes of one unit until it has none left, or no more tries.
func (f *Rounds) fixUnit(i, tries int) error {
	for ; tries > 0; tries-- {
		batch := f.batchFor(i)
		if len(batch) == 0 {
			break
		}
		// Each fix was proven alone. Where they do not work together, fewer are tried, down to one.
		objection, err := f.apply([]int{i}, batch)
		for objection != "" && len(batch) > 1 {
			batch = batch[:len(batch)/2]
			objection, err = f.apply([]int{i}, batch)
		}
		if err != nil {
			return err
		}
		f.declined[batch[0].Finding.Fingerprint] = objection
	}
	return nil
}

// apply takes the batch if every unit that reads its files then has the findings that it promises.
func (f *Rounds) apply(own []int, batch Batch) (objection string, err error) {
	changed, err := f.Original.Head.With(f.Edits).Edited(batch.Edits())
	if err != nil {
		return "its fix does not apply: " + object.Printable(err.Error()), nil
	}
	files := maps.Clone(changed)
	for name, content := range f.Edits {
		if _, again := changed[name]; !again {
			files[name] = content
		}
	}
	next := (&unit.Change{Change: f.Original.WithEdits(files), Settings: f.Original.Settings}).Layout(object.Head)
	reads := func(pair unit.Pair) bool {
		return pair.Head != nil && slices.ContainsFunc(slices.Collect(maps.Keys(changed)), func(name string) bool { return next.Reads(*pair.Head, name) })
	}
	if slices.ContainsFunc(f.Elsewhere, reads) {
		return "another shard reviews a chart that reads the same file", nil
	}
	var readers []int
	for i, job := range f.Jobs {
		if job.Head != nil && (slices.Contains(own, i) || job.ReadsAll || reads(job.Pair)) {
			readers = append(readers, i)
		}
	}
	reviewed, err := f.Review(files, readers)
	if err != nil {
		return "", err
	}
	parts := slices.Clone(f.Parts)
	for n, i := range readers {
		parts[i] = reviewed[n]
		if proven := len(own) == 1 && i == own[0] && len(batch) == 1; !proven && !batch.Explains(f.Parts[i].Findings, parts[i].Findings) {
			return "its fix does not hold in " + object.Quote(f.Jobs[i].Head.Path) + ", which reads the same file", nil
		}
	}
	f.Edits, f.Parts, f.Applied = files, parts, append(f.Applied, batch.Fixes()...)
	return "", nil
}

// explain says why a finding that has a fix is left. A proposal speaks for itself.
func (f *Rounds) explain(left *report.Finding) {
	i := slices.IndexFunc(left.Fixes, func(fix report.Fix) bool { return !fix.Proposal })
	switch why := f.declined[left.Fingerprint]; {
	case i < 0:
	case why != "":
		left.Fixes, left.NoFix = nil, why
	case f.Follow == object.FollowChange:
	case len(Choose([]report.Finding{*left}, f.Follow)) == 0:
		other := left.Fixes[i]
		left.Fixes, left.NoFix = nil, fmt.Sprintf("none that follows the %s was proven; `rbacbot fix --follow %s` would do this: %s", f.Follow, other.Follows, other.Label())
	}
}

// Fixed is a tree with every fix applied that could be. Nothing is on disk until Write.
type Fixed struct {
	Files   map[string][]byte // the new content of each file that changes, by repository path
	Applied []report.Fix      // in order; the lines of each count in the tree that those before it left
	Patch   string            // all of it, for `git apply` at the repository's root
	Left    *report.Report    // the findings of the fixed tree

	writer *Writer // nil for a commit
}

// Write puts the files in the working directory, all of them or none.
func (f *Fixed) Write() error {
	if f.writer == nil {
		return errors.New("the fixes were made for a commit, not for the working directory")
	}
	return f.writer.Write(f.Files)
}

// changed returns the files that differ from head's by now.
func (f *Rounds) changed() map[string][]byte {
	files := map[string][]byte{}
	for name, content := range f.Edits {
		if old, err := f.Original.Head.ReadFile(name); err != nil || !bytes.Equal(old, content) {
			files[name] = content
		}
	}
	return files
}

// Outcome returns what the rounds did, given the report of the fixed tree.
func (f *Rounds) Outcome(left *report.Report) *Fixed {
	w := f.Original
	fixed := &Fixed{Files: f.changed(), Applied: f.Applied, Left: left}
	fixed.Patch = w.Head.Patch(fixed.Files)
	for i := range fixed.Left.Findings {
		f.explain(&fixed.Left.Findings[i])
	}
	if w.HeadID == "" {
		fixed.writer = &Writer{Root: w.Root, Read: w.Head}
	}
	return fixed
}
