package source

import (
	"iter"
	"regexp"
	"strconv"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
)

// Action is the text between one pair of double braces.
type Action struct {
	object.Span
	Raw     string // with the braces
	Text    string // without them and their trim marks
	Keyword string // if, else, end, with, range, define or block; empty for any other action
	Alone   bool   // nothing else stands on its lines
}

var keyword = regexp.MustCompile(`^(?:if|else|end|with|range|define|block)\b`)

func (f *File) findActions() {
	line, counted := 1, 0
	for start, end := range actionsIn(f.Text) {
		line, counted = line+strings.Count(f.Text[counted:start], "\n"), start
		a := Action{Raw: f.Text[start:end], Text: withoutTrimMarks(f.Text[start+len("{{") : end-len("}}")])}
		a.Span, a.Keyword = f.Span(line, line+strings.Count(a.Raw, "\n")), keyword.FindString(a.Text)
		a.Alone = strings.TrimSpace(strings.Join(f.Slice(a.Span), "\n")) == a.Raw
		f.Actions = append(f.Actions, a)
	}
}

const blanks = " \t\r\n"

// withoutTrimMarks leaves a dash that touches the text, which is a sign.
func withoutTrimMarks(text string) string {
	if rest, dashed := strings.CutPrefix(text, "-"); dashed && strings.TrimLeft(rest, blanks) != rest {
		text = rest
	}
	if rest, dashed := strings.CutSuffix(text, "-"); dashed && strings.TrimRight(rest, blanks) != rest {
		text = rest
	}
	return strings.Trim(text, blanks)
}

// actionsIn yields where each action starts and ends. The parser tells neither, and drops comments and `end`.
func actionsIn(text string) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		for from := 0; ; {
			skipped := strings.Index(text[from:], "{{")
			if skipped < 0 {
				return
			}
			start := from + skipped
			rest, closed := afterAction(text[start+len("{{"):])
			if from = len(text) - len(rest); !closed || !yield(start, from) {
				return
			}
		}
	}
}

// afterAction returns what follows the first closing braces that are in no comment and no quotes.
func afterAction(text string) (rest string, closed bool) {
	if comment, isComment := strings.CutPrefix(strings.TrimLeft(text, "-"+blanks), "/*"); isComment {
		_, text, _ = strings.Cut(comment, "*/")
	}
	for {
		i := strings.IndexAny(text, "}\"'`")
		if i < 0 {
			return "", false
		}
		if rest, closed = strings.CutPrefix(text[i:], "}}"); closed {
			return rest, true
		}
		quoted, _ := strconv.QuotedPrefix(rest) // a lone brace or quote is passed over
		text = rest[max(len(quoted), 1):]
	}
}
