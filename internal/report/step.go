package report

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/rbacbot/rbacbot/internal/object"
)

// Step is one patch with all the fixes that keep the author's change. Head was reviewed again with it.
type Step struct {
	Patch   string     `json:"patch"` // that of each file in turn
	Files   []StepFile `json:"files"`
	Settles []string   `json:"settles"` // the fingerprints of the findings that are gone with it

	// Follows is the side for which `rbacbot fix` makes this patch.
	Follows object.Follow `json:"follows"`
	Leaves  []string      `json:"leaves,omitempty"` // rules that have new findings with it
}

// StepFile is what a step does to one file.
type StepFile struct {
	File    string   `json:"file"`
	Fixes   []string `json:"fixes"` // their labels
	Patch   string   `json:"patch"`
	Content []byte   `json:"-"` // the whole file may hold secrets
}

// SetFiles gives the step its files, and the patch that they make up.
func (s *Step) SetFiles(files []StepFile) {
	slices.SortFunc(files, func(a, b StepFile) int { return cmp.Compare(a.File, b.File) })
	s.Files, s.Patch = files, ""
	for _, file := range files {
		s.Patch += file.Patch
	}
}

// Digest tells this patch from any other for the same head.
func (s *Step) Digest() string {
	sum := sha256.Sum256([]byte(s.Patch))
	return hex.EncodeToString(sum[:16])
}

// Settled returns those of the findings that are gone with the step, which may be nil.
func (s *Step) Settled(findings []Finding) []Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return s == nil || !slices.Contains(s.Settles, f.Fingerprint) })
}

// joinSteps makes one of the steps of a run's shards. A shard edits no file that another's units read.
func joinSteps(reports []*Report) (joined *Step) {
	for _, r := range reports {
		if r.Step == nil {
			continue
		}
		if joined == nil {
			joined = &Step{Follows: r.Step.Follows}
		} else if joined.Follows != r.Step.Follows {
			joined.Follows = object.FollowChange
		}
		if slices.ContainsFunc(r.Step.Files, func(file StepFile) bool {
			return slices.ContainsFunc(joined.Files, func(known StepFile) bool { return known.File == file.File })
		}) {
			return nil // two patches for one file were not proven together
		}
		joined.SetFiles(slices.Concat(joined.Files, r.Step.Files))
		joined.Settles = slices.Compact(slices.Sorted(slices.Values(slices.Concat(joined.Settles, r.Step.Settles))))
		joined.Leaves = slices.Compact(slices.Sorted(slices.Values(slices.Concat(joined.Leaves, r.Step.Leaves))))
	}
	return joined
}
