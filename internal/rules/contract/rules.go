package contract

import (
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
)

func rule(name string, level report.Level, summary, doc string) *rules.Rule {
	return &rules.Rule{ID: "contract/" + name, Level: level, Summary: summary, Doc: doc}
}

// The rules for every ClusterRole.
var (
	Malformed = rule("malformed", report.Error, "an object under `templates/rbacv2/` does not decode as a ClusterRole",
		"The API server refuses it, and nothing else about it is checked. Correct the field that the finding names.")
	OldScheme = rule("old-scheme", report.Error, "a ClusterRole is of kind `use` or `manage`, from before Deckhouse 1.78",
		"The platform no longer collects such roles. Migrate the module with the platform's `rbacv2-migrate-module.sh`, or describe its access in `rbac.yaml`. "+
			"A template that keeps both schemes behind the version gate is not reported.")
	NamePrefix = rule("name-prefix", report.Error, "a ClusterRole's name does not start with `d8:`",
		"The prefix keeps the platform's roles apart from those that users create. Rename it.")
	ModuleLabel = rule("module-label", report.Error, "the label `module` is not the module's name",
		"The platform tells whose role it is by this label. `helm_lib_module_labels` writes the chart's name there, so Chart.yaml and `module.yaml` must agree.")
	Texts = rule("texts", report.Error, "a title or a description is missing",
		"Users pick roles by these texts. Set the annotations `title` and `description` under both `en.meta.deckhouse.io/` and `ru.meta.deckhouse.io/`.")
	KindLabel = rule("kind-label", report.Error, "the label `rbac.deckhouse.io/kind` is neither `role` nor `capability`",
		"A capability holds rules, and a role collects capabilities. Say which this is, or move it out of `templates/rbacv2/`.")
	ScopeLabel = rule("scope-label", report.Error, "the label `rbac.deckhouse.io/scope` is not `system`, `subsystem`, `namespace` or `project`",
		"The scope decides the object's name and how it is bound. Set the label.")
	Lineage = rule("lineage", report.Error, "an `aggregate-to-<lineage>-as` label names an unknown lineage",
		"No role selects that label, so it grants nothing. Name `namespace`, `project`, `system`, a subsystem of the platform, or one whose roles this module ships.")
	Level = rule("level", report.Error, "an `aggregate-to-<lineage>-as` label has a level that the lineage lacks",
		"No role selects that value, so it grants nothing. `system` and the subsystems have `viewer`, `manager` and `superadmin`; "+
			"`namespace` and `project` also have `user` and `admin`.")
	Delegatable = rule("delegatable", report.Error, "the label `rbac.deckhouse.io/delegatable` is on anything but a namespace or project role",
		"The label marks the roles that a project's administrators may hand out. Remove it.")
)

// The rules for roles.
var (
	RoleName = rule("role-name", report.Error, "a role's name does not fit its scope",
		"Name it `d8:system:<level>`, `d8:subsystem:<name>:<level>`, `d8:namespace:<level>` or `d8:project:<level>`.")
	RoleLevel = rule("role-level", report.Error, "a role's name does not end in a level of its scope",
		"Capabilities can be addressed to the lineage's levels only. Rename the role.")
	RoleSubsystem = rule("role-subsystem", report.Error, "a subsystem role names an unknown subsystem, or its label names another",
		"List the module's own subsystem in `module.yaml`, and give the label `rbac.deckhouse.io/subsystem` the same name as the role has.")
	UseRole = rule("use-role", report.Error, "a system or subsystem role has no valid label `rbac.deckhouse.io/use-role`",
		"The label says which namespace level whoever is bound to it gets in the modules' namespaces. Set it to one of the five.")
	RoleRules = rule("role-rules", report.Error, "a role has rules of its own",
		"Kubernetes replaces the rules of an aggregating role with those that it collects. Move them to a capability.")
	RoleAggregation = rule("role-aggregation", report.Error, "a role collects nothing",
		"A role gets its rights from the capabilities that its `aggregationRule.clusterRoleSelectors` select. Add a selector.")
	Selector = rule("selector", report.Error, "a role selects by something other than a known lineage and level",
		"Each key of `matchLabels` must be `rbac.deckhouse.io/aggregate-to-<lineage>-as`, with a level of that lineage.")
	SelectorUse = rule("selector-use", report.Error, "a system or subsystem role would collect old-scheme namespace rights",
		"Roles of kind `use` from before Deckhouse 1.78 carry the same labels, and this role would grant them in the whole cluster. "+
			"Give each selector the expression `rbac.deckhouse.io/kind` `NotIn` `[use]`.")
)

