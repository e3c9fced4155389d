package redact

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	word    = regexp.MustCompile(`[\pL\pN]+`)
	marks   = regexp.MustCompile(Mark + `(?:[^\s\pL\pN]*` + Mark + `)+`)
	quoted  = regexp.MustCompile(`"(?:[^"\\]|\\.)*"` + "|`[^`]*`" + `|\B'[^']{2,}'\B`)
	version = regexp.MustCompile(`^v?\d+(\.\d+){1,2}$`)

	// errorWords are what Go's and Helm's own messages are made of. That a value is spelled alike gives nothing away.
	errorWords = strings.Fields("error string bool type value index template interface function pointer range output valid invalid line found expected")
)

// IsVersion reports whether a text is a plain version number.
func IsVersion(text string) bool { return version.MatchString(text) }

// Failure takes the values out of the message with which a template failed. Sources are the
// texts of the template and its helpers. A refusal is the chart's own message, so it keeps only
// the words that those spell, however a value was encoded on its way into it.
func Failure(message string, refused bool, values map[string]any, sources []string) string {
	spelled := func(text string) bool {
		return IsVersion(text) || slices.ContainsFunc(sources, func(source string) bool { return indexWord(source, text) >= 0 })
	}
	var texts []string
	EachScalar(values, func(value any) {
		for line := range strings.Lines(fmt.Sprint(value)) {
			if text := strings.TrimSpace(line); len(text) > 3 && strings.Contains(message, text) && !slices.Contains(errorWords, text) && !spelled(text) {
				texts = append(texts, text)
			}
		}
	})
	if !refused {
		message = quoted.ReplaceAllStringFunc(message, func(match string) string {
			text, err := strconv.Unquote(match)
			if err != nil {
				text = match[1 : len(match)-1]
			}
			if spelled(text) {
				return match
			}
			return match[:1] + Mark + match[:1]
		})
	}
	slices.SortFunc(texts, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	for _, text := range texts {
		for i := indexWord(message, text); i >= 0 && !strings.Contains(Mark, text); i = indexWord(message, text) {
			message = message[:i] + Mark + message[i+len(text):]
		}
	}
	if refused {
		message = word.ReplaceAllStringFunc(message, func(text string) string {
			if len(text) < 3 || spelled(text) || spelled(`\n`+text) {
				return text
			}
			return Mark
		})
	}
	return marks.ReplaceAllString(message, Mark)
}

// indexWord is strings.Index for a part that is not in the middle of a word.
func indexWord(text, part string) int {
	inWord := func(i int) bool {
		return i > 0 && i < len(text) && isAlphanumeric(text[i-1]) && isAlphanumeric(text[i])
	}
	for from := 0; from <= len(text); from++ {
		i := strings.Index(text[from:], part)
		if i < 0 {
			break
		}
		if from += i; !inWord(from) && !inWord(from+len(part)) {
			return from
		}
	}
	return -1
}

func isAlphanumeric(b byte) bool { return '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z' }

// EachScalar visits the texts and numbers in a Helm value.
func EachScalar(value any, visit func(any)) {
	switch v := value.(type) {
	case map[string]any:
		for _, item := range v {
			EachScalar(item, visit)
		}
	case []any:
		for _, item := range v {
			EachScalar(item, visit)
		}
	case string, float64, int64, int:
		visit(v)
	}
}
