// Package redact takes what may be secret out of text that comes from the reviewed files.
// It goes by where a text stands and by who reads it, never by a name that sounds like a password.
package redact

import (
	"regexp"
	"slices"
	"strings"
)

// Mark stands where something was taken out.
const Mark = "…"

var (
	// A password may hold a raw `/` or `@`. A port and a path before a digest are none.
	userinfo     = regexp.MustCompile(`(://)(?:[^\s/:@"]*:(?:\d*[^\d\s/"][^\s"]*|/[^\s"]*)|[^\s/"#]*)@`)
	bareUserinfo = regexp.MustCompile(`(?:[\w.%+-]+:[^\s@/"]+|[\w%+-]+)@([\w-]+(?:\.[\w-]+)+(?::[\w.-]+)?/)`)
	query        = regexp.MustCompile("((?:://|\\w\\.[a-z]{2,}[/:])[^\\s?\"'`]*)\\?([^\\s\"'`]{4,})")

	// dump finds where a YAML parser or kustomize goes on to repeat its input.
	dump = regexp.MustCompile("(?s)(unknown anchor |invalid map key: |[uU]nsupported map key |cannot (?:unmarshal|decode) !+\\w+ |" +
		"with config: |JSON patch from |in object |literal sources?:? |env source files: |invalid utf8 bytes|is not a valid key name)(?:'[^']*'|.+)")
)

var dumpSigns = []string{"anchor ", "map key", " !", "config: ", "patch from", "in object", " source", "utf8", "key name"}

// Text takes the credentials out of each address, and the input out of a parser's complaint.
func Text(text string) string {
	if slices.ContainsFunc(dumpSigns, func(sign string) bool { return strings.Contains(text, sign) }) {
		text = dump.ReplaceAllString(text, "${1}"+Mark)
	}
	return Addresses(text)
}

// Addresses takes the user, the password and the query out of each address. It keeps what names a revision.
func Addresses(text string) string {
	if strings.Contains(text, "@") {
		keepGit := func(match, replacement string) string {
			if strings.HasPrefix(strings.TrimPrefix(match, "://"), "git@") {
				return match
			}
			return replacement
		}
		text = userinfo.ReplaceAllStringFunc(text, func(match string) string { return keepGit(match, "://") })
		text = bareUserinfo.ReplaceAllStringFunc(text, func(match string) string { return keepGit(match, match[strings.LastIndex(match, "@")+1:]) })
	}
	if !strings.Contains(text, "?") {
		return text
	}
	return query.ReplaceAllStringFunc(text, func(match string) string {
		address, parameters, _ := strings.Cut(match, "?")
		kept := slices.DeleteFunc(strings.Split(parameters, "&"), func(parameter string) bool {
			name, _, _ := strings.Cut(parameter, "=")
			return !slices.Contains([]string{"ref", "version", "timeout", "submodules"}, name)
		})
		return strings.TrimSuffix(address+"?"+strings.Join(kept, "&"), "?")
	})
}
