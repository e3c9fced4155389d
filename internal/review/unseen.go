package review

import (
	"cmp"
	"path"
	"slices"

	"github.com/rbacbot/rbacbot/internal/gitops"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
	renderrules "github.com/rbacbot/rbacbot/internal/rules/render"
	"github.com/rbacbot/rbacbot/internal/unit"
	"github.com/rbacbot/rbacbot/internal/unseen"
)

func (w *workspace) change() unseen.Change {
	return unseen.Change{Base: w.base, Head: w.head, Diff: w.diff}
}

// judgeGaps marks the gaps that the change reaches into, and adds their findings.
func (w *workspace) judgeGaps(part *report.Report) {
	if w.diff == nil {
		return
	}
	r := &unitReview{workspace: w, config: w.config}
	for _, u := range part.Units {
		for i, gap := range u.Gaps {
			u.Gaps[i].Changed = w.change().Reaches(gap)
		}
		for _, f := range r.reportable(renderrules.OfGaps(u.Gaps)) {
			part.Findings = append(part.Findings, w.describeIn(u.Path, f.At.File, f, true))
		}
	}
}

// hidesRBAC reports whether the change seems to alter RBAC in what a failure keeps from rendering: its
// template, helpers and values, or all of the unit if that does not load.
func (r *unitReview) hidesRBAC(side *rules.Side) bool {
	base, head := r.layouts()
	inputs := slices.Concat(base.Inputs(*cmp.Or(r.pair.Base, r.pair.Head)), head.Inputs(side.Unit))
	rendered := rbacObjects(side.Renders...)
	_, found := r.change().RBACIn(slices.DeleteFunc(slices.Clone(r.diff.Files), func(name string) bool {
		isInput := slices.Contains(inputs, name) || (!side.Unit.IsStatic() && unit.Affected(r.head, side.Unit.Path, []string{name}))
		return !isInput || slices.ContainsFunc(rendered, func(o *object.Object) bool { return o.Template == name && !side.Defaults().Failed(name) })
	}))
	return found
}

// baseGaps accounts for what does not render in the base.
func (r *unitReview) baseGaps(pass *rules.Pass) (gaps []object.Gap) {
	for _, f := range pass.Base.Failures() {
		gap := object.Gap{Origin: f.At, Changed: true, Reason: "this does not render in the base, so gains and losses here are not listed"}
		switch {
		case pass.Head == nil:
		case slices.ContainsFunc(pass.Head.Failures(), func(still object.Failure) bool { return still.Template == f.Template }):
			gap.Reason = "this does not render, in the base either, so gains and losses here are not listed: " + object.Quote(f.Message)
		default:
			uncompared := slices.DeleteFunc(rbacObjects(pass.Head.Renders...), func(o *object.Object) bool { return pass.Base.Unloadable == nil && o.Template != f.Template })
			if at, found := r.change().NewGrant(uncompared); found {
				gap.Origin, gap.HidesRBAC = at, true
				gap.Reason = object.Quote(f.Template) + " does not render in the base, so there is nothing to compare this with. Repair that in a pull request of its own"
			}
		}
		gaps = append(gaps, gap)
	}
	return gaps
}

// weighDependencies looks for RBAC in the changed values of the dependencies that were not fetched.
func (r *unitReview) weighDependencies(pass *rules.Pass, gaps []object.Gap) {
	for _, f := range r.pair.Archives {
		i := slices.IndexFunc(gaps, func(g object.Gap) bool { return g.Origin == f.At && g.Reason == f.Archive.Problem })
		if i < 0 || pass.Head == nil {
			continue
		}
		gaps[i].Changed, gaps[i].Kind = true, object.UnseenSource
		for _, d := range dependenciesOf(r.head, unitAt(r.head, r.pair.current().Path)) {
			for n, after := range pass.Head.Renders {
				if d.Chart != f.Chart || (after.Variant.Name == "" && after.Variant.Size() > 0) {
					continue
				}
				var before object.Render
				if pass.Base != nil && n < len(pass.Base.Renders) {
					before = *pass.Base.Renders[n]
				}
				within := func(values map[string]any) any {
					value, _ := object.Lookup(values, d.Path...)
					return object.Variant{Settings: []object.Setting{{Path: d.Path, Value: value}}}.Values()
				}
				gaps[i] = unseen.Given(gaps[i], within(before.Values), within(after.Values))
			}
		}
	}
}

