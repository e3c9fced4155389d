package object

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/rbacbot/rbacbot/internal/redact"
)

// Quote sets a name or value from the reviewed files apart in a message.
// Messages are plain text in which backticks delimit such quotes, so the quote
// itself holds no backtick, and shows control characters as escapes. It has no credentials of an address.
func Quote(s string) string {
	if s == "" {
		return "`\"\"`"
	}
	return "`" + strings.ReplaceAll(Printable(redact.Text(s)), "`", "'") + "`"
}

// QuoteAll quotes each item and joins them with commas.
func QuoteAll(items []string) string { return strings.Join(Quoted(items), ", ") }

// Quoted quotes each item.
func Quoted(items []string) []string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = Quote(item)
	}
	return quoted
}

// Printable replaces what could steer a terminal or break a line with its Go escape.
func Printable(s string) string {
	var out strings.Builder
	for _, r := range s {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

// Count writes a number with its noun: "1 variant", "2 variants".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

// List joins the first few of some phrases, each once: "a, b and c".
func List(phrases []string) string {
	const maxListed = 5
	phrases = AppendNew(nil, phrases...)
	if len(phrases) > maxListed+1 {
		phrases = append(phrases[:maxListed], Count(len(phrases)-maxListed, "other"))
	}
	if last := len(phrases) - 1; last > 0 {
		return strings.Join(phrases[:last], ", ") + " and " + phrases[last]
	}
	return strings.Join(phrases, "")
}
