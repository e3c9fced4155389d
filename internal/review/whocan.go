package review

import (
	"cmp"
	"context"
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
)

// WhoCan finds who holds a permission in the working directory.
func WhoCan(ctx context.Context, options Options, question rbac.Question) (*report.Holdings, error) {
	workers, err := newPool(ctx)
	if err != nil {
		return nil, err
	}
	defer workers.close()
	w, err := openDirectory(ctx, options)
	if err != nil {
		return nil, err
	}
	defer w.close()
	options.Question = &question
	if err := w.configure(options); err != nil {
		return nil, err
	}
	planned, err := w.plan(ctx, workers, options)
	if err != nil {
		return nil, err
	}
	results, err := workers.reviewAll(ctx, w, options, slices.DeleteFunc(planned.Jobs, func(p pair) bool { return p.Job != unitJob }))
	if err != nil {
		return nil, err
	}
	if planned.failed != nil {
		results = append(results, *planned.failed)
	}
	results = append(results, w.pointedPart(results))
	found := &report.Holdings{Schema: report.Schema, Permission: question.Permission}
	for _, result := range results {
		for _, f := range result.Part.Findings { // that of a worker that was stopped
			result.Part.Units[0].Gaps = append(result.Part.Units[0].Gaps, object.Gap{Origin: f.Start(), Reason: f.Message})
		}
		found.Units, found.Holdings = append(found.Units, result.Part.Units...), append(found.Holdings, result.Holdings...)
	}
	// A role that its own folder leaves unbound may be bound by another.
	type grant struct {
		object.ID
		object.Origin
	}
	bound := map[grant]bool{}
	for _, h := range found.Holdings {
		bound[grant{h.Role, h.Origin}] = bound[grant{h.Role, h.Origin}] || h.Subject != nil
	}
	found.Holdings = slices.DeleteFunc(found.Holdings, func(h report.Holding) bool { return h.Subject == nil && bound[grant{h.Role, h.Origin}] })
	return found, nil
}

// ask answers for one unit. The result is empty for a folder that holds no RBAC.
func (w *workspace) ask(p pair, question rbac.Question) unitResult {
	r := w.newUnitReview(p)
	defer r.close()
	concerned := slices.ContainsFunc(r.deployments, (*deployment).concernsAccess)
	if (p.OnlyDeployed || p.Head.IsStatic()) && !concerned && !r.concerns(r.after) {
		return unitResult{}
	}
	side := r.pass(r.matrix, r.after).Head
	answers := rbac.WhoCan(w.withOutsideRoles(p, side.Renders), question)
	// A role and its binding may lie behind different values.
	if len(answers) > 0 && r.matrix != nil && r.cross(&rules.Pass{Head: side, Diff: rbac.Compare(nil, side.Renders, nil)}) {
		side = r.pass(r.matrix, r.after).Head
		answers = rbac.WhoCan(w.withOutsideRoles(p, side.Renders), question)
	}
	account := r.account(&rules.Pass{Head: side})
	for _, f := range side.Failures() {
		account.Gaps = append(account.Gaps, object.Gap{Origin: f.At, Reason: "this does not render: " + object.Quote(f.Message)})
	}
	var holdings []report.Holding
	for _, a := range answers {
		h := report.Holding{
			Unit: account.Path, Role: a.Role, Permission: a.Permission, Unknown: a.Unknown,
			Witness: report.WitnessOf(side.Renders[a.Variant].Variant), Origin: cmp.Or(a.Origin, a.HolderLine),
		}
		if a.Holder.Kind != "" {
			h.Subject, h.BoundAt = &a.Holder, &a.HolderLine
		}
		holdings = append(holdings, h)
	}
	result := unitResult{Part: report.Report{Units: []report.Unit{account}}, Holdings: holdings}
	r.screen(&result.Part, holdings)
	return result
}

// withOutsideRoles adds to each render the roles that the unit binds and only other folders define.
func (w *workspace) withOutsideRoles(p pair, renders []*object.Render) []*object.Render {
	rest, objects := w.outsideOf(p, [2][]*object.Render{nil, renders}), rbacObjects(renders...)
	policy := rbac.NewPolicy(objects)
	type roleIn struct {
		object.ID
		cluster string
	}
	roles, joined := map[roleIn][]*object.Object{}, make([]*object.Render, len(renders))
	for i, render := range renders {
		joined[i] = &object.Render{Variant: render.Variant, Objects: slices.Clip(render.Objects)}
		for _, o := range render.Objects {
			role := roleIn{rbac.RoleOf(o), render.Variant.Cluster()}
			if _, asked := roles[role]; o.IsBinding() && !asked && !policy.Knows(role.ID) {
				_, found := rest.Role(role.ID, role.cluster)
				roles[role] = slices.DeleteFunc(found, func(o *object.Object) bool { return !o.IsRole() })
			}
			if defined := roles[role]; len(defined) > 0 && !slices.Contains(joined[i].Objects, defined[0]) {
				joined[i].Objects = append(joined[i].Objects, defined...)
			}
		}
	}
	return joined
}
