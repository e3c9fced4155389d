package draft

import (
	"maps"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/declaration/compare"
	"github.com/rbacbot/rbacbot/internal/declaration/module"
	"github.com/rbacbot/rbacbot/internal/declaration/source"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
)

// screen gives a reason to each object that no entry could stand for, whatever it is bound to.
func (b *builder) screen(i *item) {
	i.written = b.module.ConditionOf(i.Object)
	checks := []func(*item) string{b.bySource, b.byRole, b.byBranch, b.byContent, b.byFormat}
	if _, isUserRole := b.module.Owned(i.pair); isUserRole {
		checks = []func(*item) string{b.byRole} // `sync` owns it wherever it comes from, and its rules have conditions of their own
	}
	for _, check := range checks {
		if i.reason = check(i); i.reason != "" {
			return
		}
	}
}

func (b *builder) byRole(i *item) string {
	_, isUserRole := b.module.Owned(i.pair)
	switch kind := i.Labels[deckhouse.KindLabel]; {
	case isForced(i.pair.Sightings[0].Render):
		return "no values were found that render it"
	case i.Malformed != "":
		return "it does not decode as a " + i.Kind
	case !i.IsRole():
	case deckhouse.IsOldKind(kind):
		return "it is in the scheme from before Deckhouse 1.78"
	case i.AggregationRule != nil || kind == "role":
		return "it aggregates other roles"
	case isUserRole:
	case kind != "":
		return "it is not a namespace or system capability of this module"
	case len(b.module.Granted(i.pair)) == 0:
		return "it has no rules"
	case i.Kind == object.ClusterRole && i.Labels[deckhouse.ModuleLabel] != b.module.Unit.Name:
		return "it lacks the label " + object.Quote("module: "+b.module.Unit.Name)
	}
	return ""
}

func (b *builder) bySource(i *item) string {
	if _, name := b.module.Unit.Split(i.Template); !strings.HasPrefix(name, "templates/") {
		return "a subchart renders it"
	}
	for _, arm := range b.module.Guards(i.Field("kind").Origin()) {
		if isLoop(arm) {
			return "it stands inside " + object.Quote(arm.Open.Text)
		}
	}
	return ""
}

// byBranch refuses to guess which of several texts is the object.
func (b *builder) byBranch(i *item) string {
	const reason = "it is written in several branches"
	kind := i.Field("kind").Origin()
	for _, s := range i.pair.Sightings {
		if s.Field("kind").Origin() != kind || len(b.module.InnerGuards(s.Object, s.Field("metadata", "name").Origin())) > 0 {
			return reason
		}
	}
	for _, d := range b.module.Sources.File(i.Template).Documents {
		at := object.Origin{File: i.Template, Line: d.KindLine}
		if source.Covers(at, b.module.Unreached...) && d.MayBe(i.ID, b.module.Unit.Name) && source.Joined(b.module.Guards(at)) != i.written {
			return reason
		}
	}
	return ""
}

// byContent finds what an entry would freeze although values decide it.
func (b *builder) byContent(i *item) string {
	for _, s := range i.pair.Sightings {
		if slices.ContainsFunc(s.Lines, func(l object.Line) bool { return b.isFromValues(s.Object, l) && !isPullSecret(s.Object, l) }) {
			return "values decide some of its text"
		}
	}
	if i.IsRole() && len(b.rulesOf(i)) == 0 {
		return "each of its rules has a condition of its own"
	}
	for _, s := range i.pair.Sightings {
		onlyHere, onlyThere := compare.SubjectsApart(i.Object, s.Object)
		switch {
		case len(onlyHere)+len(onlyThere) > 0 || rbac.RoleOf(s.Object) != rbac.RoleOf(i.Object):
			return "its subjects or its role depend on values"
		case !maps.Equal(labelsOf(i.Object), labelsOf(s.Object)) || !maps.Equal(annotationsOf(i.Object), annotationsOf(s.Object)):
			return "its labels or annotations depend on values"
		case compare.Mounts(i.Object) != compare.Mounts(s.Object):
			return "its `" + compare.AutomountKey + "` depends on values"
		}
	}
	return ""
}

// secretKeys are the keys of a ServiceAccount that rbac.yaml neither holds nor compares.
var secretKeys = []string{"secrets", "imagePullSecrets"}

func isPullSecret(o *object.Object, line object.Line) bool {
	return slices.ContainsFunc(secretKeys, func(key string) bool {
		return o.Field(key).Node != nil && source.Covers(line.Origin, o.Field(key).Span())
	})
}

// isFromValues reports whether a rendered line prints a value, be it a default or one that we made up.
func (b *builder) isFromValues(o *object.Object, line object.Line) bool {
	if text := strings.TrimSpace(line.Text); text == "" || text[0] == '#' {
		return false
	}
	f := b.module.Sources.File(line.File)
	inTemplates := strings.Contains("/"+line.File, "/templates/") || strings.HasPrefix(b.inModule(line.File), "charts/")
	return !inTemplates || b.module.IsMadeUp(line.Text, o) || slices.ContainsFunc(f.ActionsIn(line.Span()), func(a source.Action) bool {
		return a.Keyword == "" && strings.Contains(a.Text, ".Values") && !strings.Contains(a.Text, ":=")
	})
}

// byFormat has the validator judge an entry that holds just this object.
func (b *builder) byFormat(i *item) string {
	entry := module.Access{
		Name: "entry", RoleName: i.Name, Labels: labelsOf(i.Object), Annotations: annotationsOf(i.Object),
		Subjects: []module.Subject{{Kind: "Group", Name: "group"}}, ClusterRules: anyRules,
	}
	file := module.File{}
	switch {
	case i.IsRole():
		entry.ClusterRules = b.rulesOf(i)
	case i.IsBinding():
		entry.Subjects, entry.BindingName = subjectsOf(i.Object), i.RoleRef.Name
	default:
		file.ServiceAccounts = []module.Account{{Name: i.Name}}
	}
	file.Access = []module.Access{entry}
	if _, refusal := b.try(file); refusal != "" {
		return "rbac.yaml would refuse it: " + refusal
	}
	return ""
}

// whyLeft gives the reason of an object that nothing used.
func (b *builder) whyLeft(i *item) string {
	role := b.byID[rbac.RoleOf(i.Object)]
	switch bindings := b.bindings[i.ID]; {
	case i.reason != "":
		return i.reason
	case i.Namespace != "" && i.Namespace != b.module.Unit.Namespace:
		return "it is outside the module's namespace"
	case i.IsRole() && len(bindings) == 0 && slices.ContainsFunc(object.SortedKeys(i.Labels), b.module.Collects):
		return "other roles collect it, and it is no capability or legacy role"
	case i.IsRole() && len(bindings) == 0:
		return "nothing binds it"
	case i.IsRole() && len(bindings) > 1:
		return "several bindings share it"
	case i.IsRole() && bindings[0].used:
		return "its account's entry can only bind it: its name, file or metadata does not fit there"
	case i.IsRole():
		return "its binding has no entry"
	case i.Kind == object.RoleBinding && i.RoleRef.Kind == object.ClusterRole:
		return "it binds a ClusterRole in one namespace"
	case role == nil:
		return "it binds a role from elsewhere, and its subject is not one declared account"
	}
	return "its role is shared or has no entry"
}
