package review

import (
	"cmp"
	"path"
	"slices"

	"github.com/rbacbot/rbacbot/internal/config"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// checkLinterFiles refuses a .dmtlint.yaml of head that the run may read and that does not parse.
func (w *workspace) checkLinterFiles() error {
	if w.inWorker {
		return nil // its parent has, and it takes a walk of the whole tree
	}
	dirs := []string{"."}
	for _, name := range w.paths {
		dirs = append(dirs, unit.Candidates(w.head, name)...)
	}
	var files []string
	for _, dir := range slices.DeleteFunc(dirs, w.config.Excludes) {
		files = append(files, config.NearestLinterFile(w.head, dir))
	}
	slices.Sort(files)
	for _, file := range slices.Compact(files) {
		if _, err := config.ReadLinter(w.head, file); err != nil {
			return err
		}
	}
	return nil
}

// configOf returns all that decides which findings of a unit are reported, and at which level.
func (w *workspace) configOf(p pair) *config.Config {
	files, u := w.head, p.current()
	if u.Kind != unit.Module {
		return w.config
	}
	if w.gate != nil {
		files, u = w.target, *cmp.Or(p.Base, p.Head)
	}
	root, module, err := config.FindLinters(files, u)
	if err != nil {
		return w.withOwnExclusions(w.config, p) // head's files were checked, so this is the change that repairs the base's
	}
	return w.withOwnExclusions(w.config.ForModule(root, module), p)
}

// touchesLinter reports whether the change alters a .dmtlint.yaml that a module reads.
func (w *workspace) touchesLinter(files *tree.Tree, dir string) bool {
	if !slices.ContainsFunc(w.diff.Files, isLinterFile) {
		return false
	}
	if !w.diff.Touches(config.LinterFileName) && !w.diff.Touches(config.NearestLinterFile(files, dir)) {
		return false
	}
	u := unitAt(files, dir)
	return u != nil && u.Kind == unit.Module
}

func isLinterFile(file string) bool { return path.Base(file) == config.LinterFileName }
