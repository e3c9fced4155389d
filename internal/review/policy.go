package review

import (
	"github.com/rbacbot/rbacbot/internal/argopolicy"
	"github.com/rbacbot/rbacbot/internal/argopolicy/load"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/rules/all"
	"github.com/rbacbot/rbacbot/internal/tree"
)

// Each proof judges the policy again, so their number falls as it grows.
const (
	maxProofs      = 30
	minProofs      = 3
	linesOfAllRuns = 10_000
)

// reviewPolicy reviews Argo CD's own RBAC.
func (w *workspace) reviewPolicy() report.Report {
	policy := load.Read(w.Change)
	defer policy.Close()
	batches, diffs := w.checkPolicy(policy.Instances, w.Head)
	lines := 1
	for _, d := range diffs {
		lines += len(d.Head.Lines())
	}
	part := policy.Report(diffs, w.judge(job{
		config: w.Config, findings: batches, maxProofs: min(maxProofs, max(minProofs, linesOfAllRuns/lines)), mergesRepeats: true,
		place: func(f *rules.Finding, _ bool) (string, bool) { return f.At.File, policy.Selects(f.Unit, f.At.File) },
		try: func(edited *tree.Tree, _ bool) (*trial, error) {
			instances, rendered, err := policy.WithHead(edited)
			if err != nil {
				return nil, err
			}
			t := &trial{before: rendered.Before, after: rendered.After}
			left, _ := w.checkPolicy(instances, edited)
			for _, b := range left {
				t.findings = append(t.findings, b.Head...)
			}
			return t, nil
		},
	}))
	for _, broken := range policy.Broken {
		part.Add(new(w.failedUnit(broken.Job, broken.Failure, false)))
	}
	part.Sort()
	return part
}

// checkPolicy runs the checks on each instance that is worth it.
func (w *workspace) checkPolicy(instances []argopolicy.Pair, head *tree.Tree) (batches []batch, diffs []*argopolicy.Diff) {
	locator := argopolicy.NewLocator(head)
	for _, pair := range instances {
		if w.Announce(head, pair.Head.Unit); pair.Head.IsMadeUp() && !pair.Head.Loads() {
			continue
		}
		pass := &rules.PolicyPass{
			Pair: pair, Diff: argopolicy.Compare(pair.Base, pair.Head), Locator: locator, Trusted: w.Config.ArgoCD.TrustedSubjects, Lint: w.Diff == nil, Old: rules.FaultSet{},
		}
		b := batch{old: pass.Old}
		b.Head = rules.Run(all.Families, func(c rules.Check) func(*rules.PolicyPass) []rules.Finding { return c.Policy }, pass)
		for i, f := range b.Head {
			b.Head[i].Unit = pass.Diff.Head.UnitOf(f.At.File)
		}
		batches, diffs = append(batches, b), append(diffs, pass.Diff)
	}
	return batches, diffs
}
