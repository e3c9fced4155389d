package bounds

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/rbacbot/rbacbot/internal/declaration/held"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/render"
	"github.com/rbacbot/rbacbot/internal/report"
)

// Survey is what a unit grants in each variant, in the file's words.
type Survey struct {
	*render.Outcome
	Rendered  held.Table
	Sightings map[held.Right][]Sighting // by variant

	variants []*variant
	roster   *roster
	bound    map[site]bool // the roles that someone has in some variant
	defined  map[string]bool
	inputs   map[*yaml.Node]inputs
	listed   map[listingKey][]render.Word
}

// variant is a render, less what is not the unit's own.
type variant struct {
	*object.Render
	index              int
	release, namespace string
	given              []string // the strings that it sets
	objects            []*object.Object
	sites              map[*object.Object]site
	holds              []rbac.Hold
	accounts           map[*rbac.Hold]*account
	homes              map[*account][]string // the namespaces in which each is bound
	tried              map[string]bool       // the outcome of each test
}

type inputs struct {
	paths    [][]string
	computed bool
}

type listingKey struct {
	role *object.Object
	object.Permission
}

// Rendering is what a survey reads.
type Rendering struct {
	*render.Outcome
	Cache     *rbac.Cache
	IsForeign func(object.Origin) bool
}

// newSurvey leaves deployments out: their values are their users' choice.
func newSurvey(from Rendering, declared map[string]Holder) *Survey {
	s := &Survey{Outcome: from.Outcome, bound: map[site]bool{}, defined: map[string]bool{}, inputs: map[*yaml.Node]inputs{}, listed: map[listingKey][]render.Word{}}
	s.roster = &roster{
		Survey: s, byID: map[object.ID]*account{}, bySite: map[site]*account{},
		names: map[object.ID]string{}, nameAt: map[site]string{}, kindAt: map[*object.Object]object.Origin{},
	}
	cache := cmp.Or(from.Cache, rbac.NewCache())
	for _, r := range from.Renders {
		if r.Variant.Deployment != nil {
			continue
		}
		v := s.addVariant(r)
		v.objects = slices.DeleteFunc(slices.Clone(r.Objects), func(o *object.Object) bool {
			// A dependency that is not in the repository is rendered only while it is upgraded.
			return (from.IsForeign != nil && len(o.Lines) > 0 && from.IsForeign(o.Lines[len(o.Lines)-1].Origin)) || s.isGiven(v, o)
		})
		v.sites, v.holds = s.roster.sites(v.objects), cache.Holds(v.objects)
		s.roster.enter(v)
		for _, h := range v.holds {
			if len(h.Definitions) > 0 && !h.BuiltIn {
				at := v.sites[h.Definitions[0]]
				s.defined[h.Role.Name], s.bound[at] = true, s.bound[at] || !isUnbound(h)
			}
		}
	}
	s.roster.name(declared)
	s.tabulate()
	return s
}

func (s *Survey) addVariant(r *object.Render) *variant {
	v := &variant{Render: r, index: len(s.variants), accounts: map[*rbac.Hold]*account{}, homes: map[*account][]string{}, tried: map[string]bool{}}
	if s.Logic != nil {
		v.release, v.namespace = s.Logic.Release(r.Variant)
	}
	for _, setting := range r.Variant.Settings {
		v.given = append(v.given, stringsOf(setting)...)
	}
	v.given = append(v.given, r.Variant.Namespace)
	s.variants = append(s.variants, v)
	return v
}

// Variant returns the one at a position of the tables.
func (s *Survey) Variant(i int) object.Variant { return s.variants[i].Variant }

// stringsOf has the keys of the path too if they were made up, as for a `range` over a map.
func stringsOf(s object.Setting) []string {
	if slices.Contains(s.Path, object.Placeholder) {
		return append(object.Strings(s.Value), object.Placeholder)
	}
	return object.Strings(s.Value)
}

// gives reports whether the variant may have set the word, or a part of it.
func (v *variant) gives(word string) bool { return related(v.given, word) }

