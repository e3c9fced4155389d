package rbac

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
)

// holdingsIndex has what holders can do on the side that lacks a change, by resource.
type holdingsIndex map[heldOn]map[string][]report.Part

type heldOn struct {
	*comparison
	holder report.Subject
	role   object.ID // if nothing binds it
}

// narrower returns the parts of one permission that all these holders have on the side that lacks it.
func (x holdingsIndex) narrower(effects []*Effect) (parts []report.Part) {
	for i, e := range effects {
		if own := x.partsOf(e); i == 0 {
			parts = own
		} else {
			parts = slices.DeleteFunc(parts, func(p report.Part) bool { return !slices.Contains(own, p) })
		}
		if len(parts) == 0 {
			return nil
		}
	}
	return parts
}

func (x holdingsIndex) partsOf(e *Effect) (parts []report.Part) {
	if e.Unknown {
		return nil
	}
	byResource := x.of(e)
	candidates := slices.Concat(byResource[e.Resource], byResource[All])
	if strings.HasPrefix(e.Resource, All) {
		for _, held := range byResource {
			candidates = append(candidates, held...)
		}
	}
	for _, held := range candidates {
		if shared, overlaps := overlap(e.Permission, held.Permission); overlaps && e.comparison.without.Applies(shared, held.Scope) {
			parts = append(parts, report.Part{Permission: shared, Scope: held.Scope})
		}
	}
	slices.SortFunc(parts, func(a, b report.Part) int { return cmp.Or(cmp.Compare(a.Scope, b.Scope), a.Compare(b.Permission)) })
	return slices.Compact(parts)
}

func (x holdingsIndex) of(e *Effect) map[string][]report.Part {
	key := heldOn{comparison: e.comparison, holder: e.Holder}
	if e.Holder == (report.Subject{}) {
		key.role = e.Role
	}
	if known, found := x[key]; found {
		return known
	}
	byResource := map[string][]report.Part{}
	held := e.comparison.without.Access(e.Holder) // an account that it replaces is another holder
	if e.through != nil || key.role != (object.ID{}) {
		_, held = e.Access()
	}
	for p := range held.Permissions() {
		byResource[p.Resource] = append(byResource[p.Resource], report.Part{Permission: p, Scope: held.scope})
	}
	if e.Holder.Scope == All && e.through == nil {
		for _, scope := range held.policy.Scopes(e.Holder.ID) {
			for p := range held.policy.Access(report.Subject{ID: e.Holder.ID, Scope: scope}).Permissions() {
				if !held.Covers(p) {
					byResource[p.Resource] = append(byResource[p.Resource], report.Part{Permission: p, Scope: scope})
				}
			}
		}
	}
	x[key] = byResource
	return byResource
}

// overlap returns what both permissions allow, if that is anything.
func overlap(p, held object.Permission) (object.Permission, bool) {
	if held.Verb == All {
		held.Verb = p.Verb
	}
	if held.APIGroup == All {
		held.APIGroup = p.APIGroup
	}
	if held.Resource == All {
		held.Resource = p.Resource
	}
	held.ResourceName = cmp.Or(held.ResourceName, p.ResourceName)
	// These requests carry no name, so a name leaves nothing of them.
	void := held.ResourceName != "" && (held.Verb == "create" || held.Verb == "deletecollection") && !strings.Contains(held.Resource, "/")
	return held, !void && Covers(p, held)
}

// onlyWith returns, for a change under default values, other values under which the side that lacks the grant has it.
func (e *Effect) onlyWith() (variant int, found bool) {
	d := e.comparison.Diff
	if v := d.Variant(e.Variant); v.Size() > 0 || v.Name != "" || v.Deployment != nil {
		return 0, false
	}
	kept, variant := e.onSide(object.Side(e.comparison.direction == report.Lost))
	return variant, kept != nil && d.Variant(variant).Size() > 0 && d.Variant(variant).Deployment == nil
}
