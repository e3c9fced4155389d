package workload

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/rbacbot/rbacbot/internal/declaration/source"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/rbac/builtin"
)

func (c *checker) checkRoles(s *scene) {
	if c.Unit.IsModule() && c.Declaration != nil && c.Declaration.Usable() {
		return // `sync` holds its roles and bindings to rbac.yaml
	}
	for _, ref := range s.all(rbac.RoleRef) {
		if !s.has(ref.Of, rbac.Defines) && builtin.Role(ref.Of) == nil && ref.Of.IsRole() && len(ref.In.Subjects) > 0 &&
			(ref.In.Kind == object.RoleBinding || ref.Of.Kind == object.ClusterRole) { // the API server refuses the others
			c.missingRole(s, ref)
		}
	}
	for _, role := range s.defined(true) {
		if !s.has(role.Of, rbac.RoleRef) && !s.explained[role.Of] && len(role.In.Rules) > 0 && !isAggregated(s, role.In) {
			c.unboundRole(s, role)
		}
	}
}

// isAggregated reports whether a role may reach its holders by a label or an annotation.
func isAggregated(s *scene, role *object.Object) bool {
	for _, metadata := range []map[string]string{role.Labels, role.Annotations} {
		for key := range metadata {
			if strings.Contains(key, "aggregate") || strings.Contains(key, "deckhouse.io/") {
				return true
			}
		}
	}
	return role.Kind == object.ClusterRole && slices.ContainsFunc(s.Objects, func(o *object.Object) bool {
		return o.AggregationRule != nil && slices.ContainsFunc(o.AggregationRule.ClusterRoleSelectors, selects(role))
	})
}

// missingRole judges a binding whose role is neither rendered nor built in.
func (c *checker) missingRole(s *scene, ref rbac.Mention) {
	ties := c.tiesOf(ref, rbac.Defines)
	if c.misplacedBuiltIn(s, ref) || slices.ContainsFunc(ties, func(t *tie) bool {
		named := s.namedBy(t, ref.Of.Name)
		return s.handedOver(t) || (named.given && (named.existing || !named.usual))
	}) {
		return
	}
	for _, role := range s.defined(true) {
		isTied := slices.ContainsFunc(ties, func(t *tie) bool { return t.Site == role.Site && len(s.bySite[t.Site]) == 1 })
		isFree := !s.has(role.Of, rbac.RoleRef)
		// A ClusterRole of the cluster may share its name with a Role that has a binding of its own.
		sameName := (role.Of.Name == ref.Of.Name || (isFree && c.written(role) == ref.Of.Name)) && (isFree || ref.Of.Kind == object.Role || c.isOwnName(s, ref)) &&
			(role.Of.Kind != ref.Of.Kind || c.Unit.TakesValues() || (!c.isAnywhere(s, role) && !c.isAnywhere(s, ref)))
		isNear := isSlip(c.written(role), ref.Of.Name) || isSlip(role.Of.Name, ref.Of.Name) ||
			(len(c.ties[role.Site]) == 0 && !isAggregated(s, role.In) && (resembles(role.Of.Name, ref.Of.Name) || stem(role.Of.Name) == stem(ref.In.Name)))
		slip := isNear && role.Of.Kind == ref.Of.Kind && role.Of.Namespace == ref.Of.Namespace && !strings.HasPrefix(ref.Of.Name, "system:") && !c.leavesToUser(s, ref)
		isRekinded := role.Of.Name == ref.Of.Name && role.Of.Kind != ref.Of.Kind && isFree
		if isTied || (len(ties) > 0 && isRekinded) || ((sameName || slip) && len(ties) == 0 && !rbac.MadeUp(s.Variant, ref.Of.Name) && c.isWhole(s) && !c.isElsewhere(ref.Of)) {
			c.otherRole(s, ref, role)
			return
		}
	}
	f := fault{rule: MissingRole, of: ref, at: ref.Name()}
	switch {
	case len(ties) > 0 && !slices.ContainsFunc(ties, func(t *tie) bool { return len(s.bySite[t.Site]) > 0 || s.offByMadeUp(t) }):
		role := ties[0].sample()
		f.others, f.problem = []rbac.Mention{role}, fmt.Sprintf("%s names %s, which is not rendered", short(ref.In.ID), short(ref.Of))
		f.rest = "It grants nothing, and later whatever is created under that name. Give the binding and the role the same condition."
		f.repairs = func() []object.Repair {
			return slices.Concat(c.sameCondition(ref, role, false), c.sameCondition(role, ref, true))
		}
	case len(ties) == 0 && c.isOwnName(s, ref):
		f.problem, f.noFix = fmt.Sprintf("%s names %s, which nothing in the repository creates", short(ref.In.ID), short(ref.Of)), "only the author knows which role is meant"
		f.rest = "Unless the cluster has it, the binding grants nothing. Create the role, or name one of the chart's."
	case len(ties) == 0 && c.unlisted(s, ref) != "":
		f.problem, f.noFix = fmt.Sprintf("%s names %s, which is not built", short(ref.In.ID), short(ref.Of)), forgottenFile
		f.rest = "It grants nothing. Add " + object.Quote(c.unlisted(s, ref)) + ", which defines it, to the kustomization's `resources`."
	default:
		return
	}
	if (len(ties) > 0 && s.Variant.Deployment == nil) || !c.isElsewhere(ref.Of) {
		c.report(s, f)
	}
}

