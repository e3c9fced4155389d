package review

import (
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/lazy"
	"github.com/rbacbot/rbacbot/internal/rules"
)

var secretKind = lazy.Regexp(`\bkind["']?\s*:\s*["']?Secret\b`)

// maySpellSecret reports whether a finding's line lies in a Secret's document, or is a line of
// values that does not render. It goes by the text, since such a file may yield no object.
func maySpellSecret(f rules.Finding, lines []string) bool {
	if f.Rule.Family() == "render" && !strings.Contains("/"+f.At.File, "/templates/") {
		return true
	}
	separates := func(line string) bool { return strings.HasPrefix(line, "---") }
	first, end := f.At.Line-1, f.At.Line
	for first > 0 && !separates(lines[first]) {
		first--
	}
	for end < len(lines) && !separates(lines[end]) {
		end++
	}
	return slices.ContainsFunc(lines[first:end], func(line string) bool { return strings.Contains(line, "kind") && secretKind().MatchString(line) })
}
