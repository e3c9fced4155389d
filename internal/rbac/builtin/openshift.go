package builtin

import (
	"slices"
	"strings"
	"sync"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/rbacbot/rbacbot/internal/object"
)

// The group and the resource of SecurityContextConstraints.
const (
	SecurityGroup       = "security.openshift.io"
	ConstraintsResource = "securitycontextconstraints"
)

// boundByName lists the SecurityContextConstraints for which OpenShift ships a ClusterRole.
var boundByName = strings.Fields("anyuid hostaccess hostnetwork hostnetwork-v2 nonroot nonroot-v2 privileged restricted restricted-v2")

// openShiftRoles keeps each role at one address, which serves as a cache key.
var openShiftRoles sync.Map

// OpenShiftRole returns a role of OpenShift that only passes on another power, or nil.
// A SecurityContextConstraints counts as the role that allows its use.
func OpenShiftRole(id object.ID) *object.Object {
	var rules []rbacv1.PolicyRule
	add := func(verb, group, resource, name string) {
		rules = append(rules, rbacv1.PolicyRule{Verbs: []string{verb}, APIGroups: []string{group}, Resources: []string{resource}, ResourceNames: []string{name}})
	}
	switch name, isShipped := strings.CutPrefix(id.Name, "system:openshift:scc:"); {
	case id.Kind == object.Constraints, id.Kind == object.ClusterRole && isShipped && slices.Contains(boundByName, name):
		add("use", SecurityGroup, ConstraintsResource, name)
	case id.Kind == object.ClusterRole && id.Name == "sudoer":
		add("impersonate", "", "users", "system:admin")
		add("impersonate", "", "groups", "system:masters")
	default:
		return nil
	}
	stored, _ := openShiftRoles.LoadOrStore(id, &object.Object{ID: id, Rules: rules})
	role, _ := stored.(*object.Object)
	return role
}