// otherRole reports a binding whose role renders under another kind, name or namespace.
func (c *checker) otherRole(s *scene, ref, role rbac.Mention) {
	at, field := differing(ref, role.Of)
	named, rendered := contrast(ref.Of, role.Of)
	advice, repairs := "Give both the same "+field+".", func() []object.Repair { return slices.Concat(c.align(ref, role), c.align(role, ref)) }
	if ref.Of.Kind != role.Of.Kind {
		at, named, rendered = ref.In.Field("roleRef", "kind"), short(ref.Of), short(role.Of)
		advice, repairs = "Set `roleRef.kind` to "+object.Quote(role.Of.Kind)+".", func() []object.Repair { return c.rekind(ref, role.Of.Kind) }
		if len(c.tiesOf(ref, rbac.Defines)) > 0 {
			advice, repairs = "Let the values that choose the role's kind choose that in `roleRef`, and the binding's own.", nil
		} else if ref.In.Kind == object.ClusterRoleBinding {
			advice, repairs = "Only a RoleBinding can name a Role, so change the kind of one of them.", nil
		}
	}
	c.report(s, fault{
		rule: MissingRole, of: ref, at: at, others: []rbac.Mention{role}, repairs: repairs,
		problem: fmt.Sprintf("%s names %s, but the one that is created is %s", short(ref.In.ID), named, rendered),
		rest:    "It grants nothing" + s.consequence(ref.In, role.Of) + ". " + advice,
	})
}

// consequence says what the pods of a binding's first account miss.
func (s *scene) consequence(binding *object.Object, role object.ID) string {
	for _, subject := range s.all(rbac.Subject) {
		if pods := s.naming(subject.Of, rbac.RunsAs); subject.In == binding && len(pods) > 0 {
			if lack := s.lacks(subject.Of, role, binding.Namespace, s); lack != "" {
				return ", so the pods of " + short(pods[0].In.ID) + " " + lack
			}
		}
	}
	return ""
}

// misplacedBuiltIn reports a Role that every cluster has, but as a ClusterRole or in another namespace, and the reverse.
func (c *checker) misplacedBuiltIn(s *scene, ref rbac.Mention) bool {
	i := slices.IndexFunc(builtin.Roles(), func(o *object.Object) bool { return o.Name == ref.Of.Name })
	if i < 0 || len(c.tiesOf(ref, rbac.Defines)) > 0 || (builtin.Roles()[i].Kind == object.ClusterRole && c.isElsewhere(ref.Of)) {
		return false
	}
	role := builtin.Roles()[i].ID
	f := fault{rule: MissingRole, of: ref, at: ref.In.Field("roleRef", "kind")}
	switch {
	case role.Kind == object.ClusterRole:
		f.problem = fmt.Sprintf("%s names %s, but the built-in role of that name is a ClusterRole", short(ref.In.ID), short(ref.Of))
		f.rest, f.repairs = "It grants nothing. Set `roleRef.kind` to `ClusterRole`.", func() []object.Repair { return c.rekind(ref, role.Kind) }
	case ref.Of.Kind == object.ClusterRole:
		f.problem = fmt.Sprintf("%s names %s, but the built-in role of that name is a Role in %s", short(ref.In.ID), short(ref.Of), object.Quote(role.Namespace))
		f.rest = "It grants nothing. Bind the Role, with a RoleBinding in " + object.Quote(role.Namespace) + "."
	case (!c.Unit.TakesValues() && c.isAnywhere(s, ref)) || (s.isDerived() && rbac.MadeUp(s.Variant, ref.Of.Namespace) && c.everBinds(ref.Site, role)):
		return true // it may be applied there, or the user has said where the Role is
	default:
		f.at, f.repairs = ref.Namespace(), func() []object.Repair { return c.move(ref, role.Namespace) }
		f.problem = fmt.Sprintf("%s names the built-in %s, which exists only in %s", ref.In.Describe(), short(ref.Of), object.Quote(role.Namespace))
		f.rest = "In any other namespace it grants nothing. The binding belongs in " + object.Quote(role.Namespace) + "."
	}
	c.report(s, f)
	return true
}

func (c *checker) everBinds(site rbac.Site, role object.ID) bool {
	return slices.ContainsFunc(c.sites[site], func(m rbac.Mention) bool { return m.Of == role })
}

