package bounds

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/render"
)

// account is one ServiceAccount, under whatever name each variant gives it.
type account struct {
	id        object.ID // as it is first seen
	short     string    // that name without the release's and the chart's
	own       bool      // the unit creates it, runs as it, or has it in its own namespace
	home      string    // its namespace, as a place
	workloads []*workload
	created   []Sighting
	who       string
}

// workload is what runs as an account.
type workload struct {
	name string
	uses []Sighting
}

// site is the lines that write an object or a subject. It is the same in every variant.
type site struct {
	template, kind string
	at, item       object.Origin
	nth, index     int
}

// roster follows accounts and workloads through the variants, nearest to the defaults first: by name, or else by site.
type roster struct {
	*Survey
	accounts []*account
	byID     map[object.ID]*account
	bySite   map[site]*account
	names    map[object.ID]string // of the workloads
	nameAt   map[site]string
	kindAt   map[*object.Object]object.Origin
}

func (r *roster) sites(objects []*object.Object) map[*object.Object]site {
	sites, count := map[*object.Object]site{}, map[site]int{}
	for _, o := range objects {
		at, known := r.kindAt[o]
		if !known {
			if i := slices.IndexFunc(o.Lines, func(line object.Line) bool { return strings.HasPrefix(line.Text, "kind:") }); i >= 0 {
				at = o.Lines[i].Origin
			}
			r.kindAt[o] = at
		}
		s := site{template: o.Template, kind: o.Kind, at: at}
		count[s]++
		s.nth = count[s]
		sites[o] = s
	}
	return sites
}

// enter notes the accounts of a variant, and which of them has each hold.
func (r *roster) enter(v *variant) {
	sites := v.sites
	here := map[object.ID]*account{}
	for _, o := range v.objects {
		if o.Kind == object.ServiceAccount {
			name := render.Word{Object: o, Node: o.Field("metadata", "name"), Counts: render.AnyWord}
			a := r.find(v, o.ID, sites[o], nil)
			if a == nil {
				a = r.add(v, o.ID, r.label(v, name, o.Name))
			}
			a.own, a.created = true, append(a.created, Sighting{Variant: v.index, Object: o})
			here[o.ID], r.bySite[sites[o]] = a, cmp.Or(r.bySite[sites[o]], a)
		}
	}
	// A subject that was seen before vouches for a new one with the same name.
	for _, mayAdd := range []bool{false, true} {
		for i := range v.holds {
			if h := &v.holds[i]; h.Kind == object.ServiceAccount && h.Binding != nil && v.accounts[h] == nil {
				r.enterSubject(v, h, sites[h.Binding], here, mayAdd)
			}
		}
	}
	for _, o := range v.objects {
		if o.RunsAs != "" {
			r.enterWorkload(v, o, sites[o])
		}
	}
}

// find prefers the site where the name is the user's choice, since two accounts may be given the same.
func (r *roster) find(v *variant, id object.ID, s site, here map[object.ID]*account) *account {
	if r.bySite[s] != nil && r.byID[id] != r.bySite[s] && (id.Name == "default" || v.gives(id.Name) || v.gives(id.Namespace)) {
		if known := r.byID[id]; known == nil || id.Name == "default" {
			return r.bySite[s]
		}
	}
	if a := cmp.Or(here[id], r.byID[id]); a != nil {
		return a
	}
	for _, a := range r.accounts {
		if a.id.Name == id.Name && v.gives(id.Namespace) {
			return a
		}
	}
	if s.kind == object.ServiceAccount && s.nth == 1 {
		return r.bySite[s]
	}
	return nil
}

func (r *roster) add(v *variant, id object.ID, short string) *account {
	a := &account{id: id, short: short, home: id.Namespace, own: id.Namespace == v.namespace && r.Logic != nil}
	if a.own {
		a.home = OwnNamespace
	}
	if r.accounts = append(r.accounts, a); !isNamedByValue(short) && !rbac.MadeUp(v.Variant, id.Name) {
		r.byID[id] = a
	}
	return a
}

func (r *roster) enterSubject(v *variant, h *rbac.Hold, s site, here map[object.ID]*account, mayAdd bool) {
	name := subjectWord(h, "name")
	if s.item = name.Origin(); s.item == s.at { // an archive, whose lines have one origin
		s.index = h.SubjectAt
	}
	a := r.bySite[s]
	if a == nil && !mayAdd {
		return
	}
	if a = r.find(v, h.ID, s, here); a == nil {
		if _, given := r.supplier(v, name); given {
			return // it is whoever that value names
		}
		a = r.add(v, h.ID, r.shorten(v, h.Name))
	}
	if r.bySite[s] == nil && !slices.Contains(v.Variant.Files, s.item.File) {
		r.bySite[s] = a
	}
	v.accounts[h], here[h.ID] = a, cmp.Or(here[h.ID], a)
	v.homes[a] = object.AppendNew(v.homes[a], h.Namespace)
}