func related(texts []string, word string) bool {
	const least = 3
	return word != "" && slices.ContainsFunc(texts, func(text string) bool {
		return text == word || (len(text) >= least && strings.Contains(word, text)) || (strings.Contains(text, "\n") && strings.Contains(text, word))
	})
}

func (s *Survey) inputsOf(v *variant, w render.Word) inputs {
	found, known := s.inputs[w.Node.Node]
	if !known && s.Logic != nil && w.Node.Node != nil {
		found.paths, found.computed = s.Logic.Inputs(v.Variant, w)
		s.inputs[w.Node.Node] = found
	}
	return found
}

// supplier returns the value that a word is printed from, if any, and whether the variant sets it so.
func (s *Survey) supplier(v *variant, w render.Word) (value string, given bool) {
	for _, path := range s.inputsOf(v, w).paths {
		name := object.Setting{Path: path}.Name()
		if slices.ContainsFunc(v.Variant.Settings, func(set object.Setting) bool {
			return overlap(set.Path, path) && (related(stringsOf(set), w.Node.Node.Value) || slices.Contains(set.Path[min(len(path), len(set.Path)):], w.Node.Node.Value))
		}) {
			return name, true
		}
		if own, _ := object.Lookup(v.Values, path...); value == "" && related(object.Strings(own), w.Node.Node.Value) {
			value = name
		}
	}
	return value, false
}

func overlap(a, b []string) bool { return object.HasPrefix(a, b) || object.HasPrefix(b, a) }

// isGiven reports whether the variant's values hold the whole object, which is then its user's and not the chart's.
func (s *Survey) isGiven(v *variant, o *object.Object) bool {
	if !v.gives(o.APIVersion) {
		return false
	}
	at := o.Field("apiVersion")
	_, given := s.supplier(v, render.Word{Object: o, Node: at})
	return given || slices.Contains(v.Variant.Files, at.Origin().File)
}

func isUnbound(h rbac.Hold) bool {
	return h.Kind == "" || (h.Binding == nil && h.Kind == object.ClusterRole && !slices.Contains(ladder, h.Name) && !strings.HasPrefix(h.Name, "d8:"))
}

// ladder is the built-in roles of users. Each has all that those before it have.
var ladder = []string{"view", "edit", "admin"}

func subjectWord(h *rbac.Hold, key string) render.Word {
	return render.Word{Object: h.Binding, Node: h.Binding.Field("subjects").Item(h.SubjectAt).Field(key), Counts: render.AnyWord}
}

func (s *Survey) tabulate() {
	s.Rendered, s.Sightings = held.Table{}, map[held.Right][]Sighting{}
	for _, a := range s.roster.accounts {
		for _, seen := range a.created {
			s.add(held.Right{Who: a.who, Other: exists}, seen)
		}
		for _, w := range a.sharers() {
			for _, seen := range w.uses {
				s.add(held.Right{Who: a.who, Other: usedBy + w.name}, seen)
			}
		}
	}
	for _, v := range s.variants {
		for i := range v.holds {
			for _, where := range s.places(v, &v.holds[i]) {
				s.addHold(v, &v.holds[i], where)
			}
		}
	}
}

func (s *Survey) add(r held.Right, seen Sighting) {
	seen.isHome = r.Where == OwnNamespace
	s.Rendered.Add(r, seen.Variant)
	s.Sightings[r] = append(s.Sightings[r], seen)
}

func (s *Survey) addHold(v *variant, h *rbac.Hold, where string) {
	isLocal := len(h.Definitions) > 0 && !h.BuiltIn
	if h.ViaBuiltIn || (isUnbound(*h) && (!isLocal || s.bound[v.sites[h.Definitions[0]]])) {
		return
	}
	right := held.Right{Who: s.holder(v, h), Where: where}
	if !isLocal {
		if right.Other = s.foreignRole(v, h); right.Other != "" {
			s.add(right, Sighting{Variant: v.index, Hold: h})
		}
		return
	}
	for _, p := range h.Permissions() {
		seen, words := Sighting{Variant: v.index, Hold: h, Permission: p}, s.computedWords(v, h, p)
		isFixed, isPassedOn := true, false
		for i, w := range words {
			value, given := s.supplier(v, w)
			switch isName := i == len(words)-1 && w.Node.Node.Value == p.ResourceName; {
			case isName && !isPassedOn:
				p.ResourceName = computedName
			case value != "" && !isOverride(value):
				isFixed, isPassedOn = isFixed && !given, true
				s.add(held.Right{Who: right.Who, Where: right.Where, Other: fromValues + value}, seen)
			}
		}
		if right.Permission = p; isFixed {
			s.add(right, seen)
		}
	}
}

