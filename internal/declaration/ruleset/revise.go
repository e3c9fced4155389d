package ruleset

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
	yamledit "github.com/rbacbot/rbacbot/internal/yamlfile/edit"
)

// Revision is a change to a list of rules.
type Revision struct {
	Rules       []rbacv1.PolicyRule // the list as it is
	Remove, Add Set

	// MayExtend says whether the rule at a position may take added permissions. Nil allows all.
	MayExtend func(int) bool

	// Like is the other side's list. A new rule goes where that one has it.
	Like []rbacv1.PolicyRule
}

// Apply makes the change in the list at a path. It changes rules in place where one rule can
// say it, splits a rule that loses only a part of its product, and adds rules for the rest.
func (r Revision) Apply(e *yamledit.Editor, list yamlfile.Path) {
	wanted, left := r.Plan()
	position := r.Position(left)
	for i := len(r.Rules); i >= 0; i-- {
		if i < len(r.Rules) && !wanted[i].Equal(Of(r.Rules[i])) {
			r.reshape(e, list, i, Regroup(wanted[i]))
		}
		if i == position {
			insert(e, list, i, Regroup(left))
		}
	}
}

// Plan returns the permissions that each rule is to have, and those that need new rules.
func (r Revision) Plan() (wanted []Set, left Set) {
	left = r.Add.Clone()
	for _, rule := range r.Rules {
		wanted = append(wanted, Of(rule).Difference(r.Remove))
	}
	extend := func(i int, more Set) {
		if (r.MayExtend == nil || r.MayExtend(i)) && left.IsSuperset(more) && len(Regroup(wanted[i].Union(more))) == 1 {
			wanted[i], left = wanted[i].Union(more), left.Difference(more)
		}
	}
	for _, added := range Regroup(r.Add) {
		for i, rule := range r.Rules {
			if rule.Verbs = added.Verbs; len(wanted[i]) > 0 {
				extend(i, Of(rule))
			}
		}
	}
	for _, added := range Regroup(left) {
		for i, rule := range r.Rules {
			// A rule that the other side keeps apart stays apart.
			if slices.Equal(rule.APIGroups, added.APIGroups) && (len(wanted[i]) == 0 || !r.likeHas(added) || !isOnePerResource(r.Rules)) {
				extend(i, Of(added))
			}
		}
	}
	return wanted, left
}

func (r Revision) likeHas(rule rbacv1.PolicyRule) bool {
	return slices.ContainsFunc(r.Like, func(like rbacv1.PolicyRule) bool { return Of(like).Equal(Of(rule)) })
}

func isOnePerResource(rules []rbacv1.PolicyRule) bool {
	return !slices.ContainsFunc(rules, func(rule rbacv1.PolicyRule) bool { return len(rule.Resources) > 1 })
}

// Position returns where new rules for the permissions go: after the rule that precedes them on the other side.
func (r Revision) Position(added Set) int {
	position := 0
	for _, like := range r.Like {
		permissions := object.Permissions(like)
		if added.HasAny(permissions...) {
			return position
		}
		if i := slices.IndexFunc(r.Rules, func(rule rbacv1.PolicyRule) bool { return Of(rule).HasAny(permissions...) }); i >= 0 {
			position = i + 1
		}
	}
	return len(r.Rules)
}

func (r Revision) reshape(e *yamledit.Editor, list yamlfile.Path, i int, parts []rbacv1.PolicyRule) {
	if len(parts) == 0 {
		e.Remove(list.To(i))
		return
	}
	slices.SortStableFunc(parts, func(a, b rbacv1.PolicyRule) int { return len(b.Resources) - len(a.Resources) })
	for _, field := range Fields {
		at, wanted := list.To(i, field.Key), *field.Of(&parts[0])
		unwanted := slices.DeleteFunc(slices.Clone(*field.Of(&r.Rules[i])), func(v string) bool { return slices.Contains(wanted, v) })
		if like := slices.IndexFunc(r.Like, func(rule rbacv1.PolicyRule) bool { return Of(rule).Equal(Of(parts[0])) }); like >= 0 {
			addInOrder(e, at, *field.Of(&r.Like[like]))
		}
		e.AddStrings(at, wanted...)
		if e.RemoveStrings(at, unwanted...); len(unwanted) > 0 {
			e.RemoveIfEmpty(at)
		}
	}
	insert(e, list, i+1, parts[1:])
}

// addInOrder completes a list that has some of the values, in their order. So an item returns to the line that it left.
func addInOrder(e *yamledit.Editor, list yamlfile.Path, values []string) {
	have := e.Strings(list)
	if len(have) == 0 || !slices.Equal(have, slices.DeleteFunc(slices.Clone(values), func(v string) bool { return !slices.Contains(have, v) })) {
		return
	}
	for i, value := range values {
		if !slices.Contains(have, value) {
			e.Insert(list, i, value)
		}
	}
}

func insert(e *yamledit.Editor, list yamlfile.Path, i int, rules []rbacv1.PolicyRule) {
	for j, rule := range rules {
		e.Insert(list, i+j, declaration.RuleOf(rule))
	}
}
