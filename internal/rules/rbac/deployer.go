package rbacrules

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/rbacbot/rbacbot/internal/gitops"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/rbac/builtin"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
)

func checkDeployers(pass *rules.RepositoryPass) (findings []rules.Finding) {
	if pass.Graphs == nil {
		return nil
	}
	all, reached := (*pass.Graphs.Graph.Of(pass.Side)).Deployments, pass.Graphs.Reached()
	reached = reached[:min(len(reached), pass.Graphs.Config.GitOps.VariantLimit())]
	for _, d := range all {
		account, named := accountOf(d)
		if !named || d.Approximate || !slices.ContainsFunc(reached, func(both gitops.Both) bool { return *both.Of(pass.Side) == d || mayTakeFrom(both, account) }) {
			continue
		}
		// Most accounts get all that they need from what deploys their root, which is rendered already.
		isAbove := func(other *gitops.Deployment) bool { return other.Deployment == d.Parent }
		isBeside := func(other *gitops.Deployment) bool { return other != d && other.Cluster == d.Cluster }
		if found, judged := refusals(d, account, all, isAbove); !judged || len(found) > 0 {
			found, _ = refusals(d, account, all, isBeside)
			findings = append(findings, found...)
		}
	}
	return findings
}

func accountAt(d *gitops.Deployment) object.Node { return d.Root.Field("spec", "serviceAccountName") }

// accountOf returns the account that Flux applies a root's objects as.
func accountOf(d *gitops.Deployment) (object.ID, bool) {
	if !bytes.Contains(d.Root.JSON, []byte(`"serviceAccountName"`)) || accountAt(d).Node == nil {
		return object.ID{}, false
	}
	return object.ID{Kind: object.ServiceAccount, Namespace: d.Root.Namespace, Name: accountAt(d).Node.Value}, true
}

// mayTakeFrom reports whether a deployment alters a role or a binding that the account may have had.
func mayTakeFrom(both gitops.Both, account object.ID) bool {
	if both.Base == nil {
		return false
	}
	var after []*object.Object
	if both.Head != nil {
		after = both.Head.Render().Objects
	}
	return slices.ContainsFunc(both.Base.Render().Objects, func(o *object.Object) bool {
		matters := o.Kind == object.ClusterRole || (o.Kind == object.Role && o.Namespace == account.Namespace) || binds(o, account)
		return matters && !slices.ContainsFunc(after, func(now *object.Object) bool { return now.ID == o.ID && bytes.Equal(now.JSON, o.JSON) })
	})
}

func binds(o *object.Object, account object.ID) bool {
	return o.IsBinding() && slices.ContainsFunc(o.Subjects, func(s rbacv1.Subject) bool {
		switch s.Kind {
		case rbacv1.GroupKind:
			return slices.Contains([]string{rbac.ServiceAccounts + ":" + account.Namespace, rbac.ServiceAccounts, rbac.Authenticated}, s.Name)
		case rbacv1.UserKind:
			return rbac.User(s.Name) == account
		}
		return s.Name == account.Name && cmp.Or(s.Namespace, o.Namespace) == account.Namespace
	})
}

// deployer is the account of one deployment.
type deployer struct {
	*gitops.Deployment
	account    object.ID
	held       *rbac.Policy // of the other deployments
	related    []object.Span
	aggregates bool // it has a role that charts outside the repository may add to
}

// refusals judges a deployment by what some others grant its account, unless they do not tell all that it has.
func refusals(d *gitops.Deployment, account object.ID, all []*gitops.Deployment, counts func(*gitops.Deployment) bool) (findings []rules.Finding, judged bool) {
	var objects []*object.Object
	for _, other := range all {
		if counts(other) {
			objects = append(objects, object.RBACIn(&other.Render().Render)...)
		}
	}
	by := deployer{Deployment: d, account: account, held: rbac.NewPolicy(objects), related: []object.Span{accountAt(d).Origin().Span()}}
	for _, binding := range objects {
		if !binds(binding, account) {
			continue
		}
		id := rbac.RoleOf(binding)
		role := builtin.Role(id)
		if i := slices.IndexFunc(objects, func(o *object.Object) bool { return o.ID == id }); i >= 0 {
			role, by.related = objects[i], append(by.related, objects[i].Field("rules").Span())
		}
		if role == nil {
			return nil, false
		}
		by.aggregates, by.related = by.aggregates || role.AggregationRule != nil, append(by.related, binding.Field("roleRef").Span())
	}
	if len(by.held.Scopes(account)) == 0 && len(by.held.Scopes(rbac.Group(rbac.ServiceAccounts+":"+account.Namespace))) == 0 {
		return nil, false // its rights come from elsewhere
	}
	own := object.RBACIn(&d.Render().Render)
	roles, refused := rbac.NewPolicy(slices.Concat(own, objects)), map[object.ID]bool{}
	for _, o := range own {
		if o.IsRole() && o.Set == nil && o.Holder == nil {
			found := by.role(o)
			findings, refused[o.ID] = append(findings, found...), len(found) > 0
		}
	}
	for _, o := range own {
		if o.IsBinding() && o.Set == nil && o.Holder == nil && !refused[rbac.RoleOf(o)] {
			findings = append(findings, by.binding(o, roles)...)
		}
	}
	return findings, true
}

