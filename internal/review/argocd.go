package review

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/rbacbot/rbacbot/internal/argopolicy"
	"github.com/rbacbot/rbacbot/internal/fix"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
	argorules "github.com/rbacbot/rbacbot/internal/rules/argocd"
	"github.com/rbacbot/rbacbot/internal/tree"
)

// policyReview is the review of Argo CD's own RBAC. One instance may span several units, so there is one for the repository.
type policyReview struct {
	*unitReview
	sources []*policySource
	part    report.Report
}

func (w *workspace) reviewPolicy(p pair) unitResult {
	r := &policyReview{unitReview: &unitReview{workspace: w, config: w.config, pair: p}, sources: w.policySources()}
	defer func() {
		for _, s := range r.sources {
			s.close()
		}
	}()
	// Most changes near Argo CD leave its policy alone, and then the other units need not be rendered.
	touched := slices.DeleteFunc(slices.Clone(r.sources), func(s *policySource) bool { return !s.touched })
	for _, s := range touched {
		r.read(s)
		r.accountFor(s)
	}
	if len(r.join(touched, nil)) > 0 {
		for _, s := range r.sources {
			r.read(s)
		}
		r.report(r.judge(r.join(r.sources, nil), r.head))
	}
	r.screen(&r.part)
	r.part.Sort()
	return unitResult{Part: r.part}
}

// join returns the instances that differ between the sides. Those readings that are given replace head's.
func (r *policyReview) join(sources []*policySource, edited map[*policySource]*reading) []argopolicy.Pair {
	var pairs []argopolicy.Pair
	for declared := -1; declared < len(r.config.ArgoCD.Instances); declared++ {
		var base, head []*argopolicy.Instance
		for _, s := range sources {
			// A side that did not render says nothing: the other's permissions are neither gained nor lost.
			if s.declared == declared && s.base.failure == nil && s.head.failure == nil {
				base, head = append(base, s.base.parts...), append(head, cmp.Or(edited[s], s.head).parts...)
			}
		}
		for _, p := range argopolicy.Join(base, head) {
			if !p.Same() || r.diff == nil {
				pairs = append(pairs, argopolicy.Pair{Base: r.complete(p.Base, declared), Head: r.complete(p.Head, declared)})
			}
		}
	}
	return pairs
}

// complete gives an instance the configured version if it has none, and in regex mode the repository's Applications.
func (r *policyReview) complete(in *argopolicy.Instance, declared int) *argopolicy.Instance {
	configured := r.config.ArgoCD.Version
	if declared >= 0 {
		configured = cmp.Or(r.config.ArgoCD.Instances[declared].Version, configured)
	}
	in = in.WithVersion(cmp.Or(in.Version, argopolicy.ParseVersion(configured, "the configuration", object.Origin{})))
	if in.Modes().Regex {
		in.Applications = slices.Concat(in.Applications, r.plainApplications())
	}
	return in
}

func (r *policyReview) judge(pairs []argopolicy.Pair, head *tree.Tree) []argorules.Judgement {
	options := argorules.Options{Head: argopolicy.NewLocator(head), Trusted: r.config.ArgoCD.TrustedSubjects, Lint: r.diff == nil}
	var judgements []argorules.Judgement
	for _, p := range pairs {
		r.announce(head, p.Head.Unit)
		j := argorules.Judge(p, options)
		if slices.ContainsFunc(p.Head.Variant.Settings, isMadeUp) && p.Head.Variant.Name == "" {
			// A made-up value is no valid policy, and that is nobody's fault.
			j.Findings = slices.DeleteFunc(j.Findings, func(f rules.Finding) bool { return !argorules.IsAboutGain(f.Rule) })
			if !p.Head.Loads() {
				continue
			}
		}
		j.Findings = r.reportable(j.Findings)
		judgements = append(judgements, j)
	}
	return judgements
}

func isMadeUp(s object.Setting) bool { return rbac.HasPlaceholder(s.Key()) }

// report adds the judgements. What several variants or overlays have from one line is said once.
func (r *policyReview) report(judgements []argorules.Judgement) {
	prover, shown := r.policyProver(judgements), map[string]int{}
	changes, accounted := map[string]bool{}, map[string]bool{}
	for _, j := range judgements {
		head, before := j.Diff.Head, len(r.part.Findings)+len(r.part.PolicyChanges)
		for _, f := range j.Findings {
			_, added := j.Old.Count(f)
			described := r.describeIn(head.UnitOf(f.At.File), f.At.File, f, added > 0)
			i, repeated := shown[described.Fingerprint]
			if !r.selectsPolicy(described.Unit, f.At.File) || (repeated && !outranks(described, r.part.Findings[i])) {
				continue
			}
			if described.Fixes, described.NoFix = prover(f, described.New); repeated {
				r.part.Findings[i] = described
			} else {
				shown[described.Fingerprint], r.part.Findings = len(r.part.Findings), append(r.part.Findings, described)
			}
		}
		for _, c := range j.Diff.Report() {
			key := fmt.Sprint(c.Unit, c.Direction, c.Holder, c.Subject, c.PolicyPermission, c.Except, c.Origin)
			if r.diff != nil && !changes[key] && r.selectsPolicy(c.Unit, c.File) {
				changes[key], r.part.PolicyChanges = true, append(r.part.PolicyChanges, c)
			}
		}
		if said := len(r.part.Findings)+len(r.part.PolicyChanges) > before; said || (!accounted[head.Unit] && !head.Guest && r.selectsPolicy(head.Unit, "")) {
			accounted[head.Unit] = true
			r.accountOf(j.Diff)
		}
	}
	for _, f := range r.part.Findings {
		r.addUnit(f.Unit, nil)
	}
	for _, c := range r.part.PolicyChanges {
		r.addUnit(c.Unit, nil)
	}
}

