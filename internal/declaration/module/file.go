package module

import (
	"strings"

	"go.yaml.in/yaml/v3"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/object"
)

// APIVersion is the only version of the format.
const APIVersion = "rbac.deckhouse.io/v1alpha1"

// File is the content of rbac.yaml, as written.
type File struct {
	APIVersion       string                     `yaml:"apiVersion"`
	Subsystems       []string                   `yaml:"subsystems,omitempty,flow"`
	Resources        []Resource                 `yaml:"resources,omitempty"`
	Capabilities     map[string]CapabilityEntry `yaml:"capabilities,omitempty"`
	ServiceAccounts  []Account                  `yaml:"serviceAccounts,omitempty"`
	PrometheusAccess MetricsList                `yaml:"prometheusAccess,omitempty"`
	Access           []Access                   `yaml:"access,omitempty"`
}

// Resource says what users may do with one resource.
type Resource struct {
	Group     string              `yaml:"group,omitempty"`
	Resource  string              `yaml:"resource"`
	Scope     declaration.Scope   `yaml:"scope,omitempty"`
	Reason    string              `yaml:"reason,omitempty"`
	When      string              `yaml:"when,omitempty"`
	NoAccess  string              `yaml:"noAccess,omitempty"`
	Namespace map[string][]string `yaml:"namespace,omitempty"`
	System    map[string][]string `yaml:"system,omitempty"`
	Legacy    map[string][]string `yaml:"legacy,omitempty"`
}

// Key returns "group/resource", which is "/pods" in the core group.
func (r Resource) Key() string { return r.Group + "/" + r.Resource }

// IsWhole reports whether the entry is neither a wildcard nor a subresource.
func (r Resource) IsWhole() bool { return !strings.ContainsAny(r.Resource, "*/") }

// IsReachedBy reports whether a permission is on the entry's resource, by name or by wildcard.
func (r Resource) IsReachedBy(p object.Permission) bool {
	return (p.APIGroup == r.Group || p.APIGroup == "*") && (p.Resource == r.Resource || p.Resource == "*")
}

// Grants reports whether the entry gives any level access.
func (r Resource) Grants() bool { return len(r.Namespace)+len(r.System)+len(r.Legacy) > 0 }

// Verbs returns what the entry grants in a lineage, by level or custom action.
func (r Resource) Verbs(lineage deckhouse.Lineage) map[string][]string {
	switch lineage {
	case deckhouse.NamespaceLineage:
		return r.Namespace
	case deckhouse.SystemLineage:
		return r.System
	}
	return r.Legacy
}

// SetVerbs replaces what the entry grants in a lineage.
func (r *Resource) SetVerbs(lineage deckhouse.Lineage, verbs map[string][]string) {
	switch lineage {
	case deckhouse.NamespaceLineage:
		r.Namespace = verbs
	case deckhouse.SystemLineage:
		r.System = verbs
	default:
		r.Legacy = verbs
	}
}

// CapabilityEntry gives a capability its texts, its level and more labels.
type CapabilityEntry struct {
	Level       string            `yaml:"level,omitempty"`
	Labels      map[string]string `yaml:"labels,omitempty"`
	Title       Text              `yaml:"title,omitempty"`
	Description Text              `yaml:"description,omitempty"`
}

// Text is one text in both of the platform's languages.
type Text struct {
	EN string `yaml:"en"`
	RU string `yaml:"ru"`
}

// Account is one of the module's ServiceAccounts, and its rights.
type Account struct {
	Name                   string             `yaml:"name"`
	Path                   string             `yaml:"path,omitempty"`
	When                   string             `yaml:"when,omitempty"`
	Labels                 map[string]string  `yaml:"labels,omitempty"`
	Annotations            map[string]string  `yaml:"annotations,omitempty"`
	RBACAnnotations        map[string]string  `yaml:"rbacAnnotations,omitempty"`
	Automount              bool               `yaml:"automountServiceAccountToken,omitempty"`
	ClusterRules           []declaration.Rule `yaml:"clusterRules,omitempty"`
	ClusterRoleBindingName string             `yaml:"clusterRoleBindingName,omitempty"`
	NamespaceRules         []declaration.Rule `yaml:"namespaceRules,omitempty"`
	RoleName               string             `yaml:"roleName,omitempty"`
	RoleBindingName        string             `yaml:"roleBindingName,omitempty"`
	ExtraClusterRoles      []ExtraClusterRole `yaml:"extraClusterRoles,omitempty"`
	BindClusterRoles       []BoundClusterRole `yaml:"bindClusterRoles,omitempty"`
	BindRoles              []BoundRole        `yaml:"bindRoles,omitempty"`
}