func (by deployer) access(o *object.Object) rbac.Access {
	return by.held.Access(report.Subject{ID: by.account, Scope: cmp.Or(o.Namespace, rbac.All)})
}

// may reports whether the account has a verb on a role or a binding, where another object lies.
func (by deployer) may(verb string, target object.ID, at *object.Object) bool {
	return by.access(at).Covers(object.Permission{APIGroup: rbacv1.GroupName, Resource: strings.ToLower(target.Kind) + "s", ResourceName: target.Name, Verb: verb})
}

// lacking returns the permissions that the account is sure not to hold, where an object lies.
func (by deployer) lacking(o *object.Object, permissions []object.Permission) []object.Permission {
	access := by.access(o)
	return slices.DeleteFunc(permissions, func(p object.Permission) bool {
		everyoneHas := func(role string) bool {
			return by.held.RoleAccess(object.ID{Kind: object.ClusterRole, Name: role}).Covers(p)
		}
		return access.Covers(p) || (by.aggregates && p.APIGroup != rbac.All && !isBuiltinGroup(p.APIGroup)) ||
			slices.ContainsFunc([]string{"system:basic-user", "system:discovery", "system:service-account-issuer-discovery"}, everyoneHas)
	})
}

func (by deployer) role(o *object.Object) (findings []rules.Finding) {
	if !by.may("create", o.ID, o) {
		return by.cannotCreate(o)
	}
	if by.may("escalate", o.ID, o) {
		return nil
	}
	if o.AggregationRule != nil {
		return by.cannotGrant(o, o.Field("aggregationRule"), "escalate", by.lacking(o, []object.Permission{rbac.Everything}))
	}
	seen := map[object.Permission]bool{}
	for i, rule := range o.Rules {
		missing := slices.DeleteFunc(by.lacking(o, object.Permissions(rule)), func(p object.Permission) bool { return seen[p] })
		if len(missing) == 0 {
			continue
		}
		for _, p := range missing {
			seen[p] = true
		}
		at := o.Field("rules").Item(i)
		f := by.cannotGrant(o, at.Field("resources").Item(slices.Index(rule.Resources, missing[0].Resource)), "escalate", missing)[0]
		f.Related = append([]object.Span{at.Span()}, f.Related...)
		findings = append(findings, f)
	}
	return findings
}

func (by deployer) binding(o *object.Object, roles *rbac.Policy) []rules.Finding {
	if !by.may("create", o.ID, o) {
		return by.cannotCreate(o)
	}
	if by.may("bind", rbac.RoleOf(o), o) {
		return nil
	}
	granted := slices.SortedFunc(roles.RoleAccess(rbac.RoleOf(o)).Permissions(), object.Permission.Compare)
	return by.cannotGrant(o, o.Field("roleRef", "name"), "bind", by.lacking(o, slices.Compact(granted)))
}

func (by deployer) cannotCreate(o *object.Object) []rules.Finding {
	return []rules.Finding{by.finding(o, o.Field("kind"), "create", "may not create "+o.Describe(), "Let the account create and update it, or deploy it by other means.")}
}

func (by deployer) cannotGrant(o *object.Object, at object.Node, exemption string, missing []object.Permission) []rules.Finding {
	if len(missing) == 0 {
		return nil
	}
	var phrases, faults []string
	for _, group := range object.GroupBy(missing, object.Permission.Target) {
		var verbs []string
		for _, p := range group {
			verbs, faults = append(verbs, p.Verb), append(faults, fmt.Sprint(by.Key, " ", o.ID, " ", p))
		}
		phrases = append(phrases, object.Quote(strings.Join(verbs, ", "))+" on "+group[0].Target())
	}
	f := by.finding(o, at, missing[0].Target()+missing[0].Verb, "does not hold "+object.List(phrases)+", which "+o.Describe()+" grants",
		"Grant the account that first, or the verb "+object.Quote(exemption)+" on the role.")
	f.Faults = faults
	return []rules.Finding{f}
}

func (by deployer) finding(o *object.Object, at object.Node, detail, problem, advice string) rules.Finding {
	return rules.Finding{
		Rule: CannotGrant, Key: fmt.Sprint(by.Key, " ", o.ID, " ", detail), At: at.Origin().Span(), Related: by.related,
		Unit: path.Dir(at.Origin().File), NoFix: "what a deployer may do is a decision for a person",
		Message: fmt.Sprintf("%s deploys as %s, which %s. Unless the cluster grants it more than this repository does, the API server refuses that object. %s",
			by.Describe(), by.account.Describe(), problem, advice),
	}
}