// The rules for capabilities.
var (
	CapabilityName = rule("capability-name", report.Error, "a capability's name does not start with `d8:<scope>-capability:`",
		"The name shows where the capability applies. Rename it, or correct its scope.")
	CapabilityRules = rule("capability-rules", report.Error, "a capability has no rules",
		"It would be listed to users and grant nothing. Add rules, or put the whole object under the condition of its rules.")
	Wildcard = rule("wildcard", report.Error, "a capability has `*` in `verbs` or `apiGroups`",
		"A wildcard takes in `escalate`, `bind` and whatever is added later. List what is meant. `*` is allowed in `resources`.")
	CapabilityAggregation = rule("capability-aggregation", report.Error, "a capability has an `aggregationRule`",
		"Kubernetes would replace its rules with those that it collects. Only roles aggregate; remove it.")
	NoEdge = rule("no-edge", report.Error, "no role collects a capability",
		"Add a label `rbac.deckhouse.io/aggregate-to-<lineage>-as` with the level that gets it.")
	SystemEdge = rule("system-edge", report.Error, "a system capability is collected by namespace or project roles",
		"Rights that are meant for the cluster's administrators would reach a namespace's users. Remove the label, or move the rules to a namespace capability.")
	Marker = rule("marker", report.Error, "a capability has no valid label `rbac.deckhouse.io/capability`",
		"Custom roles select a single capability by this label. Set it to `<scope>-capability.<module>.<action>`, in at most 63 characters.")
	DuplicateMarker = rule("duplicate-marker", report.Error, "two capabilities have the same label `rbac.deckhouse.io/capability`",
		"A custom role that selects one would get both. Give each its own.")
	ClusterScoped = rule("cluster-scoped", report.Warning, "a namespace capability names a cluster-scoped resource",
		"Namespace roles are bound with a RoleBinding, through which such a rule grants nothing. Move it to a system capability.")
)

// The rules for module.yaml.
var (
	UnknownSubsystem = rule("unknown-subsystem", report.Error, "`module.yaml` lists a subsystem that does not exist",
		"No role collects the module's system capabilities for it. Correct the name, or ship the subsystem's roles `d8:subsystem:<name>:<level>`.")
	RetiredSubsystem = rule("retired-subsystem", report.Warning, "a retired subsystem is named",
		"`deckhouse`, `infrastructure` and `kubernetes` became `cluster`, and `networking` became `network`. Name the successor.")
	SubsystemsMatch = rule("subsystems-match", report.Error, "`module.yaml` lists other subsystems than those that collect the system capabilities",
		"The list tells users whose roles manage the module. Make it agree with the `aggregate-to-<subsystem>-as` labels.")
)

// Checks holds the family's one check.
var Checks = []rules.Check{{
	Rules: []*rules.Rule{
		Malformed, OldScheme, NamePrefix, ModuleLabel, Texts, KindLabel, ScopeLabel, Lineage, Level, Delegatable,
		RoleName, RoleLevel, RoleSubsystem, UseRole, RoleRules, RoleAggregation, Selector, SelectorUse,
		CapabilityName, CapabilityRules, Wildcard, CapabilityAggregation, NoEdge, SystemEdge, Marker, DuplicateMarker, ClusterScoped,
		UnknownSubsystem, RetiredSubsystem, SubsystemsMatch,
	},
	Side: check,
}}
