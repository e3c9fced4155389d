package rbac

import (
	"maps"
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
)

// AccountOf returns the account that a workload's pods run as.
func AccountOf(workload *object.Object) object.ID {
	return object.ID{Kind: object.ServiceAccount, Namespace: workload.Namespace, Name: workload.RunsAs}
}

// compareWorkload finds what a workload can do only as the account that it has on this side.
// What that account itself gains or loses is reported for the account, and not again.
func (c *comparison) compareWorkload(workload *object.Object) {
	other := c.without.objects[workload.ID]
	if other == nil || other.RunsAs == "" || other.RunsAs == workload.RunsAs {
		return
	}
	account := AccountOf(workload)
	record := func(r *role, h *hold, g grant, scope string) {
		e := c.effect(r, g)
		e.Holder, e.Cause, e.hold, e.workload = report.Subject{ID: workload.ID, Scope: scope}, report.ByAccount, h, workload
		c.record(e, effective)
	}
	for _, h := range c.with.holds[account] {
		had := c.without.Access(report.Subject{ID: AccountOf(other), Scope: h.Scope})
		unchanged := c.without.Access(h.Subject)
		if h.role.unknown() && !h.role.matched && !had.coversRole(h.role.ID) && unchanged.coversRole(h.role.ID) {
			record(h.role, h, grant{}, h.Scope)
		}
		for _, g := range c.with.rules(h.role).grants {
			if c.with.Applies(g.Permission, h.Scope) && !had.Covers(g.Permission) && unchanged.Covers(g.Permission) {
				record(h.role, h, g, h.Scope)
			}
		}
	}
	if len(c.with.holds[account]) == 0 && c.direction == report.Gained && c.isForeign(account) {
		record(&role{ID: account}, nil, grant{}, All)
	}
}

// isForeign reports whether the account belongs to someone else, who may have bound anything to it.
func (c *comparison) isForeign(account object.ID) bool {
	return account.Name != "default" && !c.Creates(account) && !MadeUp(c.Variant(c.variant), account.Name)
}

// formerAccount returns the account that this one replaces, or the account itself. An account
// replaces one of its namespace that is no longer bound, if they are the only such pair, if a
// workload moved from one to the other, or if it has all of the other's permissions.
func (c *comparison) formerAccount(account object.ID) object.ID {
	if account.Kind != object.ServiceAccount || len(c.without.holds[account]) > 0 {
		return account
	}
	if c.successions == nil {
		c.successions = c.findSuccessions()
	}
	if former, found := c.successions[account]; found {
		return former
	}
	return account
}

func (c *comparison) findSuccessions() map[object.ID]object.ID {
	successions := map[object.ID]object.ID{}
	gone := onlyBoundIn(c.without, c.with)
	for namespace, arrived := range onlyBoundIn(c.with, c.without) {
		for _, account := range arrived {
			most := 0
			for _, former := range gone[namespace] {
				if len(arrived) == 1 && len(gone[namespace]) == 1 {
					successions[account] = former
				} else if n := c.inherited(account, former); n > most {
					successions[account], most = former, n
				}
			}
		}
	}
	for _, workload := range c.with.workloads {
		if other := c.without.objects[workload.ID]; other != nil && slices.Contains(gone[workload.Namespace], AccountOf(other)) {
			successions[AccountOf(workload)] = AccountOf(other)
		}
	}
	return successions
}

// inherited counts the former account's permissions if the account has them all.
func (c *comparison) inherited(account, former object.ID) int {
	n := 0
	for _, h := range c.without.holds[former] {
		access := c.with.Access(report.Subject{ID: account, Scope: h.Scope})
		for _, g := range c.without.rules(h.role).grants {
			if n++; !access.Covers(g.Permission) {
				return 0
			}
		}
	}
	return n
}

// onlyBoundIn returns, by namespace, the accounts that hold a role in one policy and none in the other.
func onlyBoundIn(p, other *Policy) map[string][]object.ID {
	accounts := map[string][]object.ID{}
	for _, id := range slices.SortedFunc(maps.Keys(p.holds), object.ID.Compare) {
		if id.Kind == object.ServiceAccount && len(other.holds[id]) == 0 {
			accounts[id.Namespace] = append(accounts[id.Namespace], id)
		}
	}
	return accounts
}
