// Package static renders the units that take no values: plain manifests and kustomizations.
package static

import (
	"cmp"
	"io/fs"
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render/helm"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// Result is a unit's one render.
type Result struct {
	object.Render
	Gaps []object.Gap

	// Unloadable says why a kustomization does not build. The render is then void.
	Unloadable *object.Failure

	// Concerned is false if nothing suggests that the unit holds RBAC.
	Concerned bool
}

// Options says how a unit is deployed, and what a review knows of its files.
type Options struct {
	Namespace string // for objects that name none; empty for "default"

	// Base and Head are the trees of the change, and Touches tells the files that differ. All are nil in a lint.
	Base, Head *tree.Tree
	Touches    func(file string) bool

	// Charts, if set, inflates `helmCharts`: the local ones, and those that it has an archive of.
	Charts *helm.Session

	// Vital, if set, is asked about each manifest that does not parse: is that a failure even if it shows no RBAC?
	Vital func(text []byte) bool
}

// Render renders the sources of a unit. It reads nothing but the tree.
func Render(files *tree.Tree, u unit.Unit, options Options) *Result {
	options.Namespace = cmp.Or(options.Namespace, "default")
	result := &Result{}
	for _, source := range u.Sources {
		if info, err := fs.Stat(files, source); err == nil && info.IsDir() {
			result.addKustomization(files, source, options)
		} else {
			result.addManifest(files, source, options)
		}
	}
	result.Concerned = result.Concerned || slices.ContainsFunc(result.Objects, isRBAC)
	return result
}

func isRBAC(o *object.Object) bool { return o.ConcernsAccess() }

// SyntaxFailure places a YAML library's message among the lines that it was given.
func SyntaxFailure(lines []object.Line, err error) *object.Failure {
	line, cause, _ := object.SyntaxProblem(err)
	at := lines[min(line, len(lines))-1].Origin
	return &object.Failure{Template: at.File, At: at, Message: "it is not valid YAML: " + cause}
}

func textOf(lines []object.Line) string { return (&object.Object{Lines: lines}).Text() }
