package tree

import (
	"bytes"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/sergi/go-diff/diffmatchpatch"

	"github.com/rbacbot/rbacbot/internal/object"
)

// Diff is what changed from one tree to another.
type Diff struct {
	Files  []string // added, removed or modified; sorted
	Unseen []Unseen // those of them that no side shows

	base, head *Tree
	mutex      sync.Mutex
	hunks      map[string][]Hunk
}

// Hunk is a run of base lines and the head lines in their place. Either may be empty: EndLine = Line − 1.
type Hunk struct {
	Base, Head object.Span
}

// Compare finds the files in which two trees differ. A changed path that one of them cannot show, neither shows from then on.
func Compare(base, head *Tree) *Diff {
	d := &Diff{base: base, head: head, hunks: map[string][]Hunk{}}
	if _, hasFolderIDs := head.source.(*commit); !hasFolderIDs {
		base.PrefetchFolders(".")
	}
	d.compareDir(".")
	slices.Sort(d.Files)
	d.hideLFS()
	return d
}

func (d *Diff) compareDir(dir string) {
	// A folder that one side lacks is empty there.
	before, _ := d.base.list(dir)
	after, _ := d.head.list(dir)
	for _, old := range before {
		if i, kept := search(after, old.name); kept {
			d.compareEntries(dir, &old, &after[i])
		} else {
			d.compareEntries(dir, &old, nil)
		}
	}
	for _, added := range after {
		if _, kept := search(before, added.name); !kept {
			d.compareEntries(dir, nil, &added)
		}
	}
}

func (d *Diff) compareEntries(dir string, old, now *entry) {
	wasFile, isFile := old != nil && !old.IsDir(), now != nil && !now.IsDir()
	if old != nil && now != nil && old.id != "" && old.id == now.id && old.mode == now.mode {
		return
	}
	either := old
	if either == nil {
		either = now
	}
	name := path.Join(dir, either.name)
	if d.hideSubmodule(name, old, now) {
		d.Files = append(d.Files, name)
		return
	}
	if (old != nil && old.IsDir()) || (now != nil && now.IsDir()) {
		d.compareDir(name)
	}
	if wasFile != isFile || (isFile && !d.sameContent(name, *old, *now)) {
		d.Files = append(d.Files, name)
	}
}

func (d *Diff) sameContent(name string, old, now entry) bool {
	if old.mode != now.mode {
		return false
	}
	if old.id != "" && now.id != "" && (!MayFeedObjects(name) || d.base.isInLFS(name) == d.head.isInLFS(name)) {
		return false
	}
	before, baseErr := d.base.stored(name, old)
	after, headErr := d.head.stored(name, now)
	l := d.head.ledger // a file that moves into Git LFS, or out of it, stays the same
	return baseErr == nil && headErr == nil && (bytes.Equal(before, after) || l.keep(lfsObject(before), after) || l.keep(lfsObject(after), before))
}

// Touches reports whether that file changed.
func (d *Diff) Touches(file string) bool {
	_, found := slices.BinarySearch(d.Files, file)
	return found
}

// Changed reports whether a line of head was added or modified; with inBase, whether a line of base was removed or modified.
func (d *Diff) Changed(at object.Origin, inBase bool) bool {
	return slices.ContainsFunc(d.Hunks(at.File), func(h Hunk) bool {
		span := h.Head
		if inBase {
			span = h.Base
		}
		return span.Line <= at.Line && at.Line <= span.EndLine
	})
}

// InHead returns where head has a line of the base that did not change.
func (d *Diff) InHead(at object.Origin) object.Origin {
	moved := at
	for _, h := range d.Hunks(at.File) {
		if h.Base.EndLine < at.Line {
			moved.Line = at.Line + h.Head.EndLine - h.Base.EndLine
		}
	}
	return moved
}

// Hunks returns the changed lines of a file, whatever its line ends.
func (d *Diff) Hunks(file string) []Hunk {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	hunks, done := d.hunks[file]
	if !done && d.Touches(file) {
		// A file that one side lacks is empty there.
		before, _ := d.base.ReadFile(file)
		after, _ := d.head.ReadFile(file)
		if bytes.IndexByte(before, 0) >= 0 || bytes.IndexByte(after, 0) >= 0 || d.head.ledger.seal(file) != nil {
			before, after = []byte("0"), []byte("1") // an archive, or what is unseen, counts as its first line
		}
		hunks = diffLines(file, Lines(before), Lines(after))
		d.hunks[file] = hunks
	}
	return hunks
}

// Distance counts the words in which some content differs from the base's version of a file.
func (d *Diff) Distance(file string, content []byte) int {
	words := func(text []byte) []string {
		return strings.FieldsFunc(string(text), func(r rune) bool { return strings.ContainsRune(" \t\r\n,[]\"'", r) })
	}
	before, _ := d.base.ReadFile(file) // a file that the base lacks is empty there
	distance := 0
	for _, h := range diffLines(file, words(before), words(content)) {
		distance += h.Base.EndLine - h.Base.Line + h.Head.EndLine - h.Head.Line + 2
	}
	return distance
}

// Lines splits a file into its lines, without byte-order mark and line ends.
func Lines(content []byte) []string {
	lines := slices.Grow([]string(nil), bytes.Count(content, []byte("\n")))
	for line := range strings.Lines(strings.TrimPrefix(string(content), byteOrderMark)) {
		lines = append(lines, strings.TrimRight(line, "\r\n"))
	}
	return lines
}

func diffLines(file string, before, after []string) []Hunk {
	// The library compares runes, so each distinct line becomes one, from above the surrogates.
	const firstCode = 0xE000
	codes := map[string]rune{}
	encode := func(lines []string) []rune {
		runes := make([]rune, len(lines))
		for i, line := range lines {
			if _, known := codes[line]; !known {
				codes[line] = rune(firstCode + len(codes))
			}
			runes[i] = codes[line]
		}
		return runes
	}
	differ := diffmatchpatch.New()
	differ.DiffTimeout = 0 // a deadline would make the result depend on the machine

	var hunks []Hunk
	baseLine, headLine, open := 1, 1, false
	for _, part := range differ.DiffMainRunes(encode(before), encode(after), false) {
		if part.Type != diffmatchpatch.DiffEqual && !open {
			hunks = append(hunks, Hunk{object.Span{File: file, Line: baseLine}, object.Span{File: file, Line: headLine}})
		}
		count := len([]rune(part.Text))
		if part.Type != diffmatchpatch.DiffInsert {
			baseLine += count
		}
		if part.Type != diffmatchpatch.DiffDelete {
			headLine += count
		}
		if open = part.Type != diffmatchpatch.DiffEqual; open {
			last := &hunks[len(hunks)-1]
			last.Base.EndLine, last.Head.EndLine = baseLine-1, headLine-1
		}
	}
	return hunks
}
