package review

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/bounds"
	"github.com/rbacbot/rbacbot/internal/declaration/module"
	"github.com/rbacbot/rbacbot/internal/fix"
	"github.com/rbacbot/rbacbot/internal/gitops/deployed"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render"
	"github.com/rbacbot/rbacbot/internal/render/sources"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/rules/sync/draft"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// FirstDeclaration is the one that a unit's render gives. It is not on disk until Write.
type FirstDeclaration struct {
	*draft.Draft               // of a module
	Bounds       *bounds.Draft // of a chart or a kustomization
	Path         string        // in the repository
	Variants     int

	writer fix.Writer
}

// Write creates the file. It never replaces one.
func (d *FirstDeclaration) Write() error {
	if d.Bounds != nil {
		return d.writer.Write(map[string][]byte{d.Path: []byte(d.Bounds.Text)})
	}
	return d.writer.Write(map[string][]byte{d.Path: []byte(d.Text())})
}

// Init drafts the declaration of the unit in the working directory that is the one of Options.Paths.
func Init(ctx context.Context, options Options) (*FirstDeclaration, error) {
	w, err := open(ctx, options, true)
	if err != nil {
		return nil, err
	}
	defer w.Close()
	d := &FirstDeclaration{writer: fix.Writer{Root: w.Root, Read: w.Head}}
	if u := cmp.Or(unit.Find(w.Head, w.Paths[0]), w.Layout(object.Head).KustomizationAt(w.Paths[0])); u != nil && u.TakesBounds() {
		return d, w.initBounds(u, object.Quote(options.Paths[0]), d)
	}
	u, err := draft.Module(w.Head, w.Paths[0], object.Quote(options.Paths[0]))
	if err != nil {
		return nil, cmp.Or(w.Err(), err)
	}
	d.Path = u.File(declaration.FileName)
	evaluate := func(conditions []string) (*rules.Side, error) {
		side, err := w.renderUndeclared(u, d.Path, conditions)
		d.Variants = len(side.Renders)
		return side, err
	}
	side, err := evaluate(nil)
	if err == nil {
		d.Draft, err = draft.Write(side, evaluate)
	}
	return d, cmp.Or(w.Err(), err)
}

// renderUndeclared renders a module in every variant, and has Helm evaluate in each the conditions proposed for a file.
func (w *workspace) renderUndeclared(u *unit.Unit, file string, conditions []string) (*rules.Side, error) {
	needs := render.Declared{Covers: func(string) bool { return true }} // any template may become a declared one
	for _, text := range conditions {
		needs.Conditions = append(needs.Conditions, render.Condition{Text: text, At: object.Origin{File: file, Line: 1}})
	}
	pair := unit.Pair{Head: u}
	loaded := sources.Of(*u).Load(w.Change, render.Job{Pair: pair}, render.Options{Declared: func(*tree.Tree, unit.Unit) render.Declared { return needs }})
	defer loaded.Close()
	side := &rules.Side{Outcome: *loaded.Outcomes().Head, Declaration: module.Format.Load(w.Head, *u), Exclusions: w.settings.For(pair).Exclusions}
	// What a failing template holds would be missing from the declaration, and a fix might then remove it.
	for _, f := range side.Failures() {
		if f.Template != file {
			return side, fmt.Errorf("%s does not render, so nothing was written: %s; correct it, or supply what it needs with --set or --values", f.At, object.Printable(f.Message))
		}
	}
	return side, nil
}

// initBounds drafts the declaration of a chart or a kustomization, rendering each draft as a lint would.
func (w *workspace) initBounds(u *unit.Unit, given string, d *FirstDeclaration) (err error) {
	d.Bounds, d.Path, err = bounds.Write(w.Head, *u, given, func(files map[string][]byte) bounds.Rendering {
		edited := w.withEdits(files)
		planned := edited.planUnits()
		if deployed.HasRoots(edited.Change) { // a deployment gives the release its name and namespace
			planned = edited.planDeployments()
		}
		i := slices.IndexFunc(planned.Jobs, func(j render.Job) bool {
			return j.Current().Path == u.Path && j.Current().Kind == u.Kind && !j.IsOnlyDeployed()
		})
		if i < 0 {
			return bounds.Rendering{Outcome: &render.Outcome{}}
		}
		loaded := edited.load(planned.Jobs[i], false).loaded
		defer loaded.Close()
		return bounds.Rendering{Outcome: new(loaded.Outcomes().Head.WithParameters(w.Config.TemplateParameters))}
	})
	return cmp.Or(w.Err(), err)
}