// ExtraClusterRole is a further ClusterRole that an account ships.
type ExtraClusterRole struct {
	Name        string             `yaml:"name"`
	Bind        *bool              `yaml:"bind,omitempty"` // nil means true
	BindingName string             `yaml:"bindingName,omitempty"`
	Rules       []declaration.Rule `yaml:"rules"`
}

func (r ExtraClusterRole) isBound() bool { return r.Bind == nil || *r.Bind }

// BoundClusterRole is an existing ClusterRole that an account is bound to.
type BoundClusterRole struct {
	Name        string `yaml:"name"`
	BindingName string `yaml:"bindingName,omitempty"`
}

// LongForm lets the name stand alone.
func (BoundClusterRole) LongForm(n *yaml.Node) *yaml.Node {
	if n.Kind != yaml.ScalarNode {
		return n
	}
	return &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{{Kind: yaml.ScalarNode, Value: "name"}, n}}
}

// BoundRole is an existing Role that an account is bound to.
type BoundRole struct {
	Namespace   string `yaml:"namespace"`
	Name        string `yaml:"name"`
	BindingName string `yaml:"bindingName,omitempty"`
}

// MetricsList is the value of `prometheusAccess`.
type MetricsList []Metrics

// LongForm lets one mapping stand for a list of one.
func (MetricsList) LongForm(n *yaml.Node) *yaml.Node {
	if n.Kind != yaml.MappingNode {
		return n
	}
	return &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{n}}
}

// Metrics names workloads that Prometheus may scrape.
type Metrics struct {
	Name         string            `yaml:"name,omitempty"`
	Path         string            `yaml:"path,omitempty"`
	BindingName  string            `yaml:"bindingName,omitempty"`
	When         string            `yaml:"when,omitempty"`
	Labels       map[string]string `yaml:"labels,omitempty"`
	Annotations  map[string]string `yaml:"annotations,omitempty"`
	DaemonSets   []string          `yaml:"daemonsets,omitempty,flow"`
	Deployments  []string          `yaml:"deployments,omitempty,flow"`
	StatefulSets []string          `yaml:"statefulsets,omitempty,flow"`
}

func (m Metrics) workloads() map[string][]string {
	return map[string][]string{"daemonsets": m.DaemonSets, "deployments": m.Deployments, "statefulsets": m.StatefulSets}
}

// Access gives rights to subjects other than the module's accounts.
type Access struct {
	Name           string             `yaml:"name"`
	Path           string             `yaml:"path,omitempty"`
	When           string             `yaml:"when,omitempty"`
	Labels         map[string]string  `yaml:"labels,omitempty"`
	Annotations    map[string]string  `yaml:"annotations,omitempty"`
	RoleName       string             `yaml:"roleName,omitempty"`
	BindingName    string             `yaml:"bindingName,omitempty"`
	Subjects       []Subject          `yaml:"subjects"`
	ClusterRules   []declaration.Rule `yaml:"clusterRules,omitempty"`
	NamespaceRules []declaration.Rule `yaml:"namespaceRules,omitempty"`
}

// Subject is a User, a Group or a ServiceAccount.
type Subject struct {
	Kind      string `yaml:"kind"`
	Name      string `yaml:"name"`
	Namespace string `yaml:"namespace,omitempty"`
}

func (s Subject) toKubernetes() rbacv1.Subject {
	subject := rbacv1.Subject{Kind: s.Kind, Name: s.Name, Namespace: s.Namespace}
	if s.Kind != rbacv1.ServiceAccountKind {
		subject.APIGroup = rbacv1.GroupName
	}
	return subject
}
