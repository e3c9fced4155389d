package view

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
)

// This file words the parts of a row as messages: plain text in which backticks delimit quotes.

// maxName is above the longest name that Kubernetes takes, with its namespace.
const maxName = 320

// Permit is some verbs on each of some targets: "get, list" on "`pods`" and "`secrets`".
type Permit struct {
	Verbs   string
	Targets []Target
	Named   string // follows the last target, and holds for all: " named `a`, `b`"
	Remark  string // what the other side has of each
}

func (g Permit) texts() (texts []string) {
	for _, t := range g.Targets {
		texts = append(texts, t.Text)
	}
	return texts
}

// Target is a resource or a URL, with the first of its origins.
type Target struct {
	Text string
	At   Location

	group, resource string // set for a resource that may be listed without its API group
}

// Grants joins the verbs of each target, and then the targets that have the same verbs.
func (r Row) Grants() []Permit {
	switch {
	case r.Included != "":
		return []Permit{{Verbs: "all that", Targets: []Target{{Text: quote(r.Included) + " grants", At: r.firstLine()}}}}
	case r.Role != (object.ID{}):
		count := ""
		if !r.isBuiltIn() {
			count = " (" + object.Count(len(r.entries), "permission") + ")"
		}
		return []Permit{{Verbs: "what", Targets: []Target{{Text: Describe(r.Role) + " allows" + count, At: r.firstLine()}}}}
	}
	var single []Permit
	for _, entries := range object.GroupBy(r.entries, func(e entry) [2]string { return [2]string{e.target(), e.narrower} }) {
		first := slices.MinFunc(entries, func(a, b entry) int { return a.at.Compare(b.at) })
		g := Permit{Verbs: verbsOf(entries)}
		if first.narrower != "" {
			g.Remark = r.only() + first.narrower
		}
		if first.ResourceName != "" {
			g.Named, first.ResourceName = quote(first.ResourceName), ""
		}
		t := Target{Text: first.target(), At: first.at}
		if first.Resource != "*" && first.APIGroup != "*" {
			t.group, t.resource = first.APIGroup, first.Resource
		}
		g.Targets = []Target{t}
		single = append(single, g)
	}
	slices.SortStableFunc(single, func(a, b Permit) int { return a.Targets[0].At.Compare(b.Targets[0].At) })
	var grants []Permit
	for _, alike := range object.GroupBy(joinNames(single), func(g Permit) [3]string { return [3]string{g.Verbs, g.Named, g.Remark} }) {
		joined := alike[0]
		for _, g := range alike[1:] {
			joined.Targets = append(joined.Targets, g.Targets...)
		}
		grants = append(grants, joined.byGroup()...)
	}
	return grants
}

// joinNames makes one of the grants that differ only in the name of their resource.
func joinNames(single []Permit) (joined []Permit) {
	type key struct {
		verbs, target, remark string
		named                 bool
	}
	for _, alike := range object.GroupBy(single, func(g Permit) key { return key{g.Verbs, g.Targets[0].Text, g.Remark, g.Named != ""} }) {
		if alike[0].Named != "" {
			var names []string
			for _, g := range alike {
				names = append(names, g.Named)
			}
			slices.SortFunc(names, func(a, b string) int { return strings.Compare(strings.Trim(a, "`"), strings.Trim(b, "`")) })
			alike[0].Named = " named " + strings.Join(names, ", ")
		}
		joined = append(joined, alike[0])
	}
	return joined
}

// byGroup sets apart the resources of an API group that has many, to name the group once: "get in `acme.io`: `a`, `b`, `c`, `d`".
func (g Permit) byGroup() []Permit {
	const many = 4
	counts := map[string]int{}
	for _, t := range g.Targets {
		counts[t.group]++
	}
	crowded := func(t Target) string {
		if counts[t.group] < many {
			return ""
		}
		return t.group
	}
	var grants []Permit
	for _, targets := range object.GroupBy(g.Targets, crowded) {
		verbs := g.Verbs
		if group := crowded(targets[0]); group != "" {
			verbs = strings.TrimSuffix(verbs, " on") + " in " + quote(group) + ":"
			for i := range targets {
				targets[i].Text = quote(targets[i].resource)
			}
		}
		grants = append(grants, Permit{verbs, targets, g.Named, g.Remark})
	}
	return grants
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
	return strings.Join(FirstOf(append(usual, others...), 2*len(verbOrder)), ", ")
}

func (e entry) target() string {
	if e.unknown != (object.ID{}) {
		return Describe(e.unknown)
	}
	e.APIGroup, e.Resource = Clip(e.APIGroup, maxName), Clip(e.Resource, maxName)
	e.ResourceName, e.NonResourceURL = Clip(e.ResourceName, maxName), Clip(e.NonResourceURL, maxName)
	return e.Target()
}

