package risk

import (
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/report"
)

// Constrained impersonation takes two permissions: `impersonate:MODE` on an identity, and `impersonate-on:MODE:VERB` on what it is to do.

var constrainedImpersonation = &risk{
	id: "constrained-impersonation", summary: "the right to make certain requests as someone else",
	can:    "They can then make those requests with the access of the identities that they may take on",
	remedy: "Name only harmless identities in `resourceNames`, and only the requests that are needed.",
	detail: "It takes both `impersonate:MODE` and `impersonate-on:MODE:VERB`. It is as severe as those requests, one level lower for named identities or for nodes, and at least low.",
}

const authentication = "authentication.k8s.io"

// identityResources gives for each mode the resource of `authentication.k8s.io` that it cannot do without.
var identityResources = map[string]string{"user-info": "users", "serviceaccount": "serviceaccounts", "arbitrary-node": "nodes", "associated-node": "nodes"}

// asSomeoneElse returns the request that a permission allows under another identity, and in which mode.
func asSomeoneElse(p object.Permission) (request object.Permission, mode string) {
	if parts := strings.Split(p.Verb, ":"); len(parts) == 3 && parts[0] == "impersonate-on" && identityResources[parts[1]] != "" {
		p.Verb, mode = parts[2], parts[1]
	}
	return p, mode
}

func allowsIdentity(p object.Permission, mode string) bool {
	return rbac.Covers(p, object.Permission{APIGroup: authentication, Resource: identityResources[mode], ResourceName: p.ResourceName, Verb: "impersonate:" + mode})
}

// rateConstrained rates either half, given what the holder has of the other in any scope.
func (h *holder) rateConstrained(p object.Permission) (worst rating) {
	_, ownMode := asSomeoneElse(p)
	isIdentity := p.Verb == rbac.All || strings.HasPrefix(p.Verb, "impersonate:")
	if h.borrowed || (ownMode == "" && (!isIdentity || (p.APIGroup != rbac.All && p.APIGroup != authentication))) {
		return worst
	}
	for _, scope := range object.AppendNew(h.policy.Scopes(h.ID), h.Scope) {
		access := h.now
		if scope != h.Scope {
			access = h.policy.Access(report.Subject{ID: h.ID, Scope: scope})
		}
		for other := range access.Permissions() {
			identity, action, where := p, other, scope
			if ownMode != "" {
				identity, action, where = other, p, h.Scope
			}
			if request, mode := asSomeoneElse(action); mode != "" && allowsIdentity(identity, mode) {
				r := h.rateAsSomeoneElse(request, where, identity.ResourceName != "" || identityResources[mode] == "nodes")
				if r.severity.Compare(worst.severity) > 0 {
					worst = r
				}
			}
		}
	}
	return worst
}

func (h *holder) rateAsSomeoneElse(request object.Permission, scope string, isLimited bool) rating {
	actor := *h
	actor.Scope, actor.borrowed, actor.heldByPattern = scope, true, map[heldKey][]object.Permission{}
	direct := actor.rate(request)
	r := rating{risk: constrainedImpersonation, severity: graver(low, direct.severity), sentence: "It can then make certain requests as someone else"}
	if isLimited {
		r.severity = below(r.severity)
	}
	if ability, found := strings.CutPrefix(direct.sentence, "It can then "); found {
		r.sentence = "It can then, as someone who may, " + ability
	}
	return r
}
