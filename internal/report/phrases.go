package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
)

// This file words the parts of a row as messages: plain text in which backticks delimit quotes.

// maxName is above the longest name that Kubernetes takes, with its namespace.
const maxName = 320

// grant is some verbs on each of some targets: "get, list" on "`pods`" and "`secrets`".
type grant struct {
	verbs   string
	targets []target
}

// target is a resource or a URL, with the first of its origins.
type target struct {
	text string
	at   location

	group, resource string // set for a resource that may be listed without its API group
}

// grants joins the verbs of each target, and then the targets that have the same verbs.
func (r row) grants() []grant {
	var single []grant
	for _, entries := range groupBy(r.entries, entry.target) {
		first := slices.MinFunc(entries, func(a, b entry) int { return a.at.compare(b.at) })
		t := target{text: first.target(), at: first.at}
		if first.ResourceName == "" && first.Resource != "*" && first.APIGroup != "*" {
			t.group, t.resource = first.APIGroup, first.Resource
		}
		single = append(single, grant{verbsOf(entries), []target{t}})
	}
	slices.SortStableFunc(single, func(a, b grant) int { return a.targets[0].at.compare(b.targets[0].at) })
	var grants []grant
	for _, alike := range groupBy(single, func(g grant) string { return g.verbs }) {
		joined := grant{verbs: alike[0].verbs}
		for _, g := range alike {
			joined.targets = append(joined.targets, g.targets...)
		}
		grants = append(grants, joined.byGroup()...)
	}
	return grants
}

// byGroup sets apart the resources of an API group that has many, to name the group once: "get in `acme.io`: `a`, `b`, `c`, `d`".
func (g grant) byGroup() []grant {
	const many = 4
	counts := map[string]int{}
	for _, t := range g.targets {
		counts[t.group]++
	}
	crowded := func(t target) string {
		if counts[t.group] < many {
			return ""
		}
		return t.group
	}
	var grants []grant
	for _, targets := range groupBy(g.targets, crowded) {
		verbs := g.verbs
		if group := crowded(targets[0]); group != "" {
			verbs = strings.TrimSuffix(verbs, " on") + " in " + quote(group) + ":"
			for i := range targets {
				targets[i].text = quote(targets[i].resource)
			}
		}
		grants = append(grants, grant{verbs, targets})
	}
	return grants
}

func (l location) compare(other location) int {
	return cmp.Or(cmp.Compare(l.File, other.File), cmp.Compare(l.Line, other.Line))
}

var verbOrder = []string{"get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"}

func verbsOf(entries []entry) string {
	if entries[0].unknown != (object.ID{}) {
		return "unknown permissions of"
	}
	var usual, others []string
	for _, e := range entries {
		switch {
		case e.Verb == "*":
			return "every verb on"
		case slices.Contains(verbOrder, e.Verb):
			usual = append(usual, e.Verb)
		default:
			others = append(others, quote(e.Verb))
		}
	}
	slices.SortFunc(usual, func(a, b string) int { return slices.Index(verbOrder, a) - slices.Index(verbOrder, b) })
	return strings.Join(firstOf(append(usual, others...), 2*len(verbOrder)), ", ")
}

func (e entry) target() string {
	if e.unknown != (object.ID{}) {
		return describe(e.unknown)
	}
	e.APIGroup, e.Resource = clip(e.APIGroup, maxName), clip(e.Resource, maxName)
	e.ResourceName, e.NonResourceURL = clip(e.ResourceName, maxName), clip(e.NonResourceURL, maxName)
	return e.Target()
}

// whoText names the holders, each kind once: "ServiceAccount `a`, `b`". It counts those past the limit.
func (r row) whoText(limit int) []string {
	var lines []string
	for _, ids := range groupBy(r.holders[:min(limit, len(r.holders))], func(id object.ID) string { return id.Kind }) {
		names := make([]string, len(ids))
		for i, id := range ids {
			names[i] = nameOf(id)
		}
		lines = append(lines, r.kindText(ids[0].Kind)+" "+strings.Join(names, ", "))
	}
	if more := len(r.holders) - limit; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return lines
}

func (r row) kindText(kind string) string {
	switch {
	case kind == AccessLevel:
		return "Access level"
	case kind == AggregationLabel:
		return "Any role that collects"
	case kind == object.ClusterRole && r.scope != unbound:
		return "Holders of ClusterRole"
	}
	return kindOf(kind)
}

func (r row) whereText() string {
	switch r.scope {
	case wholeCluster:
		return "whole cluster"
	case whereverBound:
		return "wherever it is bound"
	case unbound:
		return "nothing here binds it"
	}
	return "namespace " + quote(r.scope)
}

func (d Direction) verb() string {
	if d == Lost {
		return "loses"
	}
	return "gains"
}

const newInstallsText = "in new installs only: an upgrade leaves it in place"

// usesPlaceholder reports whether the row shows a name that the search for variants made up.
func (r row) usesPlaceholder() bool {
	return r.witness.madeUp() && strings.Contains(r.who+r.can+r.scope+r.when, object.Placeholder)
}

const placeholderNote = "`" + object.Placeholder + "` stands for whatever name the values give."

func describe(id object.ID) string { return kindOf(id.Kind) + " " + nameOf(id) }

func nameOf(id object.ID) string {
	if id.Namespace == "" {
		return quote(id.Name)
	}
	return quote(id.Namespace + "/" + id.Name)
}

// kindOf quotes a kind unless it is a word, since a chart can write anything there.
func kindOf(kind string) string {
	if plainKind.MatchString(kind) {
		return kind
	}
	return quote(kind)
}

func quote(name string) string { return object.Quote(clip(name, maxName)) }

func clip(text string, length int) string {
	if len(text) > length {
		if runes := []rune(text); len(runes) > length {
			return string(runes[:length]) + "…"
		}
	}
	return text
}

// firstOf counts the items past the limit in place of listing them.
func firstOf(items []string, limit int) []string {
	if len(items) <= limit {
		return items
	}
	return append(items[:limit:limit], fmt.Sprintf("and %d more", len(items)-limit))
}
