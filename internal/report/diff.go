package report

import (
	"regexp"
	"strconv"
	"strings"
)

// Diff is what a pull request shows: its changed files, from the merge base to head.
type Diff []FileDiff

// FileDiff is one changed file. A large or binary one has no hunks.
type FileDiff struct {
	Path     string
	BasePath string // set if the file was renamed
	Hunks    []Hunk
}

// Hunk is a run of changed lines with their context. Only its lines take a comment.
type Hunk []DiffLine

// DiffLine is a line with its number on each side, 0 on the side that lacks it.
type DiffLine struct {
	Base, Head int
	Text       string // without its line end
}

var hunkHeader = regexp.MustCompile(`^@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@`)

// ParseHunks reads the unified diff of one file.
func ParseHunks(patch string) []Hunk {
	var hunks []Hunk
	var base, head int
	for text := range strings.Lines(patch) {
		if start := hunkHeader.FindStringSubmatch(text); start != nil {
			base, _ = strconv.Atoi(start[1])
			head, _ = strconv.Atoi(start[2])
			hunks = append(hunks, nil)
			continue
		}
		if len(hunks) == 0 || text[0] == '\\' { // a file header, or "\ No newline at end of file"
			continue
		}
		line := DiffLine{Text: strings.TrimSuffix(strings.TrimSuffix(text[1:], "\n"), "\r")}
		if text[0] != '+' {
			line.Base = base
			base++
		}
		if text[0] != '-' {
			line.Head = head
			head++
		}
		if line.Head == 1 {
			line.Text = strings.TrimPrefix(line.Text, "\ufeff")
		}
		hunks[len(hunks)-1] = append(hunks[len(hunks)-1], line)
	}
	return hunks
}

// file finds a changed file by its path on one side.
func (d Diff) file(path string, inBase bool) (FileDiff, bool) {
	for _, file := range d {
		name := file.Path
		if inBase && file.BasePath != "" {
			name = file.BasePath
		}
		if name == path {
			return file, true
		}
	}
	return FileDiff{}, false
}

func (l DiffLine) number(inBase bool) int {
	if inBase {
		return l.Base
	}
	return l.Head
}

func (l DiffLine) changed() bool { return l.Base == 0 || l.Head == 0 }

// between returns the hunk's lines from first to last, as one side has them.
func (h Hunk) between(first, last int, inBase bool) Hunk {
	var lines Hunk
	for _, line := range h {
		if n := line.number(inBase); n != 0 && first <= n && n <= last {
			lines = append(lines, line)
		}
	}
	return lines
}

func (h Hunk) text() string {
	var text strings.Builder
	for _, line := range h {
		text.WriteString(line.Text + "\n")
	}
	return text.String()
}
