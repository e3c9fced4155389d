package risk

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac/builtin"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
)

var constraintsUse = &risk{
	id: "privileged-scc", summary: "the use of SecurityContextConstraints that let pods out of their isolation",
	can:    "run pods that are not confined as usual, as far as those SecurityContextConstraints allow",
	remedy: "Allow only `restricted-v2`, or constraints of its own with no more than it needs.",
	detail: "Named ones count by what they allow: privileged containers, host paths, host processes or `SYS_ADMIN` in full; " +
		"root, the host's network or unknown ones as medium; others not at all. Loosening them counts too.",
	forms: []form{{
		pattern: on("use", builtin.SecurityGroup, builtin.ConstraintsResource), scale: scale{critical, critical, critical}, optional: true,
		named: func(h *holder, p object.Permission, unnamed report.Severity) report.Severity {
			id := object.ID{Kind: object.Constraints, Name: p.ResourceName}
			if defined := h.policy.Object(id); defined != nil {
				return milder(unnamed, gravest(freedomsOf(defined)))
			}
			if severity, isShipped := shippedConstraints[id.Name]; isShipped {
				return milder(unnamed, severity)
			}
			return medium
		},
	}},
}

// shippedConstraints rates those that come with OpenShift.
var shippedConstraints = map[string]report.Severity{
	"privileged": critical, "hostaccess": critical, "hostmount-anyuid": critical, "hostmount-anyuid-v2": critical, "node-exporter": critical,
	"anyuid": medium, "hostnetwork": medium, "hostnetwork-v2": medium,
	"nonroot": none, "nonroot-v2": none, "restricted": none, "restricted-v2": none, "restricted-v3": none,
}

// freedom is a field of a SecurityContextConstraints that lifts a part of a pod's isolation.
type freedom struct {
	field, allows string
	severity      report.Severity
}

func freedomsOf(o *object.Object) (freedoms []freedom) {
	var c struct {
		AllowPrivilegedContainer, AllowHostDirVolumePlugin, AllowHostPID, AllowHostIPC, AllowHostNetwork bool
		AllowedCapabilities, DefaultAddCapabilities                                                      []string
		RunAsUser                                                                                        struct{ Type string }
	}
	_ = json.Unmarshal(o.JSON, &c) // what has the wrong shape allows nothing
	administers := func(capability string) bool {
		return slices.Contains([]string{"*", "ALL", "SYS_ADMIN", "CAP_SYS_ADMIN", "SYS_MODULE"}, capability)
	}
	add := func(isSet bool, field, allows string, severity report.Severity) {
		if isSet {
			freedoms = append(freedoms, freedom{field, allows, severity})
		}
	}
	add(c.AllowPrivilegedContainer, "allowPrivilegedContainer", "privileged containers", critical)
	add(c.AllowHostDirVolumePlugin, "allowHostDirVolumePlugin", "host paths", critical)
	add(c.AllowHostPID, "allowHostPID", "the host's processes", critical)
	add(slices.ContainsFunc(c.AllowedCapabilities, administers), "allowedCapabilities", "capabilities that administer the node", critical)
	add(slices.ContainsFunc(c.DefaultAddCapabilities, administers), "defaultAddCapabilities", "capabilities that administer the node by default", critical)
	add(c.AllowHostNetwork, "allowHostNetwork", "the host's network", medium)
	add(c.AllowHostIPC, "allowHostIPC", "the host's shared memory", medium)
	add(c.RunAsUser.Type == "RunAsAny", "runAsUser", "root", medium)
	return freedoms
}

func gravest(freedoms []freedom) (worst report.Severity) {
	for _, f := range freedoms {
		worst = graver(worst, f.severity)
	}
	return worst
}

// loosenedConstraints finds those that allow more than in the base. Whoever may use them gains that, with no change of RBAC.
func loosenedConstraints(pass *rules.Pass) (findings []rules.Finding) {
	seen := map[object.ID]bool{}
	for v := range versionsOf(pass, (*object.Object).IsConstraints) {
		added := freedomsOf(v.Head)
		if v.Base != nil {
			added = slices.DeleteFunc(added, func(f freedom) bool { return slices.Contains(freedomsOf(v.Base), f) })
		} else if shipped, isShipped := shippedConstraints[v.Head.Name]; !isShipped || gravest(added).Compare(shipped) <= 0 {
			continue // those who get a new one are reported
		}
		if len(added) == 0 || seen[v.Head.ID] {
			continue
		}
		seen[v.Head.ID] = true
		var allowed []string
		for _, f := range added {
			allowed = append(allowed, f.allows)
		}
		findings = append(findings, rules.Finding{
			Rule: ruleOf[constraintsUse], Key: v.Head.String(), Severity: gravest(added), Level: levelOf(gravest(added)), Witness: v.variant,
			At: v.Head.Field(added[0].field).Origin().Span(),
			Message: fmt.Sprintf("%s now allows %s%s. Everyone who may use it can then run such pods. Give those who need that constraints of their own.",
				v.Head.Describe(), list(allowed), v.variant.After(", ")),
		})
	}
	return findings
}
