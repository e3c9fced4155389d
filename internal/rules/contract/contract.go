// Package contract holds the ClusterRoles under a module's templates/rbacv2/ to the platform's role model.
package contract

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/compare"
	"github.com/rbacbot/rbacbot/internal/declaration/module"
	"github.com/rbacbot/rbacbot/internal/declaration/source"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/rules/inspect"
)

const (
	delegatableLabel = deckhouse.LabelPrefix + "delegatable"
	subsystemLabel   = deckhouse.LabelPrefix + "subsystem"
	useRoleLabel     = deckhouse.LabelPrefix + "use-role"
)

var scopes = []string{"system", "subsystem", "namespace", "project"}

// checker judges one module.
type checker struct {
	*inspect.Module
	roles    []clusterRole // all under templates/rbacv2/, the excluded ones too
	lineages []string      // the known ones
	file     *module.File  // of rbac.yaml, if it parses
	compared func() *compare.Comparison
	crds     func() declaration.CRDs
}

// clusterRole is one way in which a judged ClusterRole renders.
type clusterRole struct {
	inspect.Object
	c           *checker
	kind, scope string // its labels
	excluded    bool
}

func check(side *rules.Side) []rules.Finding {
	d := module.Of(side.Declaration)
	if d == nil {
		return nil
	}
	c := &checker{
		Module: inspect.New(side), file: d.File,
		compared: sync.OnceValue(func() *compare.Comparison { return compare.New(&side.Outcome, side.Declaration, nil) }),
		crds:     sync.OnceValue(func() declaration.CRDs { return d.ModuleCRDs(side.Files) }),
	}
	c.lineages = c.knownLineages()
	for _, o := range c.Objects {
		if o.Kind == object.ClusterRole && strings.HasPrefix(o.File, "templates/rbacv2/") {
			c.roles = append(c.roles, clusterRole{o, c, o.Labels[deckhouse.KindLabel], o.Labels[deckhouse.ScopeLabel], side.Exclusions.HasObject("contract", o.ID)})
		}
	}
	for _, r := range c.roles {
		if !r.excluded && r.classify() {
			r.judge()
		}
	}
	c.moduleYAML()
	return c.Findings
}

func (r clusterRole) report(f inspect.Fault) { r.c.Report(r.Object, f) }

func (r clusterRole) labelAt(key string) object.Span {
	return r.c.Sources.MetadataAt(r.Object.Object, compare.Labels, key)
}

func label(key, value string) source.Metadatum {
	return source.Metadatum{Map: compare.Labels, Key: key, Value: &value}
}

func noLabel(key string) source.Metadatum { return source.Metadatum{Map: compare.Labels, Key: key} }

// labelFault starts the fault of a label. Where the right value follows from the rest, it offers that.
func (r clusterRole) labelFault(rule *rules.Rule, key, right, otherwise string) inspect.Fault {
	value, has := r.Labels[key]
	f := inspect.Fault{Rule: rule, At: r.labelAt(key), Value: value, Problem: "has no label " + object.Quote(key), Remedy: otherwise}
	if has {
		f.Problem = "has " + object.Quote(value) + " as its label " + object.Quote(key)
	}
	if right != "" {
		f.Remedy = "Set it to " + object.Quote(right)
		f.Repair = r.c.SetMetadata(r.Object, "Set "+object.Quote(key+": "+right), label(key, right))
	}
	return f
}

// nameFault starts the fault of the name, and offers the one that the labels imply.
func (r clusterRole) nameFault(rule *rules.Rule, problem, otherwise string) inspect.Fault {
	f := inspect.Fault{Rule: rule, At: r.NameAt(), Value: r.Name, Problem: problem, Remedy: otherwise, Decision: "name of " + r.Name}
	if name := r.impliedName(); name != "" && name != r.Name {
		f.Remedy, f.Repair = "Name it "+object.Quote(name), r.c.Rename(r.Object, name)
	}
	return f
}

// classify reports whether the object is a role or a capability of some scope, which the other checks need.
func (r clusterRole) classify() bool {
	switch {
	case r.Malformed != "":
		r.malformed()
		return false
	case deckhouse.IsOldKind(r.kind):
		r.oldScheme()
		return false
	}
	if !strings.HasPrefix(r.Name, "d8:") {
		r.report(r.nameFault(NamePrefix, "lacks the prefix `d8:` of the platform's roles", "Add it to the name"))
	}
	r.moduleLabel()
	r.texts()
	kind, scope := r.named()
	switch {
	case r.Name == "d8:dict":
	case r.kind != "role" && r.kind != "capability":
		r.report(r.labelFault(KindLabel, deckhouse.KindLabel, kind, "Set it to `capability` if it holds rules, or to `role` if it collects them"))
	case !slices.Contains(scopes, r.scope):
		r.report(r.labelFault(ScopeLabel, deckhouse.ScopeLabel, scope, "Set it to one of "+object.QuoteAll(scopes)))
	default:
		return true
	}
	return false
}

func (r clusterRole) judge() {
	for _, e := range r.edges() {
		r.edge(e)
	}
	if _, has := r.Labels[delegatableLabel]; has && (r.kind != "role" || !isLocal(r.scope)) {
		r.report(inspect.Fault{
			Rule: Delegatable, At: r.labelAt(delegatableLabel), Value: delegatableLabel,
			Problem: "has the label " + object.Quote(delegatableLabel) + ", which only a namespace or project role may have", Remedy: "Remove it",
			Repair: r.c.SetMetadata(r.Object, "Remove "+object.Quote(delegatableLabel), noLabel(delegatableLabel)),
		})
	}
	if r.kind == "role" {
		r.role()
	} else {
		r.capability()
	}
}

