package module

import (
	"maps"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/compare"
	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// onUnlistedCRD reports whether `resources` could state a permission, and has no entry yet for the module's CRD that it is on.
func (d *Declaration) onUnlistedCRD(p object.Permission) bool {
	plural, _, _ := strings.Cut(p.Resource, "/")
	crd, shipped := d.CRDs.Find(p.APIGroup, plural)
	return shipped && p.ResourceName == "" && slices.Contains(deckhouse.UserVerbs, p.Verb) &&
		!slices.ContainsFunc(d.File.Resources, func(r Resource) bool { return r.Key() == crd.Key() })
}

// DeclareCRDs gives the CRDs that have no entry the ones that the users' roles stand for, and then declares some more of one role's
// permissions. All findings that a new CRD brings about propose it, so that they are settled as one.
func (d *Declaration) DeclareCRDs(m *compare.Comparison, role *compare.Pair, more ruleset.Set) object.Repair {
	e := editor{m, d}
	roles, added, onCRDs := slices.Concat(m.Declared, m.Undeclared), map[*compare.Pair]ruleset.Set{}, ruleset.Set{}
	for _, p := range roles {
		if d.CanStandFor(m, p) {
			added[p] = ruleset.Filter(m.Granted(p), d.onUnlistedCRD)
			if onCRDs = onCRDs.Union(added[p]); len(added[p]) > 0 && p.Declared == nil {
				added[p] = m.Granted(p)
			}
		}
	}
	title := "Declare " + object.List(object.Quoted(ruleset.Targets(onCRDs))) + " in `rbac.yaml`, with the verbs that the roles grant"
	if rest := more.Difference(added[role]); len(rest) > 0 {
		added[role], title = added[role].Union(rest), title+", and "+ruleset.Describe(rest)
	}
	return e.repair(title, true, func(r *revision) {
		for _, p := range roles {
			if len(added[p]) > 0 {
				e.declareUserRole(r, p, added[p])
			}
		}
	})
}

// withCRDs starts a repair of a user's role with DeclareCRDs, if some of its permissions are on a CRD that has no entry.
func (e editor) withCRDs(p *compare.Pair, permissions ruleset.Set, alone object.Repair) object.Repair {
	if e.Declaration.CanStandFor(e.Comparison, p) && len(ruleset.Filter(permissions, e.Declaration.onUnlistedCRD)) > 0 {
		alone.Candidates = append(e.Declaration.DeclareCRDs(e.Comparison, p, permissions).Candidates, alone.Candidates...)
	}
	return alone
}

// CanStandFor reports whether a role is one that `resources` yields, or would.
func (d *Declaration) CanStandFor(m *compare.Comparison, p *compare.Pair) bool {
	s, owned := m.Owned(p)
	if !owned || p.Declared != nil {
		return owned
	}
	lineage, level := d.Grantee(s.Object)
	return m.Exception(p.ID) == nil && (lineage != deckhouse.LegacyLineage || p.Name == deckhouse.LegacyRoleName(d.module.Name, level))
}

// Retired lists the entries of `resources` whose CRD an earlier version of the module had and this one lacks.
// A `scope` says that the resource comes from elsewhere.
func (d *Declaration) Retired(earlier *declaration.Declaration) (entries []int) {
	for i, r := range d.File.Resources {
		plural, _, _ := strings.Cut(r.Resource, "/")
		_, had := earlier.CRDs.Find(r.Group, plural)
		if _, has := d.CRDs.Find(r.Group, plural); had && !has && r.Scope == "" && len(d.CRDs.Unreadable) == 0 {
			entries = append(entries, i)
		}
	}
	return entries
}

// IsRetired reports whether a line lies in one of those entries.
func (d *Declaration) IsRetired(earlier *declaration.Declaration, line object.Origin) bool {
	return slices.ContainsFunc(d.Retired(earlier), func(i int) bool {
		span := d.Span(yamlfile.Path{"resources", i})
		return span.Line <= line.Line && line.Line <= span.EndLine
	})
}

// Without returns the content without some entries of `resources`, and without the capabilities that only they grant.
func (f File) Without(entries []int) File {
	f.Resources, f.Capabilities = slices.Clone(f.Resources), maps.Clone(f.Capabilities)
	for _, i := range slices.Backward(entries) {
		f.Resources = slices.Delete(f.Resources, i, i+1)
	}
	maps.DeleteFunc(f.Capabilities, func(name string, _ CapabilityEntry) bool {
		lineage, action, _ := strings.Cut(name, ".")
		return name != "system.view" && name != "system.edit" &&
			!slices.ContainsFunc(f.Resources, func(r Resource) bool { return r.Verbs(deckhouse.Lineage(lineage))[deckhouse.KeyOf(action)] != nil })
	})
	return f
}
