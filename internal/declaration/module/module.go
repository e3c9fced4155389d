// Package module is Deckhouse's format of a declaration: it reads, validates, compiles and edits a module's rbac.yaml.
package module

import (
	"io/fs"
	"strconv"
	"strings"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// Format is the format of a Deckhouse module's rbac.yaml.
var Format declaration.Format = format{}

type format struct{}

func (format) Load(files fs.FS, u unit.Unit) *declaration.Declaration {
	if !u.IsModule() {
		return nil
	}
	return Load(files, u).Declaration
}

// Declaration is a compiled declaration, and what only this format knows of it.
type Declaration struct {
	*declaration.Declaration

	// These are set where YAML is.
	File       *File
	Subsystems []string // those that collect the system capabilities, sorted

	module unit.Unit
	chart  string // the chart's name
}

func newDeclaration(module unit.Unit) *Declaration {
	d := &Declaration{module: module, chart: module.Name}
	d.Declaration = &declaration.Declaration{Path: module.File(declaration.FileName), Content: d}
	return d
}

// Of returns the module's side of a declaration, or nil if there is none or it has another format.
func Of(d *declaration.Declaration) *Declaration {
	if d == nil {
		return nil
	}
	own, _ := d.Content.(*Declaration)
	return own
}

// Grantee knows the legacy roles and the module's own capabilities, which `resources` grants to.
func (d *Declaration) Grantee(o *object.Object) (lineage deckhouse.Lineage, key string) {
	if o.Kind != object.ClusterRole {
		return "", ""
	}
	if level := o.Annotations[deckhouse.AccessLevelAnnotation]; level != "" {
		return deckhouse.LegacyLineage, level
	}
	for _, lineage := range []deckhouse.Lineage{deckhouse.NamespaceLineage, deckhouse.SystemLineage} {
		action, named := strings.CutPrefix(o.Name, "d8:"+string(lineage)+"-capability:"+d.module.Name+":")
		if named && o.Labels[deckhouse.KindLabel] == "capability" && o.Labels[deckhouse.ModuleLabel] == d.module.Name {
			return lineage, deckhouse.KeyOf(action)
		}
	}
	return "", ""
}

// LabelLines returns the line under `metadata` that yields the labels. The
// platform's helper adds `heritage` and `module` by itself.
func (*Declaration) LabelLines(labels map[string]string) string {
	var pairs []string
	for _, key := range object.SortedKeys(labels) {
		if !deckhouse.IsCommonLabel(key) {
			pairs = append(pairs, strconv.Quote(key), strconv.Quote(labels[key]))
		}
	}
	dict := ""
	if len(pairs) > 0 {
		dict = " (dict " + strings.Join(pairs, " ") + ")"
	}
	return `  {{- include "helm_lib_module_labels" (list .` + dict + ") | nindent 2 }}\n"
}

// NamespaceValue derives the module's own namespace from the chart's name where it can.
func (d *Declaration) NamespaceValue(namespace string) string {
	if namespace == d.module.Namespace && d.module.Namespace == "d8-"+d.chart && d.chart == d.module.Name {
		return "d8-{{ $.Chart.Name }}"
	}
	return declaration.Scalar(namespace)
}

// ModuleCRDs returns the module's CRDs, whether it has a declaration or not.
func (d *Declaration) ModuleCRDs(files fs.FS) declaration.CRDs {
	if d.File != nil {
		return d.CRDs
	}
	return declaration.FindCRDs(files, d.module)
}

// ScopeAmong returns the scope of an entry's resource: by the module's CRDs, else
// as built into Kubernetes, else as the entry says.
func (r Resource) ScopeAmong(crds declaration.CRDs) declaration.Scope {
	name, _, _ := strings.Cut(r.Resource, "/")
	if crd, shipped := crds.Find(r.Group, name); shipped && crd.Scope.IsValid() {
		return crd.Scope
	}
	// A RoleBinding can let its subject read its own Namespace, so the entry decides.
	if r.Group == "" && name == "namespaces" && r.Scope.IsValid() {
		return r.Scope
	}
	if scope := declaration.BuiltInScope(r.Group, name); scope != "" || !r.Scope.IsValid() {
		return scope
	}
	return r.Scope
}
