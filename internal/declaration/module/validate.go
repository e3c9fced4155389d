package module

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// validator adds every problem of a parsed file to its declaration.
type validator struct {
	*Declaration
	keys      map[string]int  // how many problems have each key
	templated map[string]bool // paths refused for their braces, of which no more need be said
}

// refuse reports an error. The message goes on from the path: "`a.b` is missing".
// Arguments of type string are quoted.
func (v *validator) refuse(at yamlfile.Path, format string, arguments ...any) {
	v.report(declaration.Invalid, at, format, arguments)
}

// suspend reports an error that leaves the rest of the file in force.
func (v *validator) suspend(at yamlfile.Path, format string, arguments ...any) {
	v.report(declaration.Open, at, format, arguments)
}

func (v *validator) warn(at yamlfile.Path, format string, arguments ...any) {
	v.report(declaration.Warning, at, format, arguments)
}

// prose is an argument of a message that is not to be quoted.
type prose string

func suggest(word string, valid []string) prose { return prose(yamlfile.Suggest(word, valid)) }

func quoteAll(words []string) prose { return prose(object.QuoteAll(words)) }

func (v *validator) report(kind declaration.ProblemKind, at yamlfile.Path, format string, arguments []any) {
	if v.templated[at.String()] {
		return
	}
	for i, argument := range arguments {
		if text, is := argument.(string); is {
			arguments[i] = object.Quote(text)
		}
	}
	key := v.keyOf(at)
	if v.keys[key]++; v.keys[key] > 1 {
		key = fmt.Sprintf("%s #%d", key, v.keys[key])
	}
	message := at.Describe() + " " + fmt.Sprintf(format, arguments...)
	v.Problems = append(v.Problems, declaration.Problem{Kind: kind, Key: key, Message: message, At: v.Span(at)})
}

// keyOf writes a path with the names of list items in place of their positions.
func (v *validator) keyOf(at yamlfile.Path) string {
	steps := make([]string, len(at))
	for i, step := range at {
		if key, isKey := step.(string); isKey {
			steps[i] = key
			continue
		}
		item := at[:i+1]
		steps[i] = v.YAML.Text(item)
		for _, key := range []string{"group", "resource", "name"} {
			if name := v.YAML.Text(item.To(key)); name != "" {
				steps[i] += "/" + name
			}
		}
	}
	return strings.Join(steps, " ")
}

func (v *validator) file() {
	v.delimiters()
	switch at := (yamlfile.Path{"apiVersion"}); v.File.APIVersion {
	case APIVersion:
	case "":
		v.refuse(at, "is missing; start the file with %s", "apiVersion: "+APIVersion)
	default:
		v.refuse(at, "is %s; the only version is %s", v.File.APIVersion, APIVersion)
	}
	v.subsystemsKey()
	v.resources()
	v.capabilities()
	v.accounts()
	v.metrics()
	v.access()
}

func (v *validator) delimiters() {
	for at, text := range v.YAML.Texts() {
		if declaration.HasDelimiters(text) && !isCondition(at) {
			v.refuse(at, "contains `{{` or `}}`, which Helm would execute in the templates; write the plain value")
			v.templated[at.String()] = true
		}
	}
}

// isCondition tells the `when` of an entry, which has its own check, from an annotation of that name.
func isCondition(at yamlfile.Path) bool {
	if at[len(at)-1] != "when" {
		return false
	}
	_, inListItem := at[len(at)-2].(int)
	return inListItem || at[len(at)-2] == "prometheusAccess"
}

func (v *validator) subsystemsKey() {
	if len(v.File.Subsystems) == 0 {
		return
	}
	at := yamlfile.Path{"subsystems"}
	known := slices.Concat(deckhouse.PlatformSubsystems, v.module.Subsystems)
	lacking := map[string]bool{}
	for i, name := range v.File.Subsystems {
		if deckhouse.RetiredSubsystems[name] == "" && !slices.Contains(known, name) {
			v.refuse(at.To(i), "is %s, which is no subsystem of the platform or of `module.yaml`; %s", name, suggest(name, known))
		} else if !slices.ContainsFunc(v.module.Subsystems, func(listed string) bool { return deckhouse.Successor(listed) == deckhouse.Successor(name) }) {
			lacking[deckhouse.Successor(name)] = true
		}
	}
	const withdrawn = "was withdrawn from the format, and the platform's linter now reads only the list in `module.yaml`; "
	if len(lacking) == 0 {
		v.warn(at, withdrawn+"remove the key")
	} else {
		v.warn(at, withdrawn+"add %s there, and remove the key", quoteAll(object.SortedKeys(lacking)))
	}
}

// againstModule checks what only the module's name, namespace and subsystems decide.
func (v *validator) againstModule(templates []declaration.Template) {
	for i, r := range v.File.Resources {
		if len(r.System) > 0 && len(v.Subsystems) == 0 {
			v.refuse(yamlfile.Path{"resources", i, "system"}, "grants to subsystem roles, but the module is in no subsystem, so no role would collect it; list `subsystems` in `module.yaml`")
		}
	}
	for i, account := range v.File.ServiceAccounts {
		v.accountPlace(yamlfile.Path{"serviceAccounts", i}, account)
	}
	var objects []*declaration.Object
	for _, template := range templates {
		objects = append(objects, template.Objects...)
	}
	slices.SortStableFunc(objects, func(a, b *declaration.Object) int { return cmp.Compare(a.At.Line, b.At.Line) })
	first := map[object.ID]*declaration.Object{}
	for _, o := range objects {
		if other := first[o.ID]; other != nil {
			v.refuse(o.Source.Entry, "yields %s, as %s does, and Helm refuses a release with both; rename one", prose(o.Describe()), other.Source.Entry.String())
			continue
		}
		first[o.ID] = o
		if marker := o.Labels[deckhouse.MarkerLabel]; o.Class == declaration.Capability && len(marker) > validation.LabelValueMaxLength {
			v.refuse(v.definition(o), "yields the marker %s, but a label value has at most 63 characters and this has %d; shorten the action or the module's name", marker, len(marker))
		}
	}
}

// definition returns the key that brings a capability about.
func (v *validator) definition(capability *declaration.Object) yamlfile.Path {
	if v.YAML.Node(capability.Source.Entry) == nil {
		for _, grant := range capability.Grants {
			if !grant.Implied {
				return grant.Path
			}
		}
	}
	return capability.Source.Entry
}

// metricsPath leads to an entry of `prometheusAccess`, in either spelling.
func (d *Declaration) metricsPath(i int) yamlfile.Path {
	at := yamlfile.Path{"prometheusAccess"}
	if d.YAML.Node(at).Kind == yaml.MappingNode {
		return at
	}
	return at.To(i)
}

// boundNamePath leads to the name in an item of `bindClusterRoles`, in either spelling.
func (d *Declaration) boundNamePath(item yamlfile.Path) yamlfile.Path {
	if d.YAML.Node(item).Kind == yaml.MappingNode {
		return item.To("name")
	}
	return item
}
