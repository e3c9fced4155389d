package review

import (
	"errors"
	"fmt"

	"github.com/rbacbot/rbacbot/internal/fix"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render/helm/matrix"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/tree"
)

// prover returns a prover that reviews each edited tree as head was. known holds the faults of base and head.
func (r *unitReview) prover(pass *rules.Pass, known rules.FaultSet) *fix.Prover {
	return &fix.Prover{Head: r.head, Diff: r.diff, Try: func(files *tree.Tree, whole bool) (*fix.Trial, error) {
		if r.after != nil && r.after.static != nil {
			return r.tryStatic(files, known)
		}
		redeployed, err := r.redeployed(files)
		if err != nil {
			return nil, err
		}
		if r.pair.OnlyDeployed {
			deployed := &unitReview{workspace: r.workspace, config: r.config, pair: r.pair, deployments: r.deployments}
			after := deployed.pass(nil, &version{files: files, unit: r.pair.current(), redeployed: redeployed})
			return &fix.Trial{Before: r.deployedRenders(headSide), After: redeployed, Known: known, Findings: r.judgeHead(after)}, nil
		}
		u := unitAt(files, r.pair.current().Path)
		if u == nil || r.after == nil || r.after.chart == nil {
			return nil, errors.New("the unit does not render")
		}
		edited := r.load(files, *u, false)
		defer edited.close()
		if edited.chart == nil {
			return nil, fmt.Errorf("%s would not load", object.Quote(edited.unloadable.Template))
		}
		edited.index, edited.redeployed = r.after.index+1, redeployed
		m := r.matrix.With(edited.matrixSide(nil))
		if broken := m.Broken(edited.index); len(broken) > 0 {
			return nil, fmt.Errorf("it would not render %s", broken[0].Variant.Describe())
		}
		trial := &fix.Trial{Before: m.Renders(r.after.index), After: m.Renders(edited.index), Known: known, Findings: r.judgeHead(r.pass(m, edited))}
		if len(trial.Before)+len(redeployed) != len(pass.Head.Renders) {
			// The edit brought variants of its own. What head does in them is not its doing.
			wider := r.pass(m, r.after)
			trial.Known = rules.FaultsOf(r.judgeSide(wider.Base), r.judgeHead(wider))
		}
		if whole {
			trial.Before, trial.After = r.renderWhole(r.after, m), r.renderWhole(edited, m)
		}
		trial.Before, trial.After = append(trial.Before, r.deployedRenders(headSide)...), append(trial.After, redeployed...)
		return trial, nil
	}}
}

// renderWhole renders every template of a version that has loaded before, in each variant.
func (r *unitReview) renderWhole(v *version, m *matrix.Matrix) []*object.Render {
	whole := r.load(v.files, v.unit, true)
	defer whole.close()
	whole.chart.Supply(object.Flatten(v.chart.MadeUp))
	renders := m.Renders(v.index)
	for i, sliced := range renders {
		renders[i] = whole.chart.Render(sliced.Variant).Render
	}
	return renders
}