// weighDeployment marks the gaps of a deployment that the change reaches, and puts them on a line that it changed.
func (r *unitReview) weighDeployment(d *deployment, gaps []object.Gap) []object.Gap {
	base, head := d.sides[baseSide], d.sides[headSide]
	if r.diff == nil || head == nil {
		return gaps
	}
	if base != nil {
		gaps = r.change().Compare(base.Render().Gaps, gaps)
	} else {
		gaps = r.change().Compare(nil, gaps)
	}
	for i, gap := range gaps {
		ofRoot := slices.ContainsFunc(head.Gaps, func(own object.Gap) bool { return own.Reason == gap.Reason })
		n := slices.IndexFunc(head.Sources, func(s *gitops.Source) bool {
			return (s.Remote != nil && s.VersionAt == gap.Origin) || (s.Kind == gitops.Opaque && ofRoot)
		})
		gap.Weighed = gap.Weighed || ofRoot || n >= 0
		gaps[i] = gap
		if n >= 0 {
			gaps[i] = r.weighSource(gap, d, n)
		} else if path.Ext(gap.File) == ".jsonnet" {
			gaps[i] = r.weighFiles(gap, func(name string) bool { return name == gap.File || path.Ext(name) == ".libsonnet" })
		}
	}
	return gaps
}

// weighSource weighs the gap for one of head's sources that is not rendered at all.
func (r *unitReview) weighSource(gap object.Gap, d *deployment, n int) object.Gap {
	base, head := d.sides[baseSide], d.sides[headSide]
	before, after := &gitops.Source{}, head.Sources[n]
	was, is := map[string]any{}, head.Given(after)
	if n < len(sourcesOf(base)) {
		before, was = base.Sources[n], base.Given(base.Sources[n])
	}
	if changed := changedPaths(object.Flatten(was), object.Flatten(is)); len(changed) > 0 || isRedefined(d.sides) {
		gap = unseen.Given(gap, was, is)
		if keys, found := unseen.ChangedRBAC(was, is); found {
			changed = [][]string{keys}
		}
		if len(changed) > 0 && (gap.HidesRBAC || !r.diff.Changed(gap.Origin, false)) {
			gap.Origin = r.lineOfChange(head, before, after, changed[0], gap.Origin)
		}
	}
	return r.weighFiles(gap, func(name string) bool { return hides(head, name) })
}

// lineOfChange returns the line of head at which a source's value changed, or else the given one.
func (r *unitReview) lineOfChange(d *gitops.Deployment, before, after *gitops.Source, keys []string, otherwise object.Origin) object.Origin {
	file := d.Root.Root().Origin().File
	for _, s := range []*gitops.Source{before, after} {
		if s.ValuesAt == nil {
			continue
		}
		if at, isSet := s.ValuesAt(keys); isSet && s == after && r.diff.Changed(at, false) {
			return at
		} else if isSet {
			file = at.File
		}
	}
	if !r.diff.Touches(file) || !r.head.Exists(file) {
		return otherwise
	}
	return r.change().LineOf(file, keys)
}

// weighFiles moves a gap to the changed ones of the files that it hides.
func (r *unitReview) weighFiles(gap object.Gap, hidden func(name string) bool) object.Gap {
	files := slices.DeleteFunc(slices.Clone(r.diff.Files), func(name string) bool { return !hidden(name) })
	if at, found := r.change().RBACIn(files); found && !gap.HidesRBAC {
		gap.Origin, gap.Changed, gap.HidesRBAC = at, true, true
	} else if len(files) > 0 && !gap.Changed {
		gap.Origin, gap.Changed = object.Origin{File: files[0], Line: 1}, true
	}
	return gap
}

// doubtLosses marks a unit's losses if the change also hands something new to a part of it that was not seen.
func doubtLosses(part *report.Report) {
	if !slices.ContainsFunc(part.Units[0].Gaps, func(g object.Gap) bool { return g.Changed && g.Kind == object.UnseenSource }) {
		return
	}
	for i, c := range part.Changes {
		if c.Direction == report.Lost && c.Fate == "" {
			part.Changes[i].Fate = report.Unsure
		}
	}
}

// hidesDeployedRBAC is hidesRBAC for a deployment that fails on both sides. A failure that is new in it counts as one.
func (r *unitReview) hidesDeployedRBAC(d *deployment, failures []object.Failure) bool {
	base, head := d.sides[baseSide], d.sides[headSide]
	old := base.Render()
	isNew := func(f object.Failure) bool { return old.Unloadable == nil && !old.Failed(f.Template) }
	_, inFiles := r.change().RBACIn(slices.DeleteFunc(slices.Clone(r.diff.Files), func(name string) bool { return !head.Reads(name) && !base.Reads(name) }))
	_, inValues := unseen.ChangedRBAC(base.Given(cmp.Or(r.mainSource(base), &gitops.Source{})), head.Given(cmp.Or(r.mainSource(head), &gitops.Source{})))
	return inFiles || inValues || slices.ContainsFunc(failures, isNew)
}

// staticGaps returns those of a kustomization or a folder of manifests, weighed against the base's.
func (r *unitReview) staticGaps() []object.Gap {
	switch {
	case r.diff == nil || r.after == nil:
		return cmp.Or(r.after, r.before).static.Gaps
	case r.before == nil || r.before.static == nil:
		return r.change().Compare(nil, r.after.static.Gaps)
	}
	return r.change().Compare(r.before.static.Gaps, r.after.static.Gaps)
}
