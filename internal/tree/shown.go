package tree

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rbacbot/rbacbot/internal/redact"
)

// ShownDiff is what a pull request shows: its changed files, from the merge base to head.
type ShownDiff []ShownFile

// ShownFile is one changed file. A large or binary one has no hunks.
type ShownFile struct {
	Path     string
	BasePath string // set if the file was renamed
	Hunks    []ShownHunk
}

// ShownHunk is a run of changed lines with their context. Only its lines take a comment.
type ShownHunk []ShownLine

// ShownLine is a line with its number on each side, 0 on the side that lacks it.
type ShownLine struct {
	Base, Head int
	Text       string // without its line end
}

var hunkHeader = regexp.MustCompile(`(?m)^@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@.*\n?`)

// Shown returns the hunks of one file as a pull request shows them. An archive has none.
func (d *Diff) Shown(file string) (hunks []ShownHunk) {
	// A file that one side lacks is empty there.
	before, _ := d.base.ReadFile(file)
	after, _ := d.head.ReadFile(file)
	if slices.Contains(after, 0) {
		return nil
	}
	for _, p := range passages(file, before, after, func(redact.Lines, string, int) bool { return true }) {
		hunks = append(hunks, numbered(p.Base.Line, p.Head.Line, p.lines))
	}
	return hunks
}

// ParseHunks reads the unified diff of one file.
func ParseHunks(patch string) (hunks []ShownHunk) {
	bodies := hunkHeader.Split(patch, -1)
	for i, start := range hunkHeader.FindAllStringSubmatch(patch, -1) {
		base, _ := strconv.Atoi(start[1])
		head, _ := strconv.Atoi(start[2])
		hunks = append(hunks, numbered(base, head, slices.Collect(strings.Lines(bodies[i+1]))))
	}
	return hunks
}

// numbered makes a hunk of signed lines, given where it starts on each side.
func numbered(base, head int, signed []string) (hunk ShownHunk) {
	for _, text := range signed {
		if text[0] == '\\' { // "\ No newline at end of file"
			continue
		}
		line := ShownLine{Text: strings.TrimSuffix(strings.TrimSuffix(text[1:], "\n"), "\r")}
		if text[0] != '+' {
			line.Base = base
			base++
		}
		if text[0] != '-' {
			line.Head = head
			head++
		}
		if line.Head == 1 {
			line.Text = strings.TrimPrefix(line.Text, byteOrderMark)
		}
		hunk = append(hunk, line)
	}
	return hunk
}

// File finds a changed file by its path on one side.
func (d ShownDiff) File(path string, inBase bool) (ShownFile, bool) {
	for _, file := range d {
		name := file.Path
		if inBase && file.BasePath != "" {
			name = file.BasePath
		}
		if name == path {
			return file, true
		}
	}
	return ShownFile{}, false
}

// Number returns the line's number on one side.
func (l ShownLine) Number(inBase bool) int {
	if inBase {
		return l.Base
	}
	return l.Head
}

// Changed reports whether only one side has the line.
func (l ShownLine) Changed() bool { return l.Base == 0 || l.Head == 0 }

// Between returns the hunk's lines from first to last, as one side has them.
func (h ShownHunk) Between(first, last int, inBase bool) ShownHunk {
	var lines ShownHunk
	for _, line := range h {
		if n := line.Number(inBase); n != 0 && first <= n && n <= last {
			lines = append(lines, line)
		}
	}
	return lines
}
