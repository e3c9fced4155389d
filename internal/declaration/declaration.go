// Package declaration is what a unit says that it grants, compiled to objects with
// conditions and lines, whichever format it was written in.
package declaration

import (
	"io/fs"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/unit"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// FileName is the declaration's name in a unit's folder.
const FileName = "rbac.yaml"

// Format is one way to write a declaration.
type Format interface {
	// Load returns nil for a unit that takes no declaration of this format. Whatever is wrong with one is among its Problems.
	Load(files fs.FS, u unit.Unit) *Declaration
}

// Content is a declaration as its format knows it. It also implements repair.Editable.
type Content interface {
	// Grantee returns the lineage and the key under which the file would grant to a rendered role.
	// Every other object that is not declared is foreign, and has none.
	Grantee(o *object.Object) (lineage deckhouse.Lineage, key string)

	// LabelLines and NamespaceValue spell those parts of `metadata` as the unit's templates do.
	LabelLines(labels map[string]string) string
	NamespaceValue(namespace string) string
}

// Declaration is what a unit's rbac.yaml says, or why that is not known.
type Declaration struct {
	Path    string // of rbac.yaml in the repository
	Exists  bool
	Text    string // the file's content
	Content Content
	Access  Access // set in place of Content and Templates by a format that names no objects

	// Problems lists errors and warnings. After one that stops, Templates is empty.
	Problems []Problem

	// Templates are the declared files, sorted by path.
	Templates []Template

	Exceptions []*Exception

	// The rest is set once the file parses, valid or not, unless it lies in an overlay.

	YAML *yamlfile.File // its nodes, and the lines of a path
	CRDs CRDs           // the unit's own
}

// Span returns the lines of rbac.yaml at a path, or the nearest line if the path is not written.
func (d *Declaration) Span(path yamlfile.Path) object.Span {
	first, last := d.YAML.Lines(path)
	return object.Span{File: d.Path, Line: first, EndLine: last}
}

// Covers reports whether a template is held to the declaration.
func (d *Declaration) Covers(template string) bool {
	excepted := func(e *Exception) bool {
		return slices.ContainsFunc(e.Facts, func(s Stated) bool { return s.Key == File && strings.HasSuffix(template, s.Value) })
	}
	return slices.ContainsFunc(d.Templates, func(t Template) bool { return t.Path == template }) || slices.ContainsFunc(d.Exceptions, excepted)
}

// SpanOf returns the lines of a key of an object's entry, or of the nearest key around it that is written.
func (d *Declaration) SpanOf(o *Object, path yamlfile.Path) object.Span {
	for ; len(path) > 1; path = path[:len(path)-1] {
		if d.YAML.Node(path) != nil {
			return d.Span(path)
		}
	}
	return o.At
}

// ProblemKind tells the stages of reading apart.
type ProblemKind int

// The kinds of problem. All but Warning and Open stop the comparison with the templates.
const (
	InOverlay ProblemKind = iota
	OldShape
	Unparsable
	BadModuleYAML
	Invalid
	Warning
	Open // it suspends only the key that it is about
)

// Problem is one thing that is wrong with a declaration.
type Problem struct {
	Kind    ProblemKind
	Key     string // names it without line numbers or list positions
	Message string
	At      object.Span
}

// Stops reports whether nothing can be compared while the problem lasts.
func (p Problem) Stops() bool { return p.Kind != Warning && p.Kind != Open }

// Usable reports whether the declaration exists and compiled.
func (d *Declaration) Usable() bool {
	return d.Exists && !slices.ContainsFunc(d.Problems, Problem.Stops)
}

// Template is a file in which the declaration puts objects. It need not exist.
type Template struct {
	Path    string // in the repository
	Objects []*Object
}

// Class is the way a declared object is compared.
type Class int

// The classes.
const (
	NamedObject Class = iota
	LegacyRole
	Capability
)

// Object is a declared object. The embedded Rules hold every rule, conditional or not.
type Object struct {
	object.Object
	Class  Class
	When   string      // the condition of the whole object; empty for always
	Grants []Grant     // one for each of Rules
	At     object.Span // the entry of rbac.yaml that it comes from
	WhenAt object.Span // the line that states When; for a role under its rules' conditions, the first rule's
	Source Source

	// BaseName is the name that the format's base form derives, where the extended form derives another.
	BaseName string
}

// Grant is one rule of a declared role.
type Grant struct {
	Rule rbacv1.PolicyRule
	When string      // its own condition, inside the object's; empty for always
	At   object.Span // the verbs or the rule in rbac.yaml; the object's entry for an implied rule

	// WhenAt is the `when` of the rule's entry under `resources`, even if the role has taken it over.
	WhenAt object.Span

	// Implied marks a rule that the format adds and rbac.yaml does not spell out:
	// on the module's ModuleConfig, or on the metrics of its workloads.
	Implied bool

	// Entry is the rule's item of `resources`, whose `when` guards it; nil for other rules.
	Entry yamlfile.Path

	// Path leads to the verbs under Entry, to the policy rule, or to the workload
	// names of a metrics rule. It is nil for the rule on the ModuleConfig.
	Path yamlfile.Path
}

// Source says which keys of rbac.yaml decide an object. A path is nil where the
// format has no key for that part, and is set even if the file leaves the key out.
type Source struct {
	// Entry is the mapping that yields the object, or a plain name in
	// `bindClusterRoles`. For a capability it is its key under `capabilities`.
	Entry yamlfile.Path

	Name        yamlfile.Path // the key that replaces the derived name
	Rules       yamlfile.Path // a list of policy rules
	Subjects    yamlfile.Path
	RoleRef     yamlfile.Path // the name of a role that is bound but not produced
	Labels      yamlfile.Path
	Annotations yamlfile.Path
	When        yamlfile.Path
	Automount   yamlfile.Path
	Texts       yamlfile.Path // the mapping with a capability's `title` and `description`
	Level       yamlfile.Path // of a capability with a custom action

	// For a role made from `resources`, an entry grants to it under Lineage and then Key.
	Lineage deckhouse.Lineage
	Key     string // a level or a custom action
}

// Condition is a `when` and the first line that states it.
type Condition struct {
	Text string
	At   object.Origin
}

// Conditions lists every distinct When of the declared objects and grants.
func (d *Declaration) Conditions() []Condition {
	if d.Access != nil {
		return d.Access.Conditions()
	}
	var conditions []Condition
	index := map[string]int{}
	add := func(text string, at object.Span) {
		switch i, seen := index[text]; {
		case text == "" || IsTODO(text):
		case !seen:
			index[text] = len(conditions)
			conditions = append(conditions, Condition{Text: text, At: at.Start()})
		case at.Line < conditions[i].At.Line:
			conditions[i].At = at.Start()
		}
	}
	for _, template := range d.Templates {
		for _, o := range template.Objects {
			add(o.When, o.WhenAt)
			for _, grant := range o.Grants {
				add(grant.When, grant.WhenAt)
			}
		}
	}
	for _, e := range d.Exceptions {
		for _, s := range e.Facts {
			add(s.When, s.At)
		}
	}
	return conditions
}

// IsTODO reports whether a value is a placeholder for a decision.
func IsTODO(value string) bool { return strings.HasPrefix(value, "TODO") }

// Rule is a policy rule as a person writes it.
type Rule struct {
	APIGroups       []string `yaml:"apiGroups,omitempty,flow"`
	Resources       []string `yaml:"resources,omitempty,flow"`
	ResourceNames   []string `yaml:"resourceNames,omitempty,flow"`
	NonResourceURLs []string `yaml:"nonResourceURLs,omitempty,flow"`
	Verbs           []string `yaml:"verbs,flow"`
}

// RuleOf is the inverse of PolicyRule.
func RuleOf(r rbacv1.PolicyRule) Rule {
	return Rule{APIGroups: r.APIGroups, Resources: r.Resources, ResourceNames: r.ResourceNames, NonResourceURLs: r.NonResourceURLs, Verbs: r.Verbs}
}

// PolicyRule returns the rule as Kubernetes has it.
func (r Rule) PolicyRule() rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: r.APIGroups, Resources: r.Resources, ResourceNames: r.ResourceNames, NonResourceURLs: r.NonResourceURLs, Verbs: r.Verbs}
}
