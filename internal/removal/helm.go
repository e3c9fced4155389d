package removal

import (
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
)

const keepPolicy = "helm.sh/resource-policy: keep"

// release is a Helm release, installed by hand or by a Flux HelmRelease.
type release struct{}

func (release) dropped(o *object.Object) Verdict {
	if verdict, isHook := helmHook(o); isHook {
		return verdict
	}
	if hasKeepPolicy(o) {
		return keptByMarker(keepPolicy)
	}
	if name := "/" + o.Template; strings.Contains(name, "/crds/") && !strings.Contains(name, "/templates/") {
		return Verdict{Fate: Kept, Why: "Helm never deletes what lies under `crds/`", Frozen: true}
	}
	return Verdict{Fate: Deleted}
}

func hasKeepPolicy(o *object.Object) bool { return o.Annotations["helm.sh/resource-policy"] == "keep" }

// helmHook judges a hook. It is no part of the release's manifest, so only its own delete policy
// ever removes it. Whether a hook for tests, rollbacks or deletion was ever created is not known.
func helmHook(o *object.Object) (verdict Verdict, isHook bool) {
	events, isHook := o.Annotations["helm.sh/hook"]
	created := strings.Contains(events, "install") || strings.Contains(events, "upgrade")
	if !created || strings.Contains(o.Annotations["helm.sh/hook-delete-policy"], "hook-succeeded") {
		return Verdict{}, isHook
	}
	return kept("it is a hook, which no upgrade deletes", "give it the delete policy `hook-succeeded`"), true
}
