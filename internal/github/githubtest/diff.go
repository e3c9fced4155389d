package githubtest

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

const (
	maxPatchLines = 20_000 // past that length GitHub shows no patch for a file
	maxFiles      = 3000   // and past that many it lists no file
)

type changedFile struct {
	Filename         string `json:"filename"`
	PreviousFilename string `json:"previous_filename,omitempty"`
	Status           string `json:"status"`
	Patch            string `json:"patch,omitempty"`
}

// diff runs git diff on commit ids, once for each question: starting git is most of what a test costs.
func (s *Server) diff(args ...string) string {
	key := strings.Join(args, "\x00")
	if _, known := s.diffs[key]; !known {
		s.diffs[key] = s.Git(append([]string{"diff"}, args...)...)
	}
	return s.diffs[key]
}

// changedFiles returns the diff from the merge base to a commit of the pull request.
func (s *Server) changedFiles(head string) []changedFile {
	statuses := map[byte]string{'A': "added", 'D': "removed", 'M': "modified", 'R': "renamed", 'T': "changed"}
	list, text, _ := strings.Cut(s.diff("--raw", "--patch", "-z", "--find-renames", s.tip("main")+"..."+head), "\x00\x00")
	patches := strings.Split(text, "\ndiff --git ")
	files := []changedFile{}
	for words := strings.Split(list, "\x00"); len(words) > 1; words, patches = words[2:], patches[1:] {
		file := changedFile{Status: statuses[strings.Fields(words[0])[4][0]], Filename: words[1]}
		switch file.Status {
		case "renamed":
			file.PreviousFilename, file.Filename, words = words[1], words[2], words[1:]
		case "changed": // git shows a removal, then an addition
			patches = patches[1:]
		}
		if start := strings.Index(patches[0], "\n@@ "); start >= 0 && strings.Count(patches[0], "\n") <= maxPatchLines {
			file.Patch = patches[0][start+1:]
		}
		files = append(files, file)
	}
	return files
}

// lines is one side of a hunk.
type lines struct{ first, count int }

func (l lines) has(line int) bool { return l.first <= line && line < l.first+l.count }

// hunk has its lines by side, LEFT and RIGHT.
type hunk map[string]lines

var hunkHeader = regexp.MustCompile(`(?m)^@@ -(\d+),?(\d*) \+(\d+),?(\d*) @@`)

func hunks(patch string) []hunk {
	var all []hunk
	for _, header := range hunkHeader.FindAllStringSubmatch(patch, -1) {
		number := func(i int) int {
			n, _ := strconv.Atoi(cmp.Or(header[i], "1"))
			return n
		}
		all = append(all, hunk{"LEFT": {number(1), number(2)}, "RIGHT": {number(3), number(4)}})
	}
	return all
}

// follow returns the comment as it reads at head: moved with its lines, or with none once they have changed.
func (s *Server) follow(c ReviewComment, head string) ReviewComment {
	if c.Line == nil || c.Side == "LEFT" || c.CommitID == head {
		return c
	}
	first, last, shift := c.firstLine(), *c.Line, 0
	for _, h := range hunks(s.diff("--unified=0", c.CommitID, head, "--", c.Path)) {
		old := h["LEFT"]
		if old.count == 0 {
			old.first++ // an insertion names the line before it
		}
		switch {
		case old.first+old.count <= first:
			shift += h["RIGHT"].count - old.count
		case old.first <= last:
			c.Line, c.StartLine = nil, nil
			return c
		}
	}
	if c.CommitID, c.Line = head, new(last+shift); c.StartLine != nil {
		c.StartLine = new(first + shift)
	}
	return c
}
