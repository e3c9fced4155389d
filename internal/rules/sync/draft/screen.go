package draft

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/declaration/compare"
	"github.com/rbacbot/rbacbot/internal/declaration/module"
	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/declaration/source"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/render/helm/gotmpl"
)

// screen gives a reason to each object that no entry could stand for, whatever it is bound to.
func (b *builder) screen(i *item) {
	i.written = conditionOf(b.module.Guards(i.Field("kind").Origin()))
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
	switch {
	case !strings.HasPrefix(b.inModule(i.Template), "templates/"):
		return "a subchart renders it"
	case b.isIncluded(i):
		return "an `include` renders it"
	case slices.ContainsFunc(b.items, func(other *item) bool { return other.Template == i.Template && b.isIncluded(other) }):
		return "its file also renders objects by an `include`"
	}
	for _, arm := range b.module.Guards(i.Field("kind").Origin()) {
		if isLoop(arm) {
			return "it stands inside " + object.Quote(arm.Open.Text)
		}
	}
	return ""
}

func (b *builder) isIncluded(i *item) bool {
	at := i.Field("kind").Origin()
	f := b.module.Sources.File(at.File)
	return at.File != i.Template || !kindKey.MatchString(f.Line(at.Line)) ||
		slices.ContainsFunc(f.Around(at.Line), func(arm *source.Arm) bool { return arm.Head.Keyword == "define" })
}

var kindKey = regexp.MustCompile(`\bkind["']?\s*:`)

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
		if source.Covers(at, b.module.Unreached...) && d.MayBe(i.ID, b.module.Unit.Name) && conditionOf(b.module.Guards(at)) != i.written {
			return reason
		}
	}
	return ""
}

// byContent finds what an entry would freeze although values decide it.
func (b *builder) byContent(i *item) string {
	always := b.module.Permissions(i.Object)
	for _, s := range i.pair.Sightings {
		if slices.ContainsFunc(s.Lines, func(l object.Line) bool { return b.isFromValues(s.Object, l) && !isPullSecret(s.Object, l) }) {
			return "values decide some of its text"
		}
		always = always.Intersection(b.module.Permissions(s.Object))
	}
	if varying := b.module.Granted(i.pair).Difference(always); len(varying) > 0 {
		return "it grants " + ruleset.Describe(varying) + " under only some values, and such a rule takes no condition in rbac.yaml"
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
	inTemplates := strings.HasPrefix(b.inModule(line.File), "templates/") || strings.HasPrefix(b.inModule(line.File), "charts/")
	return !inTemplates || b.isMadeUp(line.Text, line.File, o.Template) || slices.ContainsFunc(f.ActionsIn(line.Span()), func(a source.Action) bool {
		return a.Keyword == "" && strings.Contains(a.Text, ".Values") && !strings.Contains(a.Text, ":=")
	})
}

var placeholderWord = regexp.MustCompile(`[\w./:-]*` + gotmpl.Placeholder + `[\w./-]*`)

// isMadeUp reports whether a text holds our placeholder in a word that none of the files spells out.
func (b *builder) isMadeUp(text string, files ...string) bool {
	if !strings.Contains(text, gotmpl.Placeholder) {
		return false
	}
	written := []string{b.module.Unit.Name, b.module.Unit.Namespace}
	for _, file := range files {
		written = append(written, placeholderWord.FindAllString(source.WithChartName(b.module.Sources.File(file).Text, b.module.Unit.Name), -1)...)
	}
	return slices.ContainsFunc(placeholderWord.FindAllString(text, -1), func(word string) bool { return !slices.Contains(written, word) })
}

// shownID names a hand-written object without the values that we made up.
func (b *builder) shownID(i *item) object.ID {
	id := i.ID
	for _, part := range []*string{&id.Namespace, &id.Name} {
		if b.isMadeUp(*part, i.Field("metadata", "name").Origin().File, i.Template) {
			*part = strings.ReplaceAll(*part, gotmpl.Placeholder, "<value>")
		}
	}
	return id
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
		entry.ClusterRules = rulesOf(i.Object)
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
	case i.IsRole() && len(bindings) == 0:
		return "nothing binds it"
	case i.IsRole() && len(bindings) > 1:
		return "several bindings share it"
	case i.IsRole() && bindings[0].used:
		return "its account's entry can only bind it: its name, file or metadata does not fit there"
	case i.IsRole():
		return "its binding stays hand-written"
	case i.Kind == object.RoleBinding && i.RoleRef.Kind == object.ClusterRole:
		return "it binds a ClusterRole in one namespace"
	case role == nil:
		return "it binds a role from elsewhere, and its subject is not one declared account"
	}
	return "its role is shared or stays hand-written"
}
