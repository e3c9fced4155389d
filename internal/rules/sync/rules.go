package sync

import (
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
)

func rule(name, summary, doc string) *rules.Rule {
	return &rules.Rule{ID: "sync/" + name, Level: report.Error, Summary: summary, Doc: doc}
}

// The rules.
var (
	NoDeclaration = rule("no-declaration", "a module renders RBAC objects and has no `rbac.yaml`",
		"Without a declaration there is nothing to compare the templates with. `rbacbot init` writes a first one from the render.")
	MissingFile = rule("missing-file", "`rbac.yaml` puts objects in a template that does not exist",
		"What is declared is granted only once a template renders it. Create the file, or remove the entries that stand for it.")
	MissingObject = rule("missing-object", "a declared object does not render under any values",
		"Add it to its template, or remove its entry. If the file holds it under an old name, rename it or declare that name.")
	ExtraObject = rule("extra-object", "a legacy role or a capability of the module renders and is not declared",
		"The platform hands such roles to users, so each must be in `rbac.yaml`. Remove it, or declare its rules under `resources`.")
	Undeclared = rule("undeclared", "an account, a role or a binding renders, and neither an entry nor an exception states it",
		"The declaration is an upper bound, whichever template or helper renders a grant, and on either side of the version gate. "+
			"The fix writes the entry that `rbacbot init` would, and an exception for what the format cannot say.")
	Renamed = rule("renamed", "a declared account or role is gone, and an undeclared one takes its place",
		"Removing the entry would leave the new one unchecked. The fix renames the entry, and gives it the rights that now render.")
	Exception = rule("exception", "an exception in `rbac.yaml` does not state what renders",
		"An exception states what no entry can, and the templates are held to it as to an entry. Update it, or correct the template.")
	UnknownValue = rule("unknown-value", "a condition on access reads a value that the schema forbids",
		"Such a value is never set, so what it guards renders always or never. Only `additionalProperties: false` counts as forbidding a key.")
	NotCompared = rule("not-compared", "a change alters access while an older fault in the declaration keeps it from being compared",
		"Without this finding the change would seem to agree with the declaration. Correct the line that it names.")
	WrongFile = rule("wrong-file", "a declared object renders from another template than its own",
		"The declaration decides each object's file, and writing it there too would render it twice. Move the object, or change the entry's `path`.")
	OldScheme = rule("old-scheme", "a declared file renders the role scheme from before Deckhouse 1.78, with no version gate",
		"The platform no longer collects roles of kind `use` or `manage`. Migrate the file, or keep both schemes behind the version gate.")
	MissingPermission = rule("missing-permission", "a declared permission does not render under any values",
		"Whoever has the role lacks a right that the declaration promises. Grant it in the template, or remove its entry. "+
			"The order and grouping of rules do not matter.")
	ExtraPermission = rule("extra-permission", "a role renders a permission that is not declared",
		"Whoever has the role can do more than the declaration says. Remove it from the template, or declare it. A `*` matches only a declared `*`.")
	Condition = rule("condition", "an object or a permission does not render exactly when its `when` is true",
		"Conditions are compared by what renders under each set of values, so how they are spelled does not matter. "+
			"Give the template the declared condition, or declare the template's.")
	AggregationRule = rule("aggregation-rule", "a declared ClusterRole renders with an `aggregationRule`",
		"Kubernetes replaces the rules of such a role with those that it collects, so the declared ones would not hold. Remove the `aggregationRule`.")
	Edge = rule("edge", "a capability is collected by other roles than declared",
		"The `rbac.deckhouse.io/aggregate-to-<lineage>-as` labels decide who gets its rules. They follow from its level and from the module's subsystems.")
	Label = rule("label", "a label is missing, extra or different",
		"Roles may collect an object by its labels. Make the template and the entry's `labels` agree.")
	Annotation = rule("annotation", "an annotation is missing, extra or different",
		"Make the template agree with the entry's `annotations`, or with `rbacAnnotations` for an account's roles and bindings.")
	Text = rule("text", "a capability's title or description is not the declared one",
		"Users pick capabilities by these texts. Those of `view` and `edit` are fixed; the others come from `capabilities`.")
	AccessLevel = rule("access-level", "a legacy role has another access level than its name says",
		"The `user-authz.deckhouse.io/access-level` annotation decides who gets its rules. Restore it, and move the verbs to another level in `rbac.yaml`.")
	Undeclarable = rule("undeclarable", "a legacy role or a capability has a label or an annotation that `rbac.yaml` cannot express",
		"It would be lost when the file is written from the declaration. Remove it.")
	Automount = rule("automount", "a ServiceAccount's `automountServiceAccountToken` is not the declared one",
		"Left out, it means true in a template and false in `rbac.yaml`. Write it out on one side.")
	RoleRef = rule("role-ref", "a binding refers to another role than declared",
		"Its subjects get rights that `rbac.yaml` does not show. Bind the declared role, or declare the bound one.")
	Subject = rule("subject", "a binding has other subjects than declared, or a further workload runs as a declared account",
		"Make the template and the entry's `subjects` agree. An account's bindings have that account alone; others need an entry under `access`.")
	StaleCopy = rule("stale-copy", "an undeclared role or binding duplicates a declared one",
		"The copy would keep a right alive after `rbac.yaml` drops it. Remove the copy.")
	LeftBehind = rule("left-behind", "a change removes an entry from `rbac.yaml`, and its objects still render",
		"The rights would outlive the entry. Remove the objects, or keep the entry.")
)

// Checks are the checks of the family.
var Checks = []rules.Check{{
	Rules: []*rules.Rule{
		NoDeclaration, MissingFile, MissingObject, ExtraObject, WrongFile, OldScheme, MissingPermission, ExtraPermission, Condition,
		AggregationRule, Edge, Label, Annotation, Text, AccessLevel, Undeclarable, Automount, RoleRef, Subject, StaleCopy, Undeclared, Renamed, Exception, UnknownValue,
	},
	Side: check,
}, {
	Rules: []*rules.Rule{LeftBehind}, Change: leftBehind,
}, {
	Rules: []*rules.Rule{NotCompared}, Change: notCompared,
}}