func outranks(a, b report.Finding) bool {
	return (a.New && !b.New) || (a.New == b.New && a.Level.Compare(b.Level) > 0)
}

// accountOf says what was compared of an instance, and what could not be.
func (r *policyReview) accountOf(d *argopolicy.Diff) {
	account := d.Account()
	if r.diff == nil {
		account = report.PolicyInstance{Unit: account.Unit, Witness: account.Witness, Head: account.Head, Partial: account.Partial, Loads: account.Loads}
	}
	r.part.PolicyInstances = append(r.part.PolicyInstances, account)
	var gaps []object.Gap
	for _, l := range d.Head.Lines() {
		switch {
		case l.Fault == "":
		case argopolicy.IsUnresolved(l.Text):
			gaps = append(gaps, object.Gap{Origin: l.At, Reason: "another tool fills in this policy line, so what it grants was not reviewed"})
		case r.diff != nil && d.Base.Has(l):
			gaps = append(gaps, object.Gap{Origin: l.At, Reason: "this policy line does not load, here or in the base, so gains and losses that depend on it are not listed"})
		}
	}
	r.addUnit(account.Unit, gaps)
}

// accountFor reports what of a source that the change touches did not render.
func (r *policyReview) accountFor(s *policySource) {
	path := s.current().Path
	switch failure := s.head.failure; {
	case failure != nil && !failure.Doubtful && s.base.failure == nil:
		r.part.Add(new(r.failedUnit(s.pair, failure, false).Part))
	case failure != nil:
		r.addUnit(path, []object.Gap{{Origin: failure.At, Reason: "this does not render, so Argo CD's policy was not reviewed: " + object.Quote(failure.Message)}})
	case s.base.failure != nil:
		r.addUnit(path, []object.Gap{{Origin: object.Origin{File: s.base.failure.At.File, Line: 1}, Reason: "this does not render in the base, so Argo CD's policy was not compared"}})
	}
	if len(s.head.gaps) > 0 {
		r.addUnit(path, s.head.gaps)
	}
}

// addUnit accounts for a unit. The report folds that into the account of its Kubernetes RBAC, if it has one.
func (r *policyReview) addUnit(path string, gaps []object.Gap) {
	i := slices.IndexFunc(r.sources, func(s *policySource) bool { return s.current().Path == path })
	if i < 0 || (len(gaps) == 0 && slices.ContainsFunc(r.part.Units, func(u report.Unit) bool { return u.Path == path })) {
		return
	}
	u := report.Unit{Path: path, Kind: string(r.sources[i].current().Kind), Status: report.Reviewed, Variants: max(1, len(r.sources[i].head.renders)), Gaps: gaps}
	if len(gaps) > 0 {
		u.Status = report.Partial
	}
	r.part.Units = append(r.part.Units, u)
}

// Each proof judges the policy again, so their number falls as it grows.
const (
	maxProofs      = 30
	minProofs      = 3
	linesOfAllRuns = 10_000
)

// policyProver returns a function that proves a finding's fixes by reading and judging the edited policy.
func (r *policyReview) policyProver(judgements []argorules.Judgement) func(f rules.Finding, isNew bool) ([]report.Fix, string) {
	known, lines := rules.FaultSet{}, 1
	for _, j := range judgements {
		lines += len(j.Diff.Head.Lines())
		for fact := range rules.FaultsOf(j.Findings) {
			known[fact] = true
		}
		for fact, holds := range j.Old {
			known[fact] = known[fact] || holds
		}
	}
	left := min(maxProofs, max(minProofs, linesOfAllRuns/lines))
	prover := &fix.Prover{Head: r.head, Diff: r.diff, Try: func(files *tree.Tree, _ bool) (*fix.Trial, error) {
		left--
		return r.tryPolicy(files, known)
	}}
	return func(f rules.Finding, isNew bool) ([]report.Fix, string) {
		switch {
		case !isNew:
			return nil, "the base has it too; `rbacbot lint` shows its fixes"
		case left <= 0 && f.Repairs != nil:
			return nil, "only the first fixes of a policy are tried in one run; the next run offers more"
		}
		return prover.Fixes(f)
	}
}

func (r *policyReview) tryPolicy(files *tree.Tree, known rules.FaultSet) (*fix.Trial, error) {
	trial, edited := &fix.Trial{Known: known}, map[*policySource]*reading{}
	for _, s := range r.sources {
		if s.head.failure != nil || !s.head.differs(r.head, files) {
			continue
		}
		now := r.reread(s, files)
		if now.failure != nil {
			return nil, fmt.Errorf("%s would not load", object.Quote(now.failure.Template))
		}
		if len(now.renders) != len(s.head.renders) {
			return nil, errors.New("it would change the variants")
		}
		edited[s], trial.Before, trial.After = now, append(trial.Before, s.head.renders...), append(trial.After, now.renders...)
	}
	for _, j := range r.judge(r.join(r.sources, edited), files) {
		for _, f := range j.Findings {
			// The prover keeps each trial, and a repair would keep the whole policy with it.
			trial.Findings = append(trial.Findings, rules.Finding{Rule: f.Rule, Key: f.Key, Faults: f.Faults})
		}
	}
	return trial, nil
}
