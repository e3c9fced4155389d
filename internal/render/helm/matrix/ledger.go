package matrix

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/render/helm/symbolic"
)

// ledger says under which values one side grants what. The renders tell which
// line wrote each permission and subject, and the walk tells when that line prints.
type ledger struct {
	roles   []*ledgerRole // in the order met
	byID    map[object.ID]*ledgerRole
	pieces  map[lineIn][]symbolic.Piece
	wording map[wordIn]*symbolic.Expr
	read    map[*object.Object]bool
	lines   map[objectLine]bool
	rules   map[objectLine]*ruleWords // by their first line
}

type lineIn struct {
	template string
	object.Origin
}

type wordIn struct {
	lineIn
	word string
}

type objectLine struct {
	object.ID
	object.Line
}

type ledgerRole struct {
	object.ID
	grants    conditional[object.Permission]
	wildcards []object.Permission
	holders   conditional[holder]

	exists *symbolic.Expr // as the first variant that has it says
	first  *entry
}

// holder is a subject, and the namespace in which a binding gives it a role; none for the whole cluster.
type holder struct {
	object.ID
	scope string
}

// conditional is a set whose members are there under some values only.
type conditional[T comparable] struct {
	members []T
	when    map[T]*symbolic.Expr
	first   map[T]*entry // the variant that first showed it
}

func (c *conditional[T]) add(member T, when *symbolic.Expr, e *entry) (added bool) {
	if c.when == nil {
		c.when, c.first = map[T]*symbolic.Expr{}, map[T]*entry{}
	}
	if added = c.when[member] == nil; added {
		c.members, c.first[member] = append(c.members, member), e
	}
	if old := c.formula(member); old.Hash != when.Hash {
		when = symbolic.Any(old, when)
	}
	c.when[member] = when
	return added
}

func (c *conditional[T]) formula(member T) *symbolic.Expr {
	if when := c.when[member]; when != nil {
		return when
	}
	return symbolic.False
}

func newLedger(s *side) *ledger {
	l := &ledger{
		byID: map[object.ID]*ledgerRole{}, pieces: map[lineIn][]symbolic.Piece{}, wording: map[wordIn]*symbolic.Expr{},
		read: map[*object.Object]bool{}, lines: map[objectLine]bool{}, rules: map[objectLine]*ruleWords{},
	}
	for _, t := range s.Chart.Templates {
		for _, p := range t.Pieces {
			l.pieces[lineIn{t.Path, p.At}] = append(l.pieces[lineIn{t.Path, p.At}], p)
			if p.Section == "rules" && p.Value.Op != symbolic.Literal { // its lines may point at a values file
				l.pieces[lineIn{template: t.Path}] = append(l.pieces[lineIn{template: t.Path}], p)
			}
		}
	}
	return l
}

func (l *ledger) role(id object.ID) *ledgerRole {
	if l.byID[id] == nil {
		l.byID[id] = &ledgerRole{ID: id}
		l.roles = append(l.roles, l.byID[id])
	}
	return l.byID[id]
}

// enter notes what an object of a variant grants or binds.
func (l *ledger) enter(o *object.Object, e *entry) {
	if l.read[o] || (!o.IsRole() && !o.IsBinding()) {
		return
	}
	l.read[o] = true
	known := len(l.lines)
	for _, line := range o.Lines {
		l.lines[objectLine{o.ID, line}] = true
	}
	for _, rule := range o.Rules {
		if len(rule.ResourceNames) == 0 { // it may grant more by a line less
			l.lines[objectLine{o.ID, object.Line{Text: strings.Join(rule.Resources, " ")}}] = true
		}
	}
	if len(l.lines) == known && o.IsRole() {
		return // finding its lines takes parsing it, and most variants only leave some out
	}
	exists := symbolic.All(l.when(o, o.Field("kind")), l.when(o, o.Field("metadata", "name")), l.when(o, o.Field("metadata", "namespace")))
	if o.IsBinding() {
		l.enterBinding(o, exists, e)
		return
	}
	if r := l.role(o.ID); r.first == nil {
		r.exists, r.first = exists, e
	}
	rules, starting := o.Field("rules"), map[object.Origin]int{}
	for i := range o.Rules {
		starting[rules.Item(i).Origin()]++
	}
	for i, rule := range o.Rules {
		site, words := objectLine{o.ID, object.Line{Origin: rules.Item(i).Origin()}}, &ruleWords{}
		if starting[site.Origin] == 1 { // else a loop or an archive wrote it, and its line does not tell it from others
			words = cmp.Or(l.rules[site], words)
			l.rules[site] = words
		}
		note := func(into *conditional[string], key string, items []string) {
			for j, item := range items {
				into.add(item, l.when(o, rules.Item(i).Field(key).Item(j)), e)
			}
		}
		var names conditional[string]
		note(&words.groups, "apiGroups", rule.APIGroups)
		note(&words.resources, "resources", rule.Resources)
		note(&words.urls, "nonResourceURLs", rule.NonResourceURLs)
		note(&words.verbs, "verbs", rule.Verbs)
		if note(&names, "resourceNames", rule.ResourceNames); len(names.members) == 0 {
			names.add("", symbolic.True, e)
		}
		l.role(o.ID).enterRule(words, names, exists, e)
	}
}

// spread expects of a Role in a made-up namespace, which few variants have, the rules and holders of its namesakes elsewhere.
func (l *ledger) spread() {
	for _, r := range l.roles {
		for _, namesake := range l.roles {
			if r.first == nil || r.Namespace != placeholder || namesake == r || namesake.Kind != r.Kind || namesake.Name != r.Name {
				continue
			}
			for _, p := range namesake.grants.members {
				if r.grants.when[p] == nil {
					r.grant(p, symbolic.All(r.exists, namesake.grants.when[p]), r.first)
				}
			}
			for _, h := range namesake.holders.members {
				if here := (holder{h.ID, r.Namespace}); r.holders.when[here] == nil {
					r.holders.add(here, symbolic.All(r.exists, namesake.holders.when[h]), r.first)
				}
			}
		}
	}
}

