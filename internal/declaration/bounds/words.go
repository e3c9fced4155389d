package bounds

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/declaration/held"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
)

var shorthands = map[string][]string{"read": {"get", "list", "watch"}, "write": {"create", "update", "patch", "delete"}}

var (
	escaper   = strings.NewReplacer(`\`, `\\`, ".", `\.`, "/", `\/`)
	escape    = regexp.MustCompile(`\\(.)`)
	resources = regexp.MustCompile(`^((?:\\.|[^\\./])*)(?:\.((?:\\.|[^\\/])*))?(/.*)?$`)
)

// Resource spells a resource as kubectl does: `pods/exec`, `deployments.apps/scale`.
func Resource(group, resource string) string {
	parent, _, _ := strings.Cut(resource, "/")
	if group != "" {
		group = "." + strings.ReplaceAll(escaper.Replace(group), `\.`, ".")
	}
	return escaper.Replace(parent) + group + resource[len(parent):]
}

// ParseResource is the inverse of Resource.
func ParseResource(text string) (group, resource string) {
	parts := resources.FindStringSubmatch(text)
	if parts == nil {
		return "", text
	}
	return escape.ReplaceAllString(parts[2], "$1"), escape.ReplaceAllString(parts[1], "$1") + parts[3]
}

func expandVerbs(can []string) (verbs []string) {
	for _, word := range can {
		if verbs = append(verbs, shorthands[word]...); shorthands[word] == nil {
			verbs = append(verbs, strings.TrimPrefix(word, `\`))
		}
	}
	return verbs
}

func spellVerbs(verbs []string) (can Words) {
	for _, verb := range verbs {
		if shorthands[verb] != nil || strings.HasPrefix(verb, `\`) {
			verb = `\` + verb
		}
		can = object.AppendNew(can, verb)
	}
	for short, long := range shorthands {
		if rest := slices.DeleteFunc(slices.Clone(can), func(verb string) bool { return slices.Contains(long, verb) }); len(rest) == len(can)-len(long) {
			can = slices.Concat(rest, []string{short})
		}
	}
	order := slices.Concat([]string{"read"}, rbac.Verbs[:3], []string{"write"}, rbac.Verbs[3:])
	slices.SortFunc(can, func(a, b string) int {
		return cmp.Or(cmp.Compare(uint(slices.Index(order, a)), uint(slices.Index(order, b))), cmp.Compare(a, b))
	})
	return can
}

// rights lists what an entry itself grants.
func (e Entry) rights(who, where string) (rights []held.Right) {
	add := func(p object.Permission, other string) {
		rights = append(rights, held.Right{Who: who, Where: where, Permission: p, Other: other})
	}
	names := e.Names
	if len(names) == 0 {
		names = []string{""}
	}
	for _, verb := range expandVerbs(e.Can) {
		for _, text := range e.Resources {
			for _, name := range names {
				group, resource := ParseResource(text)
				add(object.Permission{APIGroup: group, Resource: resource, ResourceName: name, Verb: verb}, "")
			}
		}
		for _, url := range e.URLs {
			add(object.Permission{NonResourceURL: url, Verb: verb}, "")
		}
	}
	if e.Role != "" {
		add(object.Permission{}, boundTo+e.Role)
	}
	for _, value := range e.FromValues {
		add(object.Permission{}, fromValues+value)
	}
	return rights
}

// lineWidth is how much of a line its resources may take.
const lineWidth = 100

// entriesFor returns few entries that grant exactly these rights of one holder in one place. Their lists stay within the width.
func entriesFor(rights []held.Right, width int) (entries []Entry) {
	rights = slices.Compact(slices.SortedFunc(slices.Values(rights), held.Right.Compare))
	for _, same := range object.GroupBy(rights, func(r held.Right) held.Right { r.Verb = ""; return r }) {
		var e Entry
		for _, r := range same {
			e.Can = append(e.Can, r.Verb)
		}
		switch r := same[0]; {
		case strings.HasPrefix(r.Other, boundTo):
			e = Entry{Role: r.Other[len(boundTo):]}
		case r.Other != "":
			e = Entry{FromValues: Words{r.Other[len(fromValues):]}}
		case r.NonResourceURL != "":
			e = Entry{Can: spellVerbs(e.Can), URLs: Words{r.NonResourceURL}}
		default:
			if e = (Entry{Can: spellVerbs(e.Can), Resources: Words{Resource(r.APIGroup, r.Resource)}}); r.ResourceName != "" {
				e.Names = Words{r.ResourceName}
			}
		}
		entries = append(entries, e)
	}
	for _, field := range fields[1:] {
		entries = joinOn(entries, field.of, width)
	}
	return entries
}

// fields are the lists of an entry, in the order in which entries are joined on them.
var fields = []struct {
	key string
	of  func(*Entry) *Words
}{
	{"can", func(e *Entry) *Words { return &e.Can }},
	{"names", func(e *Entry) *Words { return &e.Names }},
	{"resources", func(e *Entry) *Words { return &e.Resources }},
	{"urls", func(e *Entry) *Words { return &e.URLs }},
	{"fromValues", func(e *Entry) *Words { return &e.FromValues }},
}

// joinOn makes one of the entries that differ only in one list.
func joinOn(entries []Entry, list func(*Entry) *Words, width int) (joined []Entry) {
	for _, e := range entries {
		i := len(joined) - 1
		for ; i >= 0; i-- {
			alike := len(*list(&joined[i])) > 0 && len(*list(&e)) > 0
			for _, field := range fields {
				alike = alike && (field.of(&e) == list(&e) || slices.Equal(*field.of(&e), *field.of(&joined[i])))
			}
			if alike {
				break
			}
		}
		if i < 0 || len(strings.Join(slices.Concat(*list(&joined[i]), *list(&e)), ", ")) > width {
			joined = append(joined, e)
		} else {
			*list(&joined[i]) = slices.Concat(*list(&joined[i]), *list(&e))
		}
	}
	return joined
}

// Describe names rights in a message, in the file's words: "`read`, `create` on `pods`".
func Describe(rights []held.Right) string {
	const most = 3
	var parts []string
	var granted []held.Right
	for _, r := range rights {
		if workload, shares := strings.CutPrefix(r.Other, usedBy); shares {
			parts = append(parts, "a second workload, "+object.Quote(workload))
		} else if r.Other != exists {
			granted = append(granted, held.Right{Permission: r.Permission, Other: r.Other})
		}
	}
	entries := entriesFor(granted, lineWidth)
	for _, e := range entries[:min(len(entries), most)] {
		text := object.QuoteAll(e.Can) + " on " + object.QuoteAll(slices.Concat(e.Resources, e.URLs))
		switch {
		case e.Role == collected:
			text = "whatever other ClusterRoles are labelled to add"
		case e.Role != "":
			text = "the role " + object.Quote(e.Role)
		case len(e.FromValues) > 0:
			text = "whatever is given in " + object.QuoteAll(e.FromValues)
		case len(e.Names) > 0:
			text += " named " + object.QuoteAll(e.Names)
		}
		parts = append(parts, text)
	}
	rest := 0
	for _, e := range entries[min(len(entries), most):] {
		rest += len(e.rights("", ""))
	}
	if rest > 0 {
		parts = append(parts, object.Count(rest, "more permission"))
	}
	if len(parts) > 2 {
		return strings.Join(parts[:len(parts)-1], "; ") + "; and " + parts[len(parts)-1]
	}
	return strings.Join(parts, " and ")
}

// DescribeWho names a holder in a message.
func DescribeWho(who string) string {
	switch section, key := Split(who); {
	case section == Accounts:
		return "account " + object.Quote(key)
	case section == Others && isNamedByValue(key):
		return "whoever " + object.Quote(strings.Trim(key, "<>")) + " names"
	case section == Others:
		kind, name, _ := strings.Cut(key, " ")
		return object.Printable(kind) + " " + object.Quote(name)
	case key == unbound:
		return "a role that is left for an administrator to bind"
	default:
		return "everyone with " + object.Quote(key)
	}
}

// DescribeWhere names a place in a message, after a blank. Users have their rights wherever their role is bound.
func DescribeWhere(r held.Right) string {
	switch section, _ := Split(r.Who); {
	case section == Users || r.Where == "":
		return ""
	case r.Where == rbac.All:
		return " in the whole cluster"
	case r.Where == OwnNamespace:
		return " in its own namespace"
	case isNamedByValue(r.Where):
		return " in the namespaces that " + object.Quote(strings.Trim(r.Where, "<>")) + " names"
	}
	return " in namespace " + object.Quote(r.Where)
}
