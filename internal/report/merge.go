package report

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
)

// Shard is one of several runs that divide the units among them.
type Shard struct {
	Index int `json:"index"` // from 1
	Total int `json:"total"`
}

// ParseShard reads "I/N". The empty text is no shard.
func ParseShard(text string) (Shard, error) {
	if text == "" {
		return Shard{}, nil
	}
	index, total, _ := strings.Cut(text, "/")
	i, indexErr := strconv.Atoi(index)
	n, totalErr := strconv.Atoi(total)
	if indexErr != nil || totalErr != nil || i < 1 || i > n {
		return Shard{}, fmt.Errorf("the shard is %q; write it as I/N with I from 1 to N, such as 2/4", text)
	}
	return Shard{i, n}, nil
}

func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Total) }

// Takes reports whether the unit at a position of the sorted list is this shard's.
func (s Shard) Takes(position int) bool { return s.Total == 0 || position%s.Total == s.Index-1 }

// Read reads a report that WriteJSON wrote.
func Read(in io.Reader) (*Report, error) {
	r := &Report{}
	if err := json.NewDecoder(in).Decode(r); err != nil {
		return nil, fmt.Errorf("it is no JSON report: %w", err)
	}
	if r.Schema != Schema {
		return nil, fmt.Errorf("its schema is %d, and this version reads %d", r.Schema, Schema)
	}
	for _, u := range r.Units {
		for i := range u.Gaps {
			r.recoverGap(&u.Gaps[i], u.MissingDependencies)
		}
	}
	return r, nil
}

// recoverGap takes from the wording what the views need to know of a gap, and a saved report does not store.
func (r *Report) recoverGap(g *Gap, missing []string) {
	for _, name := range missing {
		if strings.HasPrefix(g.Reason, "the dependency "+object.Quote(name)+" is not in the repository") {
			g.Kind, g.Subject = object.MissingDependency, name
		}
	}
	for i, f := range r.Findings {
		if f.Start() == g.Origin && strings.Contains(f.Message, g.Reason) {
			r.Findings[i].Gap = g.Reason
		}
	}
}

// Sort puts units, changes and findings in the order in which they are shown, however they were gathered.
func (r *Report) Sort() {
	slices.SortStableFunc(r.Units, func(a, b Unit) int { return cmp.Compare(a.Path, b.Path) })
	slices.SortFunc(r.Deployments, func(a, b Deployment) int { return cmp.Or(a.Compare(b.ID), cmp.Compare(a.Key, b.Key)) })
	slices.SortStableFunc(r.Changes, func(a, b Change) int { return cmp.Compare(a.Unit, b.Unit) })
	slices.SortStableFunc(r.Findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Unit, b.Unit), cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Rule, b.Rule))
	})
	r.foldUnits()
}

// ErrMissingShard is wrapped by the error of a merge that lacks a shard.
var ErrMissingShard = errors.New("a part of the change was not reviewed")

// Merge joins the reports of a run's shards into the one that a single run would give.
func Merge(reports []*Report) (*Report, error) {
	if len(reports) == 0 {
		return nil, fmt.Errorf("there is no report, so %w", ErrMissingShard)
	}
	first := reports[0]
	merged := &Report{Schema: Schema, Base: first.Base, Head: first.Head, Verdict: Pass, Approvers: first.Approvers, Step: joinSteps(reports)}
	total, seen := max(first.Shard.Total, 1), map[int]bool{}
	for _, r := range reports {
		index := max(r.Shard.Index, 1)
		switch {
		case r.Base != first.Base || r.Head != first.Head || r.Shard.Total != first.Shard.Total:
			return nil, errors.New("the reports are of different commits or runs; give those of one run")
		case seen[index]:
			return nil, fmt.Errorf("the shard %s is given twice", Shard{index, total})
		}
		seen[index] = true
		merged.Add(r)
		if r.Verdict != Pass {
			merged.Verdict = Fail
		}
	}
	for index := 1; index <= total; index++ {
		if !seen[index] {
			return nil, fmt.Errorf("the report of shard %s is missing, so %w; run that job again", Shard{index, total}, ErrMissingShard)
		}
	}
	merged.Sort()
	merged.DoubtLosses()
	return merged, nil
}

// Add takes in the units of another report, with their changes and findings.
func (r *Report) Add(other *Report) {
	r.Units = append(r.Units, other.Units...)
	r.Deployments = append(r.Deployments, other.Deployments...)
	r.Changes = append(r.Changes, other.Changes...)
	r.Findings = append(r.Findings, other.Findings...)
	r.PolicyChanges = append(r.PolicyChanges, other.PolicyChanges...)
	r.PolicyInstances = append(r.PolicyInstances, other.PolicyInstances...)
}

// HidesChange reports whether the change reaches into one of the gaps.
func (u Unit) HidesChange() bool {
	return slices.ContainsFunc(u.Gaps, func(g Gap) bool { return g.Changed })
}

// DoubtLosses marks the losses in a namespace into which a changed release goes unseen: it may grant the same.
func (r *Report) DoubtLosses() {
	for _, d := range r.Deployments {
		if d.Access != Unseen || d.InBase || !slices.ContainsFunc(r.Units, func(u Unit) bool { return u.Path == d.Unit && u.HidesChange() }) {
			continue
		}
		inNamespace := func(s Subject) bool { return s.Namespace == d.TargetNamespace || s.Scope == d.TargetNamespace }
		for i, c := range r.Changes {
			if c.Direction == Lost && c.Fate == "" && d.TargetNamespace != "" && (c.Role.Namespace == d.TargetNamespace || slices.ContainsFunc(c.Subjects, inNamespace)) {
				r.Changes[i].Fate = Unsure
			}
		}
	}
}

// foldUnits makes one account of those that a unit has for its Kubernetes RBAC and for Argo CD's policy. The report must be sorted.
func (r *Report) foldUnits() {
	var units []Unit
	for _, alike := range object.GroupBy(r.Units, func(u Unit) [2]string { return [2]string{u.Path, u.Kind} }) {
		u := slices.MaxFunc(alike, func(a, b Unit) int {
			return cmp.Or(cmp.Compare(a.Branches.Total, b.Branches.Total), cmp.Compare(a.Variants, b.Variants))
		})
		for _, other := range alike {
			u.Gaps = append(slices.Clip(u.Gaps), slices.DeleteFunc(slices.Clone(other.Gaps), func(g Gap) bool {
				return slices.ContainsFunc(u.Gaps, func(known Gap) bool { return known.Stored() == g.Stored() })
			})...)
			if slices.Index(WorstFirst, other.Status) < slices.Index(WorstFirst, u.Status) {
				u.Status = other.Status
			}
		}
		units = append(units, u)
	}
	r.Units = units
	// Both reviews may meet the same file that does not render.
	r.Findings = slices.CompactFunc(r.Findings, func(a, b Finding) bool {
		return a.Fingerprint == b.Fingerprint && a.Span == b.Span && a.Unit == b.Unit && a.Message == b.Message
	})
}

// WorstFirst lists the statuses by how much was seen.
var WorstFirst = []Status{Failed, Partial, Reviewed}
