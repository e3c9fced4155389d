package coverage

import (
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/module"
	"github.com/rbacbot/rbacbot/internal/declaration/repair"
	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rules"
)

// retired reports each CRD that the change deletes and that still has entries.
func retired(pass *rules.Pass) []rules.Finding {
	side := pass.Head
	if side == nil || side.Before == nil || module.Of(side.Declaration) == nil || !side.Declaration.Usable() {
		return nil
	}
	d := module.Of(side.Declaration)
	var findings []rules.Finding
	for _, crd := range side.Before.Declaration.CRDs.List {
		entries := slices.DeleteFunc(d.Retired(side.Before.Declaration), func(i int) bool { return !strings.HasPrefix(d.File.Resources[i].Key()+"/", crd.Key()+"/") })
		if len(entries) == 0 {
			continue
		}
		findings = append(findings, rules.Finding{
			Rule: Retired, Key: crd.Key(), At: d.Span(resourcesPath.To(entries[0])), Related: []object.Span{object.Origin{File: crd.At.File, Line: 1}.Span()},
			Message: "the CRD " + describe(crd.Group, crd.Plural) + " is gone, and `rbac.yaml` still has an entry for it; remove the entry, or add its `scope` if the resource now comes from elsewhere",
			Repairs: func() []object.Repair { return retire(side, crd, entries) },
		})
	}
	return rules.Enforced(side, findings)
}

// retire removes the entries of a CRD. Where roles still grant it, another module may have taken it over, so the repair that takes nobody's access leads.
func retire(side *rules.Side, crd declaration.CRD, entries []int) []object.Repair {
	d, m := module.Of(side.Declaration), side.Comparison()
	removal := object.Candidate{Title: "Remove the entry of " + object.Quote(crd.Plural) + " from `rbac.yaml`"}
	removal.Edits, _ = d.Rewrite(d.File.Without(entries)) // with no edits there is no fix
	for _, p := range m.Declared {
		granted := ruleset.Filter(m.Granted(p), func(q object.Permission) bool {
			return slices.ContainsFunc(entries, func(i int) bool { return d.File.Resources[i].Key() == q.APIGroup+"/"+q.Resource })
		})
		if p.Declared.Source.Lineage != "" && len(granted) > 0 {
			removal.Edits = append(removal.Edits, repair.Templates{Comparison: m}.Revise(p.Sightings[0].Object, ruleset.Revision{Remove: granted})...)
			removal.Changes = append(removal.Changes, object.Scope{ID: p.ID, Fields: []string{"rules"}})
		}
	}
	if len(removal.Changes) == 0 {
		return []object.Repair{{Follows: object.FollowTemplates, Candidates: []object.Candidate{removal}}}
	}
	removal.Title += ", and its rules from the roles"
	foreign := *d.File
	foreign.Resources = slices.Clone(foreign.Resources)
	for _, i := range entries {
		foreign.Resources[i].Scope = crd.Scope
	}
	kept := object.Candidate{Title: "Declare " + object.Quote(crd.Plural) + " as a resource from elsewhere, since roles still grant it"}
	kept.Edits, _ = d.Rewrite(foreign)
	return []object.Repair{{Follows: object.FollowTemplates, Candidates: []object.Candidate{kept}}, {Candidates: []object.Candidate{removal}}}
}
