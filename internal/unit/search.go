package unit

import (
	"bytes"
	"context"
	"io/fs"
	"path"
	"regexp"
	"slices"

	"github.com/rbacbot/rbacbot/internal/tree"
)

// Searchable are the extensions of the files that may spell the name of an object.
var Searchable = []string{".yaml", ".yml", ".json", ".tpl", ".tmpl"}

// FewFiles is how many are read in less time than git takes to start and search them.
const FewFiles = 64

// Grep lists the searchable files of the base that hold one of the words, if git can tell.
func (c *Change) Grep(words []string) (files []string, ok bool) {
	if c.BaseID == "" {
		return nil, false
	}
	files, err := c.Repository.Grep(context.Background(), c.BaseID, words, Searchable)
	return files, err == nil
}

// WithChanged adds the changed files to some, and keeps the searchable ones that are not excluded, sorted.
func (c *Change) WithChanged(files []string) []string {
	if c.Diff != nil {
		files = slices.Concat(files, c.Diff.Files)
	}
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(files))), func(name string) bool {
		return !slices.Contains(Searchable, path.Ext(name)) || c.Excludes(name)
	})
}

// SearchableFiles lists those of head outside a folder, up to a limit.
func (c *Change) SearchableFiles(skipped string, limit int) []string {
	var files []string
	// What cannot be listed mentions nothing.
	_ = fs.WalkDir(c.Head, ".", func(name string, e fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case name == skipped && e.IsDir():
			return fs.SkipDir
		case len(files) >= limit:
			return fs.SkipAll
		case !e.IsDir() && slices.Contains(Searchable, path.Ext(name)):
			files = append(files, name)
		}
		return nil
	})
	return files
}

// Scan tests a text by some plain words first, and only then by a pattern.
type Scan struct {
	Words   []string
	Pattern *regexp.Regexp
}

// Matches reports whether a line of the text has one of the words and the pattern.
func (s Scan) Matches(data []byte) bool {
	data = Text(data)
	for _, word := range s.Words {
		for rest := data; ; {
			i := bytes.Index(rest, []byte(word))
			if i < 0 {
				break
			}
			line, _, _ := bytes.Cut(rest[bytes.LastIndexByte(rest[:i], '\n')+1:], []byte("\n"))
			if s.Pattern.Match(line) {
				return true
			}
			_, rest, _ = bytes.Cut(rest[i:], []byte("\n"))
		}
	}
	return false
}

// Finds is Matches for a file.
func (s Scan) Finds(files *tree.Tree, name string) bool {
	data, _ := files.ReadFile(name) // a folder, or a file that this tree lacks, holds nothing
	return s.Matches(data)
}
