// Package protected reports the removal of ClusterRoles that a cluster depends on.
package protected

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rbacbot/rbacbot/internal/config"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/removal"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
	removalrules "github.com/rbacbot/rbacbot/internal/rules/removal"
)

// The rules.
var (
	DeleteDenied = &rules.Rule{
		ID: "protected/delete-denied", Level: report.Error, Traits: report.Traits{MergesCopies: true},
		Summary: "the cluster's guard will refuse to delete a protected ClusterRole",
		Doc: "Managed OpenShift lets few identities delete its own roles. The role then stays, and the sync fails on every retry. " +
			"Renaming a Hive set or moving the role to another counts too, since the old set deletes it first. " +
			"Restore the role or the set's name, or have the guard's owners allow the identity first.",
	}
	RoleDeleted = &rules.Rule{
		ID: "protected/role-deleted", Level: report.Warning, Traits: report.Traits{MergesCopies: true},
		Summary: "a protected ClusterRole is deleted",
		Doc: "Everyone who is bound to it loses that access, also through bindings that are not in the repository. " +
			"It is an error for `cluster-admin`, `admin`, `edit` and `view`. Restore the role, or list it under `protectedRoles.except`. " +
			"To rename one, add the new role, move the bindings, and remove the old one in a later pull request.",
	}
)

// Checks is the family's one check.
var Checks = []rules.Check{{Rules: []*rules.Rule{DeleteDenied, RoleDeleted}, Change: check}}

type checker struct {
	*rules.Pass
	protection
}

func check(pass *rules.Pass) []rules.Finding {
	removals := slices.DeleteFunc(pass.Removals.List(), func(r *removal.Removal) bool {
		return r.Object.Kind != object.ClusterRole || r.Fate == removal.Kept
	})
	if len(removals) == 0 {
		return nil
	}
	c := checker{pass, protectionFor(pass, removals)}
	var findings []rules.Finding
	denied := map[object.ID]bool{}
	for _, g := range removalrules.Groups(removals, c.isDenied) {
		denied[g[0].Object.ID], findings = true, append(findings, c.deleteDenied(g))
	}
	for _, g := range removalrules.Groups(removals, func(r *removal.Removal) bool {
		name := r.Object.Name
		return c.covers(name) && !denied[r.Object.ID] && !slices.Contains(pass.Config.ProtectedRoles.Except, name) && len(r.Holders()) == 0
	}) {
		findings = append(findings, c.roleDeleted(g))
	}
	return findings
}

// protectionFor searches the repository for signs of managed OpenShift only if the answer matters.
func protectionFor(pass *rules.Pass, removals []*removal.Removal) protection {
	c := pass.Config.ProtectedRoles
	if cmp.Or(c.Profile, config.ProfileAuto) != config.ProfileAuto {
		return protectionOf(c.Profile, c)
	}
	managed := protectionOf(config.ProfileOpenShift, c)
	if slices.ContainsFunc(removals, func(r *removal.Removal) bool { return managed.covers(r.Object.Name) }) && pass.Removals.SelectsOn(managedLabel) {
		return managed
	}
	return protectionOf(config.ProfileKubernetes, c)
}

// deleter returns who deletes an object. That of Argo CD or Flux is never guessed.
func (c checker) deleter(r *removal.Removal) (who identity, known bool) {
	applier := c.Config.ApplierOf(r.Object.Template)
	if applier.User == "" && r.Object.Set != nil {
		applier.User = removal.HiveUser
	}
	return identityOf(applier.User, applier.Groups), applier.User != ""
}

func (c checker) isDenied(r *removal.Removal) bool {
	who, known := c.deleter(r)
	if !known || c.guard == nil || !c.covers(r.Object.Name) {
		return false
	}
	allowed, _ := c.decide(who, r.Object.Name)
	return !allowed
}

func (c checker) deleteDenied(g removalrules.Group) rules.Finding {
	r := g[0]
	who, _ := c.deleter(r)
	_, why := c.decide(who, r.Object.Name)
	message := fmt.Sprintf("%s. It is protected, and the guard will refuse its deletion by %s: %s. The role stays, and every retry fails.",
		removalrules.Event(r), object.Quote(who.user), why)
	restore := "Restore the role"
	if r.Cause == removal.Retargeted {
		restore = "Restore the set's targets"
	} else if r.Carrier != nil && len(r.Holders()) > 0 {
		message += " That something else now applies it does not help: the deletion is tried all the same."
		restore = "Leave the role in " + object.Quote(r.Carrier.Name) + ", under that name"
	}
	return g.Finding(c.Pass, DeleteDenied, message+" "+restore+", or have the guard's owners allow "+object.Quote(who.user)+" first.")
}

func (c checker) roleDeleted(g removalrules.Group) rules.Finding {
	r := g[0]
	message := removalrules.Event(r) + ". It is protected"
	switch who, known := c.deleter(r); {
	case c.guard == nil:
		message += ": whoever is bound to it in the cluster loses that access."
	case known:
		_, why := c.decide(who, r.Object.Name)
		message += ", and the guard allows " + object.Quote(who.user) + " to delete it: " + why + "."
	default:
		message += ", and who deletes it is unknown, so the guard may refuse; `appliers` can name the identity."
	}
	if users := r.Users(); len(users) > 0 {
		message += " It is still used by " + removalrules.Names(users) + "."
	}
	if r.RenamedTo() != nil {
		message += " Add the new role beside it, move the bindings, and remove the old one in a later pull request."
	} else {
		message += " Restore it, or list it under `protectedRoles.except`."
	}
	f := g.Finding(c.Pass, RoleDeleted, message)
	if slices.Contains(userFacing, r.Object.Name) {
		f.Level = report.Error
	}
	return f
}
