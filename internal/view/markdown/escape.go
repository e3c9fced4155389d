package markdown

import (
	"html"
	"regexp"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/view"
)

var (
	wordOrSpace = regexp.MustCompile(`\S+|\s+`)

	// GitHub finds mentions, references and links after it has parsed the Markdown, so a
	// backslash does not stop them, but a code span does. Only words that match harmlessWord
	// and not linkedWord stay outside one.
	harmlessWord = regexp.MustCompile(`^[\pL\pN\pM .,;:'’"()/?!=%…—-]*$`)
	linkedWord   = regexp.MustCompile(`(?i):\S*[:/]|www\.|gh-\d|[0-9a-f]{7}|--|==`)

	backticks = regexp.MustCompile("`+")
)

// piece is a run of a message, either prose or a quote.
type piece struct {
	text   string
	quoted bool
}

// pieces splits a message at its backticks, and quotes every word that GitHub might act on.
func pieces(message string) []piece {
	message = strings.ReplaceAll(message, "``", "") // an empty quote must not join two halves of a link
	var all []piece
	add := func(text string, quoted bool) {
		if last := len(all) - 1; last >= 0 && all[last].quoted == quoted {
			all[last].text += text // two code spans that touch would read as other delimiters
		} else if text != "" {
			all = append(all, piece{text, quoted})
		}
	}
	for i, part := range strings.Split(object.Printable(strings.TrimSpace(message)), "`") {
		if i%2 == 1 {
			add(part, true)
			continue
		}
		for _, word := range wordOrSpace.FindAllString(part, -1) {
			add(word, !harmlessWord.MatchString(word) || linkedWord.MatchString(word))
		}
	}
	return all
}

// prose turns an untrusted message into one line of Markdown.
func prose(message string) string { return proseOf(view.Clip(message, view.MaxProse)) }

// proseOf is prose for a message whose length the caller has limited.
func proseOf(message string) string {
	var out strings.Builder
	for _, p := range pieces(message) {
		if p.quoted {
			p.text = code(p.text)
		}
		out.WriteString(p.text)
	}
	return out.String()
}

// proseHTML is prose for the inside of an HTML element, where Markdown is not read.
func proseHTML(message string) string {
	var out strings.Builder
	for _, p := range pieces(view.Clip(message, view.MaxProse)) {
		if p.text = html.EscapeString(p.text); p.quoted {
			p.text = "<code>" + p.text + "</code>"
		}
		out.WriteString(p.text)
	}
	return out.String()
}

// code makes a code span of any text.
func code(text string) string {
	text = object.Printable(text)
	if text == "" || strings.Contains(text, "`") {
		text = " " + text + " "
	}
	delimiter := fenceFor(text, 1)
	return delimiter + text + delimiter
}

// fenced makes a code block that its text cannot close.
func fenced(info, text string) string {
	if text = view.Visible(text); text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	fence := fenceFor(text, 3)
	return fence + info + "\n" + text + fence
}

func fenceFor(text string, length int) string {
	for _, run := range backticks.FindAllString(text, -1) {
		length = max(length, len(run)+1)
	}
	return strings.Repeat("`", length)
}

// folded hides Markdown behind an untrusted title.
func folded(title, markdown string) string { return foldStart(title) + markdown + foldEnd }

func foldStart(title string) string {
	return "<details><summary>" + proseHTML(title) + "</summary>\n\n"
}

const foldEnd = "\n\n</details>"
