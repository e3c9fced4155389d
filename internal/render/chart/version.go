package chart

import (
	"cmp"
	"errors"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render"
	"github.com/rbacbot/rbacbot/internal/render/helm"
	"github.com/rbacbot/rbacbot/internal/render/helm/matrix"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// Version is a chart as one tree has it.
type Version struct {
	Files      *tree.Tree
	Unit       unit.Unit
	Chart      *helm.Chart // nil if it did not load
	Unloadable *object.Failure
	Named      []object.Variant
	Index      int // of its side in the matrix

	declared render.Declared
	beside   func(v object.Variant, sameName bool) *object.Render
}

// LoadVersion reads one version. What keeps it from loading is part of the result.
func (l *Loaded) LoadVersion(files *tree.Tree, u unit.Unit) *Version { return l.load(files, u, false) }

func (l *Loaded) load(files *tree.Tree, u unit.Unit, whole bool) *Version {
	v := &Version{Files: files, Unit: u}
	if files == l.Base && l.BaseFailure != nil {
		v.Unloadable = l.BaseFailure
		return v
	}
	l.Announce(files, u.Path)
	if l.options.Declared != nil {
		v.declared = l.options.Declared(files, u)
	}
	options := l.HelmOptions(u)
	options.Workloads, options.Selection, options.Whole, options.Conditions = l.workloads, l.Selection, whole, v.declared.Conditions
	if base, head := l.job.Base, l.job.Head; base != nil && head != nil && u.Kind == unit.Chart {
		options.KubeConstraints = []string{helm.KubeConstraint(l.Base, base.Path), helm.KubeConstraint(l.Head, head.Path)}
	}
	var err error
	if v.Named, err = l.namedVariants(files); err == nil {
		v.Named = append(v.Named, l.editionVariants(files, u)...)
		v.Chart, err = l.Session.Load(files, u, options)
		v.beside = l.secondRelease(v, options)
	}
	if err != nil {
		at, message := object.Origin{File: u.Path, Line: 1}, err.Error()
		if fault, located := errors.AsType[*helm.Error](err); located {
			at, message = fault.At, fault.Message
		}
		v.Unloadable = &object.Failure{Template: at.File, At: at, Message: message}
	}
	return v
}

// HelmOptions returns the release, the namespace and the values: those given, or else a deployment's.
func (l *Loaded) HelmOptions(u unit.Unit) helm.Options {
	configured := l.Config.Unit(u.Path)
	return helm.Options{
		Release: cmp.Or(configured.Release, l.options.Release), Namespace: cmp.Or(l.Namespace, configured.Namespace, l.options.Namespace),
		Settings: object.Variant{Settings: l.options.Values}.With(l.Values...).Settings, Kinds: l.Needs.Kinds,
	}
}

// Loads reports whether there is such a version, and it can be rendered.
func (v *Version) Loads() bool { return v != nil && v.Chart != nil }

// Close ends the version's executions of Helm. It may be nil.
func (v *Version) Close() {
	if v.Loads() {
		v.Chart.Close()
	}
}

func (v *Version) matrixSide() matrix.Side {
	return matrix.Side{Chart: v.Chart, Named: v.Named, Compared: v.declared.Covers, PassedOn: v.declared.PassedOn}
}

func (v *Version) outcome(m *matrix.Matrix) *render.Outcome {
	if v == nil {
		return nil
	}
	o := &render.Outcome{Files: v.Files, Unit: v.Unit, Unloadable: v.Unloadable, Beside: v.beside}
	if v.Loads() {
		coverage := m.Coverage(v.Index)
		o.LacksWorkloads, o.Incomplete = !v.Chart.RendersWorkloads(), len(v.Chart.Gaps)+len(v.Chart.MissingDependencies)+len(coverage.Unreached) > 0
		o.Logic = v.Chart.Logic()
		o.Renders, o.Broken, o.Gaps, o.Unreached = m.Renders(v.Index), m.Broken(v.Index), coverage.Gaps, coverage.Unreached
	}
	return o
}
