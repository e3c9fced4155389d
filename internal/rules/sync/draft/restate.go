package draft

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/compare"
	"github.com/rbacbot/rbacbot/internal/declaration/module"
	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// Restatement is a change to rbac.yaml that makes it say what some objects render.
type Restatement struct {
	Edits    []object.Edit
	Declares bool   // it changes entries
	Reason   string // of its first exception, if it needs any
}

// Restate drafts objects into an existing declaration, in place of an entry if one is given. With evaluable,
// it takes the templates' conditions for `when`; only a proof can tell whether they are.
func Restate(m *compare.Comparison, ids []object.ID, replaced yamlfile.Path, evaluable bool) (r Restatement) {
	d := module.Of(m.Declaration)
	b := newBuilder(m, *d.File, slices.Concat(m.Declared, m.Undeclared))
	b.unconditional = !evaluable
	for _, i := range b.items {
		i.used = !slices.Contains(ids, i.ID)
	}
	f := &b.File
	f.ServiceAccounts, f.PrometheusAccess, f.Access = slices.Clone(f.ServiceAccounts), slices.Clone(f.PrometheusAccess), slices.Clone(f.Access)
	var refill func()
	switch position := positionOf(replaced); {
	case replaced == nil:
		refill = func() {}
	case replaced[0] == "serviceAccounts":
		refill = vacate(&f.ServiceAccounts, position, keepAccountRules)
	case replaced[0] == "access":
		refill = vacate(&f.Access, position, func(old module.Access, now *module.Access) {
			keepRules(old.ClusterRules, &now.ClusterRules)
			keepRules(old.NamespaceRules, &now.NamespaceRules)
		})
	default:
		refill = vacate(&f.PrometheusAccess, position, func(module.Metrics, *module.Metrics) {})
	}
	b.each(b.screen)
	b.resumeAccounts()
	b.each(b.account)
	b.each(b.accessPair)
	refill()

	edits, err := d.Rewrite(b.File)
	now := module.Draft(b.File, m.Files, m.Unit, d.CRDs)
	if err != nil || !now.Usable() {
		return r
	}
	exceptions := b.exceptions(m.With(now.Declaration), ids)
	if i := slices.IndexFunc(exceptions, func(e *declaration.Exception) bool { return len(e.Facts) > 0 }); i >= 0 {
		r.Reason = exceptions[i].Reason
	}
	r.Edits, r.Declares = slices.Concat(edits, d.Except(exceptions...)), len(edits) > 0
	return r
}

// positionOf returns an entry's place in its list. `prometheusAccess` may be one mapping.
func positionOf(entry yamlfile.Path) (position int) {
	if len(entry) > 1 {
		position, _ = entry[1].(int)
	}
	return position
}

// vacate takes an entry out of a list. The returned function moves the first one added since to its place.
func vacate[S ~[]T, T any](list *S, position int, inherit func(old T, now *T)) func() {
	old := (*list)[position]
	*list = slices.Delete(*list, position, position+1)
	kept := len(*list)
	return func() {
		if len(*list) > kept {
			now := (*list)[kept]
			inherit(old, &now)
			*list = slices.Insert(slices.Delete(*list, kept, kept+1), position, now)
		}
	}
}

func keepAccountRules(old module.Account, now *module.Account) {
	keepRules(old.ClusterRules, &now.ClusterRules)
	keepRules(old.NamespaceRules, &now.NamespaceRules)
}

// keepRules keeps the author's order and grouping where the permissions are the same.
func keepRules(old []declaration.Rule, now *[]declaration.Rule) {
	permissions := func(rules []declaration.Rule) ruleset.Set {
		set := ruleset.Set{}
		for _, rule := range rules {
			set.Insert(object.Permissions(rule.PolicyRule())...)
		}
		return set
	}
	if permissions(old).Equal(permissions(*now)) {
		*now = old
	}
}

// exceptions states all in which objects depart from the entries that were drafted, which the comparison is with.
func (b *builder) exceptions(drafted *compare.Comparison, ids []object.ID) []*declaration.Exception {
	var all []*declaration.Exception
	for _, id := range ids {
		e := &declaration.Exception{Object: drafted.ExceptionName(id)}
		if i := slices.IndexFunc(all, func(other *declaration.Exception) bool { return other.Object == e.Object }); i >= 0 {
			e = all[i]
		} else {
			all = append(all, e)
		}
		departures := drafted.Departures(id)
		for _, d := range departures {
			e.Facts = append(e.Facts, drafted.State(d, !b.unconditional))
		}
		if i := b.byID[id]; i != nil && !i.used {
			e.Reason = cmp.Or(e.Reason, b.whyLeft(i))
		}
		e.Reason = cmp.Or(e.Reason, WhyExcepted(drafted.Pair(id), departures))
	}
	return all
}

// WhyExcepted says why an object's entry does not state some departures. One that only the old side of a version gate has is nil.
func WhyExcepted(p *compare.Pair, departures []compare.Departure) string {
	var reasons []string
	for _, d := range departures {
		reason := "no entry can state this"
		switch {
		case d.OldSide:
			reason = "entries stand for Deckhouse 1.78 and later"
		case d.Gated:
			reason = "only the old side of the version gate grants it"
		case p.Declared == nil:
			reason = "no entry can give it this name, metadata and rules"
		case d.Key == declaration.File && d.Value == declaration.Nowhere:
			reason = "the entries stand for it, and the module does not ship it"
		case d.Key == declaration.File:
			reason = "its entry cannot give it this file or condition"
		case d.Key == declaration.Label || d.Key == declaration.Annotation:
			reason = "its entry cannot give it these labels or annotations"
		case d.Permission.ResourceName != "" && d.Key == declaration.Grants && d.Always():
			reason = "its entry cannot grant by name"
		case !d.Always():
			reason = "its entry cannot put this under a condition of its own"
		}
		reasons = object.AppendNew(reasons, reason)
	}
	return strings.Join(reasons, "; ")
}
