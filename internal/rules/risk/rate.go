package risk

import (
	"cmp"
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/report"
)

// rating is a risk as one holder runs it. The zero rating is no risk.
type rating struct {
	risk     *risk
	severity report.Severity
	sentence string // what the holder can then do
}

// holder is someone whose permissions are being rated, in one scope and variant.
type holder struct {
	report.Subject
	policy        *rbac.Policy
	now, before   rbac.Access
	catalogue     []*risk // handed in, since its entries rate named roles by it in turn
	heldByPattern map[heldKey][]object.Permission

	// borrowed is set for a role or identity that another holder can take on. Those that it names in turn are not followed.
	borrowed bool
}

type heldKey struct {
	first  *object.Permission // identifies a pattern
	before bool
}

// rate returns the gravest risk that the permission brings and that the holder did not run before.
func (h *holder) rate(p object.Permission) (worst rating) {
	if p != rbac.Everything && h.now.Covers(rbac.Everything) && !h.borrowed {
		return worst
	}
	for _, r := range h.catalogue {
		for i := range r.forms {
			f := &r.forms[i]
			if severity := h.rateForm(f, p); severity.Compare(worst.severity) > 0 {
				worst = rating{risk: r, severity: severity, sentence: "It can then " + cmp.Or(f.can, r.can)}
			}
		}
	}
	if r := h.rateConstrained(p); r.severity.Compare(worst.severity) > 0 {
		worst = r
	}
	if severity := rateWildcard(p); severity.Compare(worst.severity) > 0 && worst.risk != clusterAdmin {
		worst = rating{risk: wildcard, severity: severity, sentence: wildcard.can}
	}
	return worst
}

func (h *holder) rateForm(f *form, p object.Permission) report.Severity {
	isMain := h.matches(f.pattern, p) && (!f.optional || p.APIGroup != rbac.All || p.Resource != rbac.All)
	completes := slices.ContainsFunc(f.needs, func(needed pattern) bool { return h.matches(needed, p) && len(h.held(needed, true)) == 0 })
	if (!isMain && !completes) || !h.holdsAll(f.needs, false) {
		return none
	}
	if !completes {
		if h.ranBefore(f, p.ResourceName) {
			return none
		}
		return h.severity(f, p)
	}
	worst := none
	for _, main := range h.held(f.pattern, false) {
		worst = graver(worst, h.severity(f, main))
	}
	return worst
}

// matches reports whether the permission takes in one of the pattern's that counts in the holder's scope.
func (h *holder) matches(alternatives pattern, p object.Permission) bool {
	return slices.ContainsFunc(alternatives, func(alternative object.Permission) bool {
		alternative.ResourceName = p.ResourceName
		return rbac.Covers(p, alternative) && h.policy.Applies(alternative, h.Scope)
	})
}

// held returns the holder's permissions that match the pattern, now or before.
func (h *holder) held(alternatives pattern, before bool) []object.Permission {
	key, access := heldKey{&alternatives[0], before}, h.now
	if before {
		access = h.before
	}
	held, known := h.heldByPattern[key]
	if !known {
		for p := range access.Permissions() {
			if h.matches(alternatives, p) {
				held = append(held, p)
			}
		}
		h.heldByPattern[key] = held
	}
	return held
}

func (h *holder) holdsAll(needs []pattern, before bool) bool {
	return !slices.ContainsFunc(needs, func(needed pattern) bool { return len(h.held(needed, before)) == 0 })
}

func (h *holder) ranBefore(f *form, name string) bool {
	alternatives := f.pattern
	if f.before != nil {
		alternatives = f.before
	}
	return h.holdsAll(f.needs, true) && slices.ContainsFunc(alternatives, func(p object.Permission) bool {
		p.ResourceName = name
		return h.before.Covers(p) && h.policy.Applies(p, h.Scope)
	})
}

func (h *holder) severity(f *form, p object.Permission) report.Severity {
	severity := f.scale[2]
	switch h.Scope {
	case rbac.All:
		severity = f.scale[0]
	case "kube-system":
		severity = f.scale[1]
	case h.Namespace:
		severity = below(severity)
	}
	if p.ResourceName == "" || f.named == nil || severity == none {
		return severity
	}
	return f.named(h, p, severity)
}

func below(s report.Severity) report.Severity {
	return report.Severities[max(0, slices.Index(report.Severities, s)-1)]
}

func graver(a, b report.Severity) report.Severity {
	return slices.MaxFunc([]report.Severity{a, b}, report.Severity.Compare)
}

func milder(a, b report.Severity) report.Severity {
	return slices.MinFunc([]report.Severity{a, b}, report.Severity.Compare)
}

// naming returns the severity of a permission that is limited to one name, given what it would be without.
type naming func(h *holder, p object.Permission, unnamed report.Severity) report.Severity

func lesser(_ *holder, _ object.Permission, unnamed report.Severity) report.Severity {
	return below(unnamed)
}

func atMost(limit report.Severity) naming { return unlessNamed(limit) }

// unlessNamed limits the severity, except for the given names.
func unlessNamed(limit report.Severity, dangerous ...string) naming {
	return func(_ *holder, p object.Permission, unnamed report.Severity) report.Severity {
		if slices.Contains(dangerous, p.ResourceName) {
			return unnamed
		}
		return milder(unnamed, limit)
	}
}

func asNamedRole(h *holder, p object.Permission, unnamed report.Severity) report.Severity {
	id := object.ID{Kind: object.ClusterRole, Name: p.ResourceName}
	if p.Resource == "roles" {
		id.Kind, id.Namespace = object.Role, h.Scope
	}
	if !h.policy.Knows(id) || h.borrowed {
		return below(unnamed)
	}
	return h.rateBorrowed(h.Scope, h.policy.RoleAccess(id))
}

func asNamedIdentity(h *holder, p object.Permission, unnamed report.Severity) report.Severity {
	id := object.ID{Kind: object.ServiceAccount, Namespace: h.Scope, Name: p.ResourceName}
	switch {
	case p.Resource == "users":
		id = rbac.User(p.ResourceName)
	case p.Resource == "groups":
		id = rbac.Group(p.ResourceName)
	case h.Scope == rbac.All:
		id.Namespace = h.Namespace
	}
	if id == rbac.Group(rbac.Masters) {
		return critical
	}
	scopes := h.policy.Scopes(id)
	if len(scopes) == 0 || h.borrowed {
		return below(unnamed)
	}
	worst := low
	for _, scope := range scopes {
		worst = graver(worst, h.rateBorrowed(scope, h.policy.Access(report.Subject{ID: id, Scope: scope})))
	}
	return worst
}

// rateBorrowed rates permissions that the holder can take on, as far as it lacks them. The result is at least low.
func (h *holder) rateBorrowed(scope string, access rbac.Access) report.Severity {
	borrower := *h
	borrower.Scope, borrower.borrowed, borrower.heldByPattern = scope, true, map[heldKey][]object.Permission{}
	borrower.now, borrower.before = access, h.policy.Access(borrower.Subject)
	worst := low
	for p := range access.Permissions() {
		if !borrower.before.Covers(p) {
			worst = graver(worst, borrower.rate(p).severity)
		}
	}
	return worst
}