// WhoText names the holders, each kind once: "ServiceAccount `a`, `b`". It counts those past the limit.
func (r Row) WhoText(limit int) []string {
	switch {
	case r.Included != "":
		return []string{"Those that " + quote(r.Included) + " binds"}
	case r.From != nil && !slices.Equal(r.From.Holders, r.Holders):
		from, to := r.From.holderLines(limit), r.holderLines(limit)
		from[0], to[0] = "from "+from[0], "to "+to[0]
		return append(from, to...)
	}
	return r.holderLines(limit)
}

func (r Row) holderLines(limit int) (lines []string) {
	if len(r.Holders) == limit+1 {
		limit++
	}
	for _, ids := range object.GroupBy(r.Holders[:min(limit, len(r.Holders))], func(id object.ID) string { return id.Kind }) {
		names := make([]string, len(ids))
		for i, id := range ids {
			names[i] = nameOf(id)
		}
		lines = append(lines, r.kindText(ids[0].Kind)+" "+strings.Join(names, ", "))
	}
	if more := len(r.Holders) - limit; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return lines
}

func (r Row) kindText(kind string) string {
	switch {
	case kind == report.AccessLevel:
		return "Access level"
	case kind == report.AggregationLabel:
		return "Any role that collects"
	case kind == object.ClusterRole && r.Scope != unbound:
		return "Anyone bound to ClusterRole"
	}
	return kindOf(kind)
}

// Where words a row's scope.
func Where(scope string) string {
	switch scope {
	case wholeCluster:
		return "whole cluster"
	case whereverBound:
		return "wherever it is bound"
	case unbound:
		return "nothing here binds it"
	case ownNamespace:
		return "its own namespace"
	case asIncluded:
		return "as it binds them"
	}
	return "namespace " + quote(scope)
}

// WhereText words the row's scope, and that of the other side.
func (r Row) WhereText() []string {
	switch {
	case r.From != nil && r.From.Scope != r.Scope && r.Scope != ownNamespace:
		return []string{"from " + Where(r.From.Scope), "to " + Where(r.Scope)}
	case r.narrowIn != "" && r.Direction == report.Lost:
		return []string{r.only() + r.narrowIn}
	case r.narrowIn != "":
		return []string{Where(r.Scope), r.only() + r.narrowIn}
	}
	return []string{Where(r.Scope)}
}

// OnlyWithText says under which values the other side has what the row has by default.
func (r Row) OnlyWithText() string {
	switch {
	case r.OnlyWith == nil:
		return ""
	case r.Direction == report.Lost:
		return "kept when " + Condition(*r.OnlyWith)
	}
	return "before, only when " + Condition(*r.OnlyWith)
}

// Verb says what the row does: "gains", "loses", "widens", "narrows" or "moves".
func (r Row) Verb() string {
	if o := r.outcome(); o != gained && o != lost {
		return o.deed
	}
	return Verb(r.Direction)
}

// Binding gives a role to a subject.
type Binding struct {
	Subject report.Subject
	Role    object.ID
}

// Bindings returns those that come or go with the row, in its own unit.
func (r Row) Bindings() (bindings []Binding) {
	for _, e := range firstOfEach(r.entries, func(e entry) object.ID { return e.bound }) {
		for _, s := range r.subjects {
			if e.bound != (object.ID{}) && !s.Collects() {
				bindings = append(bindings, Binding{s, e.bound})
			}
		}
	}
	return bindings
}

// Verb is "gains" or "loses".
func Verb(d report.Direction) string {
	if d == report.Lost {
		return "loses"
	}
	return "gains"
}

const newInstallsText = "in new installs only: an upgrade leaves it in place"

// UsesPlaceholder reports whether the row shows a name that the search for variants made up.
func (r Row) UsesPlaceholder() bool {
	return madeUp(r.Witness) && strings.Contains(r.Who+r.Can+r.Scope+r.narrowIn+Condition(r.Witness), object.Placeholder)
}

// PlaceholderNote goes under a table that shows a made-up name.
const PlaceholderNote = "`" + object.Placeholder + "` stands for whatever name the values give."

// Describe names an object whose kind and name may be any text.
func Describe(id object.ID) string { return kindOf(id.Kind) + " " + nameOf(id) }

func nameOf(id object.ID) string {
	if id.Namespace == "" {
		return quote(id.Name)
	}
	return quote(id.Namespace + "/" + id.Name)
}

var plainKind = regexp.MustCompile(`^[A-Z][A-Za-z]{0,62}$`)

// kindOf quotes a kind unless it is a word, since a chart can write anything there.
func kindOf(kind string) string {
	if plainKind.MatchString(kind) {
		return kind
	}
	return quote(kind)
}

func quote(name string) string { return object.Quote(Clip(name, maxName)) }
