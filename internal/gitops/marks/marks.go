// Package marks reads the labels and annotations by which Flux, Argo CD and Helm track what they applied.
//
// The tools add them when they apply, so their absence from a file in Git means nothing.
package marks

import (
	"cmp"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
)

// Tier is a rung of the ladder of marks. The lowest that an object has speaks for it.
type Tier int

// The tiers.
const (
	FluxHelmRelease Tier = iota + 1
	FluxKustomization
	ArgoCDTrackingID
	ArgoCDLabel
	HelmRelease
	InstanceLabel // Argo CD 2 tracks by it, and most charts set it too
	Unmarked
)

// IsGitOps reports whether only a GitOps controller sets such a mark.
func (t Tier) IsGitOps() bool { return t <= ArgoCDLabel }

// IsArgoCD reports whether only Argo CD sets such a mark.
func (t Tier) IsArgoCD() bool { return t == ArgoCDTrackingID || t == ArgoCDLabel }

// Mark is one tool's claim on an object.
type Mark struct {
	Tier  Tier
	Owner string   // the name of the HelmRelease, Kustomization, Application or release
	Field []string // its path in the object, for Object.Field
}

// Key returns the name of the label or annotation.
func (m Mark) Key() string { return m.Field[len(m.Field)-1] }

// Of returns the mark that speaks for an object. An empty instanceKey means Argo CD's default label.
func Of(o *object.Object, instanceKey string) Mark {
	if mark, found := flux(o, FluxHelmRelease, "helm.toolkit.fluxcd.io"); found {
		return mark
	}
	if mark, found := flux(o, FluxKustomization, "kustomize.toolkit.fluxcd.io"); found {
		return mark
	}
	if mark, found := Application(o); found {
		return mark
	}
	const releaseKey = "meta.helm.sh/release-name"
	if release := o.Annotations[releaseKey]; release != "" {
		return Mark{HelmRelease, release, annotation(releaseKey)}
	}
	if mark, found := Instance(o, instanceKey); found {
		return mark
	}
	return Mark{Tier: Unmarked}
}

// Application returns the mark that only Argo CD sets: the tracking id, or else its own label.
func Application(o *object.Object) (Mark, bool) {
	const trackingKey, labelKey = "argocd.argoproj.io/tracking-id", "argocd.argoproj.io/instance"
	instance, tracked, _ := strings.Cut(o.Annotations[trackingKey], ":")
	if name := applicationName(instance); name != "" && identifies(tracked, o) {
		return Mark{ArgoCDTrackingID, name, annotation(trackingKey)}, true
	}
	name := applicationName(o.Labels[labelKey])
	return Mark{ArgoCDLabel, name, label(labelKey)}, name != ""
}

// Instance returns the label that may name an Application, a Helm release, or neither.
func Instance(o *object.Object, key string) (Mark, bool) {
	key = cmp.Or(key, "app.kubernetes.io/instance")
	name := applicationName(o.Labels[key])
	return Mark{InstanceLabel, name, label(key)}, name != ""
}

func flux(o *object.Object, tier Tier, group string) (Mark, bool) {
	name := o.Labels[group+"/name"]
	return Mark{tier, name, label(group + "/name")}, name != "" && o.Labels[group+"/namespace"] != ""
}

// applicationName drops the namespace from NAMESPACE_NAME, the form for an Application outside Argo CD's own namespace.
func applicationName(instance string) string { return instance[strings.Index(instance, "_")+1:] }

// identifies reports whether GROUP/KIND:NAMESPACE/NAME is this object. Argo CD disregards an id that was
// copied from another. For an object without a namespace it writes the Application's destination there.
func identifies(tracked string, o *object.Object) bool {
	group, _, grouped := strings.Cut(o.APIVersion, "/")
	if !grouped {
		group = ""
	}
	place, sameKind := strings.CutPrefix(tracked, group+"/"+o.Kind+":")
	namespace, name, _ := strings.Cut(place, "/")
	return sameKind && name == o.Name && (o.Namespace == "" || namespace == o.Namespace)
}

func label(key string) []string      { return []string{"metadata", "labels", key} }
func annotation(key string) []string { return []string{"metadata", "annotations", key} }