// enterWorkload counts a workload only for an account that has its usual name. Any other name is the user's choice.
func (r *roster) enterWorkload(v *variant, o *object.Object, s site) {
	name := r.names[o.ID]
	if name == "" && (v.gives(o.Name) || v.gives(o.Namespace)) {
		name = r.nameAt[s]
	}
	if name == "" {
		name = r.label(v, render.Word{Object: o, Node: o.Field("metadata", "name"), Counts: render.AnyWord}, o.Name)
		r.names[o.ID], r.nameAt[s] = name, cmp.Or(r.nameAt[s], name)
	}
	a := r.byID[object.ID{Kind: object.ServiceAccount, Namespace: o.Namespace, Name: o.RunsAs}]
	if a == nil {
		return
	}
	i := slices.IndexFunc(a.workloads, func(w *workload) bool { return w.name == name })
	if i < 0 {
		elsewhere := func(other *account) bool {
			return slices.ContainsFunc(other.workloads, func(w *workload) bool { return w.name == name })
		}
		if (o.RunsAs == "default" || v.gives(o.RunsAs)) && v.index > 0 && slices.ContainsFunc(r.accounts, elsewhere) {
			return
		}
		i, a.workloads = len(a.workloads), append(a.workloads, &workload{name: name})
	}
	a.own, a.workloads[i].uses = true, append(a.workloads[i].uses, Sighting{Variant: v.index, Object: o})
}

// label names something that is seen for the first time.
func (r *roster) label(v *variant, word render.Word, name string) string {
	if value, given := r.supplier(v, word); given && !isOverride(value) {
		return namedBy(value)
	}
	return r.shorten(v, name)
}

// isOverride reports whether a value only stands in for the release's or the chart's name.
func isOverride(value string) bool { return strings.HasSuffix(strings.ToLower(value), "nameoverride") }

// shorten takes from a name what all of a release's names start with.
func (r *roster) shorten(v *variant, name string) string {
	if r.Logic == nil {
		return name
	}
	const leastCut = 10 // of a chart's name that was cut to fit
	chart, words := strings.ToLower(r.Unit.Name), "-"+name+"-"
	words = strings.Replace(words, "-"+v.release+"-", "-", 1)
	prefixes := []string{chart}
	for _, key := range []string{"fullnameOverride", "nameOverride"} {
		override, _ := v.Values[key].(string)
		prefixes = append(prefixes, override)
	}
	for end := len(chart) - 1; end >= leastCut; end-- {
		prefixes = append(prefixes, chart[:end])
	}
	for _, prefix := range prefixes {
		if rest, found := strings.CutPrefix(words, "-"+prefix+"-"); found && prefix != "" {
			words = rest
			break
		}
	}
	return cmp.Or(strings.Trim(words, "-"), chart)
}

// keys lists what an account may be called, the best first: a workload that keeps running, its only workload, or itself.
func (a *account) keys() (keys []string) {
	var jobs []string
	for _, w := range a.workloads {
		if kind := w.uses[0].Object.Kind; kind == "Job" || kind == "Pod" || kind == "CronJob" {
			jobs = append(jobs, w.name)
		} else {
			keys = append(keys, w.name)
		}
	}
	if slices.Contains(keys, a.short) || slices.Contains(jobs, a.short) || (len(keys) == 0 && len(jobs) > 1) {
		keys = slices.Insert(keys, 0, a.short)
	}
	return append(append(keys, jobs...), a.short, a.id.Namespace+"/"+a.short)
}

// name gives each account the declared key that fits it best, or else its own best.
func (r *roster) name(declared map[string]Holder) {
	taken := map[string]bool{}
	claim := func(fits func(a *account, rank int, key string) bool) {
		for _, a := range r.accounts {
			for rank, key := range a.keys() {
				if a.own && a.who == "" && (!taken[key] || isNamedByValue(key)) && fits(a, rank, key) {
					a.who, taken[key] = who(Accounts, key), true
				}
			}
		}
	}
	isDeclared := func(key string) bool { _, found := declared[key]; return found }
	claim(func(a *account, rank int, key string) bool { return isDeclared(key) && rank == 0 && key == a.short })
	claim(func(_ *account, rank int, key string) bool { return isDeclared(key) && rank == 0 })
	claim(func(_ *account, _ int, key string) bool { return isDeclared(key) })
	claim(func(a *account, rank int, key string) bool { return rank == 0 && key == a.short })
	claim(func(*account, int, string) bool { return true })
	for _, a := range r.accounts {
		name := a.id.Name
		if r.Logic != nil && strings.Contains(name, r.variants[0].release+"-") {
			name = a.short
		}
		a.who = cmp.Or(a.who, who(Others, object.ServiceAccount+" "+a.id.Namespace+"/"+name))
	}
}

// sharers lists the workloads of an account other than the one that it is named by.
func (a *account) sharers() []*workload {
	_, key := Split(a.who)
	if keys := a.keys(); !slices.ContainsFunc(a.workloads, func(w *workload) bool { return w.name == key }) {
		key = keys[0]
	}
	return slices.DeleteFunc(slices.Clone(a.workloads), func(w *workload) bool { return w.name == key })
}
