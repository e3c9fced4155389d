package rbac

import (
	"regexp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
)

// The users and groups that Kubernetes assigns by itself.
const (
	Anonymous       = "system:anonymous"
	Unauthenticated = "system:unauthenticated"
	Authenticated   = "system:authenticated"
	ServiceAccounts = "system:serviceaccounts"
	Masters         = "system:masters"
)

const accessLevelAnnotation = "user-authz.deckhouse.io/access-level"

// subjectOf returns a binding's subject as the authorizer reads it.
func subjectOf(binding *object.Object, i int) report.Subject {
	written := binding.Subjects[i]
	s := report.Subject{ID: object.ID{Kind: written.Kind, Name: written.Name}, Scope: All}
	if binding.Kind == object.RoleBinding {
		s.Scope = binding.Namespace
	}
	switch written.Kind {
	case object.ServiceAccount:
		if s.Namespace = written.Namespace; s.Namespace == "" {
			s.Namespace = binding.Namespace
		}
	case rbacv1.UserKind:
		s.ID = User(written.Name)
	}
	return s
}

// User returns the identity behind a user name, which may be that of a ServiceAccount.
func User(name string) object.ID {
	if rest, isAccount := strings.CutPrefix(name, "system:serviceaccount:"); isAccount {
		if namespace, account, _ := strings.Cut(rest, ":"); namespace != "" && account != "" {
			return object.ID{Kind: object.ServiceAccount, Namespace: namespace, Name: account}
		}
	}
	return object.ID{Kind: rbacv1.UserKind, Name: name}
}

// Group returns the identity of a group.
func Group(name string) object.ID { return object.ID{Kind: rbacv1.GroupKind, Name: name} }

// identities returns the holder and all whose permissions it has too: its implicit groups, or the levels below it.
func identities(holder object.ID) []object.ID {
	switch holder.Kind {
	case object.ServiceAccount:
		return []object.ID{holder, Group(ServiceAccounts + ":" + holder.Namespace), Group(ServiceAccounts), Group(Authenticated)}
	case report.AccessLevel, object.ClusterRole:
		return append(lowerLevels(holder), holder)
	case rbacv1.UserKind, rbacv1.GroupKind:
		switch {
		case holder == User(Anonymous) || holder == Group(Unauthenticated):
			return []object.ID{holder, Group(Unauthenticated)}
		case holder.Kind == rbacv1.GroupKind && strings.HasPrefix(holder.Name, ServiceAccounts+":"):
			return []object.ID{holder, Group(ServiceAccounts), Group(Authenticated)}
		}
		return []object.ID{holder, Group(Authenticated)}
	}
	return []object.ID{holder}
}

// Deckhouse's ladders, lowest first. A level collects those below it.
var (
	accessLevels   = []string{"User", "PrivilegedUser", "Editor", "Admin", "ClusterEditor", "ClusterAdmin", "SuperAdmin"}
	platformLevels = []string{"viewer", "user", "manager", "admin", "superadmin"}

	platformLabel = regexp.MustCompile(`^rbac\.deckhouse\.io/aggregate-to-([a-z0-9-]+)-as$`)
)

// platformRole returns the Deckhouse role that collects a capability by one of its labels.
func platformRole(key string, labels map[string]string) (object.ID, bool) {
	if key == "rbac.deckhouse.io/aggregate-to-role" { // on a module's own roles, before Deckhouse 1.78
		return object.ID{Kind: object.ClusterRole, Name: "d8:use:role:" + labels[key]}, true
	}
	match := platformLabel.FindStringSubmatch(key)
	if match == nil {
		return object.ID{}, false
	}
	ladder := "d8:subsystem:" + match[1]
	switch lineage, kind := match[1], labels["rbac.deckhouse.io/kind"]; {
	case kind == "use": // the scheme before Deckhouse 1.78, as is "manage"
		ladder = "d8:use:role"
	case kind == "manage":
		ladder = "d8:manage:" + lineage
	case lineage == "namespace" || lineage == "project" || lineage == "system":
		ladder = "d8:" + lineage
	}
	return object.ID{Kind: object.ClusterRole, Name: ladder + ":" + labels[key]}, true
}

func lowerLevels(holder object.ID) []object.ID {
	levels, ladder := accessLevels, ""
	if holder.Kind == object.ClusterRole {
		if !strings.HasPrefix(holder.Name, "d8:") {
			return nil
		}
		levels, ladder = platformLevels, holder.Name[:strings.LastIndex(holder.Name, ":")+1]
	}
	var lower []object.ID
	for _, level := range levels[:max(0, slices.Index(levels, holder.Name[len(ladder):]))] {
		lower = append(lower, object.ID{Kind: holder.Kind, Name: ladder + level})
	}
	return lower
}

// BoundInNamespaces reports whether the holder is a Deckhouse role or level that is meant for single namespaces.
func BoundInNamespaces(holder object.ID) bool {
	if holder.Kind == report.AccessLevel {
		return slices.Index(accessLevels, holder.Name) < slices.Index(accessLevels, "ClusterEditor")
	}
	return holder.Kind == object.ClusterRole && slices.ContainsFunc([]string{"d8:namespace:", "d8:project:", "d8:use:role:"},
		func(ladder string) bool { return strings.HasPrefix(holder.Name, ladder) })
}