// computedWords returns the words of a permission that no template spells out, its name last.
func (s *Survey) computedWords(v *variant, h *rbac.Hold, p object.Permission) []render.Word {
	key := listingKey{h.Definitions[0], p}
	words, known := s.listed[key]
	if listings := []rbac.Listing(nil); !known && s.Logic != nil {
		if listings = h.Listings(p); len(listings) > 0 {
			words = slices.DeleteFunc(wordsOf(listings[0]), func(w render.Word) bool { return !s.inputsOf(v, w).computed })
		}
		s.listed[key] = words
	}
	return words
}

func wordsOf(l rbac.Listing) (words []render.Word) {
	for _, n := range []object.Node{l.Target, l.Group, l.Verb, l.Name} {
		if n.Node != nil {
			words = append(words, render.Word{Object: l.Role, Node: n})
		}
	}
	return words
}

// foreignRole names a role that the variant does not define. It is empty for one that the chart defines under other values.
func (s *Survey) foreignRole(v *variant, h *rbac.Hold) string {
	if h.Selected {
		return boundTo + collected
	}
	if h.Binding != nil && h.Binding.RoleRef.Name == h.Role.Name {
		name := render.Word{Object: h.Binding, Node: h.Binding.Field("roleRef", "name")}
		switch value, given := s.supplier(v, name); {
		case given && !isOverride(value):
			return fromValues + value
		case given || (!h.BuiltIn && s.defined[h.Role.Name]):
			return ""
		case value == "" && !h.BuiltIn && s.inputsOf(v, name).computed:
			return boundTo + computedName
		}
	}
	if h.Role.Kind == object.Role {
		return boundTo + "Role/" + h.Role.Name
	}
	return boundTo + h.Role.Name
}

func (s *Survey) holder(v *variant, h *rbac.Hold) string {
	switch {
	case v.accounts[h] != nil:
		return v.accounts[h].who
	case isUnbound(*h):
		return who(Users, unbound)
	case h.Kind == report.AggregationLabel:
		return who(Users, strings.TrimSuffix(strings.TrimPrefix(h.Name, rbacv1.GroupName+"/aggregate-to-"), "=true"))
	case h.Binding == nil:
		return who(Users, h.Name)
	}
	word, name := subjectWord(h, "name"), h.Name
	if value, given := s.supplier(v, word); given {
		return who(Others, namedBy(value))
	}
	if name == rbac.ServiceAccounts+":"+v.namespace {
		name = rbac.ServiceAccounts + ":" + OwnNamespace
	} else if s.inputsOf(v, word).computed && strings.Contains(name, v.release) {
		name = computedName
	}
	return who(Others, h.Kind+" "+name)
}

func (s *Survey) places(v *variant, h *rbac.Hold) (places []string) {
	if h.Binding == nil || h.Scope == rbac.All {
		return []string{rbac.All}
	}
	word := render.Word{Object: h.Binding, Node: h.Binding.Field("metadata", "namespace")}
	value, given := s.supplier(v, word)
	// A default that happens to be the namespace of our release may be both that and another.
	if !given && value != "" && h.Scope == s.variants[0].namespace {
		places = []string{namedBy(value)}
	}
	switch a := v.accounts[h]; {
	case word.Node.Node == nil || (h.Scope == v.namespace && s.inputsOf(v, word).computed):
		return append(places, OwnNamespace)
	case places != nil:
		return places
	case given && a != nil && slices.Equal(v.homes[a], []string{h.Scope}):
		return []string{a.home} // the account has moved along
	case given && strings.HasSuffix(strings.ToLower(value), "namespaceoverride"):
		return []string{OwnNamespace}
	case given:
		return []string{namedBy(value)}
	}
	return []string{h.Scope}
}
