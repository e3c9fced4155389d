package declaration

import (
	"slices"
	"strings"
)

// Scope says whether a resource's objects live in namespaces. It is empty when that is not known.
type Scope string

// The scopes.
const (
	Namespaced Scope = "Namespaced"
	Cluster    Scope = "Cluster"
)

// IsValid reports whether it is one of the two.
func (s Scope) IsValid() bool { return s == Namespaced || s == Cluster }

// BuiltInScope returns the scope of a resource that every cluster of the platform has.
func BuiltInScope(group, resource string) Scope {
	switch resources := builtIn[group]; {
	case slices.Contains(strings.Fields(resources.namespaced), resource):
		return Namespaced
	case slices.Contains(strings.Fields(resources.cluster), resource):
		return Cluster
	}
	return ""
}

var builtIn = map[string]struct{ namespaced, cluster string }{
	"": {
		"bindings configmaps endpoints events limitranges persistentvolumeclaims pods podtemplates replicationcontrollers resourcequotas secrets serviceaccounts services",
		"componentstatuses namespaces nodes persistentvolumes",
	},
	"admissionregistration.k8s.io": {"", "mutatingwebhookconfigurations validatingadmissionpolicies validatingadmissionpolicybindings validatingwebhookconfigurations"},
	"apiextensions.k8s.io":         {"", "customresourcedefinitions"},
	"apiregistration.k8s.io":       {"", "apiservices"},
	"apps":                         {"controllerrevisions daemonsets deployments replicasets statefulsets", ""},
	"authentication.k8s.io":        {"", "tokenreviews"},
	"authorization.k8s.io":         {"localsubjectaccessreviews", "selfsubjectaccessreviews selfsubjectrulesreviews subjectaccessreviews"},
	"autoscaling":                  {"horizontalpodautoscalers", ""},
	"batch":                        {"cronjobs jobs", ""},
	"certificates.k8s.io":          {"", "certificatesigningrequests"},
	"coordination.k8s.io":          {"leases", ""},
	"deckhouse.io":                 {"", "moduleconfigs"},
	"discovery.k8s.io":             {"endpointslices", ""},
	"events.k8s.io":                {"events", ""},
	"flowcontrol.apiserver.k8s.io": {"", "flowschemas prioritylevelconfigurations"},
	"metrics.k8s.io":               {"pods", "nodes"},
	"networking.k8s.io":            {"ingresses networkpolicies", "ingressclasses"},
	"node.k8s.io":                  {"", "runtimeclasses"},
	"policy":                       {"poddisruptionbudgets", ""},
	"rbac.authorization.k8s.io":    {"rolebindings roles", "clusterrolebindings clusterroles"},
	"scheduling.k8s.io":            {"", "priorityclasses"},
	"storage.k8s.io":               {"csistoragecapacities", "csidrivers csinodes storageclasses volumeattachments"},
}
