package githubtest

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

// maxPatchLines is the length past which GitHub shows no patch for a file.
const maxPatchLines = 20_000

type changedFile struct {
	Filename         string `json:"filename"`
	PreviousFilename string `json:"previous_filename,omitempty"`
	Status           string `json:"status"`
	Patch            string `json:"patch,omitempty"`
}

// changedFiles returns the diff from the merge base to a commit of the pull request.
func (s *Server) changedFiles(head string) []changedFile {
	statuses := map[byte]string{'A': "added", 'D': "removed", 'M': "modified", 'R': "renamed", 'T': "changed"}
	var files []changedFile
	words := strings.Split(s.Git("diff", "--name-status", "-z", "--find-renames", "main..."+head), "\x00")
	for ; len(words) > 1; words = words[2:] {
		file := changedFile{Status: statuses[words[0][0]], Filename: words[1]}
		if file.Status == "renamed" {
			file.PreviousFilename, file.Filename, words = words[1], words[2], words[1:]
		}
		patch := s.Git("diff", "--find-renames", "main..."+head, "--", file.Filename, cmp.Or(file.PreviousFilename, file.Filename))
		if start := strings.Index(patch, "\n@@ "); start >= 0 && strings.Count(patch, "\n") <= maxPatchLines {
			file.Patch = patch[start+1:]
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
	for _, h := range hunks(s.Git("diff", "--unified=0", c.CommitID, head, "--", c.Path)) {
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
