package review

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/config"
	"github.com/rbacbot/rbacbot/internal/fix"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/redact"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/rules/all"
	"github.com/rbacbot/rbacbot/internal/tree"
)

// job is something that has findings: a unit, the policy, the repository.
type job struct {
	config   *config.Config
	findings []batch

	// try, if set, judges an edited head as head was, so that fixes can be proven.
	try func(edited *tree.Tree, whole bool) (*trial, error)
	// place, if set, gives a finding its unit, and may move it. Its key is unique within the owner, which is else its file.
	place func(f *rules.Finding, isNew bool) (owner string, shown bool)

	maxProofs     int  // if not 0
	dropsOld      bool // what the base has too is not even counted
	mergesRepeats bool // what several batches have is said once, in its gravest form
}

// batch is the findings of the same checks on both sides.
type batch struct {
	object.Sides[[]rules.Finding]
	old rules.FaultSet // more faults of the base
}

// trial is head with an edit.
type trial struct {
	base, before, after []*object.Render
	findings            []rules.Finding
	unedited            []batch // set if the edit brought variants of its own: what head does in them is not its doing
}

// judge applies levels and exceptions, tells new from old, makes fingerprints and proves fixes. It returns the findings of each batch.
func (w *workspace) judge(j job) [][]report.Finding {
	olds, known := w.faults(j, j.findings)
	proofs := 0
	prover := &fix.Prover{Head: w.Head, Base: w.Base, Diff: w.Diff, Try: func(edited *tree.Tree, whole bool) (*fix.Trial, error) {
		proofs++
		t, err := j.try(edited, whole)
		if err != nil {
			return nil, err
		}
		tried := &fix.Trial{Base: t.base, Before: t.before, After: t.after, Known: known}
		if t.unedited != nil {
			_, tried.Known = w.faults(j, t.unedited)
		}
		for _, f := range w.reportable(j.config, t.findings) {
			// The prover keeps each trial, and a repair would keep all that was rendered with it.
			if _, added := olds[0].Count(f); added > 0 || !j.dropsOld {
				tried.Findings = append(tried.Findings, rules.Finding{Rule: f.Rule, Key: f.Key, Faults: f.Faults})
			}
		}
		return tried, nil
	}}
	judged, positions := make([][]report.Finding, len(j.findings)), map[string][2]int{}
	for i, b := range j.findings {
		for _, f := range rules.Prevailing(w.reportable(j.config, b.Head)) {
			_, added := olds[i].Count(f)
			isNew, owner, isShown := added > 0 || f.Standing, f.At.File, true
			if written := f.At.File; j.place != nil {
				owner, isShown = j.place(&f, isNew)
				// An exception may name the file that the finding was moved to, since that is the one its author saw.
				if j.config.Ignores(f.Rule.ID, f.At.File) && !j.config.Ignores(f.Rule.ID, written) {
					kept := w.reportable(j.config, []rules.Finding{f})
					if len(kept) == 0 {
						continue
					}
					f = kept[0]
				}
			}
			shown := w.describe(f, owner, isNew)
			at, repeated := positions[shown.Fingerprint]
			if !isShown || (j.dropsOld && !isNew) || (repeated && !outranks(shown, judged[at[0]][at[1]])) {
				continue
			}
			switch {
			case j.try == nil:
				shown.NoFix = f.NoFix
			case !isNew:
				shown.NoFix = "the base has it too; `rbacbot lint` shows its fixes"
			case j.maxProofs > 0 && proofs >= j.maxProofs && f.Repairs != nil:
				shown.NoFix = "only the first fixes of a policy are tried in one run; the next run offers more"
			default:
				prover.Attach(&shown, f)
			}
			for n := range shown.Fixes {
				shown.Fixes[n].NeedsBase = shown.Traits.NeedsBase
			}
			if repeated {
				judged[at[0]][at[1]] = shown
			} else if judged[i] = append(judged[i], shown); j.mergesRepeats {
				positions[shown.Fingerprint] = [2]int{i, len(judged[i]) - 1}
			}
		}
		prover.PreferMends(judged[i])
	}
	if w.Edits == nil { // what is reviewed with edits gets no comments
		prover.LimitSuggestions(slices.Concat(judged...))
	}
	return judged
}

// faults returns those of the base in each batch, and those of either side in all.
func (w *workspace) faults(j job, batches []batch) (olds []rules.FaultSet, known rules.FaultSet) {
	known = rules.FaultSet{}
	for _, b := range batches {
		old := rules.FaultsOf(w.reportable(j.config, b.Base))
		maps.Copy(old, b.old)
		for _, set := range []rules.FaultSet{old, rules.FaultsOf(w.reportable(j.config, b.Head))} {
			for fault, holds := range set {
				known[fault] = known[fault] || holds
			}
		}
		olds = append(olds, old)
	}
	return olds, known
}

// reportable gives findings their configured level, and drops those that are off or ignored.
func (w *workspace) reportable(c *config.Config, findings []rules.Finding) (kept []rules.Finding) {
	for _, f := range findings {
		switch f.Level = all.Families.Level(c, f); {
		case f.Level == report.Off || c.Excludes(f.At.File):
		case !c.Ignores(f.Rule.ID, f.At.File):
			kept = append(kept, f)
		case w.awaitsApproval(f):
			f.Level, f.Message = report.Note, f.Message+" An `ignore` entry of this pull request covers it, so it is only a note; it still needs approval."
			kept = append(kept, f)
		}
	}
	return kept
}

// awaitsApproval reports whether an ignored finding is a risk that approvers must still see,
// because nothing but the pull request's own exception hides it.
func (w *workspace) awaitsApproval(f rules.Finding) bool {
	grave := f.Severity.Compare(report.High) >= 0 || f.Rule.NeedsApproval
	return w.settings.Gated && len(w.Config.Approvers) > 0 && grave && !w.settings.Settled.Ignores(f.Rule.ID, f.At.File)
}

func outranks(a, b report.Finding) bool {
	return (a.New && !b.New) || (a.New == b.New && a.Level.Compare(b.Level) > 0)
}

// describe gives a finding its reported form.
func (w *workspace) describe(f rules.Finding, owner string, isNew bool) report.Finding {
	fingerprint := sha256.Sum256([]byte(f.Rule.ID + "\x00" + owner + "\x00" + f.Key))
	shown := report.Finding{
		Rule: f.Rule.ID, Level: f.Level, New: isNew, Fingerprint: hex.EncodeToString(fingerprint[:12]),
		Message: f.Message, Unit: f.Unit, Span: f.At, InBase: f.InBase, Related: f.Related,
		Severity: f.Severity, Decision: f.Decision, Witness: report.WitnessOf(f.Witness), Options: f.Options,
		Also: f.Also, Gap: f.Gap, Traits: all.Families.TraitsOf(f.Rule.ID),
	}
	content, _ := (*w.Trees().Of(object.Side(!f.InBase))).ReadFile(f.At.File) // a finding may be about a missing file
	if lines := tree.Lines(content); f.At.Line >= 1 && f.At.Line <= len(lines) && !slices.Contains(content, 0) {
		shown.Source = strings.Clone(redact.Lines(lines).Shown(f.At.Line-1, f.Message)) // or each finding would keep a copy of its file
		if strings.TrimSpace(shown.Source) == redact.Mark {
			shown.Source = ""
		}
	}
	return shown
}
