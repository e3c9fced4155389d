package review

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/rbacbot/rbacbot/internal/config"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
	argorules "github.com/rbacbot/rbacbot/internal/rules/argocd"
	"github.com/rbacbot/rbacbot/internal/rules/exception"
	"github.com/rbacbot/rbacbot/internal/tree"
)

// gate is how a pull request is configured: by its target branch, and by the exceptions that it adds.
type gate struct {
	settled *config.Config     // the target's, without the pull request's exceptions
	added   []config.Exception // those of every file
}

// readGatedConfig returns the target's configuration with the exceptions that head adds to it.
func (w *workspace) readGatedConfig(name string) (*config.Config, error) {
	if name != config.FileName && !w.target.Exists(name) && !w.head.Exists(name) {
		return nil, fmt.Errorf("cannot read the configuration: neither the target branch nor the pull request has %s", name)
	}
	// A pull request must not set its own rules, but neither may it break those of the next.
	proposed, proposedErr := readConfigAt(w.head, name)
	changed := w.changesFile(name) || (name == config.FileName && w.changesFile(config.OtherFileName))
	if changed && proposedErr != nil {
		return nil, proposedErr
	}
	settled, err := readConfigAt(w.target, name)
	if err != nil && !changed {
		return nil, err
	} else if err != nil {
		settled = &config.Config{} // this is the change that repairs it
	}
	w.gate = &gate{settled: settled}
	if changed {
		known := settled.Exceptions()
		if old, err := readConfigAt(w.base, name); err == nil {
			known = append(known, old.Exceptions()...)
		}
		w.gate.added = config.Added(proposed.Exceptions(), known)
	}
	gated := settled.With(w.gate.added)
	for _, file := range w.diff.Files {
		if isLinterFile(file) && !settled.Excludes(file) {
			w.gate.added = append(w.gate.added, w.addedExclusions(file)...)
		}
	}
	return gated, nil
}

// changesFile reports whether the change alters a file, or the one that it links to.
func (w *workspace) changesFile(name string) bool {
	resolved, _ := w.head.Resolve(name)
	return w.diff.Touches(name) || w.diff.Touches(resolved)
}

// readConfigAt reads a tree's configuration. The usual name stands for either spelling.
func readConfigAt(files *tree.Tree, name string) (_ *config.Config, err error) {
	if name == config.FileName {
		if name, err = config.Name(files); err != nil {
			return nil, err
		}
	}
	if reason := files.Unseen(name); reason != nil {
		return nil, fmt.Errorf("cannot read the configuration: %s %w", name, reason)
	}
	data, err := files.ReadFile(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read the configuration: %w", err)
	}
	return parseConfig(name, data)
}

// addedExclusions returns the exclusions of one of head's .dmtlint.yaml files that did not hold in its folder before.
func (w *workspace) addedExclusions(file string) []config.Exception {
	proposed, err := config.ReadLinter(w.head, file)
	if err != nil {
		return nil // it is gone, or checkLinterFiles refuses it
	}
	var known []config.Exception
	for _, files := range []*tree.Tree{w.base, w.target} {
		if old, err := config.ReadLinter(files, config.NearestLinterFile(files, path.Dir(file))); err == nil {
			known = append(known, old.Exceptions()...)
		}
	}
	return config.Added(proposed.Exceptions(), known)
}

// withOwnExclusions adds to a module's configuration what the pull request adds to its .dmtlint.yaml.
func (w *workspace) withOwnExclusions(c *config.Config, p pair) *config.Config {
	if w.gate == nil || p.Head == nil {
		return c
	}
	_, module, err := config.FindLinters(w.head, *p.Head)
	if err != nil {
		return c
	}
	return c.With(slices.DeleteFunc(slices.Clone(w.gate.added), func(e config.Exception) bool { return e.At.File != module.Path }))
}

// awaitsApproval reports whether an ignored finding is a risk that approvers must still see,
// because nothing but the pull request's own exception hides it.
func (w *workspace) awaitsApproval(f rules.Finding) bool {
	grave := f.Severity.Compare(report.High) >= 0 || argorules.IsAboutGain(f.Rule)
	return w.gate != nil && len(w.config.Approvers) > 0 && grave && !w.gate.settled.Ignores(f.Rule.ID, f.At.File)
}

const awaitingApproval = " An `ignore` entry of this pull request covers it, so it is only a note; it still needs approval."

// addGate gives the report its approvers and, in one shard only, a finding for each new exception.
func (w *workspace) addGate(r *report.Report) {
	if w.gate == nil {
		return
	}
	r.Approvers = w.config.Approvers
	if !r.Shard.Takes(0) {
		return
	}
	for _, e := range w.gate.added {
		f := exception.Finding(e)
		if f.Level = w.gate.settled.Level(f.Rule.ID, f.Rule.Level); f.Level != report.Off && !w.gate.settled.Ignores(f.Rule.ID, f.At.File) {
			r.Findings = append(r.Findings, w.describeIn("", f.At.File, f, true))
		}
	}
}