var mistypedField = regexp.MustCompile(`unmarshal (\w+) into Go struct field \w*\.(\S+)`)

func (r clusterRole) malformed() {
	f := inspect.Fault{Rule: Malformed, At: r.Field("kind").Span(), Problem: "does not decode: " + object.Quote(r.Malformed), Remedy: "Correct it"}
	if match := mistypedField.FindStringSubmatch(r.Malformed); match != nil {
		f.At = r.Field(strings.Split(match[2], ".")...).Origin().Span()
		f.Problem = "has a value of the wrong type, " + object.Quote(match[1]) + ", in " + object.Quote(match[2])
		f.Remedy = "Correct it: the API server refuses the object"
	}
	r.report(f)
}

func (r clusterRole) oldScheme() {
	if r.c.compared().HasVersionGuard(r.Template) {
		return
	}
	remedy := "Migrate it with the platform's `rbacv2-migrate-module.sh`, or describe its access in `rbac.yaml`"
	if r.c.Declaration.Exists {
		remedy = "Migrate it with the platform's `rbacv2-migrate-module.sh`, or delete the file and let `rbacbot fix` write it from `rbac.yaml`"
	}
	r.report(inspect.Fault{
		Rule: OldScheme, At: r.labelAt(deckhouse.KindLabel), Value: r.kind, Remedy: remedy,
		Problem: "is of kind " + object.Quote(r.kind) + ", which the platform does not collect since Deckhouse 1.78",
		NoFix:   "clusters before 1.78 may still need it",
	})
}

func (r clusterRole) moduleLabel() {
	if r.kind == "" || r.Labels[deckhouse.ModuleLabel] == r.c.Unit.Name || r.c.Unit.Problem != "" {
		return
	}
	f := r.labelFault(ModuleLabel, deckhouse.ModuleLabel, r.c.Unit.Name, "")
	if call, called := r.c.Sources.LabelsCall(r.Object.Object); called && call.Span == f.At && !strings.Contains(call.Text, `"module"`) {
		f.Remedy, f.Repair = "`helm_lib_module_labels` writes the chart's name there, so name the chart "+object.Quote(r.c.Unit.Name)+" in `Chart.yaml`", nil
	}
	r.report(f)
}

var levelCapability = regexp.MustCompile(`^d8:(namespace|system)-capability:([^:]+):(view|edit)$`)

func (r clusterRole) texts() {
	fixed := map[string]string{}
	if match := levelCapability.FindStringSubmatch(r.Name); match != nil && match[2] == r.c.Unit.Name {
		fixed = module.FixedTexts(match[2])[match[1]+"."+match[3]].Annotations()
	}
	var missing []source.Metadatum
	for _, language := range []string{"en", "ru"} {
		for _, field := range []string{"description", "title"} {
			if key := deckhouse.TextAnnotation(language, field); r.Annotations[key] == "" {
				missing = append(missing, source.Metadatum{Map: compare.Annotations, Key: key, Value: new(fixed[key])})
			}
		}
	}
	for _, text := range missing {
		f := inspect.Fault{
			Rule: Texts, Detail: text.Key, At: r.c.Sources.MetadataAt(r.Object.Object, text.Map, text.Key), Decision: "texts of " + r.Name,
			Problem: "has no text in the annotation " + object.Quote(text.Key), Remedy: "Add one: users pick roles by it",
			NoFix: "only the author can write it",
		}
		if len(fixed) > 0 {
			f.NoFix, f.Repair = "", r.c.SetMetadata(r.Object, "Add the platform's standard texts", missing...)
		}
		r.report(f)
	}
}

var modelName = regexp.MustCompile(`^d8:(system|subsystem|namespace|project)(-capability)?:`)

// named returns the kind and the scope that the name implies, if it is one of the model's.
func (r clusterRole) named() (kind, scope string) {
	switch match := modelName.FindStringSubmatch(r.Name); {
	case match == nil:
		return "", ""
	case match[2] == "":
		return "role", match[1]
	default:
		return "capability", match[1]
	}
}

// impliedName returns the name that follows from the labels and the name's last part, or "".
func (r clusterRole) impliedName() string {
	last := r.action()
	level := deckhouse.KeyOf(last)
	marked, isMarked := strings.CutPrefix(r.Labels[deckhouse.MarkerLabel], r.scope+"-capability."+r.c.Unit.Name+".")
	switch {
	case !slices.Contains(scopes, r.scope):
	case r.kind == "capability" && isMarked:
		return "d8:" + r.scope + "-capability:" + r.c.Unit.Name + ":" + marked
	case r.kind == "capability" && last != r.Name:
		return "d8:" + r.scope + "-capability:" + r.c.Unit.Name + ":" + last
	case r.kind != "role" || !slices.Contains(levelsOf(r.scope), level):
	case r.scope != "subsystem":
		return "d8:" + r.scope + ":" + level
	case r.Labels[subsystemLabel] != "":
		return "d8:subsystem:" + r.Labels[subsystemLabel] + ":" + level
	}
	return ""
}
