package cluster

import (
	"bytes"
	"math"
	"path"
	"regexp"
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// maxSearches by git cost about as much as reading every file once.
const maxSearches = 4

// mentions finds the files that may name a role: through git while few units ask, else by reading.
type mentions struct {
	searches int
	all      []string // the files of head that may name any role; nil until needed
}

// mentioning returns files of either side, beyond a chart's own folder, among which are all that hold one of the names.
func (r *Repository) mentioning(names []string, own string) []string {
	files := r.SearchableFiles(own, unit.FewFiles+1)
	if len(files) > unit.FewFiles {
		files = r.search(names)
	}
	return slices.DeleteFunc(r.WithChanged(files), func(name string) bool { return own != "" && unit.Within(name, own) })
}

func (r *Repository) search(names []string) []string {
	if r.mentions.searches++; r.mentions.searches <= maxSearches {
		if files, ok := r.Grep(names); ok {
			return files
		}
	}
	if r.mentions.all == nil {
		r.Head.PrefetchFolders(".")
		r.mentions.all = slices.DeleteFunc(r.SearchableFiles("", math.MaxInt), func(name string) bool { return textOnRoles(r.Head, name) == nil })
	}
	return r.mentions.all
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
func namesRole(name string) func(l *unit.Layout, file string) bool {
	whole := regexp.MustCompile(`(?m)(:\s*["']?|")` + regexp.QuoteMeta(name) + `(["',}\s]|$)`)
	return func(l *unit.Layout, file string) bool {
		data := textOnRoles(l.Tree, file)
		return bytes.Contains(data, []byte(name)) && whole.Match(data)
	}
}
