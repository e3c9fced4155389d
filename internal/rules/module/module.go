// Package module holds a module's RBAC objects to the platform's conventions for files and names.
package module

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/rbacbot/rbacbot/internal/config"
	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/declaration/source"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/rules/inspect"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// The rules.
var (
	UserAuthz = &rules.Rule{
		ID: "module/user-authz", Level: report.Error,
		Summary: "`user-authz-cluster-roles.yaml` holds something other than a well-named legacy role",
		Doc: "Each object of that file must be a ClusterRole with the annotation `user-authz.deckhouse.io/access-level`, " +
			"named `d8:user-authz:<module>:<level in kebab-case>`. Without the annotation no user gets its rules.",
	}
	BindingSubject = &rules.Rule{
		ID: "module/binding-subject", Level: report.Error,
		Summary: "a binding names a ServiceAccount of the module's namespace that the module does not render",
		Doc: "The intended account lacks the rights, and whoever creates one of that name gets them. Correct the name, or give the binding the account's condition. " +
			"List an account that something else creates under `exclude-rules.binding-subject` in `.dmtlint.yaml`.",
	}
	Wildcards = &rules.Rule{
		ID: "module/wildcards", Level: report.Error,
		Summary: "a role in `rbac-for-us.yaml` has `*` in `apiGroups`, `resources` or `verbs`",
		Doc:     "A wildcard also grants whatever is added later. List what the component needs, or list the role under `exclude-rules.wildcards` in `.dmtlint.yaml`.",
	}
	Placement = &rules.Rule{
		ID: "module/placement", Level: report.Error,
		Summary: "an RBAC object is in the wrong file, or its name and namespace do not follow from its folder",
		Doc: "A component's own rights belong in its `rbac-for-us.yaml`, and others' rights on it in its `rbac-to-us.yaml`, under names that say whose they are. " +
			"Move or rename the object, or list it under `exclude-rules.placement` in `.dmtlint.yaml`.",
	}
	UnknownKey = &rules.Rule{
		ID: "module/unknown-key", Level: report.Warning,
		Summary: "an `rbac` block of `.dmtlint.yaml` has a key that has no effect",
		Doc:     "The level or the exclusion that was meant does not apply, and the platform's linter drops it in silence. Correct the key.",
	}
)

// Checks holds the family's one check.
var Checks = []rules.Check{{Rules: []*rules.Rule{UserAuthz, BindingSubject, Wildcards, Placement, UnknownKey}, Side: check}}

type checker struct{ *inspect.Module }

func check(side *rules.Side) []rules.Finding {
	if !side.Unit.IsModule() {
		return nil
	}
	c := checker{inspect.New(side)}
	for _, o := range c.Objects {
		c.wildcards(o)
	}
	// The other rules need the module's real name and namespace.
	if side.Unit.Problem == "" {
		for _, o := range c.Objects {
			c.userAuthz(o)
			c.placement(o)
		}
		for _, r := range side.Renders {
			c.bindingSubjects(r)
		}
	}
	return append(c.Findings, unknownKeys(side)...)
}

func unknownKeys(side *rules.Side) []rules.Finding {
	root, module, err := config.FindLinters(side.Files, side.Unit)
	if err != nil {
		return nil // one of head's has stopped the run already
	}
	var findings []rules.Finding
	for _, linter := range slices.Compact([]*config.Linter{root, module}) {
		for _, key := range linter.UnknownKeys {
			findings = append(findings, rules.Finding{
				Rule: UnknownKey, Key: linter.Path + " " + key.Key, At: key.At.Span(), Message: key.Message, NoFix: "a change to the configuration is for a person to make",
			})
		}
	}
	return findings
}

func (c checker) wildcards(o inspect.Object) {
	if !o.IsRole() || !strings.HasSuffix(o.File, deckhouse.ForUs) || c.Exclusions.HasObject("wildcards", o.ID) {
		return
	}
	var keys []string
	var places []object.Span
	for i, rule := range o.Rules {
		lists := [][]string{rule.APIGroups, rule.Resources, rule.Verbs}
		for n, key := range []string{"apiGroups", "resources", "verbs"} {
			if j := slices.Index(lists[n], "*"); j >= 0 {
				keys, places = append(keys, key), append(places, o.Field("rules").Item(i).Field(key).Item(j).Span())
			}
		}
	}
	if slices.Sort(keys); len(keys) > 0 {
		c.Report(o, inspect.Fault{
			Rule: Wildcards, At: places[0], Related: places[1:], Value: "*", Problem: "has `*` in " + object.QuoteAll(slices.Compact(keys)),
			Remedy: "List what the component needs, or name the role under `exclude-rules.wildcards` in `.dmtlint.yaml`", NoFix: "only the author knows what is needed",
		})
	}
}

