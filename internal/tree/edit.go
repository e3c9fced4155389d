package tree

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
)

const byteOrderMark = "\ufeff"

// SortEdits orders edits by position and drops repeats. Insertions at one line keep their order.
func SortEdits(edits []object.Edit) []object.Edit {
	var sorted []object.Edit
	sorted = object.AppendNew(sorted, edits...)
	slices.SortStableFunc(sorted, func(a, b object.Edit) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.EndLine, b.EndLine))
	})
	return sorted
}

// Apply returns the content of one file after its edits. It keeps the file's
// line ends, its byte-order mark and the absence of a final newline.
func Apply(content []byte, edits []object.Edit) ([]byte, error) {
	body, marked := bytes.CutPrefix(content, []byte(byteOrderMark))
	lineEnd := "\n"
	if first, _, _ := bytes.Cut(body, []byte("\n")); bytes.HasSuffix(first, []byte("\r")) {
		lineEnd = "\r\n"
	}
	unterminated := len(body) > 0 && body[len(body)-1] != '\n'
	text := string(body)
	if unterminated {
		text += lineEnd
	}
	lines := slices.Collect(strings.Lines(text))

	var out strings.Builder
	if marked {
		out.WriteString(byteOrderMark)
	}
	copied := 0
	for _, edit := range SortEdits(edits) {
		if edit.Line < 1 || edit.EndLine < edit.Line-1 || edit.EndLine > len(lines) {
			return nil, fmt.Errorf("%s has no lines %d to %d", edit.File, edit.Line, edit.EndLine)
		}
		if edit.Line-1 < copied {
			return nil, fmt.Errorf("two edits overlap at %s:%d", edit.File, edit.Line)
		}
		out.WriteString(strings.Join(lines[copied:edit.Line-1], ""))
		for line := range strings.Lines(edit.Text) {
			out.WriteString(strings.TrimRight(line, "\r\n") + lineEnd)
		}
		copied = edit.EndLine
	}
	out.WriteString(strings.Join(lines[copied:], ""))
	if unterminated {
		return []byte(strings.TrimSuffix(out.String(), lineEnd)), nil
	}
	return []byte(out.String()), nil
}

// Edited returns the new content of each file that the edits touch.
func (t *Tree) Edited(edits []object.Edit) (map[string][]byte, error) {
	byFile := map[string][]object.Edit{}
	for _, edit := range edits {
		byFile[edit.File] = append(byFile[edit.File], edit)
	}
	files := map[string][]byte{}
	for _, edit := range edits {
		if _, done := files[edit.File]; done {
			continue
		}
		if t.throughLink(edit.File) {
			return nil, fmt.Errorf("%s is reached through a symbolic link", edit.File)
		}
		if t.isInLFS(edit.File) || t.through(edit.File, t.isSubmodule) {
			return nil, fmt.Errorf("%s is kept in a submodule or in Git LFS", edit.File)
		}
		content, err := t.ReadFile(edit.File)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if files[edit.File], err = Apply(content, byFile[edit.File]); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func (t *Tree) throughLink(name string) bool {
	return t.through(name, func(_ string, e entry) bool { return e.isLink() })
}

// through reports whether a path, or a folder on its way, passes a test.
func (t *Tree) through(name string, test func(string, entry) bool) bool {
	for ; name != "." && name != "/"; name = path.Dir(name) {
		if e, err := t.entry(name); err == nil && test(name, e) {
			return true
		}
	}
	return false
}

// With returns the tree with those files replaced or added.
func (t *Tree) With(files map[string][]byte) *Tree {
	return &Tree{&overlay{below: t.source, files: files}, t.ledger}
}

type overlay struct {
	below source
	files map[string][]byte
}

func (o *overlay) list(dir string) ([]entry, error) {
	entries, err := o.below.list(dir)
	for name := range o.files {
		rest, inside := strings.CutPrefix(name, dir+"/")
		if !inside && dir != "." {
			continue
		}
		first, _, deeper := strings.Cut(rest, "/")
		e := entry{name: first}
		if deeper {
			e.mode = fs.ModeDir
		}
		entries, err = slices.Clone(entries), nil
		if i, found := search(entries, first); found {
			entries[i] = e
		} else {
			entries = slices.Insert(entries, i, e)
		}
	}
	return entries, err
}

func (o *overlay) read(name string, e entry) ([]byte, error) {
	if data, edited := o.files[name]; edited {
		return data, nil
	}
	return o.below.read(name, e)
}