func (r *ledgerRole) grant(p object.Permission, when *symbolic.Expr, e *entry) {
	if r.grants.add(p, when, e) && strings.Contains(p.APIGroup+p.Resource+p.Verb+p.NonResourceURL, rbac.All) {
		r.wildcards = append(r.wildcards, p)
	}
}

// ruleWords is what one rule lists in any variant. No variant need have shown a verb and a resource together.
type ruleWords struct{ groups, resources, urls, verbs conditional[string] }

func (r *ledgerRole) enterRule(words *ruleWords, names conditional[string], exists *symbolic.Expr, e *entry) {
	add := func(p object.Permission, when ...*symbolic.Expr) {
		r.grant(p, symbolic.All(exists, words.verbs.when[p.Verb], symbolic.All(when...)), e)
	}
	for _, verb := range words.verbs.members {
		for _, url := range words.urls.members {
			add(object.Permission{NonResourceURL: url, Verb: verb}, words.urls.when[url])
		}
		for _, group := range words.groups.members {
			for _, resource := range words.resources.members {
				for _, name := range names.members {
					add(object.Permission{APIGroup: group, Resource: resource, ResourceName: name, Verb: verb},
						words.groups.when[group], words.resources.when[resource], names.when[name])
				}
			}
		}
	}
}

func (l *ledger) enterBinding(o *object.Object, exists *symbolic.Expr, e *entry) {
	refers := symbolic.All(exists, l.when(o, o.Field("roleRef", "kind")), l.when(o, o.Field("roleRef", "name")))
	for i, subject := range o.Subjects {
		at := o.Field("subjects").Item(i)
		l.role(rbac.RoleOf(o)).holders.add(
			holder{object.ID{Kind: subject.Kind, Namespace: subject.Namespace, Name: subject.Name}, o.Namespace},
			symbolic.All(refers, l.when(o, at.Field("name")), l.when(o, at.Field("namespace"))), e)
	}
}

// when returns the formula under which a place of an object has the word that it has now.
func (l *ledger) when(o *object.Object, at object.Node) *symbolic.Expr {
	if at.Node == nil {
		return symbolic.True
	}
	key := wordIn{lineIn{o.Template, at.Origin()}, at.Node.Value}
	if l.wording[key] == nil {
		pieces := l.pieces[key.lineIn]
		if len(pieces) == 0 {
			pieces = l.pieces[lineIn{template: o.Template}]
		}
		l.wording[key] = whenPrinted(pieces, key.word)
	}
	return l.wording[key]
}

// whenPrinted returns the formula under which the pieces spell a word out or, if none does, print at all.
func whenPrinted(pieces []symbolic.Piece, word string) *symbolic.Expr {
	if len(pieces) == 0 {
		return symbolic.True
	}
	var spelling, computing, printing []*symbolic.Expr
	for _, p := range pieces {
		printing = append(printing, p.When)
		p.Value.Leaves(func(leaf, when *symbolic.Expr) {
			if text, _ := leaf.Value.(string); slices.Contains(wordsOf(text), word) {
				spelling = append(spelling, symbolic.All(p.When, when))
			} else if leaf.Op == symbolic.Ref && word == placeholder {
				computing = append(computing, symbolic.All(p.When, when))
			}
		})
	}
	for _, formulas := range [][]*symbolic.Expr{spelling, computing} {
		if len(formulas) > 0 {
			return symbolic.Any(formulas...)
		}
	}
	return symbolic.Any(printing...)
}

// wordsOf splits YAML text into its scalars, roughly.
func wordsOf(text string) []string {
	words := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\r\n,[]{}\"'", r) })
	return slices.DeleteFunc(words, func(word string) bool { return word == "-" || strings.HasSuffix(word, ":") })
}

// covering returns the formula under which the role allows all that a permission does.
func (r *ledgerRole) covering(p object.Permission) *symbolic.Expr {
	if r == nil {
		return symbolic.False
	}
	if len(r.grants.members) == 0 {
		return symbolic.Holding(symbolic.True, p == r.whole())
	}
	unnamed := p
	unnamed.ResourceName = ""
	formulas := []*symbolic.Expr{r.grants.formula(p), r.grants.formula(unnamed)}
	for _, wildcard := range r.wildcards {
		if rbac.Covers(wildcard, p) {
			formulas = append(formulas, r.grants.formula(wildcard))
		}
	}
	return symbolic.Any(formulas...)
}

// whole stands for the permissions of a role that is bound here and defined elsewhere.
func (r *ledgerRole) whole() object.Permission { return object.Permission{Resource: r.String()} }

func (r *ledgerRole) permissions() []object.Permission {
	if len(r.grants.members) == 0 {
		return []object.Permission{r.whole()}
	}
	return r.grants.members
}

// holding returns the formula under which a holder has the role, there or in the whole cluster.
func (r *ledgerRole) holding(h holder) *symbolic.Expr {
	if r == nil {
		return symbolic.False
	}
	return symbolic.Any(r.holders.formula(h), r.holders.formula(holder{ID: h.ID}))
}

// access returns the formula under which any role gives a holder a permission.
func (l *ledger) access(h holder, p object.Permission) *symbolic.Expr {
	var ways []*symbolic.Expr
	for _, r := range l.roles {
		if held := r.holding(h); held != symbolic.False {
			ways = append(ways, symbolic.All(held, r.covering(p)))
		}
	}
	return symbolic.Any(ways...)
}
