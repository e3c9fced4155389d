package report

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
)

// Flags spells the witness as flags of `helm template`, quoted for a shell. It is empty for the defaults.
// Values that the repository names may hold passwords, so they are given by their files alone.
func (w Witness) Flags() string {
	var words []string
	if w.Deployment != "" {
		return "" // its values are in more places than files
	}
	if w.Name == "" {
		for _, setting := range object.Flatten(w.Values) {
			flag, value := helmFlag(setting)
			words = append(words, flag, shellQuote(setting.Name()+"="+value))
		}
	}
	for _, file := range w.Files {
		words = append(words, "-f", shellQuote(file))
	}
	for _, api := range w.APIVersions {
		words = append(words, "--api-versions", shellQuote(api))
	}
	if w.KubeVersion != "" {
		words = append(words, "--kube-version", shellQuote(w.KubeVersion))
	}
	if w.Namespace != "" {
		words = append(words, "--namespace", shellQuote(w.Namespace))
	}
	if w.Upgrade {
		words = append(words, "--is-upgrade")
	}
	return strings.Join(words, " ")
}

var (
	plainValue   = regexp.MustCompile(`^[\w ./:@*+-]*$`)
	retypedBySet = regexp.MustCompile(`^(?i:true|false|null|[+-]?\d+)$`)
	plainWord    = regexp.MustCompile(`^\w[\w./:@=+-]*$`)
)

// helmFlag picks the plainest flag that keeps the value's type.
func helmFlag(s object.Setting) (flag, value string) {
	switch v := s.Value.(type) {
	case nil, bool, int, int64:
		return "--set", s.JSON()
	case string:
		if retypedBySet.MatchString(v) {
			return "--set-string", v
		}
		if plainValue.MatchString(v) {
			return "--set", v
		}
	}
	return "--set-json", s.JSON()
}

func shellQuote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	if object.Printable(word) == word {
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	// $'…' spells control characters without printing them.
	var quoted strings.Builder
	for _, b := range []byte(word) {
		if b < ' ' || b > '~' || b == '\'' || b == '\\' {
			fmt.Fprintf(&quoted, `\x%02x`, b)
		} else {
			quoted.WriteByte(b)
		}
	}
	return "$'" + quoted.String() + "'"
}
