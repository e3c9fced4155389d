package protected

import (
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/config"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
)

// managedLabel is what the SelectorSyncSets of managed OpenShift select on.
const managedLabel = "api.openshift.com/managed"

// protection is a profile with the configuration laid over it.
type protection struct {
	names, prefixes []string
	guard           *config.Guard // nil if no webhook judges deletions
}

// userFacing are the roles that people are bound to in every cluster.
var userFacing = []string{"cluster-admin", "admin", "edit", "view"}

func protectionOf(profile string, c config.ProtectedRoles) protection {
	p := protection{names: c.Names, prefixes: c.Prefixes}
	if profile != config.ProfileNone {
		p.names = slices.Concat(p.names, userFacing, []string{"system:node", "system:kube-scheduler", "system:kube-controller-manager"})
	}
	var guard config.Guard
	if profile == config.ProfileOpenShift {
		p.names, p.prefixes, p.guard = append(p.names, "system:admin"), append(slices.Clip(p.prefixes), "backplane-"), &guard
		guard = config.Guard{
			DenyUsers:      []string{rbac.Unauthenticated},
			BypassPrefixes: []string{"system:", "kube:"},
			BypassExcept:   []string{"system:admin"},
			AllowedUsers:   []string{"backplane-cluster-admin", "system:admin"},
			AllowedGroups:  []string{"system:serviceaccounts:openshift-backplane-srep"},
		}
	}
	for list, given := range map[*[]string][]string{
		&guard.DenyUsers: c.Guard.DenyUsers, &guard.BypassPrefixes: c.Guard.BypassPrefixes, &guard.BypassExcept: c.Guard.BypassExcept,
		&guard.AllowedUsers: c.Guard.AllowedUsers, &guard.AllowedGroups: c.Guard.AllowedGroups,
	} {
		if given != nil {
			*list, p.guard = given, &guard
		}
	}
	return p
}

func (p protection) covers(role string) bool {
	return slices.Contains(p.names, role) || slices.ContainsFunc(p.prefixes, func(prefix string) bool { return strings.HasPrefix(role, prefix) })
}

// identity is who deletes.
type identity struct {
	user   string
	groups []string
}

func identityOf(user string, groups []string) identity {
	if account := rbac.User(user); account.Kind == object.ServiceAccount {
		groups = append(slices.Clip(groups), rbac.ServiceAccounts, rbac.ServiceAccounts+":"+account.Namespace)
	}
	return identity{user, groups}
}

// decide answers as the guard does to the deletion of a ClusterRole. The first step that matches decides, and why names it.
func (p protection) decide(who identity, role string) (allowed bool, why string) {
	g := p.guard
	prefix := slices.IndexFunc(g.BypassPrefixes, func(prefix string) bool { return strings.HasPrefix(who.user, prefix) })
	group := slices.IndexFunc(who.groups, func(group string) bool { return slices.Contains(g.AllowedGroups, group) })
	switch {
	case slices.Contains(g.DenyUsers, who.user):
		return false, "that user is among its `denyUsers`"
	case prefix >= 0 && !slices.Contains(g.BypassExcept, who.user):
		return true, "it does not check users that start with " + object.Quote(g.BypassPrefixes[prefix])
	case !p.covers(role):
		return true, "the role is not protected"
	case slices.Contains(g.AllowedUsers, who.user):
		return true, "that user is among its `allowedUsers`"
	case group >= 0:
		return true, object.Quote(who.groups[group]) + " is among its `allowedGroups`"
	}
	return false, "that user is in neither its `allowedUsers` nor its `allowedGroups`"
}
