// Package declaration reads a module's rbac.yaml, validates it, and compiles it
// to the objects and the template text that it stands for.
package declaration

import (
	"io/fs"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// FileName is the declaration's name in a module's folder.
const FileName = "rbac.yaml"

// Declaration is what a module's rbac.yaml says, or why that is not known.
type Declaration struct {
	Path   string // of rbac.yaml in the repository
	Exists bool
	Text   string // the file's content

	// Problems lists errors and warnings. After any error, Templates is empty.
	Problems []Problem

	// Templates are the declared files, sorted by path.
	Templates []Template
}

// Load reads the declaration of a module. Whatever is wrong with it is among its Problems.
func Load(files fs.FS, module unit.Unit) *Declaration {
	d := &Declaration{Path: module.File(FileName)}
	text, err := fs.ReadFile(files, d.Path)
	d.Exists, d.Text = err == nil, string(text)
	return d
}

// ProblemKind tells the stages of reading apart.
type ProblemKind int

// The kinds of problem. All but Warning stop the comparison with the templates.
const (
	InOverlay ProblemKind = iota
	OldShape
	Unparsable
	BadModuleYAML
	Invalid
	Warning
)

// Problem is one thing that is wrong with a declaration.
type Problem struct {
	Kind    ProblemKind
	Key     string // names it without line numbers or list positions
	Message string
	At      object.Span
}

// Usable reports whether the declaration exists and compiled.
func (d *Declaration) Usable() bool {
	for _, p := range d.Problems {
		if p.Kind != Warning {
			return false
		}
	}
	return d.Exists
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

	// BaseName is the name that the format's base form derives, where the extended form derives another.
	BaseName string
}

// Grant is one rule of a declared role.
type Grant struct {
	Rule rbacv1.PolicyRule
	When string      // its own condition, inside the object's; empty for always
	At   object.Span // the verbs or the rule in rbac.yaml; the object's entry for an implied rule
}

// Condition is a `when` and the first line that states it.
type Condition struct {
	Text string
	At   object.Origin
}

// Conditions lists every distinct When of the declared objects and grants.
func (d *Declaration) Conditions() []Condition {
	var conditions []Condition
	seen := map[string]bool{"": true}
	add := func(text string, at object.Span) {
		if !seen[text] {
			seen[text] = true
			conditions = append(conditions, Condition{Text: text, At: at.Start()})
		}
	}
	for _, template := range d.Templates {
		for _, o := range template.Objects {
			add(o.When, o.At)
			for _, grant := range o.Grants {
				add(grant.When, grant.At)
			}
		}
	}
	return conditions
}
