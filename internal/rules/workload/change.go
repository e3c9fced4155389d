package workload

import (
	"fmt"
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
)

// checkChange reports the breaks that take the base to see: there it is plain that an object was the unit's own.
func checkChange(pass *rules.Pass) []rules.Finding {
	if pass.Base == nil || pass.Head == nil || !slices.ContainsFunc(pass.Head.Renders, func(r *object.Render) bool {
		return len(r.Objects) > 0 && (!pass.Head.LacksWorkloads || r.Variant.Deployment != nil)
	}) {
		return nil
	}
	base, c := newChecker(pass.Base), newChecker(pass.Head)
	c.check()
	ofSide := len(c.findings)
	for i, s := range c.scenes[:min(len(c.scenes), len(base.scenes))] {
		if before := base.scenes[i]; c.isJudged(s) && len(s.Failures)+len(before.Failures) == 0 {
			c.checkPodsAgainst(s, before)
			c.checkRightsAgainst(s, before)
		}
	}
	return c.findings[ofSide:]
}

func (c *checker) checkPodsAgainst(s, before *scene) {
	for _, pod := range s.all(rbac.RunsAs) {
		accounts, existed := s.naming(pod.Of, rbac.Defines), before.has(pod.Of, rbac.Defines)
		// A kustomization gives its prefix only to the name of an account that it builds.
		wasOwn := existed || slices.ContainsFunc(before.all(rbac.RunsAs), func(old rbac.Mention) bool {
			return old.In.ID == pod.In.ID && before.has(old.Of, rbac.Defines) && !s.has(old.Of, rbac.Defines) && resembles(old.Of.Name, pod.Of.Name) && !c.leavesToUser(s, pod)
		})
		switch {
		case s.explained[pod.Of] || pod.Of.Name == defaultAccount:
		case wasOwn && len(accounts) == 0 && len(c.tiesOf(pod, rbac.Defines)) == 0 && !c.Incomplete && !s.handsOverSince(before) && !c.isElsewhere(pod.Of):
			c.report(s, fault{
				rule: MissingAccount, of: pod, at: pod.Name(), others: s.defined(false), decision: "account " + pod.Of.Name, noFix: "only the author knows which account is meant",
				problem: fmt.Sprintf("%s runs as %s, which is no longer created", short(pod.In.ID), short(pod.Of)),
				rest:    "Once it is deleted, the API server refuses the pods. Restore the account, or name another.",
			})
		case !existed && len(accounts) == 1 && len(helmPhases(accounts[0].In)) == 0 && slices.Contains(helmPhases(pod.In), "pre-upgrade") &&
			len(before.Objects) > 0 && slices.ContainsFunc(c.installers(s), func(by installer) bool { return by.name == helm.name }) && !rbac.MadeUp(s.Variant, pod.Of.String()):
			f := fault{
				rule: HookOrder, of: pod, at: pod.Name(), others: accounts,
				problem: fmt.Sprintf("The `pre-upgrade` hook %s runs while %s does not exist", short(pod.In.ID), short(pod.Of)),
				rest:    "The account is new and no hook, so Helm creates it only afterwards. In the upgrade to this version the API server refuses the pods. Make the account and its RBAC `pre-upgrade` hooks with a lower weight.",
			}
			if s.isDerived() {
				f.level = report.Warning
			}
			c.report(s, f)
		}
	}
}

// handsOverSince reports whether a switch that leaves RBAC to the user differs from the base's, in the same variant.
func (s *scene) handsOverSince(before *scene) bool {
	return slices.ContainsFunc(object.Flatten(s.Values), func(v object.Setting) bool {
		return rbac.HandsOver(v.Path) && v.JSON() != object.Setting{Value: before.value(v.Path)}.JSON()
	})
}

// checkRightsAgainst reports the rights that outlive their workload. A loose manifest's pod may just have moved to another folder.
func (c *checker) checkRightsAgainst(s, before *scene) {
	for _, account := range s.defined(false) {
		pods, subjects := before.naming(account.Of, rbac.RunsAs), s.naming(account.Of, rbac.Subject)
		if len(pods) == 0 || len(subjects) == 0 || len(c.tiesOf(account, rbac.RunsAs)) > 0 || s.explained[account.Of] || !c.isWhole(s) || !c.hasAllPods(s) {
			continue
		}
		fate := "is gone"
		if now := where(s.all(rbac.RunsAs), func(m rbac.Mention) bool { return m.In.ID == pods[0].In.ID }); len(now) > 0 {
			if fate = "now runs as " + short(now[0].Of); s.explained[now[0].Of] || s.isDerived() || c.leavesToUser(s, now[0]) {
				continue
			}
		} else if !c.Unit.TakesValues() || s.Variant.Deployment != nil {
			continue
		}
		if can, grants := example(s, rbac.RoleOf(subjects[0].In), func(object.Permission) bool { return true }); grants && !c.hasOtherUsers(s, account.Of) {
			c.report(s, fault{
				rule: IdleAccount, of: account, at: subjects[0].Name(), others: subjects[:1], noFix: "only the author knows whether something else uses the account",
				problem: fmt.Sprintf("%s still gives its role to %s, though %s %s", short(subjects[0].In.ID), short(account.Of), short(pods[0].In.ID), fate),
				rest:    "No pod here runs as that account, which can still " + can + ". Remove the account and its RBAC too.",
			})
		}
	}
}
