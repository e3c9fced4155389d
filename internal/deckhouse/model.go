// Package deckhouse holds the facts of the Deckhouse platform: its role model, its editions, and what it gives a module.
package deckhouse

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// The labels and annotations of the platform's role model.
const (
	LabelPrefix           = "rbac.deckhouse.io/"
	KindLabel             = LabelPrefix + "kind"
	ScopeLabel            = LabelPrefix + "scope"
	MarkerLabel           = LabelPrefix + "capability"
	NamespaceLabel        = LabelPrefix + "namespace"
	HeritageLabel         = "heritage"
	ModuleLabel           = "module"
	AccessLevelAnnotation = "user-authz.deckhouse.io/access-level"
)

// EdgeLabel returns the label by which the roles of a lineage or subsystem collect a capability.
func EdgeLabel(lineage string) string { return LabelPrefix + "aggregate-to-" + lineage + "-as" }

var edgeLabel = regexp.MustCompile(`^rbac\.deckhouse\.io/aggregate-to-([a-z0-9-]+)-as$`)

// EdgeLineage is the inverse of EdgeLabel.
func EdgeLineage(label string) (lineage string, isEdge bool) {
	if match := edgeLabel.FindStringSubmatch(label); match != nil {
		return match[1], true
	}
	return "", false
}

// TextAnnotation returns the annotation of a localized text; field is "title" or "description".
func TextAnnotation(language, field string) string { return language + ".meta.deckhouse.io/" + field }

// Lineage is a ladder of levels, named by its key in an entry of `resources`.
type Lineage string

// The lineages.
const (
	NamespaceLineage Lineage = "namespace"
	SystemLineage    Lineage = "system"
	LegacyLineage    Lineage = "legacy"
)

// Lineages lists them all.
var Lineages = []Lineage{NamespaceLineage, SystemLineage, LegacyLineage}

// Levels lists the lineage's levels, lowest first.
func (l Lineage) Levels() []string {
	switch l {
	case NamespaceLineage:
		return []string{"viewer", "user", "manager", "admin", "superadmin"}
	case SystemLineage:
		return []string{"viewer", "manager", "superadmin"}
	}
	return []string{"User", "PrivilegedUser", "Editor", "Admin", "ClusterEditor", "ClusterAdmin", "SuperAdmin"}
}

// Has reports whether a level is one of the lineage's.
func (l Lineage) Has(level string) bool { return slices.Contains(l.Levels(), level) }

var (
	renamedLevels  = map[string]string{"viewer": "view", "manager": "edit"}
	renamedActions = map[string]string{"view": "viewer", "edit": "manager"}
)

// ActionOf returns the action that names the capability of a key under `namespace` or `system`.
func ActionOf(key string) string { return cmp.Or(renamedLevels[key], key) }

// KeyOf is the inverse of ActionOf.
func KeyOf(action string) string { return cmp.Or(renamedActions[action], action) }

// The verbs that an entry of `resources` may grant.
var (
	ReadVerbs  = []string{"get", "list", "watch"}
	WriteVerbs = []string{"create", "update", "patch", "delete", "deletecollection"}
	UserVerbs  = slices.Concat(ReadVerbs, WriteVerbs)
)

// PlatformSubsystems are the subsystems that the platform has today.
var PlatformSubsystems = []string{"cluster", "delivery", "iam", "managed-services", "network", "observability", "security", "storage"}

// RetiredSubsystems gives the successor of each former subsystem.
var RetiredSubsystems = map[string]string{"deckhouse": "cluster", "infrastructure": "cluster", "kubernetes": "cluster", "networking": "network"}

// IsPlatformNamespace reports whether several modules share the namespace.
func IsPlatformNamespace(namespace string) bool {
	switch namespace {
	case "d8-system", "d8-monitoring", "d8-admission-policy-engine", "d8-operator-trivy", "d8-log-shipper", "d8-local-path-provisioner":
		return true
	}
	return false
}

var wordStart = regexp.MustCompile(`\B[A-Z]`)

// LegacyRoleName returns the name of a module's role for an access level.
func LegacyRoleName(module, level string) string {
	return "d8:user-authz:" + module + ":" + strings.ToLower(wordStart.ReplaceAllString(level, "-$0"))
}

// IsEdge reports whether a label lets the roles of a lineage collect a capability.
func IsEdge(label string) bool { return edgeLabel.MatchString(label) }

var textAnnotation = regexp.MustCompile(`^(en|ru)\.meta\.deckhouse\.io/(title|description)$`)

// IsText reports whether an annotation is a localized text.
func IsText(annotation string) bool { return textAnnotation.MatchString(annotation) }

// IsModelKey reports whether a label or an annotation belongs to the role model.
func IsModelKey(key string) bool { return strings.HasPrefix(key, LabelPrefix) }

// IsHelmKey reports whether Helm sets an annotation when it installs a module.
func IsHelmKey(key string) bool { return strings.HasPrefix(key, "meta.helm.sh/") }

// IsCommonLabel reports whether every object of a module gets a label.
func IsCommonLabel(key string) bool { return key == HeritageLabel || key == ModuleLabel }

// IsFreeLabel reports whether a label is for a module's authors to set.
func IsFreeLabel(key string) bool { return !IsCommonLabel(key) && !IsModelKey(key) }

// CompareVerbs orders verbs as UserVerbs does, any others first.
func CompareVerbs(a, b string) int { return slices.Index(UserVerbs, a) - slices.Index(UserVerbs, b) }

// Successor returns the subsystem that a name stands for today.
func Successor(subsystem string) string { return cmp.Or(RetiredSubsystems[subsystem], subsystem) }
