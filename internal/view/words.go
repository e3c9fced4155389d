package view

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/rbacbot/rbacbot/internal/object"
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

// FirstOf counts the items past the limit in place of listing them.
func FirstOf(items []string, limit int) []string {
	if len(items) <= limit {
		return items
	}
	return append(items[:limit:limit], fmt.Sprintf("and %d more", len(items)-limit))
}

// Sentence ends the text with a full stop.
func Sentence(text string) string {
	return strings.TrimSuffix(strings.TrimSpace(text), ".") + "."
}
