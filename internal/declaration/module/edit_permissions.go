package module

import (
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/compare"
	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/declaration/source"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// Declare adds permissions that a role renders.
func (e editor) Declare(p *compare.Pair, s compare.Rendered, extra ruleset.Set) object.Repair {
	return e.withCRDs(p, extra, e.declare(p, s, extra))
}

func (e editor) declare(p *compare.Pair, s compare.Rendered, extra ruleset.Set) object.Repair {
	return e.repair("Declare "+ruleset.Describe(extra)+" in `rbac.yaml`", true, func(d *revision) {
		switch from := p.Declared.Source; {
		case from.Rules != nil:
			// A rule for every name takes the place of the same rule for some.
			narrower := ruleset.Filter(e.Permissions(&p.Declared.Object), func(q object.Permission) bool {
				return ruleset.Serves(extra, q) && !e.Granted(p).Has(q)
			})
			ruleset.Revision{Rules: p.Declared.Rules, Remove: narrower, Add: extra, Like: s.Rules}.Apply(d.Editor, from.Rules)
		case from.Lineage != "":
			e.declareGrants(d, p, from.Lineage, from.Key, extra)
		default:
			for _, q := range ruleset.Sorted(extra) {
				kind, isMetrics := strings.CutSuffix(q.Resource, "/prometheus-metrics")
				d.refused = d.refused || !isMetrics || q.APIGroup != "apps" || q.Verb != "get" || q.ResourceName == ""
				d.AddStrings(from.Entry.To(kind), q.ResourceName)
			}
		}
	})
}

// Undeclare removes permissions that a role does not render.
func (e editor) Undeclare(p *compare.Pair, s compare.Rendered, missing ruleset.Set) object.Repair {
	declared := e.Permissions(&p.Declared.Object)
	// With nothing left, the role would no longer be declared, and nothing would check it.
	var instead ruleset.Set
	title := "Remove " + ruleset.Describe(missing) + " from `rbac.yaml`"
	if missing.IsSuperset(declared) {
		instead = e.Granted(p)
		title = "Declare " + ruleset.Describe(instead) + " instead"
	}
	return e.repair(title, len(instead) > 0, func(d *revision) {
		d.refused = instead != nil && len(instead) == 0
		switch from := p.Declared.Source; {
		case from.Rules != nil:
			ruleset.Revision{Rules: p.Declared.Rules, Remove: missing, Add: instead, Like: s.Rules}.Apply(d.Editor, from.Rules)
		case from.Lineage != "":
			e.declareGrants(d, p, from.Lineage, from.Key, instead)
			e.undeclareGrants(d, p.Declared, missing)
		default:
			for _, q := range ruleset.Sorted(missing) {
				at := from.Entry.To(strings.TrimSuffix(q.Resource, "/prometheus-metrics"))
				d.RemoveStrings(at, q.ResourceName)
				d.RemoveIfEmpty(at)
			}
		}
	})
}

// declareGrants adds verbs to the entries of `resources`, and the entries that are missing.
func (e editor) declareGrants(d *revision, p *compare.Pair, lineage deckhouse.Lineage, key string, extra ruleset.Set) {
	var order []Resource
	verbs := map[string][]string{}
	for _, q := range ruleset.Sorted(extra) {
		d.refused = d.refused || q.ResourceName != "" || q.NonResourceURL != "" || !slices.Contains(deckhouse.UserVerbs, q.Verb)
		r := Resource{Group: q.APIGroup, Resource: q.Resource}
		if verbs[r.Key()] = append(verbs[r.Key()], q.Verb); len(verbs[r.Key()]) == 1 {
			order = append(order, r)
		}
	}
	for _, r := range order {
		i := slices.IndexFunc(e.Declaration.File.Resources, func(entry Resource) bool { return entry.Key() == r.Key() })
		at := yamlfile.Path{"resources", i}
		position, isAdded := d.added[r.Key()]
		switch {
		case i >= 0:
			r = e.Declaration.File.Resources[i]
		case isAdded:
			at[1] = position
		default:
			d.added[r.Key()] = d.Len(at[:1])
			at[1] = d.added[r.Key()]
			d.Append(at[:1], entryName{r.Group, r.Resource})
		}
		if (i < 0 && !isAdded) || r.NoAccess != "" {
			first := ruleset.Set{}.Insert(object.Permission{APIGroup: r.Group, Resource: r.Resource, Verb: verbs[r.Key()][0]})
			for _, w := range e.Locate(p, first) {
				d.setWhen(at, d.condition(e, w.Lines[0].Start()))
			}
		}
		e.justify(d, at, r, lineage)
		d.AddStringsLike(at.To(string(lineage), key), e.verbsModel(), verbs[r.Key()]...)
		d.Remove(at.To("noAccess"))
	}
}

// entryName starts an entry of `resources`. The core group is written out.
type entryName struct {
	Group    string `yaml:"group"`
	Resource string `yaml:"resource"`
}

// verbsModel leads to some list of verbs in the file, whose style a new one takes.
func (e editor) verbsModel() yamlfile.Path {
	for _, p := range e.Declared {
		for _, grant := range p.Declared.Grants {
			if grant.Entry != nil {
				return grant.Path
			}
		}
	}
	return nil
}

// justify adds the scope and the reason that an entry needs before it can grant in a lineage.
func (e editor) justify(d *revision, at yamlfile.Path, r Resource, lineage deckhouse.Lineage) {
	scope := r.ScopeAmong(e.Declaration.CRDs)
	if scope == "" {
		// Only the lineage hints at the scope of another module's resource.
		scope = map[deckhouse.Lineage]declaration.Scope{deckhouse.NamespaceLineage: declaration.Namespaced, deckhouse.SystemLineage: declaration.Cluster}[lineage]
		d.refused = d.refused || scope == ""
		d.SetAfter(at.To("scope"), scope, "group", "resource")
	}
	if r.Reason == "" && (strings.HasPrefix(r.Resource, "*") || (lineage == deckhouse.SystemLineage && scope == declaration.Namespaced)) {
		d.SetAfter(at.To("reason"), "TODO: say why the grant is this wide", "group", "resource", "scope")
		d.leaves = []string{TODORule}
	}
}

// undeclareGrants removes verbs from the entries of `resources`. An entry that grants
// nothing more goes, unless the module ships its CRD, which must stay decided.
func (e editor) undeclareGrants(d *revision, role *declaration.Object, missing ruleset.Set) {
	for _, grant := range role.Grants {
		gone := ruleset.Of(grant.Rule).Intersection(missing)
		if len(gone) == 0 {
			continue
		}
		if grant.Entry == nil {
			d.refused = true
			return
		}
		d.RemoveStrings(grant.Path, ruleset.Regroup(gone)[0].Verbs...)
		if d.Len(grant.Path) > 0 {
			continue
		}
		d.prune(grant.Path)
		if d.Len(grant.Entry.To("namespace"))+d.Len(grant.Entry.To("system"))+d.Len(grant.Entry.To("legacy")) > 0 {
			continue
		}
		if _, shipped := e.Declaration.CRDs.Find(grant.Rule.APIGroups[0], grant.Rule.Resources[0]); shipped {
			d.Remove(grant.Entry.To("when"))
			d.Set(grant.Entry.To("noAccess"), "no role of the module grants it")
		} else {
			d.removals = append(d.removals, grant.Entry)
		}
	}
}

// RuleCondition gives the entries of `resources` that grant the permissions the conditions that the template has around them.
func (e editor) RuleCondition(p *compare.Pair, permissions ruleset.Set, c compare.Mismatch) object.Repair {
	var whens []string
	unrelated := false
	repair := e.repair("Declare the template's conditions in `rbac.yaml`", c.Wider != nil, func(d *revision) {
		for _, grant := range p.Declared.Grants {
			written := e.Locate(p, ruleset.Of(grant.Rule).Intersection(permissions))
			if len(written) == 0 {
				continue
			}
			if grant.Entry == nil {
				d.refused = true
				return
			}
			when := d.condition(e, written[0].Lines[0].Start())
			if old := e.Declaration.YAML.Text(grant.Entry.To("when")); !source.Alike(when, old) {
				d.setWhen(grant.Entry, when)
				whens, unrelated = append(whens, when), unrelated || !source.Related(when, old)
			}
		}
	})
	repair.Widens = repair.Widens || unrelated
	if whens = slices.Compact(whens); len(whens) == 1 {
		for i := range repair.Candidates {
			repair.Candidates[i].Title = whenTitle(whens[0])
		}
	}
	return repair
}
