package review

import (
	"cmp"
	"context"
	"fmt"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/fix"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render/helm"
	"github.com/rbacbot/rbacbot/internal/render/helm/matrix"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/rules/sync/draft"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// FirstDeclaration is the rbac.yaml that a module's render gives. It is not on disk until Write.
type FirstDeclaration struct {
	*draft.Draft
	Path     string // in the repository
	Variants int

	writer fix.Writer
}

// Write creates the file. It never replaces one.
func (d *FirstDeclaration) Write() error {
	return d.writer.Write(map[string][]byte{d.Path: []byte(d.Text())})
}

// Init drafts the declaration of the module in the working directory that is the one of Options.Paths.
func Init(ctx context.Context, options Options) (*FirstDeclaration, error) {
	w, err := openDirectory(ctx, options)
	if err != nil {
		return nil, err
	}
	defer w.close()
	if err := w.configure(options); err != nil {
		return nil, err
	}
	module, err := w.undeclaredModule(object.Quote(options.Paths[0]))
	if err != nil {
		return nil, cmp.Or(w.unread(), err)
	}
	d := &FirstDeclaration{Path: module.File(declaration.FileName), writer: fix.Writer{Root: w.root, Read: w.head}}
	evaluate := func(conditions []string) (*rules.Side, error) {
		side, err := w.renderModule(module, conditions)
		d.Variants = len(side.Renders)
		return side, err
	}
	side, err := evaluate(nil)
	if err == nil {
		d.Draft, err = draft.Write(side, evaluate)
	}
	return d, cmp.Or(w.unread(), err)
}

// undeclaredModule returns the module at the workspace's path, if a first declaration can be written there.
func (w *workspace) undeclaredModule(given string) (*unit.Unit, error) {
	module := unitAt(w.head, w.paths[0])
	switch {
	case module == nil || module.Kind != unit.Module:
		return nil, fmt.Errorf("%s is not a Deckhouse module: name the folder whose `module.yaml` gives a `name` and a `namespace`", given)
	case module.OverlayOf != "":
		return nil, fmt.Errorf("%s is an edition overlay, and one file declares all editions: name %s", given, object.Quote(module.OverlayOf))
	case module.Problem != "":
		return nil, fmt.Errorf("%s:%d must be corrected first: %s", module.File("module.yaml"), module.ProblemLine, object.Printable(module.Problem))
	}
	if hidden := w.head.UnseenBelow(module.File("templates")); len(hidden) > 0 {
		return nil, fmt.Errorf("nothing was written: %s %w", object.Quote(hidden[0].Path), hidden[0].Reason)
	}
	if _, err := w.head.Lstat(module.File(declaration.FileName)); err == nil {
		return nil, fmt.Errorf("%s exists, and is never replaced: update it with `rbacbot fix --follow templates`, or delete it to start over",
			object.Quote(module.File(declaration.FileName)))
	}
	return module, nil
}

// renderModule renders a module in every variant, and has Helm evaluate the conditions in each.
func (w *workspace) renderModule(module *unit.Unit, conditions []string) (*rules.Side, error) {
	at := object.Origin{File: module.File(declaration.FileName), Line: 1}
	r := &unitReview{workspace: w, config: w.configOf(pair{Head: module}), pair: pair{Head: module}, session: helm.NewSession()}
	for _, text := range conditions {
		r.proposed = append(r.proposed, helm.Condition{Text: text, At: at})
	}
	r.after = r.load(w.head, *module, false)
	defer r.close()
	var m *matrix.Matrix
	if r.after.chart != nil {
		searched := r.after.matrixSide(nil)
		searched.Compared = func(string) bool { return true } // any template may become a declared one
		m = matrix.Search(searched)
	}
	side := r.after.side(m)
	// What a failing template holds would be missing from the declaration, and a fix might then remove it.
	for _, f := range side.Failures() {
		if f.Template != at.File {
			return side, fmt.Errorf("%s does not render, so nothing was written: %s; correct it, or supply what it needs with --set or --values", f.At, object.Printable(f.Message))
		}
	}
	return side, nil
}
