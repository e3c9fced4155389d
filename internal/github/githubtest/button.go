package githubtest

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var fence = regexp.MustCompile("^ {0,3}(`{3,})([^`\n]*)\n?$")

// Blocks returns the text of each fenced block that has that info string, as Markdown reads a body.
func Blocks(body, info string) []string {
	var blocks []string
	var opening []string
	var text strings.Builder
	for line := range strings.Lines(body) {
		switch match := fence.FindStringSubmatch(line); {
		case opening == nil:
			opening = match
			text.Reset()
		case match != nil && len(match[1]) >= len(opening[1]) && strings.TrimSpace(match[2]) == "":
			if strings.TrimSpace(opening[2]) == info {
				blocks = append(blocks, text.String())
			}
			opening = nil
		default:
			text.WriteString(line)
		}
	}
	return blocks
}

// CommitSuggestions commits the comments' suggestions as one batch, or says why GitHub's button would not.
func (s *Server) CommitSuggestions(comments ...*ReviewComment) error {
	head := s.Head()
	var batch []ReviewComment
	for _, stored := range comments {
		c := s.follow(*stored, head)
		switch {
		case len(Blocks(c.Body, "suggestion")) != 1 || strings.Contains(c.Body, "\r"):
			return fmt.Errorf("%s: not exactly one suggestion, or a CR in the body", stored.Place())
		case c.Line == nil || c.ResolvedBy != "":
			return fmt.Errorf("%s: outdated, resolved, or on a whole file", stored.Place())
		case c.Side == "LEFT" || c.StartSide == "LEFT":
			return fmt.Errorf("%s: on deleted lines", stored.Place())
		}
		batch = append(batch, c)
	}
	if len(batch) == 0 {
		return errors.New("no suggestion to commit")
	}
	slices.SortFunc(batch, func(a, b ReviewComment) int { return cmp.Or(cmp.Compare(a.Path, b.Path), *b.Line-*a.Line) })
	files := map[string][]string{}
	for i, c := range batch {
		if files[c.Path] == nil {
			files[c.Path] = slices.Collect(strings.Lines(s.Read(c.Path)))
		} else if *c.Line >= batch[i-1].firstLine() {
			return fmt.Errorf("%s: two suggestions on one line", c.Place())
		}
		old, text := strings.Join(files[c.Path][c.firstLine()-1:*c.Line], ""), Blocks(c.Body, "suggestion")[0]
		if !strings.HasSuffix(old, "\n") {
			text = strings.TrimSuffix(text, "\n")
		}
		if text == old {
			return fmt.Errorf("%s: the suggestion changes nothing", c.Place())
		}
		files[c.Path] = slices.Replace(files[c.Path], c.firstLine()-1, *c.Line, text)
	}
	for path, lines := range files {
		s.Write(path, strings.Join(lines, ""))
	}
	s.Commit()
	return nil
}
