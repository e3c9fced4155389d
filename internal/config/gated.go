package config

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// readGated returns the target's configuration with the exceptions that head adds to it.
func (r *Run) readGated(name string) (*Config, error) {
	if name != FileName && !r.change.Target.Exists(name) && !r.change.Head.Exists(name) {
		return nil, fmt.Errorf("cannot read the configuration: neither the target branch nor the pull request has %s", name)
	}
	// A pull request must not set its own rules, but neither may it break those of the next.
	proposed, proposedErr := r.readAt(r.change.Head, name)
	changed := r.change.ChangesFile(name) || (name == FileName && r.change.ChangesFile(OtherFileName))
	if changed && proposedErr != nil {
		return nil, proposedErr
	}
	settled, err := r.readAt(r.change.Target, name)
	if err != nil && !changed {
		return nil, err
	} else if err != nil {
		settled = &Config{} // this is the change that repairs it
	}
	r.Settled = settled
	if changed {
		known := settled.Exceptions()
		if old, err := r.readAt(r.change.Base, name); err == nil {
			known = append(known, old.Exceptions()...)
		}
		r.Added = Added(proposed.Exceptions(), known)
	}
	gated := settled.With(r.Added)
	for _, file := range r.change.Diff.Files {
		if isLinterFile(file) && !settled.Excludes(file) {
			r.Added = append(r.Added, r.addedExclusions(file)...)
		}
	}
	return gated, nil
}

// addedExclusions returns the exclusions of one of head's .dmtlint.yaml files that did not hold in its folder before.
func (r *Run) addedExclusions(file string) []Exception {
	proposed, err := ReadLinter(r.change.Head, file)
	if err != nil {
		return nil // it is gone, or CheckLinterFiles refuses it
	}
	var known []Exception
	for _, files := range []*tree.Tree{r.change.Base, r.change.Target} {
		if old, err := ReadLinter(files, NearestLinterFile(files, path.Dir(file))); err == nil {
			known = append(known, old.Exceptions()...)
		}
	}
	return Added(proposed.Exceptions(), known)
}

// CheckLinterFiles refuses a .dmtlint.yaml of head that the run may read and that does not parse.
func (r *Run) CheckLinterFiles() error {
	dirs := []string{"."}
	for _, name := range r.change.Paths {
		dirs = append(dirs, unit.Candidates(r.change.Head, name)...)
	}
	var files []string
	for _, dir := range slices.DeleteFunc(dirs, r.Excludes) {
		files = append(files, NearestLinterFile(r.change.Head, dir))
	}
	slices.Sort(files)
	for _, file := range slices.Compact(files) {
		if _, err := ReadLinter(r.change.Head, file); err != nil {
			return err
		}
	}
	return nil
}

// For returns all that decides which findings of a unit are reported, and at which level.
func (r *Run) For(p unit.Pair) *Config {
	files, u, c := r.change.Head, object.Current(p), r.Config
	if !u.IsModule() {
		return c
	}
	if r.Gated {
		files, u = r.change.Target, cmp.Or(p.Base, p.Head)
	}
	// Head's files were checked, so an error means that this is the change that repairs the base's.
	if root, module, err := FindLinters(files, *u); err == nil {
		c = c.ForModule(root, module)
	}
	if !r.Gated || p.Head == nil {
		return c
	}
	if _, module, err := FindLinters(r.change.Head, *p.Head); err == nil {
		return c.With(slices.DeleteFunc(slices.Clone(r.Added), func(e Exception) bool { return e.At.File != module.Path }))
	}
	return c
}

func isLinterFile(file string) bool { return path.Base(file) == LinterFileName }
