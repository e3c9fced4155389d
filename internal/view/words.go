package view

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"unicode"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
)

// MaxProse keeps one message from filling a comment.
const MaxProse = 2000

// Visible gives lines of a file LF ends, and escapes what would steer a terminal or reorder the text.
func Visible(text string) string {
	var out strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			out.WriteString(object.Printable(string(r)))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

var lowerCaseWord = regexp.MustCompile(`^[a-z]+[ ,]`)

// Capitalised starts the text with a capital, unless it starts with a name such as rbac.yaml.
func Capitalised(text string) string {
	if lowerCaseWord.MatchString(text) {
		return strings.ToUpper(text[:1]) + text[1:]
	}
	return text
}

// Clip cuts a text to so many characters.
func Clip(text string, length int) string {
	if len(text) > length {
		if runes := []rune(text); len(runes) > length {
			return string(runes[:length]) + "…"
		}
	}
	return text
}

// FirstOf counts the items past the limit in place of listing them, unless that is only one.
func FirstOf(items []string, limit int) []string {
	if len(items) <= limit+1 {
		return items
	}
	return append(items[:limit:limit], fmt.Sprintf("and %d more", len(items)-limit))
}

// Sentence ends the text with a full stop.
func Sentence(text string) string {
	return strings.TrimSuffix(strings.TrimSpace(text), ".") + "."
}

// Location is a line of head or of the base.
type Location struct {
	object.Origin
	InBase bool
}

// EscapePath writes a file's path for a URL. Unlike url.PathEscape, it leaves nothing that Markdown reads.
func EscapePath(file string) string {
	return strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(file))
}

func (l Location) String() string {
	text := l.File
	if l.Line > 0 {
		text = l.Origin.String()
	}
	if l.InBase {
		text += " (in the base)"
	}
	return text
}

// FindingAt returns a finding's first line or, if it has none, its unit.
func FindingAt(f report.Finding) Location {
	at := Location{f.Start(), f.InBase}
	at.File = cmp.Or(at.File, f.Unit)
	return at
}

// GapAt returns a gap's line or, if it has none, its unit.
func GapAt(u report.Unit, g report.Gap) Location {
	g.File = cmp.Or(g.File, u.Path)
	return Location{Origin: g.Origin}
}

// Compare orders by file and line.
func (l Location) Compare(other Location) int {
	return cmp.Or(cmp.Compare(l.File, other.File), cmp.Compare(l.Line, other.Line))
}
