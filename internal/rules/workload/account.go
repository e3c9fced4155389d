package workload

import (
	"fmt"
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/report"
)

const (
	defaultAccount = "default"
	refusesPods    = "The API server refuses the pods."
	forgottenFile  = "only the author knows whether all of that file is to be applied"
)

func (c *checker) checkAccounts(s *scene) {
	for _, pod := range s.all(rbac.RunsAs) {
		if pod.Of.Name == defaultAccount || s.has(pod.Of, rbac.Defines) || !c.missingAccount(s, pod) {
			c.partedSubjects(s, pod)
			c.startedAlone(s, pod)
			c.movedAlone(s, pod)
		}
	}
	for _, subject := range s.all(rbac.Subject) {
		if len(c.ties[subject.Site]) > 0 {
			c.copiedSubject(s, subject)
		} else if !s.explained[subject.Of] && !c.Unit.IsModule() { // a module has `module/binding-subject`
			c.straySubject(s, subject)
		}
	}
	for _, account := range s.defined(false) {
		if !s.has(account.Of, rbac.RunsAs) && s.has(account.Of, rbac.Subject) && !s.explained[account.Of] && len(s.Failures) == 0 && c.hasAllPods(s) {
			c.idleAccount(s, account)
		}
	}
}

func (c *checker) hasAllPods(s *scene) bool { return !c.LacksWorkloads || s.Variant.Deployment != nil }

// missingAccount judges a pod whose account is not rendered, and reports whether that is a fault.
func (c *checker) missingAccount(s *scene, pod rbac.Mention) bool {
	ties := c.tiesOf(pod, rbac.Defines)
	if slices.ContainsFunc(ties, func(t *tie) bool {
		named := s.namedBy(t, pod.Of.Name)
		return s.handedOver(t) || (named.given && !named.isOwn()) || len(s.bySite[t.Site]) > 1
	}) {
		return false
	}
	for _, t := range ties {
		if accounts := s.bySite[t.Site]; len(accounts) > 0 {
			return c.otherAccount(s, pod, accounts[0])
		}
	}
	if len(ties) > 0 {
		account := ties[0].sample()
		return !slices.ContainsFunc(ties, s.offByMadeUp) && (s.Variant.Deployment == nil || !c.isElsewhere(pod.Of)) && c.report(s, fault{
			rule: MissingAccount, of: pod, at: pod.Name(), others: []rbac.Mention{account}, decision: "account " + account.Of.Name,
			problem: fmt.Sprintf("%s runs as %s, which is not rendered", short(pod.In.ID), short(pod.Of)),
			rest:    refusesPods + " Render the account whenever the workload is.",
			repairs: func() []object.Repair { return c.sameCondition(account, pod, true) },
		})
	}
	// No values bring the two together, so it takes a sign that the account is not someone else's.
	for _, account := range s.defined(false) {
		isNear := isSlip(account.Of.Name, pod.Of.Name) || isSlip(c.written(account), pod.Of.Name) || (len(c.tiesOf(account, rbac.RunsAs)) == 0 && resembles(account.Of.Name, pod.Of.Name))
		misnamed := isNear && account.Of.Namespace == pod.Of.Namespace && !c.leavesToUser(s, pod)
		misplaced := account.Of.Name == pod.Of.Name && (c.Unit.TakesValues() || (!c.isAnywhere(s, pod) && !c.isAnywhere(s, account)))
		if (misnamed || misplaced) && c.isWhole(s) && !c.isElsewhere(pod.Of) {
			return c.otherAccount(s, pod, account)
		}
	}
	if file := c.unlisted(s, pod); file != "" {
		return c.report(s, fault{
			rule: MissingAccount, of: pod, at: pod.Name(), others: where(s.all(rbac.Subject), func(m rbac.Mention) bool { return m.Of.Name == pod.Of.Name }), noFix: forgottenFile,
			problem: fmt.Sprintf("%s runs as %s, which is not built", short(pod.In.ID), short(pod.Of)),
			rest:    refusesPods + " Add " + object.Quote(file) + ", which defines it, to the kustomization's `resources`.",
		})
	}
	return c.isOwnName(s, pod) && (len(s.defined(false)) > 0 || s.has(pod.Of, rbac.Subject)) && !c.isElsewhere(pod.Of) && c.report(s, fault{
		rule: MissingAccount, of: pod, at: pod.Name(), decision: "account " + pod.Of.Name, noFix: "only the author knows which account is meant",
		problem: fmt.Sprintf("%s runs as %s, which nothing in the repository creates", short(pod.In.ID), short(pod.Of)),
		rest:    "Unless the cluster has it, the API server refuses the pods. Create it, or name one of the chart's accounts.",
	})
}

func (c *checker) isElsewhere(id object.ID) bool { return c.IsElsewhere != nil && c.IsElsewhere(id) }

// otherAccount reports a pod whose account renders under another name or in another namespace. It points at the one that the bindings disagree with.
func (c *checker) otherAccount(s *scene, pod, account rbac.Mention) bool {
	odd, right := pod, account
	if s.has(pod.Of, rbac.Subject) && !s.has(account.Of, rbac.Subject) && !s.has(account.Of, rbac.RunsAs) {
		odd, right = account, pod
	}
	at, field := differing(odd, right.Of)
	wanted, got := contrast(pod.Of, account.Of)
	return c.report(s, fault{
		rule: MissingAccount, level: c.levelOfParting(s, pod, account), of: pod, at: at, others: []rbac.Mention{account}, decision: "account " + account.Of.Name,
		problem: fmt.Sprintf("%s runs as %s, but the one that is created is %s", short(pod.In.ID), wanted, got),
		rest:    "Unless the cluster has that account, the API server refuses the pods. " + c.unlessInstalledIn(s, pod, account) + "Give both the same " + field + ".",
		repairs: func() []object.Repair {
			switch {
			case odd.Part == rbac.Defines:
				return append(c.alignAccount(s, account, pod), c.follow(s, pod, account)...)
			case field == "namespace" && s.isDerived() && len(s.naming(account.Of, rbac.RunsAs)) == 0:
				return append(c.alignAccount(s, account, pod), c.align(pod, account)...) // the pod alone follows a value
			}
			return c.align(pod, account)
		},
	})
}

// fixedNamespace returns the namespace that one of two places spells out, if the other follows the release and they differ in nothing else.
func (c *checker) fixedNamespace(s *scene, a, b rbac.Mention) string {
	for _, pair := range [][2]rbac.Mention{{a, b}, {b, a}} {
		if a.Of.Name == b.Of.Name && !s.isDerived() && c.isAnywhere(s, pair[0]) && !c.isAnywhere(s, pair[1]) {
			return pair[1].Of.Namespace
		}
	}
	return ""
}

// levelOfParting makes a note of what works in the one namespace for which the chart is meant: several subjects spell it out, and none follows the release.
func (c *checker) levelOfParting(s *scene, a, b rbac.Mention) report.Level {
	namespace, subjects := c.fixedNamespace(s, a, b), s.all(rbac.Subject)
	if len(where(subjects, func(m rbac.Mention) bool { return m.Of.Namespace == namespace })) > 1 &&
		!slices.ContainsFunc(subjects, func(m rbac.Mention) bool { return c.isAnywhere(s, m) }) {
		return report.Note
	}
	return ""
}

func (c *checker) unlessInstalledIn(s *scene, a, b rbac.Mention) string {
	if namespace := c.fixedNamespace(s, a, b); namespace != "" {
		return "The two agree only for a release in " + object.Quote(namespace) + ". "
	}
	return ""
}
