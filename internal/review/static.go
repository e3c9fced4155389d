package review

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/fix"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render/static"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
	rbacrules "github.com/rbacbot/rbacbot/internal/rules/rbac"
	"github.com/rbacbot/rbacbot/internal/tree"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// loadStatic renders one version of a kustomization or a manifests unit.
func (w *workspace) loadStatic(files *tree.Tree, u unit.Unit) *version {
	options := static.Options{Namespace: cmp.Or(w.namespace, w.config.Unit(u.Path).Namespace)}
	if w.diff != nil {
		options.Base, options.Head, options.Touches = w.base, w.head, w.diff.Touches
	}
	v := &version{files: files, unit: u, static: static.Render(files, u, options)}
	v.unloadable = v.static.Unloadable
	return v
}

// staticInputs returns the paths of head that a kustomization or a manifests unit is made from; none for other kinds.
func (w *workspace) staticInputs(u unit.Unit) []string {
	_, head := w.layouts()
	return head.Inputs(u)
}

// reads reports whether one of the files, which are sorted, can alter a unit of head.
func (w *workspace) reads(u unit.Unit, files []string) bool {
	if !u.IsStatic() {
		return unit.Affected(w.head, u.Path, files)
	}
	return slices.ContainsFunc(w.staticInputs(u), func(input string) bool { return slices.Contains(files, input) })
}

// tryStatic reviews an edited tree as head was.
func (r *unitReview) tryStatic(files *tree.Tree, known rules.FaultSet) (*fix.Trial, error) {
	edited := r.loadStatic(files, r.after.unit)
	if edited.unloadable != nil {
		return nil, fmt.Errorf("%s would not load", object.Quote(edited.unloadable.Template))
	}
	return &fix.Trial{
		Before: []*object.Render{&r.after.static.Render}, After: []*object.Render{&edited.static.Render},
		Known: known, Findings: r.judgeHead(r.pass(nil, edited)),
	}, nil
}

var (
	// A unit that takes no values has no default ones to speak of.
	withoutValues = strings.NewReplacer(", with default values", "", " with default values", "")

	// substitution is text that Flux, envsubst or a template engine replaces before the API server sees it.
	substitution = regexp.MustCompile(`^[^#]*(\$\{|\$\(|\$[A-Z_]{2}|\{\{|<[\w -]+>)`)
)

// finishStatic fits the result to a unit that takes no values. It is empty if the unit turned out to have nothing to do with access.
func (r *unitReview) finishStatic(result report.Report) report.Report {
	if len(result.Changes) == 0 && !r.concerns(r.before) && !r.concerns(r.after) {
		return report.Report{}
	}
	result.Findings = slices.DeleteFunc(result.Findings, r.isNotAppliedAsWritten)
	var causes []object.Span
	if r.after != nil && r.after.unit.Kind == unit.Kustomization {
		causes = r.changedKustomizations(r.after.unit.Path)
	}
	for i := range result.Findings {
		f := &result.Findings[i]
		f.Message = withoutValues.Replace(f.Message)
		if f.New && r.diff != nil && !r.diff.Changed(f.Start(), f.InBase) {
			f.Related = append(f.Related, causes...)
		}
	}
	return result
}

// isNotAppliedAsWritten reports whether a finding is about text that the API server will not get:
// a placeholder, or an unlisted file beside a kustomization, which may be a patch and so incomplete.
func (r *unitReview) isNotAppliedAsWritten(f report.Finding) bool {
	_, head := r.layouts()
	if u := r.pair.current(); f.Rule == rbacrules.Invalid.ID && u.Kind == unit.Manifests && head.Kustomization(u.Path) != nil {
		return true
	}
	return strings.HasPrefix(f.Rule, "rbac/") && f.Rule != rbacrules.RoleRefChanged.ID && substitution.MatchString(f.Source)
}

// concerns reports whether a version may hold RBAC; for plain manifests, in a file that changed.
func (r *unitReview) concerns(v *version) bool {
	if v == nil || !v.static.Concerned {
		return false
	}
	if r.diff == nil || r.pair.current().Kind == unit.Kustomization {
		return true
	}
	return slices.ContainsFunc(v.static.Objects, func(o *object.Object) bool { return o.ConcernsAccess() && r.diff.Touches(o.Template) }) ||
		slices.ContainsFunc(v.static.Failures, func(f object.Failure) bool { return r.diff.Touches(f.Template) })
}

// changedKustomizations returns the first changed lines of each kustomization file that a folder of head builds: a finding on an unchanged line goes there.
func (r *unitReview) changedKustomizations(dir string) []object.Span {
	if r.diff == nil {
		return nil
	}
	_, head := r.layouts()
	var spans []object.Span
	for _, k := range head.Parts(dir) {
		if hunks := r.diff.Hunks(k.Path); len(hunks) > 0 {
			spans = append(spans, object.Origin{File: k.Path, Line: hunks[0].Head.Line}.Span())
		}
	}
	return spans
}
