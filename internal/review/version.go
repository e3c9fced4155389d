package review

import (
	"errors"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/config"
	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/module"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render"
	"github.com/rbacbot/rbacbot/internal/render/helm"
	"github.com/rbacbot/rbacbot/internal/render/helm/matrix"
	"github.com/rbacbot/rbacbot/internal/render/static"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// version is a unit as one tree has it, loaded.
type version struct {
	files       *tree.Tree
	unit        unit.Unit
	declaration *declaration.Declaration
	exclusions  config.Exclusions

	chart      *helm.Chart    // nil if it did not load, or takes no values
	static     *static.Result // set for a unit that takes no values
	unloadable *object.Failure
	named      []object.Variant
	index      int // of its side in the matrix

	redeployed []*object.Render // for head with an edit, the unit's deployments
}

// load reads one version. What keeps it from loading is part of the result.
func (r *unitReview) load(files *tree.Tree, u unit.Unit, whole bool) *version {
	v := &version{files: files, unit: u, exclusions: r.config.Exclusions}
	if files == r.base && r.baseFailure != nil {
		v.unloadable = r.baseFailure
		return v
	}
	r.announce(files, u.Path)
	if u.IsStatic() {
		return r.loadStatic(files, u)
	}
	options := r.chartOptions(u)
	options.Workloads, options.Selection, options.Whole, options.Conditions = r.workloads, r.selection, whole, slices.Clone(r.proposed)
	if base, head := r.pair.Base, r.pair.Head; base != nil && head != nil && u.Kind == unit.Chart {
		options.KubeConstraints = []string{helm.KubeConstraint(r.base, base.Path), helm.KubeConstraint(r.head, head.Path)}
	}
	if v.declaration = module.Format.Load(files, u); v.declaration != nil {
		for _, condition := range v.declaration.Conditions() {
			options.Conditions = append(options.Conditions, helm.Condition(condition))
		}
	}
	var err error
	if v.named, err = r.namedVariants(files); err == nil {
		v.named = append(v.named, r.editionVariants(files, u)...)
		v.chart, err = r.session.Load(files, u, options)
	}
	if err != nil {
		at, message := object.Origin{File: u.Path, Line: 1}, err.Error()
		if fault, located := errors.AsType[*helm.Error](err); located {
			at, message = fault.At, fault.Message
		}
		v.unloadable = &object.Failure{Template: at.File, At: at, Message: message}
	}
	return v
}

func (v *version) close() {
	if v != nil && v.chart != nil {
		v.chart.Close()
	}
}

func (v *version) matrixSide(changed func(object.Origin) bool) matrix.Side {
	side := matrix.Side{Chart: v.chart, Named: v.named, Changed: changed}
	if v.declaration != nil {
		side.Compared = func(template string) bool {
			return slices.ContainsFunc(v.declaration.Templates, func(t declaration.Template) bool { return t.Path == template })
		}
	}
	return side
}

// side returns the version as rules see it.
func (v *version) side(m *matrix.Matrix) *rules.Side {
	if v == nil {
		return nil
	}
	side := &rules.Side{Outcome: render.Outcome{Files: v.files, Unit: v.unit, Unloadable: v.unloadable}, Declaration: v.declaration, Exclusions: v.exclusions}
	if v.chart != nil {
		coverage := m.Coverage(v.index)
		side.Renders, side.Broken = m.Renders(v.index), m.Broken(v.index)
		side.Gaps, side.Unreached = coverage.Gaps, coverage.Unreached
	}
	if v.static != nil && v.unloadable == nil {
		side.Renders = []*object.Render{&v.static.Render}
	}
	return side
}

// namedVariants reads the values that the repository names for the unit, as one side uses them.
//
// Those of the configuration are deployments, so each side has its own version of
// their files. Those under ci/ are mere samples, so both sides get head's.
func (r *unitReview) namedVariants(files *tree.Tree) ([]object.Variant, error) {
	var variants []object.Variant
	current := r.pair.current()
	configured := r.config.Unit(current.Path).Variants
	for _, name := range sortedKeys(configured) {
		readings, err := r.readings(object.Variant{Name: name, Files: configured[name]}, files)
		if err != nil {
			return nil, err
		}
		variants = append(variants, readings...)
	}
	samples, _ := r.head.ReadDir(current.File("ci")) // most charts have no such folder
	for _, sample := range samples {
		if name := path.Join("ci", sample.Name()); !sample.IsDir() && (strings.HasSuffix(name, ".yaml") || strings.HasSuffix(name, ".yml")) {
			// A sample that does not parse is somebody's test input, and no fault of the chart.
			readings, _ := r.readings(object.Variant{Name: name, Files: []string{current.File(name)}, Sample: true}, r.head)
			variants = append(variants, slices.DeleteFunc(readings, func(v object.Variant) bool { return len(v.Settings) == 0 })...)
		}
	}
	return variants, nil
}

// readVariant returns a named variant as Helm 3 reads it.
func (r *unitReview) readVariant(name string, valuesFiles []string, files *tree.Tree) (object.Variant, error) {
	readings, err := r.readings(object.Variant{Name: name, Files: valuesFiles}, files)
	if err != nil {
		return object.Variant{}, err
	}
	return readings[0], nil
}

// readings fills in a variant's values from its files. Helm 4's reading follows if it differs on either side.
func (r *unitReview) readings(v object.Variant, files *tree.Tree) ([]object.Variant, error) {
	var first, all map[string]any
	readsAlike := true
	for _, file := range v.Files {
		for _, side := range []*tree.Tree{r.base, r.head} {
			if side != nil {
				data, _ := side.ReadFile(file) // the side's own reading reports a fault
				values, _ := r.session.ParseValues(file, data)
				readsAlike = readsAlike && reflect.DeepEqual(values, r.session.Helm4Values(data))
			}
		}
		if !files.Exists(file) || files.Unseen(file) != nil {
			continue // the other side adds or removes it, or it has its gap
		}
		data, err := files.ReadFile(file)
		if err != nil {
			return nil, err
		}
		values, err := r.session.ParseValues(file, data)
		if err != nil {
			return nil, err
		}
		first, all = helm.MergeValues(first, values), helm.MergeValues(all, r.session.Helm4Values(data))
	}
	helm4 := v
	v.Settings, helm4.Settings, helm4.Helm4 = object.Flatten(first), object.Flatten(all), true
	if readsAlike {
		return []object.Variant{v}, nil
	}
	return []object.Variant{v, helm4}, nil
}
