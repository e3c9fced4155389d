package workload

import (
	"fmt"
	"regexp"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
)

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
		// A kustomization moves only the subjects whose account it builds, so there the fault is that account's name.
		if !c.Unit.TakesValues() && !s.has(pod.Of, rbac.Defines) && slices.ContainsFunc(s.defined(false), func(m rbac.Mention) bool { return !s.has(m.Of, rbac.RunsAs) }) {
			continue
		}
		misplaced := subject.Of.Name == pod.Of.Name && pod.Of.Name != defaultAccount && !rbac.MadeUp(s.Variant, subject.Of.Namespace) &&
			(c.Unit.TakesValues() || (!c.isAnywhere(s, pod) && !c.isAnywhere(s, subject)))
		misnamed := subject.Of.Namespace == pod.Of.Namespace && s.has(pod.Of, rbac.Defines) && !rbac.MadeUp(s.Variant, subject.Of.Name) &&
			(resembles(subject.Of.Name, pod.Of.Name) || stem(subject.In.Name) == stem(pod.Of.Name)) &&
			(!s.has(pod.Of, rbac.Subject) || !c.leavesToUser(s, subject))
		// It has left a subject with a slip in the namespace that it was written with, where nothing is.
		isLeft := c.Unit.Kind.IsOverlaid() && s.has(pod.Of, rbac.Defines) && isSlip(subject.Of.Name, c.written(pod)) &&
			(subject.Of.Namespace == pod.Of.Namespace || !slices.ContainsFunc(s.Objects, func(o *object.Object) bool { return o.Namespace == subject.Of.Namespace }))
		if (misplaced || ((misnamed || isLeft) && c.isWhole(s))) && !c.isElsewhere(subject.Of) && c.otherSubject(s, pod, subject) {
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

// movedAlone reports a pod that a value takes to another namespace, while the RoleBinding that was beside it stays.
func (c *checker) movedAlone(s *scene, pod rbac.Mention) {
	for _, t := range c.tiesOf(pod, rbac.Subject) {
		usual, here := t.holds[0], where(s.naming(pod.Of, rbac.Subject), func(m rbac.Mention) bool { return m.Site == t.Site })
		home := usual.bySite[pod.Site][0].Of.Namespace
		if len(here) != 1 || home == pod.Of.Namespace || here[0].In.Namespace != home || t.sample().In.Namespace != home || !s.isDerived() || s.Variant.Namespace != "" {
			continue
		}
		binding := here[0].In
		at := binding.Field("metadata", "namespace")
		if at.Node != nil && !releaseNamespace.MatchString(c.line(at.Origin())) {
			continue // it is meant for the place that it names
		}
		if lack := s.lacks(pod.Of, rbac.RoleOf(binding), pod.Of.Namespace, s); lack != "" {
			c.report(s, fault{
				rule: UnboundAccount, of: here[0], at: at, others: []rbac.Mention{pod}, decision: "namespace " + c.sites[pod.Site][0].Of.Name,
				problem: fmt.Sprintf("%s moves to the namespace %s, but %s stays in the release's", short(pod.In.ID), object.Quote(pod.Of.Namespace), short(binding.ID)),
				rest:    "In their own namespace the pods " + lack + ". Give the binding and its role the workload's namespace.",
				noFix:   "only the author knows in which namespace the pods need the rights",
			})
		}
	}
}

var releaseNamespace = regexp.MustCompile(`:\s*"?\{\{-?\s*\$?\.Release\.Namespace\s*(\|\s*quote\s*)?-?\}\}`)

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
