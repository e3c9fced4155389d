package review

import (
	"cmp"
	"context"
	"io/fs"
	"sync"

	"github.com/rbacbot/rbacbot/internal/cluster"
	"github.com/rbacbot/rbacbot/internal/config"
	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/bounds"
	"github.com/rbacbot/rbacbot/internal/declaration/module"
	"github.com/rbacbot/rbacbot/internal/gitops/deployed"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render"
	"github.com/rbacbot/rbacbot/internal/render/sources"
	"github.com/rbacbot/rbacbot/internal/rules/all"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// workspace is a change, and what its jobs share in one process.
type workspace struct {
	*render.Change
	options  Options
	settings *config.Run
	graphs   func() *deployed.Graphs // follows the roots at its first call
	cluster  *cluster.Repository
}

func (o Options) request() tree.Request {
	return tree.Request{Dir: o.Dir, Paths: o.Paths, Base: o.Base, Head: o.Head, ExactBase: o.ExactBase, Target: o.Target}
}

// open opens head and its merge base or, alone, one tree. Close the workspace after use.
func open(ctx context.Context, options Options, alone bool) (*workspace, error) {
	var trees *tree.Change
	var err error
	if alone {
		trees, err = options.request().OpenAlone(ctx, options.Head)
	} else {
		trees, err = options.request().Open(ctx, "", "")
	}
	if err != nil {
		return nil, err
	}
	w, err := configure(trees, options)
	if err == nil {
		err = w.settings.CheckLinterFiles() // a walk of the whole tree, which workers are spared
	}
	// What could not be read is the cause of whatever followed.
	if err = cmp.Or(trees.Err(), err); err != nil {
		trees.Close()
		return nil, err
	}
	return w, nil
}

// configure reads the configuration, and the values given on the command line.
func configure(trees *tree.Change, options Options) (*workspace, error) {
	onDisk := options.request().OnDisk
	choice := config.Choice{File: options.ConfigFile, OnDisk: onDisk(options.ConfigFile), FromTarget: options.ConfigFromBase}
	settings, err := config.Settle(trees, choice, all.Families.Catalogue())
	if err != nil {
		return nil, err
	}
	values, err := sources.GivenValues(options.ValueFiles, options.Set, onDisk)
	setup := render.Setup{Config: settings.Config, Needs: all.Families.Needs(), Values: values, Namespace: options.Namespace}
	return newWorkspace(render.NewChange(trees, setup), options, settings), err
}

func newWorkspace(c *render.Change, options Options, settings *config.Run) *workspace {
	graphs := sync.OnceValue(func() *deployed.Graphs {
		return deployed.Follow(c, deployed.Origin{URL: options.URL, Branch: options.Branch, Base: options.Base})
	})
	defaults := func(files *tree.Tree, u unit.Unit) *object.Render {
		return sources.Defaults(c, files, u, render.Options{Declared: declarations{}.load})
	}
	return &workspace{c, options, settings, graphs, &cluster.Repository{Change: c, Graphs: graphs, Defaults: defaults}}
}

// withEdits returns the workspace with those files, if any, laid over its head.
func (w *workspace) withEdits(files map[string][]byte) *workspace {
	if files == nil {
		return w
	}
	return newWorkspace(render.NewChange(w.WithEdits(files), w.Setup), w.options, w.settings)
}

// declarations holds a unit's declaration in each tree in which it was rendered.
type declarations map[fs.FS]*declaration.Declaration

func (known declarations) of(files fs.FS, u unit.Unit) *declaration.Declaration {
	if known[files] == nil {
		known[files] = cmp.Or(module.Format.Load(files, u), bounds.Format.Load(files, u))
	}
	return known[files]
}

func (known declarations) load(files *tree.Tree, u unit.Unit) (needs render.Declared) {
	if d := known.of(files, u); d != nil {
		needs.Covers, needs.PassedOn = d.Covers, d.Access != nil
		for _, condition := range d.Conditions() {
			needs.Conditions = append(needs.Conditions, render.Condition(condition))
		}
	}
	return needs
}