// unboundRole judges a role that no binding names.
func (c *checker) unboundRole(s *scene, role rbac.Mention) {
	ties := c.tiesOf(role, rbac.RoleRef)
	if len(ties) == 0 {
		c.neverBound(s, role)
		return
	}
	if slices.ContainsFunc(ties, func(t *tie) bool { return len(s.bySite[t.Site]) > 0 || s.handedOver(t) || s.offByMadeUp(t) }) {
		return
	}
	for _, t := range ties {
		if slices.ContainsFunc(c.sources.File(t.At.File).Around(t.At.Line), func(a *source.Arm) bool { return a.Head.Keyword == "range" }) {
			return // the user lists where it is bound
		}
		for _, d := range s.nearest(t.holds) {
			if c.lostBinding(s, role, d.other.bySite[t.Site][0], d.other) {
				return
			}
		}
	}
}

// lostBinding reports a role whose binding gives it to one of the chart's pods in the scene `whole`, and is not rendered in s.
func (c *checker) lostBinding(s *scene, role, ref rbac.Mention, whole *scene) bool {
	for _, subject := range whole.all(rbac.Subject) {
		pods := s.naming(subject.Of, rbac.RunsAs)
		isReplaced := slices.ContainsFunc(s.naming(subject.Of, rbac.Subject), func(m rbac.Mention) bool { return len(whole.bySite[m.Site]) == 0 })
		if subject.In != ref.In || len(pods) == 0 || isReplaced {
			continue
		}
		if lack := s.lacks(subject.Of, role.Of, ref.In.Namespace, s); lack != "" {
			return c.report(s, fault{
				rule: UnboundRole, of: role, at: role.Name(), others: []rbac.Mention{ref},
				problem: fmt.Sprintf("%s is rendered without %s, which gives it to %s", short(role.Of), short(ref.In.ID), short(subject.Of)),
				rest:    fmt.Sprintf("The pods of %s %s. Give the binding and the role the same condition.", short(pods[0].In.ID), lack),
				repairs: func() []object.Repair { return c.sameCondition(ref, role, true) },
			})
		}
	}
	return false
}

// forPeople matches the names of roles that a chart offers for others to bind.
var forPeople = regexp.MustCompile(`view|edit|admin|read|writ|user|access|client|consumer|metrics|prometheus|scrape|monitor|psp|scc|debug|tenant`)

// neverBound reports a role that nothing binds under any values, if its name says that it is for a pod's account.
func (c *checker) neverBound(s *scene, role rbac.Mention) {
	for _, pod := range s.all(rbac.RunsAs) {
		suffix, extends := strings.CutPrefix(role.Of.Name, stem(pod.Of.Name)+"-")
		isNear := role.Of.Namespace == pod.Of.Namespace || !s.has(pod.Of, rbac.Subject)
		isForPod := stem(role.Of.Name) == stem(pod.Of.Name) || (extends && isNear && !forPeople.MatchString(suffix))
		if !isForPod || !s.has(pod.Of, rbac.Defines) || !c.isWhole(s) || rbac.MadeUp(s.Variant, role.Of.Name) {
			continue
		}
		if lack := s.lacks(pod.Of, role.Of, pod.Of.Namespace, s); lack != "" && !c.isNamedByOthers(s, role) && c.report(s, fault{
			rule: UnboundRole, of: role, at: role.Name(), others: []rbac.Mention{pod}, noFix: "a new binding is for a person to add",
			problem: fmt.Sprintf("%s is named after %s, and nothing binds it", short(role.Of), short(pod.Of)),
			rest:    fmt.Sprintf("The pods of %s %s. Add a binding, or remove the role.", short(pod.In.ID), lack),
		}) {
			return
		}
	}
}

// isNamedByOthers reports whether a program may bind a role as it runs, or another folder does.
func (c *checker) isNamedByOthers(s *scene, role rbac.Mention) bool {
	return slices.ContainsFunc(s.Objects, func(o *object.Object) bool {
		return o.IsRole() && slices.ContainsFunc(o.Rules, func(rule rbacv1.PolicyRule) bool {
			return slices.Contains(rule.ResourceNames, role.Of.Name) || (o != role.In && slices.ContainsFunc(rule.Resources, isBindings) && slices.Contains(rule.Verbs, "create"))
		})
	}) || c.isElsewhere(object.ID{Kind: role.Of.Kind, Name: role.Of.Name})
}

func isBindings(resource string) bool { return strings.HasSuffix(resource, "rolebindings") }

func selects(role *object.Object) func(metav1.LabelSelector) bool {
	return func(written metav1.LabelSelector) bool {
		selector, err := metav1.LabelSelectorAsSelector(&written)
		return err == nil && selector.Matches(labels.Set(role.Labels))
	}
}
