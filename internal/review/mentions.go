package review

import (
	"bytes"
	"context"
	"io/fs"
	"path"
	"regexp"
	"slices"

	"github.com/rbacbot/rbacbot/internal/unit"
)

// mentionable are the extensions of the files that may spell a role's name.
var mentionable = []string{".yaml", ".yml", ".json", ".tpl"}

// fewFiles is how many are read in less time than git takes to start and search them.
const fewFiles = 64

// mentioning returns files of either side, beyond a chart's own folder, among which are all that hold one of the names.
func (w *workspace) mentioning(names []string, own string) []string {
	var files []string
	searchable := w.baseID != "" && w.repository != nil
	// What cannot be listed mentions nothing.
	_ = fs.WalkDir(w.head, ".", func(name string, e fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case name == own && e.IsDir():
			return fs.SkipDir
		case searchable && len(files) > fewFiles:
			return fs.SkipAll
		case !e.IsDir() && slices.Contains(mentionable, path.Ext(name)):
			files = append(files, name)
		}
		return nil
	})
	if searchable && len(files) > fewFiles {
		// Should git fail, other folders stay unseen, and their roles are reported as unknown.
		files, _ = w.repository.Grep(context.Background(), w.baseID, names, mentionable)
	}
	if w.diff != nil {
		files = append(files, w.diff.Files...)
	}
	slices.Sort(files)
	return slices.DeleteFunc(slices.Compact(files), func(name string) bool {
		return !slices.Contains(mentionable, path.Ext(name)) || (own != "" && unit.Within(name, own)) || w.config.Excludes(name)
	})
}

// namesRole returns a test for a file that has the name as a whole value, where that could be a role's.
func namesRole(name string) func(l *layout, file string) bool {
	whole := regexp.MustCompile(`(?m)(:\s*["']?|")` + regexp.QuoteMeta(name) + `(["',}\s]|$)`)
	return func(l *layout, file string) bool {
		data, _ := l.files.ReadFile(file) // a file that one side lacks is empty there
		feedsTemplates := path.Base(file) == "values.yaml" || path.Ext(file) == ".tpl"
		return bytes.Contains(data, []byte(name)) && (feedsTemplates || bytes.Contains(data, []byte("Role"))) && whole.Match(data)
	}
}

// unitsOf returns the units that render a file.
func (l *layout) unitsOf(file string, counts func(dir string) bool) []*unit.Unit {
	var units []*unit.Unit
	if _, packaged := l.Package(file); packaged {
		for _, dir := range unit.Candidates(l.files, file) {
			if u := unitAt(l.files, dir); u != nil && counts(dir) {
				units = append(units, u)
			}
		}
		return units
	}
	if l.isPlain(file) {
		return []*unit.Unit{{Path: path.Dir(file), Kind: unit.Manifests}}
	}
	for _, dir := range l.Tops(file, counts) {
		units = append(units, l.kustomizationAt(dir))
	}
	return units
}