// bindingSubjects judges one variant, unless an account may be hidden by a failure or a forced condition.
func (c checker) bindingSubjects(r *object.Render) {
	if len(r.Variant.Forced) > 0 || slices.ContainsFunc(r.Failures, func(f object.Failure) bool { return !f.Doubtful }) {
		return
	}
	var accounts []string
	for _, o := range r.Objects {
		if o.Kind == object.ServiceAccount && o.Namespace == c.Unit.Namespace {
			accounts = append(accounts, o.Name)
		}
	}
	for _, o := range r.Objects {
		for i, s := range o.Subjects {
			if o.IsBinding() && s.Kind == object.ServiceAccount && s.Namespace == c.Unit.Namespace && !slices.Contains(accounts, s.Name) && !c.isExempt(s) {
				c.strayBinding(c.In(r, o), i, accounts)
			}
		}
	}
}

// isExempt covers the accounts of the monitoring stack, which other modules create.
func (c checker) isExempt(s rbacv1.Subject) bool {
	monitoring := s.Name == "prometheus" || (s.Name == "grafana" && c.Unit.Name == "loki")
	return (monitoring && s.Namespace == "d8-monitoring") || c.Exclusions.HasName("binding-subject", s.Name)
}

func (c checker) strayBinding(binding inspect.Object, subject int, accounts []string) {
	account := object.ID{Kind: object.ServiceAccount, Namespace: c.Unit.Namespace, Name: binding.Subjects[subject].Name}
	f := inspect.Fault{
		Rule: BindingSubject, Detail: account.Name, At: binding.Field("subjects").Item(subject).Field("name").Span(), Value: account.Name,
		Problem: "binds " + account.Describe() + ", which the module does not render", Decision: "account " + account.Name,
		Remedy: "Create the account, or name it under `exclude-rules.binding-subject` in `.dmtlint.yaml` if something else does",
		NoFix:  "only the author knows who is meant to have these rights",
	}
	if i := slices.IndexFunc(c.Objects, func(o inspect.Object) bool { return o.ID == account }); i >= 0 {
		at := c.Objects[i].NameAt()
		if binding.Variant.Size() == 0 {
			f.Problem += " with default values"
		}
		f.Remedy, f.Related = "Give the binding the condition of the account", append(source.Actions(c.Sources.File(at.File).Around(at.Line)), at)
	} else if nearest := yamlfile.Nearest(account.Name, accounts); nearest != "" {
		f.Remedy = "Correct the name, probably to " + object.Quote(nearest)
	}
	c.Report(binding, f)
}

const legacyFile = "templates/user-authz-cluster-roles.yaml"

func (c checker) userAuthz(o inspect.Object) {
	if o.File != legacyFile {
		return
	}
	level := o.Annotations[deckhouse.AccessLevelAnnotation]
	f := inspect.Fault{Rule: UserAuthz, At: o.NameAt(), Value: o.Name}
	switch name := deckhouse.LegacyRoleName(c.Unit.Name, level); {
	case o.Kind != object.ClusterRole:
		f.At, f.Value = o.Field("kind").Span(), o.Kind
		f.Problem, f.Remedy = "is in `user-authz-cluster-roles.yaml`, which is for ClusterRoles only", "Move it to another file"
	case level == "":
		f.Problem, f.Remedy = "has no annotation "+object.Quote(deckhouse.AccessLevelAnnotation)+", so no user gets its rules", "Add it, with the level that gets them"
		for _, named := range deckhouse.LegacyLineage.Levels() {
			if o.Name == deckhouse.LegacyRoleName(c.Unit.Name, named) {
				f.Remedy = "Set it to " + object.Quote(named)
				f.Repair = inspect.Propose(c.SetMetadata(o, "Give it to the level "+object.Quote(named), source.Metadatum{Map: "annotations", Key: deckhouse.AccessLevelAnnotation, Value: &named}))
			}
		}
	case o.Name != name && !c.IsMadeUp(o, level):
		f.Problem, f.Remedy = "is not named after its access level "+object.Quote(level), "Name it "+object.Quote(name)+", or correct the level"
		f.Related, f.Repair = []object.Span{c.Sources.MetadataAt(o.Object, "annotations", deckhouse.AccessLevelAnnotation)}, c.rename(o, name)
	default:
		return
	}
	c.Report(o, f)
}

// rename offers nothing where the name is that of another level: then the annotation may be what is wrong.
func (c checker) rename(o inspect.Object, name string) func() object.Repair {
	levels := deckhouse.LegacyLineage.Levels()
	if !slices.Contains(levels, o.Annotations[deckhouse.AccessLevelAnnotation]) ||
		slices.ContainsFunc(levels, func(level string) bool { return o.Name == deckhouse.LegacyRoleName(c.Unit.Name, level) }) {
		return nil
	}
	return c.Rename(o, name)
}
