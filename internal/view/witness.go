package view

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
)

// Flags spells the witness as flags of `helm template`, quoted for a shell. It is empty for the defaults.
// Values that the repository names may hold passwords, so they are given by their files alone.
func Flags(w report.Witness) string {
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

// madeUp reports whether the values hold a name that the search for variants invented.
func madeUp(w report.Witness) bool {
	return w.Namespace == object.Placeholder || w.Name == "" && slices.ContainsFunc(object.Flatten(w.Values), func(s object.Setting) bool {
		return strings.Contains(s.Key(), object.Placeholder)
	})
}

// Remoteness orders witnesses by how likely a deployment is to have them: the defaults, named values, derived ones, forced ones.
func Remoteness(w report.Witness) int {
	switch {
	case len(w.Forced) > 0:
		return 4
	case w.Name != "":
		return 1
	case madeUp(w):
		return 3
	case len(w.Values)+len(w.APIVersions) > 0 || w.KubeVersion != "" || w.Namespace != "" || w.Upgrade:
		return 2
	}
	return 0
}

// Recipe says how to render the witness: "with --set sso.enabled=true".
func Recipe(w report.Witness) string {
	text := w.Text
	switch flags := Flags(w); {
	case w.Deployment != "":
	case w.Name != "" && flags == "":
		text = "with the values " + object.Quote(w.Name)
	case w.Name != "" && !strings.Contains(flags, w.Name):
		text = "with the values " + object.Quote(w.Name) + ": " + flags
	case flags != "":
		text = "with " + flags
	}
	if w.Helm4 && text != w.Text {
		text += ", with Helm 4"
	}
	if len(w.Forced) > 0 && text != w.Text {
		text += ", if " + object.QuoteAll(w.Forced) + " holds"
	}
	return text
}

// conditionsOf returns the witness's conditions, those on new options first. Without any, its words are the only one.
func conditionsOf(w report.Witness) []report.Condition {
	if len(w.Conditions) == 0 {
		return []report.Condition{{Text: strings.TrimPrefix(strings.TrimPrefix(w.Text, "when "), "with ")}}
	}
	return slices.SortedStableFunc(slices.Values(w.Conditions), func(a, b report.Condition) int { return falseFirst(!a.New, !b.New) })
}

// when words some of the witness's conditions as its own text does all.
func when(w report.Witness, conditions []report.Condition) string {
	if len(w.Conditions) == 0 {
		return w.Text
	}
	var texts []string
	for _, c := range conditions {
		texts = append(texts, c.Text)
	}
	return "when " + strings.Join(texts, " and ")
}

// Condition words the witness in short: "`sso.enabled=true` (new option)". A unit that takes no values has no words for it.
func Condition(w report.Witness) string {
	const maxConditions = 3
	var texts []string
	for _, c := range conditionsOf(w) {
		if c.New {
			c.Text += " (new option)"
		}
		texts = append(texts, c.Text)
	}
	if len(texts) > maxConditions+1 {
		texts = append(texts[:maxConditions], object.Count(len(texts)-maxConditions, "other condition"))
	}
	text := strings.Join(texts, " and ")
	if w.Helm4 && len(w.Conditions) > 0 {
		text += ", with Helm 4"
	}
	return cmp.Or(text, "always")
}

// NewOptions names those among the witness's values, as a remark.
func NewOptions(w report.Witness) string {
	var names []string
	for _, c := range w.Conditions {
		if c.New {
			names = object.AppendNew(names, quote(c.Option))
		}
	}
	switch {
	case len(names) == 0:
		return ""
	case len(w.Conditions) == 1:
		return " (new option)"
	}
	return " (new: " + strings.Join(names, ", ") + ")"
}
