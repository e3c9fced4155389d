package workload

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/report"
)

const (
	defaultAccount = "default"
	refusesPods    = "The API server refuses the pods."
)

func (c *checker) checkAccounts(s *scene) {
	for _, pod := range s.all(rbac.RunsAs) {
		if pod.Of.Name == defaultAccount || s.has(pod.Of, rbac.Defines) || !c.missingAccount(s, pod) {
			c.partedSubjects(s, pod)
			c.startedAlone(s, pod)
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
		isNear := isSlip(account.Of.Name, pod.Of.Name) || (len(c.tiesOf(account, rbac.RunsAs)) == 0 && resembles(account.Of.Name, pod.Of.Name))
		misnamed := isNear && account.Of.Namespace == pod.Of.Namespace && !c.leavesToUser(s, pod)
		misplaced := account.Of.Name == pod.Of.Name && (c.Unit.TakesValues() || (!c.isAnywhere(s, pod) && !c.isAnywhere(s, account)))
		if (misnamed || misplaced) && c.isWhole(s) && !c.isElsewhere(pod.Of) {
			return c.otherAccount(s, pod, account)
		}
	}
	return c.isOwnName(s, pod) && len(s.defined(false)) > 0 && !c.isElsewhere(pod.Of) && c.report(s, fault{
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
		repairs: func() []object.Repair { return c.align(odd, right) },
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

// partedSubjects looks for the bindings that name a pod's account under other values, and here one that no pod has.
func (c *checker) partedSubjects(s *scene, pod rbac.Mention) {
	for _, t := range c.tiesOf(pod, rbac.Subject) {
		subjects := s.bySite[t.Site]
		if len(subjects) == 0 || slices.ContainsFunc(subjects, func(m rbac.Mention) bool { return m.Of == pod.Of }) {
			continue
		}
		subject := subjects[0]
		if renamed := subject.Of.Name != pod.Of.Name; renamed {
			ours, theirs := s.namedBy(t, pod.Of.Name), s.namedBy(t, subject.Of.Name)
			// A binding that is still rendered for the user's account must name that, whoever creates it.
			ignoresGiven := ours.given && !ours.existing && ours.creates == false && !s.has(subject.Of, rbac.Defines)
			isTheirs := (ours.given && !ours.isOwn() && !s.has(pod.Of, rbac.Defines)) || (theirs.given && !theirs.isOwn() && !s.has(subject.Of, rbac.Defines))
			if len(s.bySite[pod.Site]) > 1 && s.has(subject.Of, rbac.RunsAs) || (!ignoresGiven && (isTheirs || s.handedOver(t))) {
				continue
			}
			hasRights, isCreated := s.has(pod.Of, rbac.Subject), s.has(pod.Of, rbac.Defines)
			if (s.has(subject.Of, rbac.RunsAs) && (hasRights || isCreated)) || (s.has(subject.Of, rbac.Defines) && hasRights && isCreated) {
				continue // the two only shared a name, or the pod now has an account of its own
			}
		}
		c.otherSubject(s, pod, subject)
	}
}

// otherSubject reports a binding that misses a pod's account. It points at the one that the account's own name disagrees with.
func (c *checker) otherSubject(s *scene, pod, subject rbac.Mention) bool {
	lack := s.lacks(pod.Of, rbac.RoleOf(subject.In), subject.In.Namespace, s)
	odd, right := subject, pod
	if s.has(subject.Of, rbac.Defines) && (!s.has(pod.Of, rbac.Defines) || !s.has(subject.Of, rbac.RunsAs)) {
		odd, right = pod, subject
	}
	at, field := differing(odd, right.Of)
	used, bound := contrast(pod.Of, subject.Of)
	lacksNamespace := subject.Of.Name == pod.Of.Name && slices.ContainsFunc(subject.In.Subjects, func(written rbacv1.Subject) bool { return written.Name == pod.Of.Name && written.Namespace == "" })
	return lack != "" && !lacksNamespace && c.report(s, fault{ // the family `rbac` reports that
		rule: UnboundAccount, level: c.levelOfParting(s, pod, subject), of: odd, at: at, others: []rbac.Mention{right}, decision: "subject " + c.sites[pod.Site][0].Of.Name,
		problem: fmt.Sprintf("%s runs as %s, but %s names %s", short(pod.In.ID), used, short(subject.In.ID), bound),
		rest:    "The pods " + lack + ". " + c.unlessInstalledIn(s, pod, subject) + "Give both the same " + field + ".",
		repairs: func() []object.Repair { return c.align(odd, right) },
	})
}

// straySubject judges a subject that names no account and no pod's under any values. Most are other people's, such as Prometheus'.
func (c *checker) straySubject(s *scene, subject rbac.Mention) {
	for _, pod := range s.all(rbac.RunsAs) {
		misplaced := subject.Of.Name == pod.Of.Name && pod.Of.Name != defaultAccount && !rbac.MadeUp(s.Variant, subject.Of.Namespace) &&
			(c.Unit.TakesValues() || (!c.isAnywhere(s, pod) && !c.isAnywhere(s, subject)))
		misnamed := subject.Of.Namespace == pod.Of.Namespace && s.has(pod.Of, rbac.Defines) && !rbac.MadeUp(s.Variant, subject.Of.Name) &&
			(resembles(subject.Of.Name, pod.Of.Name) || stem(subject.In.Name) == stem(pod.Of.Name)) &&
			(!s.has(pod.Of, rbac.Subject) || !c.leavesToUser(s, subject))
		if (misplaced || (misnamed && c.isWhole(s))) && !c.isElsewhere(subject.Of) && c.otherSubject(s, pod, subject) {
			return
		}
	}
}

// copiedSubject reports a binding that is named after an account which has no rights at all, and gives its role to another pod's.
func (c *checker) copiedSubject(s *scene, subject rbac.Mention) {
	for _, pod := range s.all(rbac.RunsAs) {
		if stem(subject.In.Name) == stem(pod.Of.Name) && len(subject.In.Subjects) == 1 && len(c.tiesOf(pod, rbac.Subject)) == 0 &&
			s.has(pod.Of, rbac.Defines) && s.has(subject.Of, rbac.RunsAs) && !rbac.MadeUp(s.Variant, subject.Of.String()+pod.Of.String()) && c.otherSubject(s, pod, subject) {
			return
		}
	}
}

// startedAlone reports a pod that one switch turns on together with its rights, and another without any.
func (c *checker) startedAlone(s *scene, pod rbac.Mention) {
	if s.has(pod.Of, rbac.Subject) || s.explained[pod.Of] || len(s.Failures) > 0 {
		return
	}
	for _, t := range c.tiesOf(pod, rbac.Subject) {
		subject := t.sample()
		role := rbac.RoleOf(subject.In)
		if len(s.bySite[t.Site]) > 0 || s.has(role, rbac.Defines) || s.handedOver(t) || s.namedBy(t, pod.Of.Name).given {
			continue // an unbound role is a finding of its own
		}
		bothOff := func(off *scene) bool {
			return len(off.bySite[pod.Site])+len(off.bySite[t.Site])+len(off.Failures) == 0 && differ(s, off).size() == 1 &&
				slices.ContainsFunc(t.holds, func(on *scene) bool { return differ(on, off).size() == 1 && differ(on, s).size() == 2 })
		}
		if !slices.ContainsFunc(c.scenes, bothOff) {
			continue
		}
		if lack := s.lacks(pod.Of, role, subject.In.Namespace, t.holds[0]); lack != "" && c.report(s, fault{
			rule: UnboundAccount, of: pod, at: pod.Name(), others: []rbac.Mention{subject}, noFix: "only the author knows whether the pods need the rights under these values",
			problem: fmt.Sprintf("%s is rendered without %s", short(pod.In.ID), short(subject.In.ID)),
			rest:    "Its account then has no rights, and the pods " + lack + ". Give the role and the binding the workload's condition.",
		}) {
			return
		}
	}
}

// idleAccount judges an account that has rights and no pod.
func (c *checker) idleAccount(s *scene, account rbac.Mention) {
	ties, subject := c.tiesOf(account, rbac.RunsAs), s.naming(account.Of, rbac.Subject)[0]
	if len(ties) == 0 {
		c.forgottenAccount(s, account, subject)
		return
	}
	can, grants := example(s, rbac.RoleOf(subject.In), func(object.Permission) bool { return true })
	if !grants || s.Variant.Name != "" || s.Variant.Deployment != nil || // who deploys it so may run the program elsewhere
		slices.ContainsFunc(ties, func(t *tie) bool { return len(s.bySite[t.Site]) > 0 || s.handedOver(t) || s.offByMadeUp(t) }) || c.hasOtherUsers(s, account.Of) {
		return
	}
	pod := ties[0].sample()
	c.report(s, fault{
		rule: IdleAccount, of: account, at: subject.Name(), others: []rbac.Mention{subject, pod},
		problem: fmt.Sprintf("%s gives its role to %s, though %s is not rendered", short(subject.In.ID), short(account.Of), short(pod.In.ID)),
		rest:    "No pod here runs as that account, which can still " + can + ". Give its roles and bindings the workload's condition.",
		repairs: func() []object.Repair { return c.switchOff(s, account.Of, pod) },
	})
}

// forgottenAccount looks for the pod that was meant to name an account: it has that name, or is a chart's only one and runs as `default`.
func (c *checker) forgottenAccount(s *scene, account, subject rbac.Mention) {
	pods := where(s.all(rbac.RunsAs), func(m rbac.Mention) bool { return !isTest(m.In) })
	for _, pod := range pods {
		isDefault := pod.Of.Name == defaultAccount && len(c.tiesOf(pod, rbac.Defines)) == 0
		isOnlyPair := isDefault && c.Unit.TakesValues() && len(pods) == 1 && len(s.defined(false)) == 1
		isNamesake := stem(pod.In.Name) == stem(account.Of.Name) && (isDefault || s.has(pod.Of, rbac.Defines))
		if spec := c.podSpec(pod.In); (!isOnlyPair && !isNamesake) || pod.Of.Namespace != account.Of.Namespace ||
			len(spec.Containers) == 0 || (spec.Automount != nil && !*spec.Automount) {
			continue
		}
		if !c.hasOtherUsers(s, account.Of) && c.otherSubject(s, pod, subject) {
			return
		}
	}
}

var accountKey = regexp.MustCompile(`(?i)service.?account[\w.]*"?:`)

// hasOtherUsers reports whether something other than a workload may use an account: a custom resource, or a Secret for its token.
// Most templates of those are never rendered, so their text must do.
func (c *checker) hasOtherUsers(s *scene, account object.ID) bool {
	found := slices.ContainsFunc(s.Objects, func(o *object.Object) bool {
		return !o.IsRBAC() && o.RunsAs == "" && accountKey.Match(o.JSON) && strings.Contains(string(o.JSON), `"`+account.Name+`"`)
	})
	rendered := map[string]bool{}
	for site := range c.sites {
		rendered[site.Template] = true
	}
	for _, folder := range c.Unit.Folders() {
		// A folder that cannot be listed has no templates.
		_ = fs.WalkDir(c.Files, path.Join(folder, "templates"), func(name string, e fs.DirEntry, err error) error {
			if err == nil && !found && c.Unit.TakesValues() && !e.IsDir() && !rendered[name] && !strings.HasPrefix(e.Name(), "_") && path.Ext(name) != ".txt" {
				found = accountKey.MatchString(c.sources.File(name).Text)
			}
			return nil
		})
	}
	return found
}
