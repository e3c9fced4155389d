package markers

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
)

var (
	keyPattern = regexp.MustCompile(`^\s*(\w+)\s*=`)
	spacedEnd  = regexp.MustCompile(`(\w+|\S)\s+$`) // controller-gen loses what stands before a blank and a separator
	plainWord  = regexp.MustCompile(`^[\w*/.:-]+$`)
)

// arguments is what is left to read of a marker.
type arguments struct{ rest string }

// parse reads `key=value,key=value`. Of a repeated key the last counts.
func (m *Marker) parse(text string) (err error) {
	lists := map[string]*[]string{
		"groups": &m.groups, "resources": &m.Rule.Resources, "resourceNames": &m.Rule.ResourceNames, "verbs": &m.Rule.Verbs, "urls": &m.Rule.NonResourceURLs,
	}
	words := map[string]*string{"namespace": &m.Namespace, "roleName": &m.RoleName}
	a, hasVerbs := &arguments{text}, false
	for more := text != ""; more; more = a.skip(",") {
		match := keyPattern.FindStringSubmatch(a.rest)
		if match == nil {
			return fmt.Errorf("%s is no `key=value`. Separate the items of a list with `;`, and only keys with `,`", object.Quote(a.rest))
		}
		a.rest = a.rest[len(match[0]):]
		switch key := match[1]; {
		case lists[key] != nil:
			*lists[key], err = a.list()
			hasVerbs = hasVerbs || key == "verbs"
		case words[key] != nil:
			*words[key], err = a.word()
		default:
			err = fmt.Errorf("it has no key %s. The keys are %s", object.Quote(key), object.QuoteAll(append(object.SortedKeys(lists), object.SortedKeys(words)...)))
		}
		if err != nil {
			return err
		}
	}
	if a.rest != "" {
		return fmt.Errorf("%s is left over. Put `,` before a key, and `;` between the items of a list", object.Quote(a.rest))
	}
	if !hasVerbs {
		return errors.New("it has no `verbs`. Add them, as in `verbs=get;list`")
	}
	m.Rule.APIGroups = withoutCore(m.groups)
	return nil
}

func withoutCore(groups []string) []string {
	groups = slices.Clone(groups)
	for i, group := range groups {
		if group == "core" {
			groups[i] = ""
		}
	}
	return groups
}

// skip passes over blanks, and then over a sign if that is next.
func (a *arguments) skip(sign string) (found bool) {
	a.rest, found = strings.CutPrefix(strings.TrimLeft(a.rest, " \t"), sign)
	return found
}

// list reads `a;b` or `{a,b}`.
func (a *arguments) list() (items []string, err error) {
	separator, enders := ";", ",}"
	braced := a.skip("{")
	if braced {
		separator, enders = ",", "}"
	}
	for more := true; more; more = a.skip(separator) {
		if a.skip(""); a.rest == "" || strings.ContainsAny(a.rest[:1], enders) {
			break
		}
		item, err := a.word()
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	if braced && !a.skip("}") {
		return nil, errors.New("a list that starts with `{` has `,` between its items, and ends with `}`")
	}
	return items, nil
}

// word reads a string in Go's quotes, or else all up to the next separator.
func (a *arguments) word() (string, error) {
	if a.skip(""); a.rest == "" {
		return "", nil
	}
	unclosed := errors.New("a quote is not closed")
	if strings.ContainsAny(a.rest[:1], "\"`") {
		quoted, err := strconv.QuotedPrefix(a.rest)
		if err != nil {
			return "", unclosed
		}
		a.rest = a.rest[len(quoted):]
		return strconv.Unquote(quoted)
	}
	end := 1 + strings.IndexAny(a.rest[1:]+",", ",;}")
	word := spacedEnd.ReplaceAllString(a.rest[:end], "")
	if a.rest = a.rest[end:]; strings.Count(word, `"`)%2 == 1 {
		return "", unclosed
	}
	return word, nil
}

func spellList(values []string) string {
	spelled := slices.Clone(values)
	for i, value := range values {
		if !plainWord.MatchString(value) {
			spelled[i] = strconv.Quote(value)
		}
	}
	return strings.Join(spelled, ";")
}
