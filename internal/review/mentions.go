package review

import (
	"bytes"
	"context"
	"io/fs"
	"math"
	"path"
	"regexp"
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// mentionable are the extensions of the files that may spell a role's name.
var mentionable = []string{".yaml", ".yml", ".json", ".tpl", ".tmpl"}

const (
	// fewFiles is how many are read in less time than git takes to start and search them.
	fewFiles = 64

	// maxSearches by git cost about as much as reading every file once.
	maxSearches = 4
)

// mentions finds the files that may name a role: through git while few units ask, else by reading.
type mentions struct {
	searches int
	all      []string // the files of head that may name any role; nil until needed
}

// mentioning returns files of either side, beyond a chart's own folder, among which are all that hold one of the names.
func (w *workspace) mentioning(names []string, own string) []string {
	files := w.mentionableFiles(own, fewFiles+1)
	if len(files) > fewFiles {
		files = w.search(names)
	}
	if w.diff != nil {
		files = slices.Concat(files, w.diff.Files)
	}
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(files))), func(name string) bool {
		return !slices.Contains(mentionable, path.Ext(name)) || (own != "" && unit.Within(name, own)) || w.config.Excludes(name)
	})
}

func (w *workspace) search(names []string) []string {
	if w.mentions.searches++; w.baseID != "" && w.mentions.searches <= maxSearches {
		if files, err := w.repository.Grep(context.Background(), w.baseID, names, mentionable); err == nil {
			return files
		}
	}
	if w.mentions.all == nil {
		w.head.PrefetchFolders(".")
		w.mentions.all = slices.DeleteFunc(w.mentionableFiles("", math.MaxInt), func(name string) bool { return textOnRoles(w.head, name) == nil })
	}
	return w.mentions.all
}

// mentionableFiles lists those of head outside a folder, up to a limit.
func (w *workspace) mentionableFiles(skipped string, limit int) []string {
	var files []string
	// What cannot be listed mentions nothing.
	_ = fs.WalkDir(w.head, ".", func(name string, e fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case name == skipped && e.IsDir():
			return fs.SkipDir
		case len(files) >= limit:
			return fs.SkipAll
		case !e.IsDir() && slices.Contains(mentionable, path.Ext(name)):
			files = append(files, name)
		}
		return nil
	})
	return files
}

// textOnRoles returns the text of a file that speaks of roles or feeds a chart's templates, or else nil.
func textOnRoles(files *tree.Tree, name string) []byte {
	data, _ := files.ReadFile(name) // a file that one side lacks is empty there
	holds := func(word string) bool { return bytes.Contains(data, []byte(word)) }
	if path.Base(name) == "values.yaml" || path.Ext(name) == ".tpl" || holds("Role") || holds(object.SubjectPermission) || holds("SelectorSyncSet") {
		return data
	}
	return nil
}

// namesRole returns a test for a file that has the name as a whole value.
func namesRole(name string) func(l *layout, file string) bool {
	whole := regexp.MustCompile(`(?m)(:\s*["']?|")` + regexp.QuoteMeta(name) + `(["',}\s]|$)`)
	return func(l *layout, file string) bool {
		data := textOnRoles(l.files, file)
		return bytes.Contains(data, []byte(name)) && whole.Match(data)
	}
}

// unitsOf returns the units that render a file.
func (l *layout) unitsOf(file string, counts func(dir string) bool) []*unit.Unit {
	var units []*unit.Unit
	if _, owned := l.Owner(file); owned || l.IsChartFile(file) {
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
